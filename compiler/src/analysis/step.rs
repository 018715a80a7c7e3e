//! Instructions of any target, reduced to what the analyses need.

use super::family::instruction_set;
use crate::Target;
use alloc::vec::Vec;

/// Every family runs this many instructions after a branch before it takes effect.
pub const DELAY_SLOTS: usize = qpuc_isa::v3d::Branch::DELAY_SLOTS;

/// One instruction. Each of its sets has a bit for each register-file entry.
#[derive(Clone, Copy, Default)]
pub struct Step {
    pub reads: u64,
    /// What it writes in all lanes.
    pub overwrites: u64,
    /// What it writes so late that the next instruction stalls if it reads it.
    pub slow: u64,
    pub sets_unifa: bool,
    /// A branch back that moves the uniform pointer too, which stalls.
    pub rewinds_uniforms: bool,
    pub launches_lookup: bool,
    /// That lookup goes through a texture's state, and not to an address.
    pub samples: bool,
    pub special_functions: u32,
    pub takes_result: bool,
    /// Words for each lane that it takes from the TMU or gives it to store.
    pub tmu_words: u32,
    /// On a branch's last delay slot, where control may go.
    pub jump: Option<Jump>,
}

#[derive(Clone, Copy)]
pub struct Jump {
    pub target: usize,
    pub always: bool,
}

/// Where a branch instruction says that it goes, which may be outside the code.
pub struct Destination {
    pub target: i64,
    pub always: bool,
}

/// `None` if a word is no instruction, or a branch leaves the code.
pub fn steps(target: Target, code: &[u64]) -> Option<Vec<Step>> {
    let (mut steps, branches) = instruction_set(target).steps(code)?;
    for (index, branch) in branches.into_iter().enumerate() {
        if let Some(Destination { target, always }) = branch {
            let target = usize::try_from(target).ok().filter(|&target| target < code.len())?;
            steps.get_mut(index + DELAY_SLOTS)?.jump = Some(Jump { target, always });
        }
    }
    Some(steps)
}
