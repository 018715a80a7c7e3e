//! `qpuc disasm`.

use crate::support::code::{self, Code, Loaded};
use crate::support::target::{self, Target};
use crate::support::{Outcome, output};
use anyhow::Result;
use qpuc_compiler::Program;
use std::path::PathBuf;

/// Disassemble QPU code
#[derive(clap::Args)]
pub struct Args {
    /// Binary code, a program object, or `-` for standard input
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
    let text = match code::load(&args.file, args.hex, args.target)? {
        Loaded::Object(pipeline) => code::listings(&Vec::from_iter(pipeline.programs()), "#", Program::assembly),
        Loaded::Words(words) => {
            let code = Code::decode(&args.file, &words, args.target.family())?;
            code.texts().into_iter().map(|text| text + "\n").collect()
        }
    };
    output::write(args.output.as_deref(), text)?;
    Ok(Outcome::Done)
}
