//! `qpuc verify`.

use crate::support::shader::{self, Selection};
use crate::support::target::{self, Target};
use crate::support::verdict::{self, Status, Verdict};
use crate::support::{Outcome, input};
use anyhow::{Context, Result};
use qpuc_compiler::Module;
use qpuc_runner::verify::{Finding, Report, verify};
use std::path::{Path, PathBuf};

/// Check each shader's binary, on the emulator, against its unoptimised IR
#[derive(clap::Args)]
pub struct Args {
    /// Shaders. Each entry point or stage of each is taken alone
    #[arg(required = true)]
    inputs: Vec<PathBuf>,
    #[arg(long, short, help = target::HELP)]
    target: Target,
    #[command(flatten)]
    selection: Selection,
    /// Chooses the inputs that the shaders are given
    #[arg(long, default_value_t = 0)]
    seed: u64,
    /// Print one JSON object a line
    #[arg(long)]
    json: bool,
}

pub fn run(args: &Args) -> Result<Outcome> {
    verdict::report(&args.inputs, args.json, |path| judge(args, path))
}

/// A file's verdict is the worst of its shaders', with their counts added up and the least of their coverages.
fn judge(args: &Args, path: &Path) -> Result<Verdict> {
    let mut selection = args.selection.for_path(path, &args.inputs);
    selection.takes_all = true;
    let shaders = shader::load_all(path, &selection, args.target)?;
    let mut whole = Verdict::new(Status::Pass, None);
    for (name, module) in &shaders {
        let place = if shaders.len() > 1 { format!("{}: {name}", input::name(path)) } else { input::name(path) };
        let Verdict { status, error, issued, cycles, coverage, .. } = judge_one(args, module).context(place)?;
        (whole.issued, whole.cycles) = (whole.issued + issued, whole.cycles + cycles);
        whole.coverage = whole.coverage.into_iter().chain(coverage).reduce(f64::min);
        if whole.status == Status::Pass || (whole.status, status) == (Status::Skip, Status::Fail) {
            whole.status = status;
            whole.error = error.map(|error| if shaders.len() > 1 { format!("{name}: {error}") } else { error });
        }
    }
    if shaders.len() > 1 {
        whole.entries = shaders.into_iter().map(|(name, _)| name).collect();
    }
    Ok(whole)
}

fn judge_one(args: &Args, module: &Module) -> Result<Verdict> {
    let Report { finding, coverage, issued, cycles } = verify(module, args.target, args.seed)?;
    let (status, error) = match finding {
        Finding::Agrees => (Status::Pass, None),
        Finding::Differs(difference) => (Status::Fail, Some(difference)),
        Finding::Undecided(reason) => (Status::Skip, Some(reason)),
    };
    Ok(Verdict { issued, cycles, coverage: Some(coverage), ..Verdict::new(status, error) })
}
