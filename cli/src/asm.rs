//! `qpuc asm`.

use crate::support::target::{self, Target};
use crate::support::{Outcome, code, output};
use anyhow::Result;
use std::path::PathBuf;

/// Assemble QPU code
#[derive(clap::Args)]
pub struct Args {
    /// Assembly text, or `-` for standard input
    file: PathBuf,
    #[arg(long, short, help = target::HELP)]
    target: Target,
    /// Write text, a hexadecimal word a line, rather than binary
    #[arg(long)]
    hex: bool,
    /// Where to write; standard output if left out
    #[arg(long, short)]
    output: Option<PathBuf>,
}

pub fn run(args: &Args) -> Result<Outcome> {
    let words = code::assemble(&args.file, args.target.family())?;
    let path = args.output.as_deref();
    if args.hex {
        output::write(path, words.iter().map(|word| format!("{word:#018x}\n")).collect::<String>())?;
    } else {
        output::write_binary(path, &code::to_bytes(&words))?;
    }
    Ok(Outcome::Done)
}
