//! A special function's result is late, and reading it in the next bundle stalls the QPU for the time of one. So
//! pairing leaves a bundle between the two, which a later instruction may take. If none does, the bundle is dropped at
//! the end, as the stall is as quick as a nop and takes no room.
//!
//! ```text
//! instructions       bundles                  bundles, if there is no z
//! x = rsqrt a        0   x = rsqrt a          0   x = rsqrt a
//! y = recip x        1   z = b + c            1   y = recip x
//! z = b + c          2   y = recip x
//! ```

use super::Pairer;
use super::hazards::UNIFA_LATENCY;
use crate::allocation::Bundle;
use alloc::vec::Vec;
use qpuc_isa::v3d::{Magic, Peripheral, Signals};
use qpuc_mir::Dst;

impl Pairer<'_> {
    /// The next block may start with a load through the pointer that this one has written (UN2).
    pub(super) fn wait_for_pointer(&mut self) {
        if self.hazards.after_pointer > 0 {
            self.timeline.extend_to(self.hazards.after_pointer + UNIFA_LATENCY - 2);
        }
    }

    /// Ends the block, and gives its bundles.
    pub(super) fn without_idle_waits(&mut self) -> Vec<Bundle> {
        let waits: Vec<usize> = (1..self.timeline.len()).filter(|&time| self.only_avoids_a_stall(time)).collect();
        let mut bundles = self.timeline.finish();
        if !waits.is_empty() {
            let mut times = 0..;
            bundles.retain(|_| times.next().is_some_and(|time| waits.binary_search(&time).is_err()));
        }
        bundles
    }

    /// Whether the bundle is idle after a special function, and counts towards no delay that the hardware does not
    /// enforce itself: a switch's, a varying's (VA1), that of `unifa` (UN2) or a rotation's.
    #[inline(always)]
    pub(super) fn only_avoids_a_stall(&self, time: usize) -> bool {
        self.timeline.at(time - 1).1.peripherals.contains(Peripheral::Sfu) && self.may_be_dropped(time)
    }

    fn may_be_dropped(&self, time: usize) -> bool {
        let (bundle, usage) = self.timeline.at(time);
        if self.timeline.at(time - 1).0.posts() {
            return false;
        }
        let starts_a_delay = |bundle: &Bundle| {
            let mut dsts = bundle.each_operation().map(|operation| operation.dst).chain([bundle.signal_dst]);
            bundle.signals.contains(Signals::LDVARY) || dsts.any(|dst| dst == Dst::Magic(Magic::Unifa))
        };
        let rotates = |time| time < self.timeline.len() && self.timeline.at(time).0.signals.contains(Signals::ROTATE);
        bundle.is_idle()
            && usage.switch_offset.is_none()
            && !(time.saturating_sub(UNIFA_LATENCY - 1)..time)
                .any(|earlier| starts_a_delay(self.timeline.at(earlier).0))
            && !rotates(time + 1)
    }
}
