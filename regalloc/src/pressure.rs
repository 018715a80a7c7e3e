//! Measures *pressure*: how many values are live at once, and so how many registers an order of a block needs.
//!
//! The walk goes backwards from the values that leave the block. A value becomes live at the first read that the walk
//! meets, and stops at its definition. A result can take the register of an operand that dies, so pressure is counted
//! between instructions.
//!
//! ```text
//!              live: a b       2
//! x = a + b
//!              live: a x       2
//! y = x * a
//!              live: y         1, as y leaves the block
//! ```

use alloc::vec::Vec;
use core::mem::replace;
use qpuc_mir::{BlockId, Function, Group, Inst, Liveness, SecondaryMap, Vreg, table};

pub(crate) struct Pressure {
    /// The last measurement that found each value live. Numbering the measurements saves clearing the table for each.
    live_in_round: SecondaryMap<Vreg, u32>,
    round: u32,
    /// By position in the last order measured: the most values live during that group.
    pub profile: Vec<u32>,
}

impl Pressure {
    pub fn new(function: &Function) -> Self {
        Self { live_in_round: table(function.vreg_count, 0), round: 0, profile: Vec::new() }
    }

    /// The peak pressure of the block if its groups are in this order. It also fills in [`Self::profile`].
    pub fn measure(&mut self, function: &Function, liveness: &Liveness, block: BlockId, order: &[Group]) -> u32 {
        let mut live = self.begin(&liveness.live_out[block]);
        let mut peak = live;
        self.profile.resize(order.len(), 0);
        for (position, group) in order.iter().enumerate().rev() {
            self.profile[position] = self.step_back(function.insts_of(group), &mut live);
            peak = peak.max(self.profile[position]);
        }
        peak
    }

    /// The peak pressure of a block that has been expanded to instructions.
    pub fn measure_insts(&mut self, insts: &[Inst], live_out: &[Vreg]) -> u32 {
        let mut live = self.begin(live_out);
        self.step_back(insts, &mut live)
    }

    /// Starts a measurement at the end of a block, and returns how many values are live there.
    fn begin(&mut self, live_out: &[Vreg]) -> u32 {
        self.round += 1;
        for &vreg in live_out {
            self.live_in_round[vreg] = self.round;
        }
        live_out.len() as u32
    }

    /// Takes `live` from the count after the instructions to the count before them, and returns the peak on the way.
    #[inline(always)]
    fn step_back(&mut self, insts: &[Inst], live: &mut u32) -> u32 {
        let mut peak = *live;
        for inst in insts.iter().rev() {
            inst.for_each_def(|vreg| *live -= u32::from(self.live_in_round[vreg] == self.round));
            inst.for_each_use(|vreg| {
                *live += u32::from(replace(&mut self.live_in_round[vreg], self.round) != self.round);
            });
            peak = peak.max(*live);
        }
        peak
    }
}
