//! The fields of an instruction word. Pairs are indexed by ALU or by file.

use super::LoadKind;
use crate::field::{Field, bits};

pub(super) const SIGNAL: Field = bits(63, 60);
pub(super) const SIGNAL_SMALL_IMM: u8 = 13;
pub(super) const SIGNAL_LOAD_IMM: u8 = 14;
pub(super) const SIGNAL_BRANCH: u8 = 15;

/// In a load immediate, its kind.
pub(super) const UNPACK: Field = bits(59, 57);
/// Set: the pack and unpack act on the mul result and r4. Clear: on file A.
pub(super) const PACK_MODE: Field = bits(56, 56);
pub(super) const PACK: Field = bits(55, 52);
pub(super) const COND: [Field; 2] = [bits(51, 49), bits(48, 46)];
pub(super) const SETS_FLAGS: Field = bits(45, 45);
pub(super) const ADD_WRITES_B: Field = bits(44, 44);
pub(super) const WADDR: [Field; 2] = [bits(43, 38), bits(37, 32)];
pub(super) const OPCODE: [Field; 2] = [bits(28, 24), bits(31, 29)];
pub(super) const RADDR: [Field; 2] = [bits(23, 18), bits(17, 12)];
pub(super) const SELECTORS: [[Field; 2]; 2] = [[bits(11, 9), bits(8, 6)], [bits(5, 3), bits(2, 0)]];
/// The selector of the file A read; file B's is the next. Lower ones name accumulators.
pub(super) const SELECT_PORT_A: u8 = 6;

pub(super) const BRANCH_COND: Field = bits(55, 52);
pub(super) const BRANCH_RELATIVE: Field = bits(51, 51);
pub(super) const BRANCH_ADDS_REGISTER: Field = bits(50, 50);
pub(super) const BRANCH_REGISTER: Field = bits(49, 45);

impl LoadKind {
    pub(super) const fn code(self) -> u8 {
        match self {
            Self::Word => 0,
            Self::SignedLanes => 1,
            Self::UnsignedLanes => 3,
            Self::Semaphore => 4,
        }
    }
}
