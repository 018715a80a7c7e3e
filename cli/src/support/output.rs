//! Writing results: to standard output, or to a file that is never left half written.

use super::input::is_standard_stream;
use anyhow::{Context, Result, ensure};
use std::fs;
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
    match path.filter(|path| !is_standard_stream(path)) {
        Some(path) => write_file(path, contents),
        None => print(contents),
    }
}

/// As [`write`], but keeps the bytes off a terminal.
pub fn write_binary(path: Option<&Path>, contents: &[u8]) -> Result<()> {
    ensure!(path.is_some() || !io::stdout().is_terminal(), "the output is binary: name a file with -o, or redirect it");
    write(path, contents)
}

/// Gives the file all of `contents`, or leaves it as it was.
pub fn write_file(path: &Path, contents: impl AsRef<[u8]>) -> Result<()> {
    replace(path, contents.as_ref()).with_context(|| format!("cannot write {}", path.display()))
}

fn replace(path: &Path, contents: &[u8]) -> io::Result<()> {
    // A rename would put a plain file in the place of a device, a pipe or a symbolic link.
    let path = match fs::metadata(path) {
        Ok(existing) if !existing.is_file() => return fs::write(path, contents),
        Ok(_) => fs::canonicalize(path)?,
        Err(_) => std::path::absolute(path)?,
    };
    let folder = path.parent().unwrap_or(&path);
    let mut file = tempfile::Builder::new().prefix(".qpuc").make_in(folder, |name| fs::File::create_new(name))?;
    file.as_file_mut().write_all(contents)?;
    file.persist(&path)?;
    Ok(())
}
