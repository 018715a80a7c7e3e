//! Internal to qpuc, with no stable interface: runs test scripts, checks compiles and probes a board.

pub mod board;
mod buffers;
pub mod script;
pub mod verify;
