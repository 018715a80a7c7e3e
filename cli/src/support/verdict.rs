//! The report of the subcommands that pass or fail each input: `test`, `verify` and `replay`.

use super::{Outcome, batch, describe, output};
use anyhow::Result;
use serde::Serialize;
use std::path::{Path, PathBuf};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Status {
    Pass,
    /// It ran and gave a wrong result.
    Fail,
    /// It could not be read, compiled or run to its end.
    Error,
    Skip,
}

/// What became of one input.
#[derive(Clone, Debug, Serialize)]
pub struct Verdict {
    pub status: Status,
    /// Why it did not pass.
    pub error: Option<String>,
    /// QPU instructions issued.
    pub issued: u64,
    /// Modelled cycles.
    pub cycles: u64,
    /// The share of the IR that a verification reached.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub coverage: Option<f64>,
    /// What was verified, if the input holds several shaders.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub entries: Vec<String>,
}

impl Verdict {
    /// One with nothing counted.
    pub fn new(status: Status, error: Option<String>) -> Self {
        Self { status, error, issued: 0, cycles: 0, coverage: None, entries: Vec::new() }
    }
}

#[derive(Serialize)]
struct Row<'a> {
    path: &'a str,
    #[serde(flatten)]
    verdict: &'a Verdict,
}

/// Judges the inputs in parallel and prints a line for each. An `Err` from `judge` is the status `error`.
pub fn report(inputs: &[PathBuf], json: bool, judge: impl Fn(&Path) -> Result<Verdict> + Sync) -> Result<Outcome> {
    report_in_two_steps(inputs, json, judge, |_, verdict| Ok(verdict))
}

/// As [`report`], but each input is concluded on this thread and in order, where files may be written. `conclude`
/// is given the input's position.
pub fn report_in_two_steps<T: Send>(
    inputs: &[PathBuf],
    json: bool,
    work: impl Fn(&Path) -> Result<T> + Sync,
    conclude: impl Fn(usize, T) -> Result<Verdict>,
) -> Result<Outcome> {
    let mut counts = [0_usize; 4];
    batch::run(inputs, work, |path, result| {
        let result = result.and_then(|result| conclude(counts.iter().sum(), result));
        let verdict = result.unwrap_or_else(|error| Verdict::new(Status::Error, Some(describe(&error))));
        counts[verdict.status as usize] += 1;
        let row = Row { path: &path.to_string_lossy(), verdict: &verdict };
        output::print_findings(if json { serde_json::to_string(&row)? + "\n" } else { row.text() })
    })?;
    let [passed, failed, errors, skipped] = counts;
    if !json && inputs.len() > 1 {
        output::print_findings(format!("{passed} passed, {failed} failed, {errors} in error, {skipped} skipped\n"))?;
    }
    Ok(Outcome::failed_if(failed + errors > 0))
}

impl Row<'_> {
    fn text(&self) -> String {
        let Self { path, verdict: Verdict { status, error, issued, cycles, coverage, entries } } = self;
        let entries = if entries.is_empty() { String::new() } else { entries.join(", ") + ": " };
        let reached = coverage.map(|share| format!(", {:.0}% of the IR reached", 100.0 * share)).unwrap_or_default();
        let status = match status {
            Status::Pass => "pass",
            Status::Fail => "FAIL",
            Status::Error => "ERROR",
            Status::Skip => "skip",
        };
        match error {
            Some(error) if error.starts_with(path) => format!("{status:5} {error}\n"),
            Some(error) => format!("{status:5} {path}: {error}\n"),
            None if *issued == 0 => format!("{status:5} {path}\n"),
            None => format!("{status:5} {path} ({entries}{issued} instructions, {cycles} modelled cycles{reached})\n"),
        }
    }
}
