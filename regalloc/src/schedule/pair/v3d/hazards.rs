//! The order that the flags, the multiplier and the peripherals impose, which no value shows.
//!
//! There is no dependency graph. Instructions arrive in a correct order, so it is enough to remember the latest bundle
//! with each kind of access, and to start a new access after those that it depends on. If a lookup was launched in
//! bundle 5, then `after_launch` is 6, and the next lookup's first write goes in bundle 6 or later, however early it is
//! ready.
//!
//! Where an access may share a bundle with the one that it follows, its bound is one less. A bundle reads the flags
//! before it sets them, for example, so a test may go beside the last reader of the one before.

use crate::schedule::pair::timeline::{Timeline, Volatile};
use crate::schedule::tables::VpmRows;
use qpuc_isa::v3d::{Magic, Op, Peripheral, Signals};
use qpuc_mir::{Action, Dst, Inst};

/// A load through `unifa` comes this long after the pointer is written (UN2).
pub(super) const UNIFA_LATENCY: usize = 4;

/// What an instruction does beyond reading and writing values.
#[derive(Clone, Copy)]
enum Access {
    None,
    /// A lookup is its configuration words and its inputs, and then a last write that launches it.
    TmuConfig,
    TmuInput,
    /// What a store or an atomic writes.
    TmuData,
    TmuLaunch,
    TmuResult,
    /// Waits until the stores so far are done.
    TmuWait,
    Barrier,
    SetSampleMask,
    ReadSampleMask,
    Tile,
    Varying,
    Vpm {
        row: Option<usize>,
    },
    /// A write of `unifa`.
    StreamPointer,
    StreamLoad,
    /// `multop`, which leaves part of a 32-bit product for the next `umul24` to add.
    MultiplyStart,
    Multiply,
    /// A `setnnmode`, which gives the signs for later dot products.
    DotMode(Op),
    Dot,
}

/// What an instruction accesses by its action, and by its destination.
#[derive(Clone, Copy)]
pub(super) struct Accesses {
    by_action: Access,
    by_destination: Access,
}

impl Accesses {
    #[inline]
    pub fn of(inst: &Inst) -> Self {
        let by_action = match inst.action {
            Action::Signal(Signals::WRTMUC) => Access::TmuConfig,
            Action::Signal(Signals::LDTMU) => Access::TmuResult,
            Action::Signal(Signals::LDUNIFARF) => Access::StreamLoad,
            Action::Signal(_) => Access::Tile,
            Action::Varying(_) => Access::Varying,
            Action::Alu(Op::Tmuwt) => Access::TmuWait,
            Action::Alu(Op::Setmsf) => Access::SetSampleMask,
            Action::Alu(Op::Msf | Op::Ballot | Op::Bcastf | Op::Alleq | Op::Allfeq) => Access::ReadSampleMask,
            Action::Alu(Op::Multop) => Access::MultiplyStart,
            Action::Alu(Op::Umul24 | Op::Smul24) => Access::Multiply,
            Action::Alu(op) if op.sets_dot_mode() => Access::DotMode(op),
            Action::Dot(_) => Access::Dot,
            Action::Alu(Op::Vpmwt) => Access::Vpm { row: None },
            Action::Alu(Op::LdvpmvIn | Op::Stvpmv | Op::Stvpmd) => Access::Vpm { row: VpmRows::row_of(inst) },
            _ => Access::None,
        };
        let by_destination = match inst.dst {
            Dst::Magic(Magic::Tmuc) => Access::TmuConfig,
            Dst::Magic(Magic::Tmud) => Access::TmuData,
            Dst::Magic(Magic::Unifa) => Access::StreamPointer,
            Dst::Magic(Magic::Syncb) => Access::Barrier,
            Dst::Magic(Magic::Tlb | Magic::Tlbu) => Access::Tile,
            Dst::Magic(magic) if magic.launches_lookup() => Access::TmuLaunch,
            Dst::Magic(_) => Access::TmuInput,
            _ => Access::None,
        };
        Self { by_action, by_destination }
    }

    #[inline]
    fn any(self) -> bool {
        !matches!(self, Self { by_action: Access::None, by_destination: Access::None })
    }
}

/// Whether the instruction takes an entry of the TMU's input queue.
pub(crate) fn is_tmu_input(inst: &Inst) -> bool {
    matches!(inst.dst, Dst::Magic(magic) if magic.peripheral() == Some(Peripheral::TmuWrite))
}

/// Each `after_` field is one more than the bundle of the latest such access, and 0 before any.
#[derive(Default)]
pub(super) struct Hazards {
    pub after_switch: usize,
    pub after_launch: usize,
    /// This covers `tmuwt` as well as results.
    pub after_result: usize,
    pub after_barrier: usize,
    pub after_tile: usize,
    pub after_varying: usize,
    after_config: usize,
    after_input: usize,
    after_mask_write: usize,
    after_mask_read: usize,
    pub after_pointer: usize,
    after_stream_load: usize,
    after_multiply: usize,
    /// The bundle of a `multop` that has no partner yet.
    open_multiply: Option<usize>,
    pub after_dot: usize,
    after_dot_mode: usize,
    latest_dot_mode: Option<Op>,
    after_flag_write: usize,
    after_flag_read: usize,
    /// The bundle of the latest push, or 0 if flag B is as the block found it.
    latest_push: usize,
    after_vpm: VpmRows,
}

impl Hazards {
    pub fn reset(&mut self) {
        self.after_vpm.clear();
        *self = Self { after_vpm: core::mem::take(&mut self.after_vpm), ..Self::default() };
    }

    /// The `setnnmode` that is in force. None is trusted from before the block, or from before a switch (DT1).
    pub fn dot_mode(&self) -> Option<Op> {
        self.latest_dot_mode.filter(|_| self.after_dot_mode > self.after_switch)
    }

    /// The first bundle that the instruction may take.
    #[inline]
    pub fn earliest(&self, inst: &Inst, accesses: Accesses) -> usize {
        let flags = if inst.flags.sets_flags() {
            self.after_flag_write.max(self.after_flag_read.saturating_sub(1))
        } else if inst.reads_flags() {
            self.after_flag_write
        } else {
            0
        };
        let earliest = |access| if matches!(access, Access::None) { 0 } else { self.earliest_access(access) };
        flags.max(earliest(accesses.by_action)).max(earliest(accesses.by_destination))
    }

    #[inline]
    fn earliest_access(&self, access: Access) -> usize {
        let new_lookup = || self.after_switch.max(self.after_launch).max(self.after_mask_write);
        match access {
            Access::None => 0,
            Access::TmuConfig => new_lookup().max(self.after_config),
            Access::TmuInput => new_lookup().max(self.after_input),
            // An earlier load through `unifa` may be of the word that is about to change (UN5).
            Access::TmuData => new_lookup().max(self.after_input).max(self.after_stream_load.saturating_sub(1)),
            Access::Barrier => self.after_switch.max(self.after_result).max(self.after_stream_load),
            Access::TmuLaunch => {
                new_lookup().max(self.after_input).max(self.after_config.saturating_sub(1)).max(self.after_result)
            }
            Access::TmuResult => self.after_switch.max(self.after_result),
            Access::TmuWait => self.after_switch.max(self.after_result.saturating_sub(1)),
            Access::SetSampleMask => self.after_result.max(self.after_mask_write).max(self.after_mask_read),
            Access::ReadSampleMask => self.after_mask_write,
            Access::Tile => self.after_switch.max(self.after_tile).max(self.after_mask_write).max(self.after_mask_read),
            Access::Varying => self.after_switch.max(self.after_varying),
            Access::Vpm { row } => self.after_vpm.conflict(row) as usize,
            Access::StreamPointer => self.after_stream_load,
            // An earlier block has waited for its own write of the pointer.
            Access::StreamLoad if self.after_pointer == 0 => self.after_stream_load,
            Access::StreamLoad => self.after_stream_load.max(self.after_pointer + UNIFA_LATENCY - 1),
            Access::MultiplyStart => self.after_switch.max(self.after_multiply),
            Access::Multiply => self.open_multiply.map_or(0, |start| start + 1),
            Access::DotMode(_) => self.after_switch.max(self.after_dot),
            Access::Dot => self.after_dot_mode,
        }
    }

    /// Whether a lone multiply there would take another's first half (MU1).
    #[inline]
    pub fn splits_a_multiply(&self, inst: &Inst, time: usize, timeline: &Timeline) -> bool {
        matches!(inst.action, Action::Alu(Op::Umul24 | Op::Smul24))
            && self.open_multiply.is_none()
            && timeline.volatile_in_use(time.saturating_sub(1)..time) & Volatile::PRODUCT.bit() != 0
    }

    /// Notes that the instruction has taken this bundle.
    #[inline]
    pub fn record(&mut self, inst: &Inst, accesses: Accesses, time: usize, timeline: &mut Timeline) {
        debug_assert!(time >= self.earliest(inst, accesses), "an access keeps its order");
        let after = time + 1;
        if accesses.any() {
            self.record_access(accesses.by_action, time, timeline);
            self.record_access(accesses.by_destination, time, timeline);
        }

        if inst.reads_flags() {
            self.after_flag_read = self.after_flag_read.max(after);
            if inst.reads_flag_b() {
                timeline.occupy(Some(Volatile::FLAG_B), self.latest_push, Some(time));
            }
        }
        if inst.flags.sets_flags() {
            self.after_flag_write = after;
            if inst.flags.pushes() {
                self.latest_push = time;
            }
        }
    }

    #[inline(always)]
    fn record_access(&mut self, access: Access, time: usize, timeline: &mut Timeline) {
        let after = time + 1;
        let latest = match access {
            Access::None => return,
            Access::TmuConfig => &mut self.after_config,
            Access::TmuInput | Access::TmuData => &mut self.after_input,
            Access::TmuLaunch => &mut self.after_launch,
            Access::TmuResult | Access::TmuWait => &mut self.after_result,
            Access::Barrier => &mut self.after_barrier,
            Access::SetSampleMask => &mut self.after_mask_write,
            Access::ReadSampleMask => &mut self.after_mask_read,
            Access::Tile => &mut self.after_tile,
            Access::Varying => &mut self.after_varying,
            Access::StreamPointer => &mut self.after_pointer,
            Access::StreamLoad => &mut self.after_stream_load,
            Access::Dot => &mut self.after_dot,
            Access::DotMode(mode) => {
                self.latest_dot_mode = Some(mode);
                &mut self.after_dot_mode
            }
            Access::Vpm { row } => {
                self.after_vpm.record(row, after as u32);
                return;
            }
            Access::MultiplyStart => {
                self.open_multiply = Some(time);
                return;
            }
            Access::Multiply => {
                if let Some(start) = self.open_multiply.take() {
                    timeline.occupy(Some(Volatile::PRODUCT), start, Some(time));
                }
                &mut self.after_multiply
            }
        };
        *latest = after.max(*latest);
    }
}
