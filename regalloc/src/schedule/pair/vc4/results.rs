//! What arrives in r4: special functions, lookups and the tile buffer's colours. Readers take it from there, and it
//! is copied out only if something else needs r4 first, as a thread switch does.

use super::Pairer;
use super::ordering::SPECIAL_LATENCY;
use crate::schedule::pair::SWITCH_SPAN;
use qpuc_isa::v3d::Signals;
use qpuc_mir::{Action, Dst, Inst, Src, Vreg};

impl Pairer<'_> {
    pub(super) fn empty_r4(&mut self) -> Option<()> {
        let Some(value) = self.in_r4.take() else { return Some(()) };
        let source = self.cells.source_in_r4(value)?;
        self.place_operation(Inst::mov(Dst::Reg(value), Src::Reg(source)), 0).map(drop)
    }

    /// The last value can be read up to `last_bundle`, and the new one, if there is one, from `first_bundle`.
    fn refill_r4(&mut self, last_bundle: usize, new: Option<(Vreg, Vreg)>, first_bundle: usize) {
        if let Some(value) = self.last_in_r4.take() {
            self.cells.leave_r4(value, last_bundle);
        }
        if let Some((value, name)) = new {
            self.cells.enter_r4(value, name, first_bundle);
            (self.in_r4, self.last_in_r4) =
                (Some(value).filter(|&value| self.cells.has_reads_left(value)), Some(value));
        }
    }

    pub(super) fn place_special(&mut self, inst: &Inst) -> Option<()> {
        if self.in_r4.is_some_and(|value| self.cells.outlives(value, inst)) {
            self.empty_r4()?;
        }
        let name = self.cells.name_in_r4();
        let time = self.place_operation(Inst { dst: Dst::Reg(name), ..*inst }, 0)?;
        self.refill_r4(time, inst.dst.reg().map(|value| (value, name)), time + SPECIAL_LATENCY);
        Some(())
    }

    pub(super) fn place_load(&mut self, inst: &Inst) -> Option<()> {
        let Action::Signal(signal) = inst.action else { return None };
        self.empty_r4()?;
        let first = self.ordering.earliest(inst).max(self.timeline.window_start());
        let time = (first..).find(|&time| self.add_signal(time, signal))?;
        let name = self.cells.name_in_r4();
        self.timeline.at_mut(time).0.signal_dst = Dst::Reg(name);
        self.ordering.record(inst, time);
        self.refill_r4(time, inst.dst.reg().map(|value| (value, name)), time + 1);
        Some(())
    }

    pub(super) fn place_switch(&mut self, last: bool) -> Option<()> {
        self.empty_r4()?;
        let (earliest, is_waiting) = self.ordering.switch_boundary(SWITCH_SPAN, self.last_in_r4.is_some());
        let boundary = self.timeline.switch_boundaries(earliest, is_waiting).find(|&boundary| {
            self.reach(boundary - 1);
            self.timeline.fast_in_use(boundary - 1..boundary) == 0
                && self.add_signal(boundary - SWITCH_SPAN, Signals::THRSW)
        })?;
        self.timeline.at_mut(boundary - SWITCH_SPAN).0.is_last_switch = last;
        self.timeline.seal(boundary - 1);
        self.ordering.record_switch(boundary);
        self.refill_r4(boundary - 1, None, 0);
        Some(())
    }
}
