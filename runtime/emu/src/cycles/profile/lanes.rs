//! Which lanes are active. A QPU has no mask of its own, so this is told from the votes of its branches.
//!
//! A branch that goes one way because *some* lanes want to names the lanes that need the code there. They are the
//! active ones until the thread leaves that code. Conditional code that no branch skips counts all the lanes around it.
//!
//! ```text
//! top:   ...                 the lanes that last voted to go round
//!        b.allna skip
//!        ...                 those of them that have A
//! skip:  ...
//!        b.anya top
//! ```

use std::ops::Range;

use crate::code::INSTRUCTION_BYTES;
use crate::vector::LaneMask;

/// A branch may land this far past a block's start, if its delay slots hold copies of the first instructions.
const OVERSHOOT_BYTES: u32 = 3 * INSTRUCTION_BYTES;

/// A branch that has been decided.
#[derive(Clone, Copy)]
pub(crate) struct Vote {
    /// The address after its delay slots.
    pub after: u32,
    pub target: u32,
    pub is_taken: bool,
    /// The lanes for whose sake it went that way, unless all agreed.
    pub voters: Option<LaneMask>,
}

#[derive(Default)]
pub(super) struct ActiveLanes {
    /// Each lies inside the one before, and is smaller.
    scopes: Vec<(Range<u32>, LaneMask)>,
    pub pending: Option<Vote>,
}

impl ActiveLanes {
    /// The lanes that are active as the thread reaches an address, and the address up to which they are.
    #[inline]
    pub fn reach(&mut self, address: u32) -> (LaneMask, u32) {
        while self.scopes.pop_if(|(code, _)| !code.contains(&address)).is_some() {}
        self.scopes.last().map_or((!0, u32::MAX), |(code, lanes)| (*lanes, code.end))
    }

    /// Takes in the pending branch, if the thread has just run its delay slots.
    #[inline]
    pub fn land(&mut self, end: u32, live: LaneMask) {
        let Some(Vote { after, target, is_taken, voters }) = self.pending.take_if(|vote| vote.after == end) else {
            return;
        };
        let (active, until) = self.reach(after.wrapping_sub(INSTRUCTION_BYTES));
        let code = match is_taken {
            true => target..after,
            false => after..target,
        };
        let lanes = match voters {
            Some(voters) if live & active & !voters != 0 => active & voters,
            // The test was further up, and its scope ends with the loop.
            None if is_taken && until.wrapping_sub(after) <= OVERSHOOT_BYTES => active,
            _ => return,
        };
        if !code.is_empty() {
            let is_around = |outer: &Range<u32>| outer.start <= code.start && code.end <= outer.end && *outer != code;
            while self.scopes.pop_if(|(outer, _)| !is_around(outer)).is_some() {}
            self.scopes.push((code, lanes));
        }
    }
}
