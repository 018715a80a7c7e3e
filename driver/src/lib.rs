//! Internal to qpuc, with no stable interface: a small reference driver.

mod format;

pub use format::{Format, Numeric, UnknownFormat};
