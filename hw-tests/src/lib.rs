//! Internal to qpuc, with no stable interface: the script runner and tests that run on a GPU.

mod buffers;
pub mod board;
pub mod fuzz;
pub mod script;
