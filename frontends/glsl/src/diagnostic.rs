//! glslang's log, as errors with a file and a line.

use crate::ffi::Log;
use crate::rewrite::as_written;
use crate::unit::{MAIN_FILE, Unit};
use crate::{Source, Stage};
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

    /// Takes the first error alone, since glslang goes on to complain of what that one left undefined.
    pub(crate) fn from_log(Log(log): &Log, source: Source<'_>) -> Self {
        let is_summary = |entry: &str| entry.contains("compilation terminated") || entry.contains("compilation errors");
        let entries = log.lines().filter_map(|line| line.strip_prefix("ERROR: ")).filter(|entry| !is_summary(entry));
        let diagnostics: Vec<_> = entries.take(1).map(|entry| Diagnostic::from_entry(entry, source)).collect();
        if diagnostics.is_empty() { Self::about(source, log.trim()) } else { Self { diagnostics } }
    }

    /// A link error spans lines, and names stages. The later stage gets the blame for the first.
    pub(crate) fn from_link_log(Log(log): &Log, units: &[Unit<'_>]) -> Self {
        let entry = log.split("ERROR: ").find(|entry| !entry.trim().is_empty()).unwrap_or("the shaders do not link");
        let heading = entry.split(':').find(|part| part.contains("Linking")).unwrap_or_default();
        let is_named = |stage: Stage| heading.contains(&format!("{stage:?}").to_lowercase());
        let blamed = units.iter().rev().max_by_key(|unit| (is_named(unit.stage), unit.stage));
        let source = blamed.map_or(Source::new("".as_ref(), ""), |unit| unit.source);
        Self { diagnostics: vec![Diagnostic::from_entry(entry, source)] }
    }

    pub(crate) fn is_before(&self, other: &Self) -> bool {
        let (own, other) = (&self.diagnostics[0], &other.diagnostics[0]);
        own.path == other.path && own.line < other.line
    }

    pub(crate) fn with_note(mut self, note: &str) -> Self {
        self.diagnostics.truncate(1);
        self.diagnostics[0].message += &format!(" ({note})");
        self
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
    /// The token that glslang names at the start of its message, as in `'x': undeclared identifier`.
    pub fn token(&self) -> Option<&str> {
        Some(self.message.strip_prefix('\'')?.split_once("':")?.0)
    }

    /// An entry is `FILE:LINE: message` or a bare message. The unit itself may also have a number.
    pub(crate) fn from_entry(entry: &str, source: Source<'_>) -> Self {
        let placed = entry.split_once(": ").and_then(|(place, message)| {
            let (file, line) = place.rsplit_once(':')?;
            Some((file, line.parse::<usize>().ok()?, message))
        });
        let (path, line, message) = match placed {
            Some((file, line, message)) if file == MAIN_FILE || file.parse::<i64>().is_ok() => {
                (source.path.into(), Some(line.max(1)), message)
            }
            Some((file, line, message)) => (file.into(), Some(line), message),
            None => (source.path.into(), None, entry),
        };
        Self { path, line, message: tidy(message) }
    }
}

fn tidy(message: &str) -> String {
    let message = as_written(&message.trim_start_matches("'' :").replace("' : ", "': "));
    match message.trim() {
        // What glslang's parser says when its stack, of a fixed size, is full.
        "memory exhausted" => {
            "statements nest too deeply: the GLSL parser has a limit of 10000 open symbols, or about 1400 `else if`s"
                .into()
        }
        message => message.split_whitespace().collect::<Vec<_>>().join(" "),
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
