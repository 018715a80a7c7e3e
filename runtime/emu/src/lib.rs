//! An emulator of the VC4, V3D 4.2 and V3D 7.1 GPUs, as the kernel sees them.
//!
//! It is strict: what would be a lucky pass on the hardware is an [`Error`] here.

mod code;
mod compute;
mod cycles;
mod draw;
mod error;
mod gpu;
mod lanewise;
mod machine;
mod memory;
mod qpu;
mod raster;
mod replay;
mod rules;
mod stage;
mod tmu;
mod trace;
mod truth;
mod vc4;
mod vector;

pub use error::Error;
pub use gpu::{Counters, Gpu};
pub use qpuc_packets::job;
pub use qpuc_packets::table::Version;
pub use replay::{Files, ReplayError};
pub use trace::Executed;
