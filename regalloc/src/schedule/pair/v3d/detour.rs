//! Placing a *detour*: a read of a configuration word whose address is known only at run time. Emission expands it into
//! branches that take the uniform stream there and back.

use super::Pairer;
use crate::allocation::{Operation, Read};
use qpuc_isa::v3d::Branch;
use qpuc_mir::Inst;

impl Pairer<'_> {
    /// The detour takes a new bundle to itself, and nothing moves up past it.
    ///
    #[cold]
    pub(super) fn place_detour(&mut self, inst: &Inst) {
        // A branch keeps its distance from a write to `unifa` (BR6).
        let time = self.timeline.len().max(self.hazards.after_pointer + Branch::DELAY_SLOTS);
        self.timeline.extend_to(time);
        let (bundle, _) = self.timeline.at_mut(time);
        bundle.operations[0] =
            Some(Operation::of(inst, inst.srcs.map(|src| src.reg().map_or(Read::None, Read::Value))));
        bundle.word = inst.config;
        inst.for_each_use(|vreg| self.read(vreg, time));
        self.timeline.fence();
        // The next switch and its delay slots must lie wholly after it (BR3), as they would after another switch.
        self.hazards.after_switch = time + 1;
    }
}
