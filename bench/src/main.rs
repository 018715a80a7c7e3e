//! The benchmark: code size, compile time and peak memory beside Mesa's, and the emulator's speed.
//!
//! Everything runs on one thread, and times are that thread's CPU time.

mod corpus;
mod emulator;

use anyhow::Result;
use clap::Parser;
use peak_alloc::PeakAlloc;
use qpuc_compiler::Target;
use std::io;
use std::num::{NonZeroU32, NonZeroUsize};
use std::path::PathBuf;

#[global_allocator]
static HEAP: PeakAlloc = PeakAlloc;

/// Measure the compiler over a corpus, and the emulator
#[derive(Parser)]
struct Args {
    /// The GPU: v3d42 or v3d71
    #[arg(long, short)]
    target: Target,
    /// The folder that the baseline's paths are relative to; without it, only the emulator is measured
    #[arg(requires = "baseline")]
    data: Option<PathBuf>,
    /// Mesa's figures: a TSV file with path, stage, status, instructions and compile_us columns
    baseline: Option<PathBuf>,
    /// Take every Nth module
    #[arg(long, value_name = "N", default_value = "1")]
    every: NonZeroUsize,
    /// Compile each module this many times, and report the least time
    #[arg(long, value_name = "N", default_value = "3")]
    repeat: NonZeroU32,
}

fn main() -> Result<()> {
    let args = Args::parse();
    let out = &mut io::stdout().lock();
    if let Some((data, baseline)) = args.data.as_deref().zip(args.baseline.as_deref()) {
        corpus::report(out, &args, data, baseline)?;
    }
    emulator::report(out, args.target)
}
