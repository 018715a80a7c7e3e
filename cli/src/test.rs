//! `qpuc test`.

use crate::support::device::{self, DeviceOption, Watch};
use crate::support::progress::Progress;
use crate::support::target::{self, Target};
use crate::support::verdict::{self, Status, Verdict};
use crate::support::{Outcome, input};
use anyhow::Result;
use qpuc_runner::script::{ErrorKind, Script};
use std::path::{Path, PathBuf};

/// Run self-checking VkRunner scripts
#[derive(clap::Args)]
pub struct Args {
    /// .shader_test files
    #[arg(required = true)]
    scripts: Vec<PathBuf>,
    #[arg(long, short, help = target::HELP)]
    target: Target,
    #[command(flatten)]
    device: DeviceOption,
    /// Print one JSON object a line
    #[arg(long)]
    json: bool,
}

pub fn run(args: &Args) -> Result<Outcome> {
    verdict::report(&args.scripts, args.json, |path| test(args, path))
}

fn test(args: &Args, path: &Path) -> Result<Verdict> {
    let text = input::read_text(path)?;
    // A batch has a bar of its own.
    let progress = (args.scripts.len() == 1).then(|| Progress::new(None));
    let driver = args.device.open(args.target, Watch { progress: progress.as_ref(), ..Watch::default() })?;
    let DeviceOption { bare_metal, mesa_only, .. } = args.device;
    let error = Script::parse(path, &text)
        .and_then(|script| script.with_bare_metal(bare_metal).with_mesa_only(mesa_only).run(&driver))
        .err();
    let status = match error.as_ref().map(|error| error.kind) {
        None => Status::Pass,
        Some(ErrorKind::Mismatch) => Status::Fail,
        Some(ErrorKind::Unsupported) => Status::Skip,
        Some(ErrorKind::Stopped) => Status::Error,
    };
    let counters = driver.counters();
    let verdict = Verdict::new(status, error.map(|error| device::with_advice(error.to_string())));
    Ok(Verdict { issued: counters.issued, cycles: counters.cycles, ..verdict })
}
