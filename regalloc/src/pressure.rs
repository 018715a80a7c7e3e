//! Counting live values along an order of a block's groups.

use alloc::{vec, vec::Vec};
use qpuc_mir::{BlockId, EntityRef, Function, Group, Liveness};

pub(crate) struct Pressure {
    /// By value: the measurement in which it was last seen to be live.
    live_in_round: Vec<u32>,
    round: u32,
    /// By position in the last order measured: the most values live during that group.
    pub profile: Vec<u32>,
}

impl Pressure {
    pub fn new(function: &Function) -> Self {
        Self { live_in_round: vec![0; function.vreg_count], round: 0, profile: Vec::new() }
    }

    /// The most values live at once.
    pub fn measure(&mut self, function: &Function, liveness: &Liveness, block: BlockId, order: &[Group]) -> u32 {
        self.round += 1;
        self.profile.clear();
        self.profile.resize(order.len(), 0);
        for vreg in &liveness.live_out[block] {
            self.live_in_round[vreg.index()] = self.round;
        }
        let mut live = liveness.live_out[block].len() as u32;
        let mut peak = live;
        for (group, during) in order.iter().zip(&mut self.profile).rev() {
            *during = live;
            for inst in function.insts_of(group).iter().rev() {
                for vreg in inst.defs() {
                    live -= u32::from(self.live_in_round[vreg.index()] == self.round);
                }
                for vreg in inst.uses() {
                    live += u32::from(self.live_in_round[vreg.index()] != self.round);
                    self.live_in_round[vreg.index()] = self.round;
                }
                *during = live.max(*during);
            }
            peak = peak.max(*during);
        }
        peak
    }
}
