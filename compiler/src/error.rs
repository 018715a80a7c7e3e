//! Why a shader was refused.

use crate::Stage;
use alloc::string::{String, ToString};
use core::fmt;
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
    /// A line of the source, or of the IR's text, counted from 1.
    Line(u32),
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

    /// Its sort.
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
