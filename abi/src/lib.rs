//! Internal to qpuc, with no stable interface: what the compiler and a driver agree on.

#![no_std]
#![forbid(unsafe_code)]

extern crate alloc;
