//! `qpuc disasm`.

use crate::support::code::{self, Code};
use crate::support::target::{self, Target};
use crate::support::{Outcome, output};
use anyhow::Result;
use std::path::PathBuf;

/// Disassemble QPU code
#[derive(clap::Args)]
pub struct Args {
    /// Binary code, or `-` for standard input
    file: PathBuf,
    #[arg(long, short, help = target::HELP)]
    target: Target,
    /// Read text, a hexadecimal word a line, rather than binary
    #[arg(long)]
    hex: bool,
    /// Where to write; standard output if left out
    #[arg(long, short)]
    output: Option<PathBuf>,
}

pub fn run(args: &Args) -> Result<Outcome> {
    let words = code::read_words(&args.file, args.hex)?;
    let code = Code::decode(&args.file, &words, target::instruction_set(args.target)?)?;
    output::write(args.output.as_deref(), code.texts().into_iter().map(|text| text + "\n").collect::<String>())?;
    Ok(Outcome::Done)
}
