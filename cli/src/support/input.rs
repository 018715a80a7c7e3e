//! Reading input files. `-` is standard input.

use anyhow::{Context, Result, anyhow, ensure};
use std::fs::File;
use std::io::{self, Read};
use std::path::Path;

const MAX_BYTES: u64 = 256 << 20;

pub fn is_standard_stream(path: &Path) -> bool {
    path == Path::new("-")
}

/// The input as messages name it.
pub fn name(path: &Path) -> String {
    if is_standard_stream(path) { "<stdin>".into() } else { path.display().to_string() }
}

/// The file's extension in lower case, or nothing.
pub fn extension(path: &Path) -> String {
    path.extension().unwrap_or_default().to_string_lossy().to_lowercase()
}

pub fn read(path: &Path) -> Result<Vec<u8>> {
    super::files::protect(path);
    let read = || {
        let source: Box<dyn Read> =
            if is_standard_stream(path) { Box::new(io::stdin()) } else { Box::new(File::open(path)?) };
        let mut bytes = Vec::new();
        source.take(MAX_BYTES + 1).read_to_end(&mut bytes)?;
        ensure!(bytes.len() as u64 <= MAX_BYTES, "the file is larger than the limit of {MAX_BYTES} bytes");
        Ok(bytes)
    };
    read().with_context(|| name(path))
}

/// The file's text, without a byte-order mark, and with each line ending in a line feed.
pub fn read_text(path: &Path) -> Result<String> {
    text(path, read(path)?)
}

/// The same, for a file that has been read.
pub fn text(path: &Path, bytes: Vec<u8>) -> Result<String> {
    let text = String::from_utf8(bytes).map_err(|error| {
        let line = error.as_bytes()[..error.utf8_error().valid_up_to()].split(|&byte| byte == b'\n').count();
        anyhow!("{}: not UTF-8 text, at line {line}; save it as UTF-8", name(path))
    })?;
    Ok(with_plain_lines(&text))
}

/// The same for a shader, whose comments may be in any encoding.
pub fn lossy_text(bytes: &[u8]) -> String {
    with_plain_lines(&String::from_utf8_lossy(bytes))
}

fn with_plain_lines(text: &str) -> String {
    text.trim_start_matches('\u{feff}').replace("\r\n", "\n").replace('\r', "\n")
}
