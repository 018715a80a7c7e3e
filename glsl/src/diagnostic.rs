//! glslang's log, as errors with a file and a line.

use crate::Source;
use std::fmt;
use std::path::PathBuf;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Diagnostic {
    pub path: PathBuf,
    /// Counted from 1; `None` for an error about the whole file.
    pub line: Option<usize>,
    pub message: String,
}

/// Why a shader was refused. It holds at least one diagnostic, and prints one a line.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Error {
    pub diagnostics: Vec<Diagnostic>,
}

impl Error {
    pub(crate) fn about(source: Source<'_>, message: impl Into<String>) -> Self {
        Self { diagnostics: vec![Diagnostic { path: source.path.into(), line: None, message: message.into() }] }
    }

    pub(crate) fn from_log(log: &str, source: Source<'_>) -> Self {
        let is_summary = |entry: &str| entry.contains("compilation terminated") || entry.contains("compilation errors");
        let entries = log.lines().filter_map(|line| line.strip_prefix("ERROR: ")).filter(|entry| !is_summary(entry));
        let diagnostics: Vec<_> = entries.map(|entry| Diagnostic::from_entry(entry, source)).collect();
        if diagnostics.is_empty() { Self::about(source, log.trim()) } else { Self { diagnostics } }
    }

    /// Keeps the first diagnostic's place, with a better cause if one is known.
    pub(crate) fn with_cause(mut self, cause: Option<String>) -> Self {
        if let Some(cause) = cause {
            self.diagnostics.truncate(1);
            self.diagnostics[0].message = cause;
        }
        self
    }
}

impl Diagnostic {
    /// An entry is `FILE:LINE: message` or a bare message. The unit itself is file `0`.
    fn from_entry(entry: &str, source: Source<'_>) -> Self {
        let placed = entry.split_once(": ").and_then(|(place, message)| {
            let (file, line) = place.rsplit_once(':')?;
            Some((file, line.parse::<usize>().ok()?, message))
        });
        let (path, line, message) = match placed {
            Some(("0", line, message)) => (source.path.into(), Some(line.max(1) + source.first_line - 1), message),
            Some((file, line, message)) => (file.into(), Some(line), message),
            None => (source.path.into(), None, entry),
        };
        let message = message.trim_start_matches("'' :").replace("' : ", "': ");
        Self { path, line, message: message.split_whitespace().collect::<Vec<_>>().join(" ") }
    }
}

impl fmt::Display for Diagnostic {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.line {
            Some(line) => write!(f, "{}:{line}: {}", self.path.display(), self.message),
            None => write!(f, "{}: {}", self.path.display(), self.message),
        }
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.diagnostics.iter().map(Diagnostic::to_string).collect::<Vec<_>>().join("\n"))
    }
}

impl std::error::Error for Error {}
