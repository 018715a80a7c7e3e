//! The passes, by name.

use crate::{Compiler, Error, ErrorKind};
use alloc::{format, vec::Vec};
use qpuc_ir::Shader;

/// A pass that [`Compiler::run_pass`] knows.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Pass {
    /// Its name.
    pub name: &'static str,
    /// What it does, in a line.
    pub summary: &'static str,
}

impl Pass {
    /// Every pass.
    pub fn all() -> Vec<Self> {
        Vec::new()
    }
}

pub(crate) fn run(_compiler: &Compiler, _shader: &mut Shader, name: &str) -> Result<(), Error> {
    Err(Error::new(ErrorKind::Invalid, format!("there is no pass `{name}`")))
}
