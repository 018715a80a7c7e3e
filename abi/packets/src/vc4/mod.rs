//! VC4's fixed-function formats. Pack and unpack them with [`Version::Vc4`](crate::table::Version::Vc4).

pub mod control;
pub mod job;
pub mod rendering;
pub mod shader_record;
mod stages;
pub mod texture;
pub mod tiling;
