//! Counting live values along an order of a block's groups.

use alloc::{vec, vec::Vec};
use core::mem::replace;
use qpuc_mir::{BlockId, EntityRef, Function, Group, Inst, Liveness, Vreg};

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
        let mut live = self.begin(&liveness.live_out[block]);
        let mut peak = live;
        self.profile.resize(order.len(), 0);
        for (position, group) in order.iter().enumerate().rev() {
            self.profile[position] = self.step_back(function.insts_of(group), &mut live);
            peak = peak.max(self.profile[position]);
        }
        peak
    }

    pub fn measure_insts(&mut self, insts: &[Inst], live_out: &[Vreg]) -> u32 {
        let mut live = self.begin(live_out);
        self.step_back(insts, &mut live)
    }

    fn begin(&mut self, live_out: &[Vreg]) -> u32 {
        self.round += 1;
        live_out.iter().for_each(|vreg| self.live_in_round[vreg.index()] = self.round);
        live_out.len() as u32
    }

    /// Returns the peak on the way.
    #[inline(always)]
    fn step_back(&mut self, insts: &[Inst], live: &mut u32) -> u32 {
        let mut peak = *live;
        for inst in insts.iter().rev() {
            inst.for_each_def(|vreg| *live -= u32::from(self.live_in_round[vreg.index()] == self.round));
            inst.for_each_use(|vreg| {
                *live += u32::from(replace(&mut self.live_in_round[vreg.index()], self.round) != self.round);
            });
            peak = peak.max(*live);
        }
        peak
    }
}
