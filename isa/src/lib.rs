//! Internal to qpuc, with no stable interface: the QPU instruction sets.

#![no_std]
#![forbid(unsafe_code)]

extern crate alloc;
