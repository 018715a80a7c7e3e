//! Internal to qpuc, with no stable interface: the script runner and tests that run on a GPU.

pub mod board;
mod buffers;
pub mod fuzz;
pub mod script;
pub mod verify;
