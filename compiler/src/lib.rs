//! Internal to qpuc, with no stable interface: the compiler.

#![no_std]
#![forbid(unsafe_code)]

extern crate alloc;
