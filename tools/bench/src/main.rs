//! The benchmark: code size, compile time and peak memory beside Mesa's, and the emulator's speed.
//!
//! Everything runs on one thread, and times are that thread's CPU time.

mod corpus;
mod emulator;
mod growth;
mod measure;
mod plot;

use anyhow::{Result, bail};
use clap::Parser;
use qpuc_compiler::Target;
use qpuc_isa::{Family, v3d::Version};
use std::io;
use std::num::{NonZeroU32, NonZeroUsize};
use std::path::PathBuf;

/// Measure the compiler over a corpus, and the emulator
#[derive(Parser)]
struct Args {
    /// The GPU: v3d42, v3d71 or vc4
    #[arg(long, short)]
    target: Target,
    /// The folder that the baseline's paths are relative to; without it, only the emulator is measured
    #[arg(requires = "baseline")]
    data: Option<PathBuf>,
    /// Mesa's figures: a TSV file with path, stage, status, instructions and compile_us columns
    baseline: Option<PathBuf>,
    /// Draw each program's size over Mesa's in this SVG file
    #[arg(long, value_name = "FILE", requires = "data")]
    plot: Option<PathBuf>,
    /// Instead, measure generated shaders of 1,000 to 100,000 instructions
    #[arg(long, conflicts_with = "data")]
    growth: bool,
    /// Take every Nth module
    #[arg(long, value_name = "N", default_value = "1")]
    every: NonZeroUsize,
    /// Compile each module this many times, and report the least time
    #[arg(long, value_name = "N", default_value = "3")]
    repeat: NonZeroU32,
}

fn instruction_set(target: Target) -> Result<Version> {
    match target.family() {
        Family::V3d(version) => Ok(version),
        Family::Vc4 => bail!("the emulator's benchmark is for v3d42 and v3d71, not for {target}"),
    }
}

fn main() -> Result<()> {
    let args = Args::parse();
    let out = &mut io::stdout().lock();
    if args.growth {
        return growth::report(out, &args);
    }
    if let Some((data, baseline)) = args.data.as_deref().zip(args.baseline.as_deref()) {
        corpus::report(out, &args, data, baseline)?;
        if instruction_set(args.target).is_err() {
            return Ok(());
        }
    }
    emulator::report(out, args.target)
}
