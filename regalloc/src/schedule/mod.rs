//! Scheduling: the order of the instructions, and which of them share a word.

pub(crate) mod batch;
pub(crate) mod expand;
pub(crate) mod order;
pub(crate) mod pair;
pub(crate) mod prioritise;
