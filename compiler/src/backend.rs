//! From lowered IR to encoded instructions.

use alloc::vec::Vec;
use qpuc_abi::Uniform;

#[allow(dead_code)]
pub(crate) struct Code {
    pub words: Vec<u64>,
    pub uniforms: Vec<Uniform>,
    pub threads: u8,
    pub starts_in_final_section: bool,
    pub scratch_bytes_per_thread: u32,
    pub registers: u32,
    pub spills: u32,
    pub fills: u32,
    pub nops: u32,
    pub loops: u32,
    pub uses_barrier: bool,
}

#[derive(Debug, thiserror::Error)]
#[error("code generation is not written yet")]
pub(crate) struct BackendError;

pub(crate) fn generate(
    _shader: &qpuc_ir::Shader,
    _context: &qpuc_lower::Context,
    _check: bool,
) -> Result<Code, BackendError> {
    Err(BackendError)
}
