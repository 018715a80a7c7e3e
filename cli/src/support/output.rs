//! Printing results, and handing those for files to [`files`].

use super::files;
use anyhow::{Context, Result, ensure};
use std::io::{self, IsTerminal, Write};
use std::path::Path;

/// Standard output's reader has gone.
#[derive(Debug, thiserror::Error)]
#[error("standard output is closed")]
pub struct ClosedPipe;

/// Writes to standard output. Unlike `print!`, it does not panic when that fails.
pub fn print(contents: impl AsRef<[u8]>) -> Result<()> {
    let mut stdout = io::stdout().lock();
    match stdout.write_all(contents.as_ref()).and_then(|()| stdout.flush()) {
        Err(error) if error.kind() == io::ErrorKind::BrokenPipe => Err(ClosedPipe.into()),
        result => result.context("cannot write to standard output"),
    }
}

/// As [`print`], for a command whose exit status must give its verdict even if nobody reads why.
pub fn print_findings(contents: impl AsRef<[u8]>) -> Result<()> {
    print(contents).or_else(|error| if error.is::<ClosedPipe>() { Ok(()) } else { Err(error) })
}

/// Writes a line to standard error. If that is gone, there is nobody left to tell.
pub fn note(line: impl std::fmt::Display) {
    let _ = io::stderr().write_all(format!("{line}\n").as_bytes());
}

/// Prints `row` as one line of JSON.
pub fn print_json(row: &impl serde::Serialize) -> Result<()> {
    print(serde_json::to_string(row)? + "\n")
}

/// Writes to the file that `-o` names, or to standard output if it names none or `-`.
pub fn write(path: Option<&Path>, contents: impl AsRef<[u8]>) -> Result<()> {
    files::write(&[(path.unwrap_or(Path::new("-")), contents)])
}

/// As [`write`], but keeps the bytes off a terminal.
pub fn write_binary(path: Option<&Path>, contents: &[u8]) -> Result<()> {
    ensure_fit_for_binary(path)?;
    write(path, contents)
}

pub fn ensure_fit_for_binary(path: Option<&Path>) -> Result<()> {
    ensure!(path.is_some() || !io::stdout().is_terminal(), "the output is binary: name a file with -o, or redirect it");
    Ok(())
}

/// RGBA8 pixels, with their rows from the top, as a PNG file.
pub fn png([width, height]: [u32; 2], pixels: &[u8]) -> Result<Vec<u8>> {
    let mut bytes = Vec::new();
    let mut encoder = png::Encoder::new(&mut bytes, width, height);
    encoder.set_color(png::ColorType::Rgba);
    encoder.set_depth(png::BitDepth::Eight);
    let mut writer = encoder.write_header()?;
    writer.write_image_data(pixels)?;
    writer.finish()?;
    Ok(bytes)
}
