//! The `--target` option.

use anyhow::{Result, bail};
pub use qpuc_compiler::Target;
use qpuc_isa::v3d::Version;

pub const HELP: &str = "The GPU: v3d42 (or pi4), v3d71 (or pi5), or vc4 (or pi3)";

#[derive(Clone, Copy)]
pub enum InstructionSet {
    V3d(Version),
    Vc4,
}

pub fn instruction_set(target: Target) -> Result<InstructionSet> {
    match target {
        Target::V3d42 => Ok(InstructionSet::V3d(Version::V42)),
        Target::V3d71 => Ok(InstructionSet::V3d(Version::V71)),
        Target::Vc4 => Ok(InstructionSet::Vc4),
        _ => bail!("there is no assembler for {target}"),
    }
}
