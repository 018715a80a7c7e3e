//! `#include "file"`, found beside the file that asks for it.

use crate::{MAX_SOURCE_BYTES, Source, prepare};
use glslang::include::{IncludeHandler, IncludeResult, IncludeType};
use std::fs::File;
use std::io::{self, Read};
use std::path::Path;

const MAX_DEPTH: usize = 64;

pub struct Includes<'a> {
    root: &'a Path,
    bytes: usize,
    /// Why an include failed; glslang says only that it did.
    pub failure: Option<String>,
}

impl<'a> Includes<'a> {
    pub fn new(source: Source<'a>) -> Self {
        Self { root: source.path, bytes: source.text.len(), failure: None }
    }

    fn read(&mut self, path: &Path, depth: usize) -> Result<String, String> {
        if depth > MAX_DEPTH {
            return Err(format!("includes nest more than {MAX_DEPTH} deep"));
        }
        let read = |file: File| io::read_to_string(file.take(MAX_SOURCE_BYTES as u64 + 1));
        let text = File::open(path).and_then(read).map_err(|error| error.to_string())?;
        self.bytes += text.len();
        if self.bytes > MAX_SOURCE_BYTES {
            return Err(format!("with its includes the shader exceeds the limit of {MAX_SOURCE_BYTES} bytes"));
        }
        prepare(&text)
    }
}

impl IncludeHandler for Includes<'_> {
    fn include(&mut self, _: IncludeType, name: &str, includer: &str, depth: usize) -> Option<IncludeResult> {
        if self.failure.is_some() {
            return None;
        }
        let includer = if includer.is_empty() { self.root } else { Path::new(includer) };
        let path = includer.parent()?.join(name);
        match self.read(&path, depth) {
            Ok(data) => Some(IncludeResult { name: path.display().to_string(), data }),
            Err(cause) => {
                self.failure = Some(format!("cannot include {}: {cause}", path.display()));
                None
            }
        }
    }
}
