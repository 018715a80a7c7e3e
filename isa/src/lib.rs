//! Internal to qpuc, with no stable interface: the QPU instruction sets.

#![no_std]
#![forbid(unsafe_code)]

extern crate alloc;

#[macro_use]
mod named;
#[macro_use]
mod rules;
mod field;
mod source;
mod units;
pub mod v3d;
pub mod vc4;

pub use source::{Listing, ParseError};
pub use units::{Acc, Alu};

/// A family of GPUs, with the version of its instruction set. The families differ in kind, so each crate that cares
/// has a folder for each, and matches on this in one place to choose between them.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Family {
    /// The Raspberry Pi 4 and 5.
    V3d(v3d::Version),
    /// The Raspberry Pi 0 to 3.
    Vc4,
}
