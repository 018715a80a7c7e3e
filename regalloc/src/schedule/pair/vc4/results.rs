//! What arrives in r4: the results of special functions and lookups, and the tile buffer's colours.
//!
//! **Invariant.** r4 holds one value at a time. Readers take it from there, and it is copied out only if it still has
//! reads to come when something else needs r4, or at a thread switch or the block's end.
//!
//! ```text
//! s = recip a          r4 = recip a
//! x = s * b            x = r4 * b        s is read where it arrived
//! t = recip c          s = r4            s has a read to come, so it must leave
//! y = s + t            r4 = recip c
//!                      y = s + r4
//! ```
//!
//! A value has one home, so what r4 holds is given a name of its own, which the early readers use.

use super::Pairer;
use super::hazards::SPECIAL_LATENCY;
use crate::schedule::pair::SWITCH_SPAN;
use qpuc_isa::v3d::Signals;
use qpuc_mir::{Action, Dst, Inst, Src, Vreg};

impl Pairer<'_> {
    /// Copies out the value in r4, if it is still needed.
    pub(super) fn empty_r4(&mut self) -> Option<()> {
        let Some(value) = self.in_r4.take() else { return Some(()) };
        let source = self.cells.source_in_r4(value)?;
        self.place_operation(Inst::mov(Dst::Reg(value), Src::Reg(source)), 0).map(drop)
    }

    /// Hands r4 over. The last value can be read there up to `last_bundle`. The `new` one, if there is one, is given
    /// with its name in r4, and can be read from `first_bundle`.
    fn refill_r4(&mut self, last_bundle: usize, new: Option<(Vreg, Vreg)>, first_bundle: usize) {
        if let Some(value) = self.last_in_r4.take() {
            self.cells.leave_r4(value, last_bundle);
        }
        if let Some((value, name)) = new {
            self.cells.enter_r4(value, name, first_bundle);
            self.in_r4 = self.cells.has_reads_left(value).then_some(value);
            self.last_in_r4 = Some(value);
        }
    }

    /// Places an operation whose result goes through the special function unit.
    pub(super) fn place_special(&mut self, inst: &Inst) -> Option<()> {
        if self.in_r4.is_some_and(|value| self.cells.outlives(value, inst)) {
            self.empty_r4()?;
        }
        let name = self.cells.name_in_r4();
        let time = self.place_operation(Inst { dst: Dst::Reg(name), ..*inst }, 0)?;
        self.refill_r4(time, inst.dst.reg().map(|value| (value, name)), time + SPECIAL_LATENCY);
        Some(())
    }

    /// Places a signal that loads r4, from the TMU or the tile buffer.
    pub(super) fn place_load(&mut self, inst: &Inst) -> Option<()> {
        let Action::Signal(signal) = inst.action else { return None };
        self.empty_r4()?;
        let first = self.hazards.earliest(inst).max(self.timeline.window_start());
        let time = (first..).find(|&time| self.add_signal(time, signal))?;
        let name = self.cells.name_in_r4();
        self.timeline.at_mut(time).0.signal_dst = Dst::Reg(name);
        self.hazards.record(inst, time);
        self.refill_r4(time, inst.dst.reg().map(|value| (value, name)), time + 1);
        Some(())
    }

    /// Signals a thread switch in a bundle that exists, if it can, so that the delay slots do useful work.
    pub(super) fn place_switch(&mut self, last: bool) -> Option<()> {
        self.empty_r4()?;
        let earliest = self.hazards.switch_boundary(self.last_in_r4.is_some());
        let boundary = self.timeline.switch_boundaries(earliest, self.hazards.awaits_lookup()).find(|&boundary| {
            self.extend_to(boundary - 1);
            self.timeline.volatile_in_use(boundary - 1..boundary) == 0
                && self.add_signal(boundary - SWITCH_SPAN, Signals::THRSW)
        })?;
        self.timeline.at_mut(boundary - SWITCH_SPAN).0.is_last_switch = last;
        self.timeline.end_switch(boundary - 1);
        self.hazards.record_switch(boundary);
        self.refill_r4(boundary - 1, None, 0);
        Some(())
    }
}
