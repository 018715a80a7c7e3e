//! Looks for miscompiles in many random programs: `cargo run --release --example fuzz -- --target pi5 --count 100000`.

use clap::Parser;
use qpuc_compiler::Target;
use qpuc_driver::Driver;
use qpuc_hw_tests::fuzz::{Program, Subject, subjects};
use qpuc_ir::Shader;
use qpuc_ir::interpret::Launch;
use rayon::iter::{IntoParallelIterator, ParallelIterator};
use std::path::PathBuf;
use std::process::ExitCode;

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
    /// Shrink each program that fails, and write it to this directory as SEED.qir
    #[arg(long, value_name = "DIR")]
    shrink: Option<PathBuf>,
}

fn fails(args: &Args, seed: u64, subject: Subject<'_>) -> std::io::Result<bool> {
    let program = Program::generate(seed);
    let Err(failure) = program.check(subject) else { return Ok(false) };
    println!("seed {seed}: {failure}");
    if let Some(directory) = &args.shrink {
        let ((program, failure), path) = (program.shrink(failure, subject), directory.join(format!("{seed}.qir")));
        std::fs::create_dir_all(directory)?;
        std::fs::write(&path, program.to_string())?;
        let culprit = if program.check(&subjects::optimised).is_err() { "in" } else { "after" };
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
    let subject = |shader: &Shader, launch: &Launch| match args.target {
        Some(target) => Driver::emulated(target)
            .and_then(|mut driver| subjects::compiled(&mut driver, shader, launch))
            .map_err(|error| error.to_string()),
        None => subjects::optimised(shader, launch),
    };
    let seeds = (args.first..args.first.saturating_add(args.count)).into_par_iter();
    let failures: u64 = seeds.map(|seed| fails(&args, seed, &subject).map(u64::from)).sum::<Result<_, _>>()?;
    println!("{failures} of {} programs failed", args.count);
    Ok(if failures == 0 { ExitCode::SUCCESS } else { ExitCode::FAILURE })
}
