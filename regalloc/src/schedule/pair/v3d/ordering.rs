//! The order that the flags, the multiplier and the peripherals impose, as the first bundle open to each access.

use crate::schedule::pair::timeline::{Fast, Timeline};
use crate::schedule::prioritise::SPARE_ROWS;
use alloc::vec::Vec;
use qpuc_isa::v3d::{Magic, Op, Peripheral, Signals};
use qpuc_mir::{Action, Dst, Inst, Src, UniformWord};

/// A load through `unifa` comes this long after the pointer is written (UN2).
const UNIFA_LATENCY: usize = 4;

#[derive(Clone, Copy)]
enum Access {
    None,
    TmuConfig,
    TmuInput,
    /// What a store or an atomic writes.
    TmuData,
    TmuLaunch,
    TmuResult,
    TmuWait,
    Barrier,
    SetSampleMask,
    ReadSampleMask,
    Tile,
    Varying,
    Vpm {
        row: Option<usize>,
    },
    StreamPointer,
    StreamLoad,
    MultiplyStart,
    Multiply,
}

/// What an instruction accesses by its action, and by its destination.
#[derive(Clone, Copy)]
pub(super) struct Accesses(Access, Access);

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
            Action::Alu(Op::Vpmwt) => Access::Vpm { row: None },
            Action::Alu(Op::LdvpmvIn | Op::Stvpmv | Op::Stvpmd) => Access::Vpm {
                row: if let Src::Word(UniformWord::Constant(row @ ..4096)) = inst.srcs[0] {
                    Some(row as usize)
                } else {
                    None
                },
            },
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
        Self(by_action, by_destination)
    }

    #[inline]
    fn any(self) -> bool {
        !matches!(self, Self(Access::None, Access::None))
    }
}

/// Whether the instruction takes an entry of the TMU's input queue.
pub(crate) fn is_tmu_input(inst: &Inst) -> bool {
    matches!(inst.dst, Dst::Magic(magic) if magic.peripheral() == Some(Peripheral::TmuWrite))
}

/// Each `after_` field is one more than the bundle of the latest such access, and 0 before any.
#[derive(Default)]
pub(super) struct Ordering {
    pub after_switch: usize,
    pub after_launch: usize,
    /// Results and `tmuwt`.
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
    after_flag_write: usize,
    after_flag_read: usize,
    /// The bundle of the latest push, or 0 if flag B is as the block found it.
    latest_push: usize,
    after_any_row: usize,
    after_unknown_row: usize,
    after_row: Vec<usize>,
}

impl Ordering {
    pub fn reset(&mut self) {
        self.after_row.clear();
        *self = Self { after_row: core::mem::take(&mut self.after_row), ..Self::default() };
    }

    #[inline]
    pub fn earliest(&self, inst: &Inst, accesses: Accesses) -> usize {
        let flags = if inst.flags.sets_flags() {
            self.after_flag_write.max(self.after_flag_read.saturating_sub(1))
        } else if inst.reads_flags() {
            self.after_flag_write
        } else {
            0
        };
        if accesses.any() {
            flags.max(self.earliest_access(accesses.0)).max(self.earliest_access(accesses.1))
        } else {
            flags
        }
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
            Access::Vpm { row: None } => self.after_any_row,
            Access::Vpm { row: Some(row) } => {
                self.after_row.get(row).map_or(0, |&after| after).max(self.after_unknown_row)
            }
            Access::StreamPointer => self.after_stream_load,
            Access::StreamLoad => self.after_stream_load.max(self.after_pointer + UNIFA_LATENCY - 1),
            Access::MultiplyStart => self.after_switch.max(self.after_multiply),
            Access::Multiply => self.open_multiply.map_or(0, |start| start + 1),
        }
    }

    /// Whether a lone multiply there would take another's first half (MU1).
    #[inline]
    pub fn splits_a_multiply(&self, inst: &Inst, time: usize, timeline: &Timeline) -> bool {
        matches!(inst.action, Action::Alu(Op::Umul24 | Op::Smul24))
            && self.open_multiply.is_none()
            && timeline.fast_in_use(time.saturating_sub(1)..time) & Fast::PRODUCT.bit() != 0
    }

    #[inline]
    pub fn record(&mut self, inst: &Inst, accesses: Accesses, time: usize, timeline: &mut Timeline) {
        let after = time + 1;
        for access in [accesses.0, accesses.1].into_iter().take_while(|_| accesses.any()) {
            let latest = match access {
                Access::None => continue,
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
                Access::Vpm { row } => {
                    match row {
                        Some(row) => {
                            if row >= self.after_row.len() {
                                self.after_row.resize(row + SPARE_ROWS, 0);
                            }
                            self.after_row[row] = after;
                        }
                        None => self.after_unknown_row = after,
                    }
                    &mut self.after_any_row
                }
                Access::MultiplyStart => {
                    self.open_multiply = Some(time);
                    continue;
                }
                Access::Multiply => {
                    if let Some(start) = self.open_multiply.take() {
                        timeline.occupy(Some(Fast::PRODUCT), start, Some(time));
                    }
                    &mut self.after_multiply
                }
            };
            *latest = after.max(*latest);
        }
        if inst.reads_flags() {
            self.after_flag_read = self.after_flag_read.max(after);
            if inst.reads_flag_b() {
                timeline.occupy(Some(Fast::FLAG_B), self.latest_push, Some(time));
            }
        }
        if inst.flags.sets_flags() {
            self.after_flag_write = after;
            if inst.flags.pushes() {
                self.latest_push = time;
            }
        }
    }
}
