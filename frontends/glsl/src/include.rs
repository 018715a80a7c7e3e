//! `#include`: a quoted name is looked for beside the file that asks for it, and then, as a bracketed one is, in the
//! include folders.

use crate::prepare::{plain_characters, prepare};
use crate::unit::MAX_SOURCE_BYTES;
use crate::{Family, Source};
use std::fs::File;
use std::io::Read;
use std::path::{Path, PathBuf};

const MAX_DEPTH: usize = 64;
/// What opening a file counts as, so that empty files cannot be included without end.
const BYTES_PER_FILE: usize = 256;

pub struct Includes<'a> {
    root: &'a Path,
    folders: &'a [PathBuf],
    /// What each file is prepared for. With none, only its characters are made plain.
    pub family: Option<Family>,
    bytes: usize,
    pub files: Vec<PathBuf>,
    /// Why an include failed; glslang says only that it did.
    pub failure: Option<String>,
}

impl<'a> Includes<'a> {
    pub fn new(source: Source<'a>, folders: &'a [PathBuf]) -> Self {
        Self { root: source.path, folders, family: None, bytes: source.text.len(), files: Vec::new(), failure: None }
    }

    /// The file's name and text. glslang asks first with the `includer`, if the name is quoted, and then without.
    pub fn find(&mut self, name: &str, includer: Option<&str>, depth: usize) -> Option<(String, String)> {
        if self.failure.is_some() {
            return None;
        }
        let path = match includer {
            Some("") => Some(self.root.parent()?.join(name)).filter(|path| path.exists())?,
            Some(includer) => Some(Path::new(includer).parent()?.join(name)).filter(|path| path.exists())?,
            None => self.folders.iter().map(|folder| folder.join(name)).find(|path| path.exists()).or_else(|| {
                self.failure = Some(format!("cannot include {name}: there is no such file"));
                None
            })?,
        };
        let text = self.read(&path, depth);
        self.failure = text.as_ref().err().map(|cause| format!("cannot include {}: {cause}", path.display()));
        let found = (path.display().to_string(), text.ok()?);
        self.files.push(path);
        Some(found)
    }

    fn read(&mut self, path: &Path, depth: usize) -> Result<String, String> {
        if depth > MAX_DEPTH {
            return Err(format!("includes nest past the limit of {MAX_DEPTH} levels"));
        }
        let mut bytes = Vec::new();
        let read = |file: File| file.take(MAX_SOURCE_BYTES as u64 + 1).read_to_end(&mut bytes);
        File::open(path).and_then(read).map_err(|error| error.to_string())?;
        let text = String::from_utf8_lossy(&bytes);
        self.bytes += text.len() + BYTES_PER_FILE;
        if self.bytes > MAX_SOURCE_BYTES {
            return Err(format!("with its includes the shader exceeds the limit of {MAX_SOURCE_BYTES} bytes"));
        }
        self.family.map_or_else(|| plain_characters(&text), |family| prepare(&text, family))
    }
}
