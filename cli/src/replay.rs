//! `qpuc replay`.

use crate::support::verdict::{self, Status, Verdict};
use crate::support::{Outcome, input, output};
use anyhow::{Context, Result, ensure};
use qpuc_emu::job::{Job, Step};
use qpuc_emu::{Files, Gpu, ReplayError};
use std::fs;
use std::path::{Path, PathBuf};

const JOB_FILE: &str = "job.json";

/// Run recorded jobs on the emulator, and check their results
#[derive(clap::Args)]
pub struct Args {
    /// Folders that each hold a job.json, or those files
    #[arg(required = true)]
    jobs: Vec<PathBuf>,
    /// The folder for the files of `read` steps; with several jobs, each gets a numbered folder in it
    #[arg(long, short)]
    output: Option<PathBuf>,
    /// Only warn of the rules that programs written for real boards are known to break
    #[arg(long)]
    lenient: bool,
    /// Print each executed instruction and the values that it wrote, on standard error
    #[arg(long)]
    trace: bool,
    /// Stop a submit after this many instructions and packets
    #[arg(long, value_name = "N", default_value_t = Gpu::DEFAULT_STEP_BUDGET)]
    max_steps: u64,
    /// Print one JSON object a line
    #[arg(long)]
    json: bool,
}

pub fn run(args: &Args) -> Result<Outcome> {
    verdict::report(&args.jobs, args.json, |path| replay(args, path))
}

fn replay(args: &Args, path: &Path) -> Result<Verdict> {
    let file = if path.is_dir() { &path.join(JOB_FILE) } else { path };
    let job = Job::from_json(&input::read_text(file)?).with_context(|| input::name(file))?;
    let reads = job.steps.iter().any(|step| matches!(step, Step::Read { .. }));
    ensure!(args.output.is_some() || !reads, "the job saves memory to files: name a folder for them with -o");
    let read = |name: &str| Ok((name.to_owned(), input::read(&file.with_file_name(name))?));
    let inputs = job.input_files().into_iter().map(read).collect::<Result<Files>>()?;

    let mut gpu = Gpu::new(job.target.into()).with_leniency(args.lenient).with_step_budget(args.max_steps);
    if args.trace {
        gpu = gpu.with_trace(|executed| output::note(executed));
    }
    let result = gpu.replay(&job, &inputs);
    for warning in gpu.warnings() {
        output::note(format_args!("warning: {}: {warning}", path.display()));
    }
    let (status, error) = match result {
        Ok(files) => save(args, path, &files).map(|()| (Status::Pass, None))?,
        Err(error @ ReplayError::Mismatch { .. }) => (Status::Fail, Some(error.to_string())),
        Err(error) => (Status::Error, Some(error.to_string())),
    };
    Ok(Verdict { status, error, issued: gpu.counters().issued, cycles: gpu.counters().cycles, coverage: None })
}

fn save(args: &Args, job: &Path, files: &Files) -> Result<()> {
    let Some(mut folder) = args.output.clone().filter(|_| !files.is_empty()) else { return Ok(()) };
    if let Some(index) = args.jobs.iter().position(|path| path == job).filter(|_| args.jobs.len() > 1) {
        folder.push((index + 1).to_string());
    }
    fs::create_dir_all(&folder).with_context(|| format!("cannot create {}", folder.display()))?;
    files.iter().try_for_each(|(name, bytes)| output::write_file(&folder.join(name), bytes))
}
