//! `qpuc verify`.

use crate::support::shader::{self, Selection};
use crate::support::target::{self, Target};
use crate::support::verdict::{self, Status, Verdict};
use crate::support::{Outcome, input};
use anyhow::{Context, Result};
use qpuc_runner::verify::{Finding, Report, verify};
use std::path::{Path, PathBuf};

/// Check each shader's binary, on the emulator, against its unoptimised IR
#[derive(clap::Args)]
pub struct Args {
    /// Shaders, each taken alone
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

fn judge(args: &Args, path: &Path) -> Result<Verdict> {
    let module = shader::load(path, &args.selection, args.target)?;
    let Report { finding, coverage, issued, cycles } =
        verify(&module, args.target, args.seed).with_context(|| input::name(path))?;
    let (status, error) = match finding {
        Finding::Agrees => (Status::Pass, None),
        Finding::Differs(difference) => (Status::Fail, Some(difference)),
        Finding::Undecided(reason) => (Status::Skip, Some(reason)),
    };
    Ok(Verdict { status, error, issued, cycles, coverage: Some(coverage) })
}
