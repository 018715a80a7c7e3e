//! Internal to qpuc, with no stable interface: the optimiser.

#![no_std]
#![forbid(unsafe_code)]

extern crate alloc;
