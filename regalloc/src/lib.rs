//! Internal to qpuc, with no stable interface: ordering, pairing and register allocation.

#![no_std]
#![forbid(unsafe_code)]

extern crate alloc;
