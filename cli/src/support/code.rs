//! QPU code in its three forms: binary, hexadecimal words and assembly text.

use super::input;
use anyhow::{Context, Result, anyhow, ensure};
use qpuc_isa::ParseError;
use qpuc_isa::v3d::{Instruction, Version};
use std::path::Path;

/// A word, and the line that it was written on if it came from text.
pub struct Word {
    pub bits: u64,
    pub line: Option<usize>,
}

pub fn is_assembly(path: &Path) -> bool {
    matches!(input::extension(path).as_str(), "s" | "asm" | "qasm")
}

/// The words of a binary file or, with `hex`, of a text file that has one a line.
pub fn read_words(path: &Path, hex: bool) -> Result<Vec<Word>> {
    if hex { hex_words(path, &input::read_text(path)?) } else { binary_words(path, &input::read(path)?) }
}

fn binary_words(path: &Path, bytes: &[u8]) -> Result<Vec<Word>> {
    let (words, rest) = bytes.as_chunks();
    ensure!(
        rest.is_empty(),
        "{}: {} bytes are not a whole number of 8-byte instructions; for words written as text, add --hex",
        input::name(path),
        bytes.len()
    );
    Ok(words.iter().map(|&word| Word { bits: u64::from_le_bytes(word), line: None }).collect())
}

fn hex_words(path: &Path, text: &str) -> Result<Vec<Word>> {
    let word = |(text, line): (&str, usize)| {
        let digits = text.strip_prefix("0x").or(text.strip_prefix("0X")).unwrap_or(text);
        let bits = u64::from_str_radix(digits, 16).map_err(|_| {
            anyhow!(
                "{}:{line}: expected one 64-bit hexadecimal word, found `{}`",
                input::name(path),
                text.escape_debug()
            )
        })?;
        Ok(Word { bits, line: Some(line) })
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

pub fn decode(path: &Path, words: &[Word], version: Version) -> Result<Vec<Instruction>> {
    let decode = |(index, word): (usize, &Word)| {
        Instruction::decode(word.bits, version)
            .with_context(|| format!("{}: {:#018x} is not {version} code", place(path, index, word.line), word.bits))
    };
    words.iter().enumerate().map(decode).collect()
}

pub fn parse_error(path: &Path, error: &ParseError) -> anyhow::Error {
    anyhow!("{}:{error}", input::name(path))
}

/// Assembly text, an instruction a line.
pub fn listing(code: &[Instruction], version: Version) -> String {
    code.iter().map(|instruction| format!("{}\n", instruction.display(version))).collect()
}

pub fn to_bytes(words: &[u64]) -> Vec<u8> {
    words.iter().flat_map(|word| word.to_le_bytes()).collect()
}
