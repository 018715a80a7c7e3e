//! The passes in order.

use crate::{Compiler, Error, ErrorKind, Pipeline};
use alloc::vec::Vec;
use qpuc_ir::Shader;

pub(crate) fn compile_alone(_compiler: &Compiler, _shader: Shader) -> Result<Pipeline, Error> {
    Err(Error::new(ErrorKind::Unsupported, "the pipeline is not wired in yet"))
}

pub(crate) fn compile_linked(_compiler: &Compiler, _shaders: Vec<Shader>) -> Result<Pipeline, Error> {
    Err(Error::new(ErrorKind::Unsupported, "the pipeline is not wired in yet"))
}
