//! Internal to qpuc, with no stable interface: the machine IR.
//!
//! A [`Function`] is a graph of blocks with uniform branches only: all lanes run every instruction, and divergence
//! has become conditions. Its instructions are QPU operations on virtual registers, in SSA form, gathered into
//! [`Group`]s that stay together until the thread count is known.

#![no_std]
#![forbid(unsafe_code)]

extern crate alloc;

mod dominance;
mod function;
mod inst;
mod liveness;
mod machine;
pub mod print;
mod validate;
pub mod vc4;

pub use dominance::Dominance;
pub use function::{Block, BlockId, Function, Group, GroupKind, MemoryEffect, Test, Transfer, Vote};
pub use inst::{Action, Dst, Inst, Src, UniformWord, Vreg};
pub use liveness::Liveness;
pub use machine::{Machine, Threads};
pub use validate::{Cause, Invalid, Site, validate};
pub use vc4::Conversions;

pub use cranelift_entity::{EntityRef, PrimaryMap, SecondaryMap};
pub use qpuc_ir::{Marks, Watch, sort, sort_by, sort_by_rank, table};
