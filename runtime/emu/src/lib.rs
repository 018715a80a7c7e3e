//! An emulator of the VC4, V3D 4.2 and V3D 7.1 GPUs, as the kernel sees them.
//!
//! It is strict: what would be a lucky pass on the hardware is an [`Error`] here.
//!
//! Each layer uses only those below it:
//!
//! | Layer | Modules |
//! |---|---|
//! | What the host sees | `replay`, and under it `gpu` |
//! | The jobs, which start threads | `draw`, `compute` |
//! | A thread on a QPU | `qpu` and under it `tmu` for V3D; `vc4` |
//! | What all units share during a submit | `machine` |
//! | Units that know no thread | `code` (decoding), `sampling`, `raster` |
//! | Storage, time and interfaces | `memory`, `behaviour`, `cycles`, `rules`, `stage`, `trace` |
//! | Values whose bits may be undefined | `truth` and `lanewise`, on `vector`, on `error` |

mod behaviour;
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
mod sampling;
mod stage;
mod tmu;
mod trace;
mod truth;
mod vc4;
mod vector;

pub use cycles::Rates;
pub use cycles::profile::{Cost, Fragments, PixelCosts, Profile, Sample, Split};
pub use error::Error;
pub use gpu::{Counters, Gpu};
pub use memory::Pages;
pub use qpuc_packets::job;
pub use qpuc_packets::table::Version;
pub use replay::{Files, ReplayError};
pub use trace::Executed;
