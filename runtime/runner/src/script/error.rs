//! Why a script did not pass.

use std::fmt;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ErrorKind {
    /// It ran, and a probe found another value.
    Mismatch,
    /// It has a section or a command that the runner lacks, or it is for other targets.
    Unsupported,
    /// It is malformed, a shader was refused, or a job did not run to its end.
    Stopped,
}

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub struct Error {
    pub kind: ErrorKind,
    /// Counted from 1.
    pub line: Option<usize>,
    pub cause: String,
}

pub(super) type Result<T = ()> = std::result::Result<T, Error>;

impl Error {
    pub(super) fn stopped(cause: impl fmt::Display) -> Self {
        Self { kind: ErrorKind::Stopped, line: None, cause: cause.to_string() }
    }

    pub(super) fn mismatch(cause: impl fmt::Display) -> Self {
        Self { kind: ErrorKind::Mismatch, ..Self::stopped(cause) }
    }

    pub(super) fn unsupported(what: impl fmt::Display) -> Self {
        Self { kind: ErrorKind::Unsupported, ..Self::stopped(format_args!("{what} is not supported")) }
    }

    /// Blames this line, unless a closer one is known.
    pub(super) fn at(self, line: usize) -> Self {
        Self { line: self.line.or(Some(line)), ..self }
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if let Some(line) = self.line {
            write!(f, "line {line}: ")?;
        }
        f.write_str(&self.cause)
    }
}

impl From<qpuc_driver::Error> for Error {
    fn from(error: qpuc_driver::Error) -> Self {
        Self::stopped(error)
    }
}

impl From<qpuc_compiler::Error> for Error {
    fn from(error: qpuc_compiler::Error) -> Self {
        Self::stopped(error)
    }
}
