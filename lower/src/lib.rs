//! Internal to qpuc, with no stable interface: IR to the operations a GPU has.

#![no_std]
#![forbid(unsafe_code)]

extern crate alloc;
