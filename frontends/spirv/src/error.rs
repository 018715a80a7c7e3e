//! Why a module was refused, and where.

use alloc::{boxed::Box, format, string::String};
use core::fmt;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ErrorKind {
    /// It is not valid SPIR-V.
    Malformed,
    /// It uses a feature that is not implemented, or that the hardware lacks.
    Unsupported,
    Limit,
    /// The options do not fit it.
    Options,
}

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub struct Error {
    pub kind: ErrorKind,
    pub cause: String,
    /// The offset in words and the opcode of the instruction at fault, if one is.
    pub instruction: Option<(u32, u16)>,
    /// The source line that the module gives for that instruction, or 0.
    pub line: u32,
}

impl Error {
    /// The instruction's name and the cause.
    pub fn message(&self) -> String {
        let Some((_, opcode)) = self.instruction else { return self.cause.clone() };
        match spirv::Op::from_u32(opcode.into()) {
            Some(op) => format!("Op{op:?}: {}", self.cause),
            None => format!("opcode {opcode}: {}", self.cause),
        }
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if let Some((word, _)) = self.instruction {
            write!(f, "word {word}: ")?;
        }
        f.write_str(&self.message())
    }
}

/// An error that has no place yet, boxed so that results stay small.
#[derive(Debug)]
pub struct Fault(Box<(ErrorKind, String)>);

pub type Result<T> = core::result::Result<T, Fault>;

impl Fault {
    #[cold]
    pub fn new(kind: ErrorKind, cause: fmt::Arguments<'_>) -> Self {
        let cause = match kind {
            ErrorKind::Unsupported => format!("{cause} is not supported"),
            _ => format!("{cause}"),
        };
        Self(Box::new((kind, cause)))
    }

    /// Blames the instruction at this offset, or the whole module for offset 0.
    pub fn at(self, words: &[u32], offset: usize, line: u32) -> Error {
        let (kind, cause) = *self.0;
        let instruction = words.get(offset).filter(|_| offset != 0).map(|&word| (offset as u32, word as u16));
        Error { kind, cause, instruction, line }
    }
}

macro_rules! fault {
    ($kind:ident, $($cause:tt)*) => {
        $crate::error::Fault::new($crate::ErrorKind::$kind, format_args!($($cause)*))
    };
}

macro_rules! malformed {
    ($($cause:tt)*) => { return Err(fault!(Malformed, $($cause)*)) };
}

/// Takes the name of the feature.
macro_rules! unsupported {
    ($($feature:tt)*) => { return Err(fault!(Unsupported, $($feature)*)) };
}

macro_rules! too_large {
    ($($cause:tt)*) => { return Err(fault!(Limit, $($cause)*)) };
}

macro_rules! require {
    ($condition:expr, $($cause:tt)*) => {
        if !$condition {
            malformed!($($cause)*);
        }
    };
}
