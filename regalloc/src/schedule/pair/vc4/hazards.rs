//! The order that the flags, r4, r5 and the peripherals impose, which no value shows.
//!
//! As on V3D, instructions arrive in a correct order, so it is enough to remember the latest bundle with each kind of
//! access. If the input in row 2 of the VPM is read in bundle 7, then `after_row[2]` is 8, and the third output, which
//! overwrites that row, goes in bundle 8 or later.

use crate::schedule::pair::SWITCH_SPAN;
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
pub(super) struct Hazards {
    after_switch: usize,
    after_tmu: usize,
    after_launch: usize,
    after_tile: usize,
    after_mask_read: usize,
    after_varying: usize,
    after_constant_term: usize,
    after_flag_write: usize,
    after_flag_read: usize,
    /// Each of these covers the write that sets up such accesses, too.
    after_vpm_read: usize,
    after_vpm_write: usize,
    /// By row of the VPM, whose inputs are read in order.
    after_row: Vec<usize>,
    /// The outputs are written in order too, so this is the row of the next.
    rows_written: usize,
    /// The first bundle that may start to fill r4.
    r4_free: usize,
    /// The first bundle that may access the tile buffer.
    first_tile: usize,
}

impl Hazards {
    /// Starts a block, which `follows_start` if it may hold the program's first instructions.
    pub fn reset(&mut self, follows_start: bool) {
        self.after_row.clear();
        let first_tile = if follows_start { TILE_DELAY } else { 0 };
        *self = Self { after_row: core::mem::take(&mut self.after_row), first_tile, ..Self::default() };
    }

    /// The first bundle that the instruction may take.
    #[inline]
    pub fn earliest(&self, inst: &Inst) -> usize {
        if inst.is_plain() { 0 } else { self.earliest_access(inst) }
    }

    fn earliest_access(&self, inst: &Inst) -> usize {
        let tile = || self.after_switch.max(self.after_tile).max(self.after_mask_read).max(self.first_tile);
        let by_destination = match inst.port_written() {
            // The mutex is not taken early, to be held through a lookup.
            _ if inst.is_fence() => self.after_vpm_read.max(self.after_vpm_write).max(self.after_tmu),
            None | Some(Magic::UniformPointer) => 0,
            Some(Magic::VpmReadSetup) => self.after_vpm_read,
            Some(Magic::VpmWriteSetup) => self.after_vpm_write,
            // An output overwrites the input in its row.
            Some(Magic::Vpm) => {
                self.after_vpm_write.max(self.after_row.get(self.rows_written).map_or(0, |&after| after))
            }
            Some(magic) if magic.tmu().is_some() => self.after_switch.max(self.after_tmu),
            Some(_) => tile(),
        };
        let by_action = match inst.action {
            Action::Signal(Signals::LDTMU) => self.after_switch.max(self.after_tmu).max(self.r4_free),
            Action::Signal(_) => tile().max(self.r4_free),
            _ if inst.conversions.special.is_some() => self.r4_free,
            _ if inst.reads_port(Input::Vpm) => self.after_vpm_read,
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

    /// Notes that the instruction has taken this bundle.
    #[inline]
    pub fn record(&mut self, inst: &Inst, time: usize) {
        if !inst.is_plain() {
            self.record_access(inst, time);
        }
    }

    fn record_access(&mut self, inst: &Inst, time: usize) {
        debug_assert!(time >= self.earliest_access(inst), "an access keeps its order");
        let after = time + 1;
        match inst.port_written() {
            _ if inst.is_fence() => (self.after_vpm_read, self.after_vpm_write) = (after, after),
            None | Some(Magic::UniformPointer) => {}
            Some(Magic::VpmReadSetup) => self.after_vpm_read = after,
            Some(magic @ (Magic::VpmWriteSetup | Magic::Vpm)) => {
                self.after_vpm_write = after;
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
            self.after_vpm_read = after;
            self.after_row.push(after);
        }
        if inst.reads_port(Input::Varying) {
            self.after_varying = self.after_varying.max(after);
        }
        if inst.reads_port(Acc::R5) {
            self.after_constant_term = self.after_constant_term.max(after);
        }
        if inst.reads_port(Input::SampleMask) {
            self.after_mask_read = self.after_mask_read.max(after);
        }
        if inst.reads_flags() {
            self.after_flag_read = self.after_flag_read.max(after);
        }
        if inst.flags.sets_flags() {
            self.after_flag_write = self.after_flag_write.max(after);
        }
    }

    /// The bundle that reads r4 may also start to fill it again.
    pub fn note_r4_read(&mut self, time: usize) {
        self.r4_free = self.r4_free.max(time);
    }

    /// The first bundle that may follow a switch, which loses the flags, r4 and r5 (H22).
    pub fn switch_boundary(&self, r4_is_used: bool) -> usize {
        let after_r5 = self.after_varying.max(self.after_constant_term);
        let after_flags = self.after_flag_write.max(self.after_flag_read);
        let after_r4 = self.r4_free + usize::from(r4_is_used);
        (self.after_switch + SWITCH_SPAN).max(self.after_tmu).max(after_r5).max(after_flags).max(after_r4)
    }

    /// Whether a lookup has been launched since the last switch.
    pub fn awaits_lookup(&self) -> bool {
        self.after_launch > self.after_switch
    }

    pub fn record_switch(&mut self, boundary: usize) {
        (self.after_switch, self.r4_free) = (boundary, boundary);
    }
}
