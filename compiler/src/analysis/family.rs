//! The seam between the analyses and a family's instructions.

use super::step::{Destination, Step};
use super::{v3d::V3d, vc4::Vc4};
use crate::{Program, Target};
use alloc::{string::String, vec::Vec};
use qpuc_isa::{Family, v3d::Version};

/// An instruction's index, and the id and summary of a rule that it breaks.
pub type BrokenRule = (usize, &'static str, &'static str);

pub trait InstructionSet {
    /// Each instruction as a step, and if it is a branch, where it goes. `None` if a word is no instruction.
    fn steps(&self, code: &[u64]) -> Option<(Vec<Step>, Vec<Option<Destination>>)>;

    /// An instruction a line. `None` if a word is no instruction.
    fn assembly(&self, code: &[u64]) -> Option<String>;

    /// Checks a program against the hardware's rules, as it will be launched.
    fn broken_rules(&self, program: &Program, mesa_only: bool) -> Vec<BrokenRule>;
}

pub fn instruction_set(target: Target) -> &'static dyn InstructionSet {
    match target.family() {
        Family::V3d(Version::V42) => &V3d(Version::V42),
        Family::V3d(Version::V71) => &V3d(Version::V71),
        Family::Vc4 => &Vc4,
    }
}
