//! Internal to qpuc, with no stable interface: shader I/O passes and linking.

#![no_std]
#![forbid(unsafe_code)]

extern crate alloc;

mod layout;

pub use layout::{Extent, Layout, Layouts, interface_type};
