//! The order that the flags, r4, r5 and the peripherals impose, as the first bundle open to each access.

use alloc::vec::Vec;
use qpuc_isa::v3d::Signals;
use qpuc_isa::vc4::{Acc, Input, Magic};
use qpuc_mir::{Action, Inst};

/// A special function's result can be read this long after its operand is written (H2).
pub(super) const SPECIAL_LATENCY: usize = 3;
/// The tile buffer is out of reach for this many instructions of a program (H16).
const TILE_DELAY: usize = 2;

/// Each `after_` field is one more than the bundle of the latest such access, and 0 before any.
#[derive(Default)]
pub(super) struct Ordering {
    after_switch: usize,
    after_tmu: usize,
    after_launch: usize,
    after_tile: usize,
    after_mask_read: usize,
    after_varying: usize,
    after_constant_term: usize,
    after_flag_write: usize,
    after_flag_read: usize,
    /// Reads of the VPM and their setup, and then the same for writes.
    after_vpm: [usize; 2],
    /// By input row.
    after_row: Vec<usize>,
    rows_written: usize,
    /// The first bundle that may start to fill r4.
    r4_free: usize,
    first_tile: usize,
}

impl Ordering {
    pub fn reset(&mut self, follows_start: bool) {
        self.after_row.clear();
        let first_tile = if follows_start { TILE_DELAY } else { 0 };
        *self = Self { after_row: core::mem::take(&mut self.after_row), first_tile, ..Self::default() };
    }

    #[inline]
    pub fn earliest(&self, inst: &Inst) -> usize {
        if inst.is_plain() { 0 } else { self.earliest_access(inst) }
    }

    fn earliest_access(&self, inst: &Inst) -> usize {
        let tile = || self.after_switch.max(self.after_tile).max(self.after_mask_read).max(self.first_tile);
        let by_destination = match inst.port_written() {
            // The mutex is not taken early, to be held through a lookup.
            _ if inst.is_fence() => self.after_vpm[0].max(self.after_vpm[1]).max(self.after_tmu),
            None | Some(Magic::UniformPointer) => 0,
            Some(Magic::VpmReadSetup) => self.after_vpm[0],
            Some(Magic::VpmWriteSetup) => self.after_vpm[1],
            // An output overwrites the input in its row.
            Some(Magic::Vpm) => self.after_vpm[1].max(self.after_row.get(self.rows_written).map_or(0, |&after| after)),
            Some(magic) if magic.tmu().is_some() => self.after_switch.max(self.after_tmu),
            Some(_) => tile(),
        };
        let by_action = match inst.action {
            Action::Signal(Signals::LDTMU) => self.after_switch.max(self.after_tmu).max(self.r4_free),
            Action::Signal(_) => tile().max(self.r4_free),
            _ if inst.conversions.special.is_some() => self.r4_free,
            _ if inst.reads_port(Input::Vpm) => self.after_vpm[0],
            // The next varying's constant term lands after this one's is read.
            _ if inst.reads_port(Input::Varying) => self.after_varying.max(self.after_constant_term.saturating_sub(1)),
            _ => 0,
        };
        let constant_term = if inst.reads_port(Acc::R5) { self.after_varying } else { 0 };
        let mask = if inst.reads_port(Input::SampleMask) { self.after_tile } else { 0 };
        let flags = if inst.flags.sets_flags() {
            self.after_switch.max(self.after_flag_write).max(self.after_flag_read.saturating_sub(1))
        } else if inst.reads_flags() {
            self.after_flag_write
        } else {
            0
        };
        by_destination.max(by_action).max(constant_term).max(mask).max(flags)
    }

    #[inline]
    pub fn record(&mut self, inst: &Inst, time: usize) {
        if !inst.is_plain() {
            self.record_access(inst, time);
        }
    }

    fn record_access(&mut self, inst: &Inst, time: usize) {
        let after = time + 1;
        match inst.port_written() {
            _ if inst.is_fence() => self.after_vpm = [after; 2],
            None | Some(Magic::UniformPointer) => {}
            Some(Magic::VpmReadSetup) => self.after_vpm[0] = after,
            Some(magic @ (Magic::VpmWriteSetup | Magic::Vpm)) => {
                self.after_vpm[1] = after;
                self.rows_written += usize::from(magic == Magic::Vpm);
            }
            Some(magic) if magic.tmu().is_some() => (self.after_tmu, self.after_launch) = (after, after),
            Some(_) => self.after_tile = after,
        }
        match inst.action {
            Action::Signal(Signals::LDTMU) => (self.after_tmu, self.r4_free) = (after, after),
            Action::Signal(_) => (self.after_tile, self.r4_free) = (after, after),
            _ if inst.conversions.special.is_some() => self.r4_free = time + SPECIAL_LATENCY,
            _ => {}
        }
        if inst.reads_port(Input::Vpm) {
            self.after_vpm[0] = after;
            self.after_row.push(after);
        }
        for (happens, latest) in [
            (inst.reads_port(Input::Varying), &mut self.after_varying),
            (inst.reads_port(Acc::R5), &mut self.after_constant_term),
            (inst.reads_port(Input::SampleMask), &mut self.after_mask_read),
            (inst.reads_flags(), &mut self.after_flag_read),
            (inst.flags.sets_flags(), &mut self.after_flag_write),
        ] {
            *latest = if happens { after.max(*latest) } else { *latest };
        }
    }

    /// The bundle that reads r4 may also start to fill it again.
    pub fn note_r4_read(&mut self, time: usize) {
        self.r4_free = self.r4_free.max(time);
    }

    /// The first bundle that may follow a switch, which loses the flags, r4 and r5 (H22), and whether a lookup waits.
    pub fn switch_boundary(&self, span: usize, r4_is_used: bool) -> (usize, bool) {
        let volatile = [self.after_varying, self.after_constant_term, self.after_flag_write, self.after_flag_read];
        let others = [self.after_switch + span, self.after_tmu, self.r4_free + usize::from(r4_is_used)];
        (volatile.into_iter().chain(others).fold(0, usize::max), self.after_launch > self.after_switch)
    }

    pub fn record_switch(&mut self, boundary: usize) {
        (self.after_switch, self.r4_free) = (boundary, boundary);
    }
}
