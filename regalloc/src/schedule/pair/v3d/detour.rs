//! Placing a detour of the uniform stream, which emission expands into branches.

use super::Pairer;
use crate::allocation::{Operation, Read};
use qpuc_isa::v3d::Branch;
use qpuc_mir::Inst;

impl Pairer<'_> {
    /// It takes a new bundle to itself, and nothing moves up past it.
    #[cold]
    pub(super) fn place_detour(&mut self, inst: &Inst) {
        // A branch keeps its distance from a write to `unifa` (BR6).
        let time = self.timeline.len().max(self.ordering.after_pointer + Branch::DELAY_SLOTS);
        self.timeline.reach(time);
        let (bundle, _) = self.timeline.at_mut(time);
        bundle.operations[0] =
            Some(Operation::of(inst, inst.srcs.map(|src| src.reg().map_or(Read::None, Read::Value))));
        bundle.word = inst.config;
        inst.for_each_use(|vreg| self.read(vreg, time));
        self.timeline.fence();
        // The next switch and its delay slots must lie wholly after it (BR3), as they would after another switch.
        self.ordering.after_switch = time + 1;
    }
}
