//! An emulator of the V3D 4.2 and 7.1 GPUs, as the kernel sees them.
//!
//! It is strict: what would be a lucky pass on the hardware is an [`Error`] here.

mod compute;
mod cycles;
mod draw;
mod error;
mod gpu;
mod machine;
mod memory;
mod qpu;
mod raster;
mod replay;
mod rules;
mod stage;
mod tmu;
mod trace;
mod vector;

pub use error::Error;
pub use gpu::{Counters, Gpu};
pub use qpuc_packets::job;
pub use qpuc_packets::table::Version;
pub use replay::{Files, ReplayError};
pub use trace::Executed;
