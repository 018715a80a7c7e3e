//! Internal to qpuc, with no stable interface: layout, delay slots and encoding.

#![no_std]
#![forbid(unsafe_code)]

extern crate alloc;
