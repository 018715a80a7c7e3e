//! The rules that depend on what a thread has done since it started.

use super::single::accesses_tile_buffer;
use super::trace::values_read;
use super::{Context, Rule, Trace};
use crate::vc4::{Acc, Input, Instruction, LoadImm, LoadKind, Magic, Operand, Rotation, Signal};

/// The size of a TMU's two queues. A threaded shader has half of each.
const COORDINATE_SLOTS: u8 = 8;
const RESULT_SLOTS: u8 = 4;

/// What holds for the whole program.
pub(super) struct Launch<'a> {
    pub context: &'a Context,
    pub threaded: bool,
}

/// State that paths must share exactly in order to be followed as one.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub(super) struct Thread {
    pub trace: Trace,
    tmus: [Tmu; 2],
    vpm: VpmReads,
    /// The latest of stencil setup, Z and colour to have been written.
    tile_write: Option<Magic>,
    holds_scoreboard: bool,
    past_last_switch: bool,
}

#[derive(Clone, Copy, Default, PartialEq, Eq)]
struct Tmu {
    /// The number of writes of each lookup that has not been loaded, oldest first, and then of the unfinished one.
    writes: [u8; RESULT_SLOTS as usize + 2],
    lookups: u8,
    /// How many of the lookups came before the latest thread switch.
    ready: u8,
}

#[derive(Clone, Copy, Default, PartialEq, Eq)]
struct VpmReads {
    /// What the latest setup still offers.
    left: u8,
    /// The latest setup was computed, so `left` is not known.
    unknown: bool,
    /// Counted only where the number is declared.
    total: u32,
}

/// The accumulators, by number, and the flags, that hold a value on some path or have lost one on some path. Merging
/// paths only adds to them, so the analysis ends.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub(super) struct Volatile {
    written: u8,
    lost: u8,
}

impl Volatile {
    const FLAGS: u8 = 1 << Acc::ALL.len();

    pub fn merged(self, other: Self) -> Self {
        Self { written: self.written | other.written, lost: self.lost | other.lost }
    }

    fn step(&mut self, now: &Instruction, switches: bool, report: &mut impl FnMut(Rule)) {
        let bit = |operand| if let Operand::Acc(acc) = operand { 1 << acc.index() } else { 0 };
        let when = |happens: bool, bits: u8| if happens { bits } else { 0 };
        let tests_flags = now.writes().iter().any(|write| write.cond.test().is_some())
            || now.as_branch().is_some_and(|branch| branch.cond.test().is_some());
        let by_r5 = now.as_alu().is_some_and(|alu| alu.rotation == Some(Rotation::BY_R5));
        let implicit_reads = when(tests_flags, Self::FLAGS) | when(by_r5, bit(Acc::R5.into()));
        report_if!(report; H22 if values_read(now).fold(implicit_reads, |all, read| all | bit(read)) & self.lost != 0;);

        let implicit_writes = when(now.sets_flags(), Self::FLAGS)
            | when(now.signal().writes_r4() || now.magic_writes().any(Magic::is_sfu), bit(Acc::R4.into()))
            | when(now.reads_input(Input::Varying), bit(Acc::R5.into()));
        let dests = now.writes().into_iter().filter(|write| write.happens()).filter_map(|write| write.dest.operand());
        let writes = dests.fold(implicit_writes, |all, dest| all | bit(dest));
        *self = Self { written: self.written | writes, lost: self.lost & !writes };
        if switches {
            *self = Self { written: 0, lost: self.lost | self.written };
        }
    }
}

impl Tmu {
    fn write(&mut self, launches: bool, threaded: bool, report: &mut impl FnMut(Rule)) {
        let share = |slots: u8| if threaded { slots / 2 } else { slots };
        let unfinished = &mut self.writes[usize::from(self.lookups)];
        *unfinished = (*unfinished + 1).min(COORDINATE_SLOTS + 1);
        report_if! { report;
            H24 if self.writes.iter().sum::<u8>() > share(COORDINATE_SLOTS);
            H25 if launches && self.lookups >= share(RESULT_SLOTS);
        }
        self.lookups = (self.lookups + u8::from(launches)).min(RESULT_SLOTS + 1);
    }

    fn load(&mut self, threaded: bool, report: &mut impl FnMut(Rule)) {
        if self.lookups == 0 {
            return report(Rule::H26);
        }
        report_if!(report; H23 if threaded && self.ready == 0;);
        self.writes[0] = 0;
        self.writes.rotate_left(1);
        self.lookups -= 1;
        self.ready = self.ready.saturating_sub(1);
    }
}

impl VpmReads {
    fn step(&mut self, now: &Instruction, declared: Option<u32>, report: &mut impl FnMut(Rule)) {
        if now.reads_input(Input::Vpm) {
            report_if! { report;
                H32 if self.left == 0 && !self.unknown;
                H33 if declared == Some(self.total);
            }
            self.left = self.left.saturating_sub(1);
            self.total = declared.map_or(0, |declared| self.total.min(declared).saturating_add(1));
        }
        if now.magic_writes().any(|magic| magic == Magic::VpmReadSetup) {
            match *now {
                // The top bit makes it the setup of a DMA load.
                Instruction::LoadImm(LoadImm { kind: LoadKind::Word, value, .. }) if value >> 31 == 1 => {}
                Instruction::LoadImm(LoadImm { kind: LoadKind::Word, value, .. }) => {
                    report_if!(report; H32 if self.left > 0;);
                    (self.left, self.unknown) = (((value >> 20) as u8).wrapping_sub(1) % 16 + 1, false);
                }
                _ => (self.left, self.unknown) = (0, true),
            }
        }
    }
}

impl Thread {
    pub fn step(
        &mut self,
        now: &Instruction,
        volatile: &mut Volatile,
        launch: &Launch<'_>,
        report: &mut impl FnMut(Rule),
    ) {
        self.trace.advance(now, report);
        volatile.step(now, self.trace.at_switch(), report);
        self.vpm.step(now, launch.context.attribute_words, report);
        self.track_tile_buffer(now, report);
        if let Some(tmu) = now.signal().tmu() {
            self.tmus[tmu].load(launch.threaded, report);
        }
        for (tmu, magic) in now.magic_writes().filter_map(|magic| Some((magic.tmu()?, magic))) {
            self.tmus[tmu].write(magic.launches_lookup(), launch.threaded, report);
        }

        report_if!(report; H20 if now.signal().switches() && self.past_last_switch;);
        self.past_last_switch |= now.signal() == Signal::LastSwitch;
        if self.trace.at_switch() {
            report_if! { report;
                H19 if self.holds_scoreboard;
                H23 if self.tmus.iter().any(|tmu| tmu.ready > 0);
            }
            self.tmus.iter_mut().for_each(|tmu| tmu.ready = tmu.lookups);
        }
        if self.trace.has_ended() {
            report_if! { report;
                H20 if launch.threaded && !self.past_last_switch;
                H26 if self.tmus != [Tmu::default(); 2];
                H32 if self.vpm.left > 0;
                H33 if launch.context.attribute_words.is_some_and(|declared| self.vpm.total < declared.max(1));
            }
        }
    }

    fn track_tile_buffer(&mut self, now: &Instruction, report: &mut impl FnMut(Rule)) {
        if accesses_tile_buffer(now) {
            report_if!(report; H15 if now.signal().ends() && !self.holds_scoreboard;);
            self.holds_scoreboard = true;
        }
        for magic in now.magic_writes().filter(|magic| (Magic::TlbStencil..=Magic::TlbColorAll).contains(magic)) {
            let step = Some(magic.min(Magic::TlbColorSample));
            report_if!(report; H18 if step < self.tile_write;);
            self.tile_write = self.tile_write.max(step);
        }
    }
}
