//! Why WGSL was refused, and where.

use crate::options::Stage;
use naga::SourceLocation;
use naga::back::{pipeline_constants::PipelineConstantError, spv};
use naga::valid::ValidationError;
use std::fmt;
use std::path::{Path, PathBuf};

/// It displays as `file:line:column: cause`, as far as those are known. naga's further causes are its sources.
#[derive(Debug)]
pub struct Error {
    pub path: PathBuf,
    /// Counted from 1.
    pub line: Option<u32>,
    pub column: Option<u32>,
    pub cause: Box<Cause>,
}

#[derive(Debug, thiserror::Error)]
pub enum Cause {
    #[error("{0}")]
    Limit(String),
    #[error("{0}")]
    Syntax(String),
    #[error("texture_external is not supported; use texture_2d<f32>")]
    ExternalTexture,
    #[error(transparent)]
    Invalid(Box<ValidationError>),
    #[error("it has no entry point")]
    NoEntryPoint,
    #[error("it has no entry point `{name}`, only {}", others.join(", "))]
    NoEntryPointNamed { name: String, others: Vec<String> },
    #[error("it has no {0} entry point")]
    NoEntryPointFor(Stage),
    /// From [`Options::check_override`](crate::Options::check_override).
    #[error("{0}")]
    RefusedValue(String),
    #[error(transparent)]
    Override(#[from] Box<PipelineConstantError>),
    #[error(transparent)]
    Writing(#[from] spv::Error),
    /// naga panicked, or its thread could not start.
    #[error("the WGSL front end failed: {0}")]
    Failed(String),
}

impl Cause {
    pub(crate) fn in_file(self, path: &Path) -> Error {
        self.at(path, None)
    }

    pub(crate) fn at(self, path: &Path, location: Option<SourceLocation>) -> Error {
        let (line, column) = location.map(|location| (location.line_number, location.line_position)).unzip();
        Error { path: path.into(), line, column, cause: Box::new(self) }
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}", self.path.display())?;
        for number in [self.line, self.column].into_iter().flatten() {
            write!(f, ":{number}")?;
        }
        write!(f, ": {}", self.cause)
    }
}

impl std::error::Error for Error {
    fn source(&self) -> Option<&(dyn std::error::Error + 'static)> {
        self.cause.source()
    }
}
