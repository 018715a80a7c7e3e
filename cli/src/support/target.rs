//! The `--target` option.

use anyhow::{Result, bail};
pub use qpuc_compiler::Target;
use qpuc_isa::v3d::Version;

pub const HELP: &str = "The GPU: v3d42 (or pi4), or v3d71 (or pi5)";

/// The target's instruction set.
pub fn version(target: Target) -> Result<Version> {
    match target {
        Target::V3d42 => Ok(Version::V42),
        Target::V3d71 => Ok(Version::V71),
        _ => bail!("there is no assembler for {target}"),
    }
}
