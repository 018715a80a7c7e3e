//! Internal to qpuc, with no stable interface: the shader IR.

#![no_std]
#![forbid(unsafe_code)]

extern crate alloc;
