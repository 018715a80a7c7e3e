//! The instruction set of VC4 (Raspberry Pi 0 to 3).

pub mod check;
mod decode;
mod encode;
mod instruction;
mod modifier;
mod op;
mod operand;
mod parse;
mod ports;
mod print;
mod signal;
mod word;

pub use crate::{Acc, Alu};
pub use decode::DecodeError;
pub use encode::EncodeError;
pub use instruction::{AluInstruction, AluOp, Branch, Instruction, LoadImm, LoadKind, Routing, Semaphore, Write};
pub use modifier::{BranchCond, Cond, Flag, Pack, Rotation, Unpack};
pub use op::Op;
pub use operand::{Dest, File, Input, Magic, Operand, Reg, SmallImm};
pub use parse::{assemble, parse};
pub use signal::Signal;
