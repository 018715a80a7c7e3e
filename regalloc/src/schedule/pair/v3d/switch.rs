//! Placing a thread switch over bundles that already exist, so that its delay slots are full.

use super::Pairer;
use crate::schedule::pair::SWITCH_SPAN as SPAN;
use qpuc_isa::v3d::{Magic, Peripheral, Peripherals, Signals};
use qpuc_mir::Dst;

impl Pairer<'_> {
    #[inline(never)]
    pub(super) fn place_switch(&mut self, last: bool) {
        let ordering = &self.ordering;
        let after_requests = ordering.after_launch.max(ordering.after_barrier + SPAN - 1);
        let is_waiting = ordering.after_launch.max(ordering.after_barrier) > ordering.after_switch;
        let varyings_done = ordering.after_varying + 1 + usize::from(self.machine.varyings_before_switch);
        let earliest =
            [ordering.after_switch + SPAN, after_requests, ordering.after_result, ordering.after_tile, varyings_done]
                .into_iter()
                .fold(0, usize::max);
        let mut boundaries = self.timeline.switch_boundaries(earliest, is_waiting);
        let Some(boundary) = boundaries.find(|&boundary| self.switch_fits(boundary, last)) else { return };

        for offset in 0..SPAN {
            let (bundle, slot) = self.timeline.at_mut(boundary - SPAN + offset);
            slot.switch_offset = Some(offset as u8);
            if offset <= usize::from(last) {
                bundle.signals |= Signals::THRSW;
            }
        }
        self.timeline.seal(boundary - 1);
        self.ordering.after_switch = boundary;
    }

    /// Whether the threads can switch just before bundle `boundary`.
    fn switch_fits(&mut self, boundary: usize, last: bool) -> bool {
        self.timeline.reach(boundary - 1);
        self.timeline.fast_in_use(boundary - 1..boundary) == 0
            && (0..SPAN).all(|offset| {
                let time = boundary - SPAN + offset;
                let (bundle, slot) = self.timeline.at(time);
                let mut dsts = bundle.each_operation().map(|operation| operation.dst).chain([bundle.signal_dst]);
                dsts.all(|dst| self.may_be_in_switch(offset as u8, slot.peripherals, bundle.signals, dst))
            })
            && (0..=usize::from(last)).rev().all(|offset| self.admit_signal(boundary - SPAN + offset, Signals::THRSW))
    }

    /// The rules for the instruction `offset` after a `thrsw` (TS8, TS10, VA5, VA6).
    pub(super) fn may_be_in_switch(&self, offset: u8, accesses: Peripherals, signals: Signals, dst: Dst) -> bool {
        let last_varying = if self.machine.varyings_before_switch { 0 } else { 1 };
        dst != Dst::Magic(Magic::Unifa)
            && (offset == 0 || self.machine.sfu_in_switch_slots || !accesses.contains(Peripheral::Sfu))
            && (offset <= last_varying || !signals.contains(Signals::LDVARY))
    }
}
