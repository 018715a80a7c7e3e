//! The instruction set of V3D 4.2 (Raspberry Pi 4) and 7.1 (Raspberry Pi 5).

pub mod check;
mod decode;
mod encode;
mod evidence;
mod flags;
mod form;
mod instruction;
mod op;
mod operand;
mod parse;
mod peripheral;
mod ports;
mod print;
mod signal;
mod word;

pub use crate::{Acc, Alu};
pub use decode::DecodeError;
pub use encode::EncodeError;
pub use evidence::Evidence;
pub use flags::{Cond, FlagTest, FlagUpdate, FlagUse};
pub use instruction::{
    AluInstruction, AluOp, Branch, BranchCond, CodeTarget, IgnoredLanes, Instruction, PortHint, UniformTarget,
};
pub use op::Op;
pub use operand::{Dest, Magic, Operand, Pack, Rf, SmallImm, Unpack};
pub use parse::{assemble, parse};
pub use peripheral::{Peripheral, Peripherals};
pub use signal::Signals;

named_enum! {
    /// A version of the instruction set.
    pub enum Version { V42 = "V3D 4.2", V71 = "V3D 7.1" }
}

impl Version {
    pub const fn has_accumulators(self) -> bool {
        matches!(self, Self::V42)
    }

    /// Where `ldunif`, `ldunifa` and the constant term of `ldvary` land.
    pub const fn implicit_dest(self) -> Dest {
        match self {
            Self::V42 => Dest::Acc(Acc::R5),
            Self::V71 => Dest::Rf(Rf::RF0),
        }
    }
}
