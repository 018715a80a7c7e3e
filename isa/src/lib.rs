//! Internal to qpuc, with no stable interface: the QPU instruction sets.

#![no_std]
#![forbid(unsafe_code)]

extern crate alloc;

#[macro_use]
mod named;
mod source;
pub mod v3d;

pub use source::ParseError;
