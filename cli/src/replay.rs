//! `qpuc replay`.

use crate::support::verdict::{self, Status, Verdict};
use crate::support::{Outcome, files, input, output};
use anyhow::{Context, Result, ensure};
use qpuc_emu::job::{Job, Step};
use qpuc_emu::{Files, Gpu, ReplayError};
use std::num::NonZeroU16;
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
    /// Save what a `read` step names NAME.png as a picture, whose rows have this many RGBA8 pixels
    #[arg(long, value_name = "PIXELS", requires = "output")]
    png_width: Option<NonZeroU16>,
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
    // One job's results must not replace what a later job has yet to read. A job that is not sound is reported below.
    for path in args.jobs.iter().filter(|path| args.output.is_some() && job_file(path).is_file()) {
        let Ok((file, job)) = load(path) else { continue };
        job.input_files().into_iter().for_each(|name| files::protect(&file.with_file_name(name)));
    }
    let conclude = |index, (verdict, results)| save(args, index, results).map(|()| verdict);
    verdict::report_in_two_steps(&args.jobs, args.json, |path| replay(args, path), conclude)
}

fn job_file(path: &Path) -> PathBuf {
    if path.is_dir() { path.join(JOB_FILE) } else { path.into() }
}

fn load(path: &Path) -> Result<(PathBuf, Job)> {
    let file = job_file(path);
    let job = Job::from_json(&input::read_text(&file)?).with_context(|| input::name(&file))?;
    Ok((file, job))
}

fn replay(args: &Args, path: &Path) -> Result<(Verdict, Files)> {
    let (file, job) = load(path)?;
    let reads = job.steps.iter().any(|step| matches!(step, Step::Read { .. }));
    ensure!(args.output.is_some() || !reads, "the job saves memory to files: name a folder for them with -o");
    let read = |name: &str| Ok((name.to_owned(), input::read(&file.with_file_name(name))?));
    let inputs = job.input_files().into_iter().map(read).collect::<Result<Files>>()?;

    let mut gpu = Gpu::new(job.target).with_leniency(args.lenient).with_step_budget(args.max_steps);
    if args.trace {
        gpu = gpu.with_trace(|executed| output::note(executed));
    }
    let result = gpu.replay(&job, &inputs);
    for warning in gpu.warnings() {
        output::note(format_args!("warning: {}: {warning}", path.display()));
    }
    let (status, error, results) = match result {
        Ok(results) => (Status::Pass, None, results),
        Err(error @ ReplayError::Mismatch { .. }) => (Status::Fail, Some(error.to_string()), Files::new()),
        Err(error) => (Status::Error, Some(error.to_string()), Files::new()),
    };
    let counters = gpu.counters();
    Ok((Verdict { issued: counters.issued, cycles: counters.cycles, ..Verdict::new(status, error) }, results))
}

fn save(args: &Args, index: usize, mut results: Files) -> Result<()> {
    let Some(mut folder) = args.output.clone().filter(|_| !results.is_empty()) else { return Ok(()) };
    if args.jobs.len() > 1 {
        folder.push((index + 1).to_string());
    }
    for (name, bytes) in results.iter_mut().filter(|(name, _)| input::extension(Path::new(name)) == "png") {
        let Some(width) = args.png_width.map(|width| u32::from(width.get())) else { break };
        let height = bytes.len() as u32 / (4 * width);
        let is_whole = height > 0 && bytes.len() as u32 == 4 * width * height;
        ensure!(is_whole, "{name}: {} bytes are not whole rows of {width} pixels", bytes.len());
        *bytes = output::png([width, height], bytes)?;
    }
    files::write_in(&folder, results)
}
