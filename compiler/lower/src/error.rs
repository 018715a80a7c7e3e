//! Why a shader cannot be lowered.

use alloc::string::{String, ToString};

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{cause}")]
pub struct LowerError {
    /// The source line, or 0 if the fault has no one place.
    pub line: u32,
    pub cause: Cause,
}

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Cause {
    #[error("{feature} is not supported: {reason}")]
    Unsupported { feature: String, reason: &'static str },
    /// `what` is a plural, such as "bytes of shared memory".
    #[error("{needed} {what} exceed the limit of {limit}")]
    Limit { what: &'static str, needed: u64, limit: u64 },
    /// The shader, or the state, contradicts itself.
    #[error("{0}")]
    Invalid(String),
}

impl From<qpuc_io::IoError> for LowerError {
    fn from(error: qpuc_io::IoError) -> Self {
        Self::invalid(error.to_string()).at(error.line())
    }
}

impl LowerError {
    pub fn unsupported(feature: impl Into<String>, reason: &'static str) -> Self {
        Self { line: 0, cause: Cause::Unsupported { feature: feature.into(), reason } }
    }

    pub fn invalid(message: impl Into<String>) -> Self {
        Self { line: 0, cause: Cause::Invalid(message.into()) }
    }

    /// Fails if more is needed than the limit allows.
    pub fn check_limit(what: &'static str, needed: impl Into<u64>, limit: impl Into<u64>) -> Result<(), Self> {
        let (needed, limit) = (needed.into(), limit.into());
        if needed <= limit { Ok(()) } else { Err(Self { line: 0, cause: Cause::Limit { what, needed, limit } }) }
    }

    #[must_use]
    pub fn at(self, line: u32) -> Self {
        Self { line, ..self }
    }
}
