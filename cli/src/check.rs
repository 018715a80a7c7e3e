//! `qpuc check`.

use crate::support::target::{self, Target};
use crate::support::{Outcome, code, input, output};
use anyhow::{Result, ensure};
use qpuc_isa::v3d::check::{self, Context, Fragment};
use qpuc_isa::v3d::{self, Instruction, Version};
use std::path::{Path, PathBuf};

/// Check QPU code against the hardware's rules
#[derive(clap::Args)]
pub struct Args {
    /// Binary code, assembly text (.s, .asm, .qasm), or `-` for standard input
    file: PathBuf,
    #[arg(long, short, help = target::HELP)]
    target: Target,
    /// Read text, a hexadecimal word a line
    #[arg(long)]
    hex: bool,
    /// Read assembly text, whatever the file's name
    #[arg(long, conflicts_with = "hex")]
    asm: bool,
    /// Threads to a QPU
    #[arg(long, value_parser = ["2", "4"], default_value = "2")]
    threads: String,
    /// Whether the program starts in its final section [default: true if it has a single thrsw]
    #[arg(long, value_name = "BOOL")]
    final_section: Option<bool>,
    /// The uniform stream, as binary words, for the rules that depend on config words and branch offsets
    #[arg(long, value_name = "FILE")]
    uniforms: Option<PathBuf>,
    /// Also refuse what only board tests show to work
    #[arg(long)]
    mesa_only: bool,
    /// Check as a fragment shader that declares this many varyings
    #[arg(long, value_name = "COUNT", help_heading = FRAGMENT)]
    varyings: Option<u32>,
    /// Its record says that it writes Z
    #[arg(long, requires = "varyings", help_heading = FRAGMENT)]
    writes_z: bool,
    /// It asks for early fragment tests
    #[arg(long, requires = "varyings", help_heading = FRAGMENT)]
    early_tests: bool,
    /// It takes the scoreboard at its first thread switch
    #[arg(long, requires = "varyings", help_heading = FRAGMENT)]
    wait_on_first_switch: bool,
}

const FRAGMENT: &str = "Fragment shaders";

pub fn run(args: &Args) -> Result<Outcome> {
    let version = target::version(args.target)?;
    let (instructions, lines) = read_code(args, version)?;
    ensure!(!instructions.is_empty(), "{}: there are no instructions", input::name(&args.file));
    let uniforms = args.uniforms.as_deref().map(read_uniforms).transpose()?.unwrap_or_default();
    let fragment = args.varyings.map(|varyings| Fragment {
        varyings,
        writes_z: args.writes_z,
        early_tests: args.early_tests,
        waits_on_first_switch: args.wait_on_first_switch,
    });
    let guessed = Context::for_code(version, &instructions);
    let context = Context {
        four_way: args.threads == "4",
        starts_in_final_section: args.final_section.unwrap_or(guessed.starts_in_final_section),
        fragment,
        uniforms: &uniforms,
        mesa_only: args.mesa_only,
        ..guessed
    };

    let violations = check::check(&instructions, &context);
    let describe = |&check::Violation { index, rule }| {
        let (place, text) = (code::place(&args.file, index, lines[index]), instructions[index].display(version));
        format!("{place}: {rule}: {}\n    {text}\n", rule.summary())
    };
    output::print_findings(violations.iter().map(describe).collect::<String>())?;
    Ok(Outcome::failed_if(!violations.is_empty()))
}

/// The instructions, and the line of each that came from text.
fn read_code(args: &Args, version: Version) -> Result<(Vec<Instruction>, Vec<Option<usize>>)> {
    let path = &args.file;
    if args.asm || !args.hex && code::is_assembly(path) {
        let text = input::read_text(path)?;
        let listing = v3d::parse(&text, version).map_err(|error| code::parse_error(path, &error))?;
        let lines = (0..listing.instructions.len()).map(|index| listing.line(index)).collect();
        Ok((listing.instructions, lines))
    } else {
        let words = code::read_words(path, args.hex)?;
        Ok((code::decode(path, &words, version)?, words.iter().map(|word| word.line).collect()))
    }
}

fn read_uniforms(path: &Path) -> Result<Vec<Option<u32>>> {
    let bytes = input::read(path)?;
    let (words, rest) = bytes.as_chunks();
    ensure!(rest.is_empty(), "{}: {} bytes are not a whole number of 4-byte words", input::name(path), bytes.len());
    Ok(words.iter().map(|&word| Some(u32::from_le_bytes(word))).collect())
}
