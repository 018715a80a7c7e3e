//! Internal to qpuc, with no stable interface: the GPU's fixed-function formats and the job type.

#![cfg_attr(not(test), no_std)]
#![forbid(unsafe_code)]

extern crate alloc;

pub mod comparison;
pub mod control;
pub mod dispatch;
pub mod formatting;
pub mod job;
mod list;
pub mod shader_record;
pub mod stages;
pub mod table;
pub mod target;
pub mod texture;
pub mod tiling;
pub mod vc4;
mod version;
