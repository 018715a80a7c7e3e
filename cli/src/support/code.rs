//! QPU code in its three forms: binary, hexadecimal words and assembly text.

use super::excerpt::{self, Excerpt};
use super::input;
use super::object::Object;
use super::target::Target;
use anyhow::{Context, Result, anyhow, ensure};
use qpuc_compiler::{Pipeline, Program};
use qpuc_isa::{Family, Listing, ParseError, v3d, vc4};
use std::path::Path;

/// A word, and the line that it was written on if it came from text.
pub struct InstructionWord {
    pub bits: u64,
    pub line: Option<usize>,
}

pub fn is_assembly(path: &Path) -> bool {
    matches!(input::extension(path).as_str(), "s" | "asm" | "qasm")
}

/// What a file of code holds.
pub enum Loaded {
    Words(Vec<InstructionWord>),
    Object(Pipeline),
}

/// Reads a program object, the words of a binary file or, with `hex`, a text file that has a word a line.
pub fn load(path: &Path, hex: bool, target: Target) -> Result<Loaded> {
    let bytes = input::read(path)?;
    let words = match Object::recognise(path, &bytes)? {
        Some(object) => return object.for_target(target).map(Loaded::Object),
        None if hex => hex_words(path, &input::text(path, bytes)?)?,
        None => binary_words(path, &bytes)?,
    };
    not_empty(path, words).map(Loaded::Words)
}

/// A file with no code is a mistake, such as the output of a step that failed.
fn not_empty<T>(path: &Path, instructions: Vec<T>) -> Result<Vec<T>> {
    ensure!(!instructions.is_empty(), "{}: there are no instructions", input::name(path));
    Ok(instructions)
}

fn binary_words(path: &Path, bytes: &[u8]) -> Result<Vec<InstructionWord>> {
    let (words, rest) = bytes.as_chunks();
    ensure!(
        rest.is_empty(),
        "{}: {} bytes are not a whole number of 8-byte instructions; for words written as text, add --hex",
        input::name(path),
        bytes.len()
    );
    Ok(words.iter().map(|&word| InstructionWord { bits: u64::from_le_bytes(word), line: None }).collect())
}

fn hex_words(path: &Path, text: &str) -> Result<Vec<InstructionWord>> {
    let word = |(text, line): (&str, usize)| {
        let digits = text.strip_prefix("0x").or(text.strip_prefix("0X")).unwrap_or(text);
        let bits = u64::from_str_radix(digits, 16).map_err(|_| {
            anyhow!(
                "{}:{line}: expected one 64-bit hexadecimal word, found `{}`",
                input::name(path),
                text.escape_debug()
            )
        })?;
        Ok(InstructionWord { bits, line: Some(line) })
    };
    let uncommented = text.lines().map(|line| line.split(['#', '/']).next().unwrap_or(line).trim());
    uncommented.zip(1..).filter(|(text, _)| !text.is_empty()).map(word).collect()
}

/// Names instruction `index` of a file, with its line if it has one.
pub fn place(path: &Path, index: usize, line: Option<usize>) -> String {
    match line {
        Some(line) => format!("{}:{line}: instruction {index}", input::name(path)),
        None => format!("{}: instruction {index}", input::name(path)),
    }
}

/// A program's instructions.
pub enum Code {
    V3d(Vec<v3d::Instruction>, v3d::Version),
    Vc4(Vec<vc4::Instruction>),
}

impl Code {
    pub fn decode(path: &Path, words: &[InstructionWord], family: Family) -> Result<Self> {
        Ok(match family {
            Family::V3d(version) => {
                Self::V3d(decode(path, words, version.name(), |bits| v3d::Instruction::decode(bits, version))?, version)
            }
            Family::Vc4 => Self::Vc4(decode(path, words, "VC4", vc4::Instruction::decode)?),
        })
    }

    /// Reads assembly text. Also returns each instruction's line.
    pub fn parse(path: &Path, family: Family) -> Result<(Self, Vec<Option<usize>>)> {
        let text = input::read_text(path)?;
        let parsed = match family {
            Family::V3d(version) => {
                v3d::parse(&text, version).map(|listing| (lines(&listing), Self::V3d(listing.instructions, version)))
            }
            Family::Vc4 => vc4::parse(&text).map(|listing| (lines(&listing), Self::Vc4(listing.instructions))),
        };
        let (lines, code) = parsed.map_err(|error| parse_error(path, &text, &error))?;
        Ok((code, not_empty(path, lines)?))
    }

    /// Each instruction as assembly text.
    pub fn texts(&self) -> Vec<String> {
        match self {
            Self::V3d(code, version) => {
                code.iter().map(|instruction| instruction.display(*version).to_string()).collect()
            }
            Self::Vc4(code) => code.iter().map(ToString::to_string).collect(),
        }
    }
}

fn decode<I, E>(
    path: &Path,
    words: &[InstructionWord],
    set: &str,
    decode: impl Fn(u64) -> Result<I, E>,
) -> Result<Vec<I>>
where
    E: std::error::Error + Send + Sync + 'static,
{
    let instruction = |(index, word): (usize, &InstructionWord)| {
        decode(word.bits)
            .with_context(|| format!("{}: {:#018x} is not {set} code", place(path, index, word.line), word.bits))
    };
    words.iter().enumerate().map(instruction).collect()
}

fn lines<I>(listing: &Listing<'_, I>) -> Vec<Option<usize>> {
    (0..listing.instructions.len()).map(|index| listing.line(index)).collect()
}

pub fn assemble(path: &Path, family: Family) -> Result<Vec<u64>> {
    let text = input::read_text(path)?;
    let words = match family {
        Family::V3d(version) => v3d::assemble(&text, version),
        Family::Vc4 => vc4::assemble(&text),
    };
    not_empty(path, words.map_err(|error| parse_error(path, &text, &error))?)
}

fn parse_error(path: &Path, text: &str, error: &ParseError) -> anyhow::Error {
    excerpt::error(format!("{}:{error}", input::name(path)), Excerpt::column(text, error.line, error.column))
}

/// Each program's text, under a comment that names it if there are several.
pub fn listings(programs: &[&Program], comment: &str, text: impl Fn(&Program) -> String) -> String {
    if let [only] = programs {
        return text(only);
    }
    Vec::from_iter(programs.iter().map(|program| format!("{comment} {}\n{}", program.stage(), text(program))))
        .join("\n")
}

pub fn to_bytes(words: &[u64]) -> Vec<u8> {
    words.iter().flat_map(|word| word.to_le_bytes()).collect()
}
