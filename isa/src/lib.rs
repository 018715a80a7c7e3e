//! Internal to qpuc, with no stable interface: the QPU instruction sets.

#![no_std]
#![forbid(unsafe_code)]

extern crate alloc;

#[macro_use]
mod named;
pub mod v3d;
