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
