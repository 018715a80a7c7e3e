//! Internal to qpuc, with no stable interface: SPIR-V to IR.

#![no_std]
#![forbid(unsafe_code)]

extern crate alloc;
