//! Why a shader was refused.

use crate::{Stage, backend::BackendError};
use alloc::string::{String, ToString};
use core::fmt;
use qpuc_io::IoError;
use qpuc_lower::{Cause, LowerError};

/// The sort of an [`Error`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum ErrorKind {
    /// The module, the state or the request is malformed.
    Invalid,
    /// The input is valid, but uses something that this compiler or GPU lacks.
    Unsupported,
    /// The shader exceeds a limit, which the message gives.
    Limit,
    /// The stages do not fit together.
    Link,
    /// One of the compiler's checks on its own work failed. This is a bug in qpuc.
    Internal,
}

/// Where in its module an [`Error`] lies.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Place {
    /// A line of the source that the module was made from, counted from 1.
    Line(u32),
    /// A character of the IR's text.
    Text {
        /// Counted from 1.
        line: u32,
        /// Counted from 1.
        column: u32,
    },
    /// A word of the SPIR-V, counted from 0.
    Word(u32),
}

/// A refusal. It prints as the stage and the place, where they are known, and then the message.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Error {
    kind: ErrorKind,
    stage: Option<Stage>,
    place: Option<Place>,
    message: String,
}

impl Error {
    pub(crate) fn new(kind: ErrorKind, message: impl ToString) -> Self {
        Self { kind, stage: None, place: None, message: message.to_string() }
    }

    pub(crate) fn at(self, place: Place) -> Self {
        Self { place: Some(place).filter(|&place| place != Place::Line(0)), ..self }
    }

    pub(crate) fn in_stage(self, stage: Stage) -> Self {
        Self { stage: Some(stage), ..self }
    }

    /// What kind of failure this is.
    pub fn kind(&self) -> ErrorKind {
        self.kind
    }

    /// The stage whose module is at fault, if the module loaded and the fault is its alone.
    pub fn stage(&self) -> Option<Stage> {
        self.stage
    }

    /// Where in that module.
    pub fn place(&self) -> Option<Place> {
        self.place
    }

    /// The cause, without the stage or the place.
    pub fn message(&self) -> &str {
        &self.message
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if let Some(stage) = self.stage {
            write!(f, "{stage} shader: ")?;
        }
        match self.place {
            Some(Place::Line(line)) => write!(f, "line {line}: ")?,
            Some(Place::Text { line, column }) => write!(f, "line {line}, column {column}: ")?,
            Some(Place::Word(word)) => write!(f, "word {word}: ")?,
            None => {}
        }
        if self.kind == ErrorKind::Internal {
            f.write_str("internal error: ")?;
        }
        f.write_str(&self.message)
    }
}

impl core::error::Error for Error {}

#[doc(hidden)]
impl From<LowerError> for Error {
    fn from(error: LowerError) -> Self {
        let kind = match error.cause {
            Cause::Unsupported { .. } => ErrorKind::Unsupported,
            Cause::Limit { .. } => ErrorKind::Limit,
            Cause::Invalid(_) => ErrorKind::Invalid,
        };
        Self::new(kind, &error).at(Place::Line(error.line))
    }
}

#[doc(hidden)]
impl From<IoError> for Error {
    fn from(error: IoError) -> Self {
        LowerError::from(error).into()
    }
}

#[doc(hidden)]
impl From<qpuc_spirv::Error> for Error {
    fn from(error: qpuc_spirv::Error) -> Self {
        let kind = match error.kind {
            qpuc_spirv::ErrorKind::Malformed | qpuc_spirv::ErrorKind::Options => ErrorKind::Invalid,
            qpuc_spirv::ErrorKind::Unsupported => ErrorKind::Unsupported,
            qpuc_spirv::ErrorKind::Limit => ErrorKind::Limit,
        };
        match (error.instruction, error.line) {
            (Some((word, _)), 0) => Self::new(kind, error.message()).at(Place::Word(word)),
            (_, line) => Self::new(kind, &error).at(Place::Line(line)),
        }
    }
}

#[doc(hidden)]
impl From<BackendError> for Error {
    fn from(error: BackendError) -> Self {
        match error {
            BackendError::OutOfRegisters(_, line) => Self::new(ErrorKind::Limit, error).at(Place::Line(line)),
            _ => Self::new(ErrorKind::Internal, error),
        }
    }
}
