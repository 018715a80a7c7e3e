//! Why WGSL was refused, and where.

use crate::options::Stage;
use naga::back::spv;
use naga::{SourceLocation, Span};
use std::fmt;
use std::path::{Path, PathBuf};

/// It displays as `file:line:column: cause`, as far as those are known.
#[derive(Debug)]
pub struct Error {
    pub path: PathBuf,
    pub location: Option<SourceLocation>,
    pub cause: Box<Cause>,
}

#[derive(Debug, thiserror::Error)]
pub enum Cause {
    #[error("{0}")]
    Refused(String),
    #[error("texture_external is not supported; use texture_2d<f32>")]
    ExternalTexture,
    #[error("the function writes to a variable that this call lets it reach in two ways, which WGSL forbids")]
    Aliased,
    #[error("the override `{0}` has no default, and was given no value")]
    NoValue(String),
    #[error("it has no entry point")]
    NoEntryPoint,
    #[error("it has no entry point `{name}`, only {}", others.join(", "))]
    NoEntryPointNamed { name: String, others: Vec<String> },
    #[error("it has no {0} entry point")]
    NoEntryPointFor(Stage),
    #[error("{}", crate::explain::without_internals(&.0.to_string(), |_| None))]
    Writing(spv::Error),
    /// naga panicked, or its thread could not start.
    #[error("the WGSL front end failed: {0}")]
    Failed(String),
}

impl Cause {
    pub(crate) fn in_file(self, path: &Path) -> Error {
        self.at(path, "", None)
    }

    pub(crate) fn at(self, path: &Path, text: &str, span: Option<Span>) -> Error {
        let location = span.filter(Span::is_defined).map(|span| span.location(text));
        Error { path: path.into(), location, cause: Box::new(self) }
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}", self.path.display())?;
        if let Some(SourceLocation { line_number, line_position, .. }) = self.location {
            write!(f, ":{line_number}:{line_position}")?;
        }
        write!(f, ": {}", self.cause)
    }
}

impl std::error::Error for Error {}
