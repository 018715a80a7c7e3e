//! The fields of an instruction word.

use super::{Alu, BranchCond};
use crate::field::{Field, bits};

pub(super) const SIGNAL: Field = bits(57, 53);
/// Conditions and flag writes, or the signal's destination if it has one.
pub(super) const COND: Field = bits(52, 46);
pub(super) const RADDR_A: Field = bits(11, 6);
pub(super) const RADDR_B: Field = bits(5, 0);

/// On 4.2, the selectors that read the two ports. Lower ones name accumulators.
pub(super) const SELECT_PORT_A: u8 = 6;
pub(super) const SELECT_PORT_B: u8 = 7;

pub(super) struct AluFields {
    pub opcode: Field,
    pub magic: Field,
    pub waddr: Field,
    /// 4.2: the two 3-bit operand selectors, the second above the first.
    pub selectors: Field,
    /// 7.1: the two operands' read addresses.
    pub raddrs: [Field; 2],
}

impl Alu {
    pub(super) const fn fields(self) -> AluFields {
        match self {
            Self::Add => AluFields {
                opcode: bits(31, 24),
                magic: bits(44, 44),
                waddr: bits(37, 32),
                selectors: bits(17, 12),
                raddrs: [RADDR_A, RADDR_B],
            },
            Self::Mul => AluFields {
                opcode: bits(63, 58),
                magic: bits(45, 45),
                waddr: bits(43, 38),
                selectors: bits(23, 18),
                raddrs: [bits(23, 18), bits(17, 12)],
            },
        }
    }
}

pub(super) mod branch {
    use super::{Field, bits};

    pub const MARKER: Field = bits(63, 56);
    pub const MARKER_VALUE: u8 = 2;
    /// Bits 23:3 of the offset.
    pub const OFFSET_LOW: Field = bits(55, 35);
    pub const COND: Field = bits(34, 32);
    /// Bits 31:24 of the offset.
    pub const OFFSET_HIGH: Field = bits(31, 24);
    pub const LINK: Field = bits(23, 23);
    pub const IGNORED: Field = bits(22, 21);
    pub const UNIFORM_TARGET: Field = bits(17, 15);
    pub const MOVES_UNIFORMS: Field = bits(14, 14);
    pub const CODE_TARGET: Field = bits(13, 12);
    pub const REGISTER: Field = bits(11, 6);
    pub const ZERO: [Field; 2] = [bits(20, 18), bits(5, 0)];

    /// The kinds of code target and of uniform target.
    pub const ABSOLUTE: u8 = 0;
    pub const RELATIVE: u8 = 1;
    pub const TO_LINK: u8 = 2;
    pub const TO_REGISTER: u8 = 3;
}

impl BranchCond {
    /// Code 1 is undefined.
    pub(super) const fn code(self) -> u8 {
        if matches!(self, Self::Always) { 0 } else { self as u8 + 1 }
    }
}
