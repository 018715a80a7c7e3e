//! Looks for miscompiles in many random programs: `cargo run --release --example fuzz -- --target pi5 --count 100000`.

use clap::Parser;
use qpuc_compiler::Target;
use qpuc_fuzz_programs::{Failure, Program};
use qpuc_runner::verify::Subject;
use rayon::iter::{IntoParallelIterator, ParallelIterator};
use std::path::PathBuf;
use std::process::ExitCode;
use std::sync::atomic::{AtomicU64, Ordering};

/// Compares random programs on the emulator with the interpreter
#[derive(Parser)]
struct Args {
    /// The GPU to compile for; without one, only the optimiser is tried
    #[arg(long)]
    target: Option<Target>,
    /// The first seed
    #[arg(long, default_value_t = 0)]
    first: u64,
    /// How many programs to try
    #[arg(long, default_value_t = 1000)]
    count: u64,
    /// Shrink each program that fails, and write it to this directory as SEED.qir, which tests/regressions takes as it is
    #[arg(long, value_name = "DIR")]
    shrink: Option<PathBuf>,
}

fn fails(args: &Args, seed: u64, subject: Subject, too_large: &AtomicU64) -> std::io::Result<bool> {
    let target = args.target.unwrap_or(Target::V3d71);
    let program = Program::generate(seed, target);
    let Err(failure) = program.check(subject) else { return Ok(false) };
    if let Failure::TooLarge(_) = failure {
        too_large.fetch_add(1, Ordering::Relaxed);
        return Ok(false);
    }
    println!("seed {seed}: {failure}");
    if let Some(directory) = &args.shrink {
        let (program, failure) = program.shrink(failure, &|program| program.check(subject));
        let path = directory.join(format!("{seed}.qir"));
        std::fs::create_dir_all(directory)?;
        std::fs::write(&path, program.to_regression(target))?;
        let culprit = if program.check(Subject::Optimiser).is_err() { "in" } else { "after" };
        println!("{}: {failure}; the fault is {culprit} the optimiser", path.display());
    }
    Ok(true)
}

fn main() -> std::io::Result<ExitCode> {
    let args = Args::parse();
    // A panic in the compiler is reported as its program's failure.
    std::panic::set_hook(Box::new(|panic| {
        panic.location().into_iter().for_each(|place| eprintln!("panic at {place}"))
    }));
    let subject = args.target.map_or(Subject::Optimiser, Subject::Gpu);
    let too_large = AtomicU64::new(0);
    let seeds = (args.first..args.first.saturating_add(args.count)).into_par_iter();
    let failures: u64 =
        seeds.map(|seed| fails(&args, seed, subject, &too_large).map(u64::from)).sum::<Result<_, _>>()?;
    println!("{failures} of {} programs failed; {} needed too many registers", args.count, too_large.into_inner());
    Ok(if failures == 0 { ExitCode::SUCCESS } else { ExitCode::FAILURE })
}
