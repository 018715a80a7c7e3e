//! Internal to qpuc, with no stable interface: IR to the operations a GPU has.

#![no_std]
#![forbid(unsafe_code)]

extern crate alloc;

mod alu;
mod clock;
mod code;
mod compute;
mod context;
mod descriptor;
mod dots;
mod error;
mod family;
mod halves;
mod image;
mod mask;
mod memory;
mod operations;
mod robust;
mod skip;
pub mod stage;
mod subgroup;
mod sums;
mod survey;
mod taps;
mod term;
mod v3d;
mod vc4;
mod workgroup;

pub use context::Context;
pub use dots::{combine_dots, expand_dots};
pub use error::{Cause, LowerError};
pub use halves::widen_halves;
pub use mask::{Guarding, apply_masks};
pub use operations::lower_operations;
pub use robust::{confine_arrays, zero_undefined};
pub use skip::skip_zeroed;
pub use sums::chain_sums;
pub use taps::spread_taps;
pub use vc4::{lower_to_dma, lower_workgroups};
pub use workgroup::{fold_workgroup, needs_folding, zero_shared_indices};
