//! The instruction set of V3D 4.2 (Raspberry Pi 4) and 7.1 (Raspberry Pi 5).

pub mod check;
mod decode;
mod encode;
mod evidence;
mod flags;
mod form;
mod instruction;
mod inverse;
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

/// What differs between the versions, beyond the tables of encodings. The rule that each decides is named beside it.
pub(crate) struct Traits {
    pub has_accumulators: bool,
    /// Special functions start with a write to a magic register, not with an operation (TS8).
    pub has_magic_sfu: bool,
    /// The magic register `quad` exists.
    pub has_quad: bool,
    /// The signal says which operand is the immediate (ENC5).
    pub immediate_per_operand: bool,
    /// No varying may be read once a switch has been asked for (VA5, VA8). Otherwise VA6 applies.
    pub varyings_before_switch: bool,
    /// A `vpmwt` must follow the last store to the VPM (END11).
    pub needs_vpm_wait: bool,
    /// A branch may not test the sample mask straight after `setmsf` (BR7).
    pub sample_mask_lags: bool,
    /// A test on a board has subtracted atomically (EV1, EV2).
    pub subtraction_is_tested: bool,
}

const V42: Traits = Traits {
    has_accumulators: true,
    has_magic_sfu: true,
    has_quad: false,
    immediate_per_operand: false,
    varyings_before_switch: true,
    needs_vpm_wait: true,
    sample_mask_lags: true,
    subtraction_is_tested: false,
};

const V71: Traits = Traits {
    has_accumulators: false,
    has_magic_sfu: false,
    has_quad: true,
    immediate_per_operand: true,
    varyings_before_switch: false,
    needs_vpm_wait: false,
    sample_mask_lags: false,
    subtraction_is_tested: true,
};

impl Version {
    #[inline]
    pub(crate) const fn traits(self) -> Traits {
        match self {
            Self::V42 => V42,
            Self::V71 => V71,
        }
    }

    #[inline]
    pub const fn has_accumulators(self) -> bool {
        self.traits().has_accumulators
    }

    /// Where `ldunif`, `ldunifa` and the constant term of `ldvary` land.
    pub const fn implicit_dest(self) -> Dest {
        match self {
            Self::V42 => Dest::Acc(Acc::R5),
            Self::V71 => Dest::Rf(Rf::RF0),
        }
    }
}
