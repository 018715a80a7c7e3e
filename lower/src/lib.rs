//! Internal to qpuc, with no stable interface: IR to the operations a GPU has.

#![no_std]
#![forbid(unsafe_code)]

extern crate alloc;

mod context;
mod error;

pub use context::Context;
pub use error::{Cause, LowerError};
