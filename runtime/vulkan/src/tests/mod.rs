//! Tests that drive the entry points through `ash`, as a program would, on each chip and each kind of device.
//!
//! Where the Khronos loader and validation layer are installed, calls go through both, and any complaint fails the test.

mod abilities;
mod buffers;
mod caches;
pub mod commands;
mod descriptors;
mod dispatch;
mod draws;
mod extremes;
mod faults;
mod harness;
mod heap;
mod images;
mod indexing;
mod load;
mod mistakes;
mod outputs;
mod passes;
mod profiles;
mod queries;
mod stages;
mod states;
mod subpasses;
mod sync;
mod windows;

pub use harness::{offered_pane, open_stand_in, overhear};
