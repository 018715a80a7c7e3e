//! Pairing under VC4's ports: each of two files is read once and written once in a bundle, and not read in the bundle
//! after it is written.
//!
//! A value starts in the file that suits its readers. If a later instruction then finds a port taken, or the value
//! too fresh, the value moves to the other file or to an accumulator, provided that all its earlier bundles still
//! work. Only if nothing can move is an operand copied.

mod cells;
mod ordering;
mod ports;
mod results;
mod stream;
mod traffic;

use super::timeline::{BOTH_ALUS, Timeline};
use super::{Block, Packer, Paired};
use crate::allocation::{Bundle, Operation, Read};
use crate::schedule::expand::Sequence;
use crate::webs::Webs;
use alloc::vec::Vec;
use cells::{Cells, Hand, Moves};
use ordering::Ordering;
use qpuc_isa::v3d::{FlagUse, Op, Signals, SmallImm};
use qpuc_isa::vc4::{Input, Operand, Unpack};
use qpuc_mir::{Action, Conversions, Dst, Inst, Machine, Src, Threads, UniformWord, Vreg};
use stream::Stream;
use traffic::Traffic;

/// How many new bundles an instruction can need before it.
const LONGEST_WAIT: usize = 4;
/// How long before its reader a copy may be made.
const COPY_LEAD: usize = 3;

pub(super) struct Pairer<'a> {
    machine: &'a Machine,
    timeline: Timeline,
    /// By bundle.
    traffic: Vec<Traffic>,
    ordering: Ordering,
    cells: Cells<'a>,
    stream: Stream,
    /// The value that r4 holds, while it has reads to come and no other home.
    in_r4: Option<Vreg>,
    /// The latest value to have been there.
    last_in_r4: Option<Vreg>,
}

impl<'a> Pairer<'a> {
    pub fn new(sequence: &Sequence, webs: &'a Webs, machine: &'a Machine, threads: Threads) -> Self {
        Self {
            machine,
            timeline: Timeline::new(machine.capacity(threads) / 2),
            traffic: Vec::new(),
            ordering: Ordering::default(),
            cells: Cells::new(sequence, webs),
            stream: Stream::new(&sequence.function),
            in_r4: None,
            last_in_r4: None,
        }
    }
}

impl Packer for Pairer<'_> {
    fn begin(&mut self, block: &Block<'_>) -> Option<()> {
        self.timeline.begin(self.cells.begin(block, self.timeline.capacity())?)?;
        self.timeline.reserve(block.insts.len());
        self.traffic.clear();
        self.traffic.reserve(block.insts.len());
        self.ordering.reset(self.stream.follows_start(block.id));
        (self.in_r4, self.last_in_r4) = (None, None);
        self.open_stream(block)
    }

    fn place(&mut self, inst: &Inst, position: usize, next_switch: usize) -> Option<()> {
        (self.cells.position, self.cells.next_switch) = (position, next_switch);
        match inst.action {
            Action::Switch { last } => self.place_switch(last),
            Action::Signal(_) => self.place_load(inst),
            _ if inst.conversions.special.is_some() => self.place_special(inst),
            _ if self.redirect(inst) => Some(()),
            _ => self.place_operation(*inst, 0).map(drop),
        }
    }

    fn finish(&mut self, _: &Block<'_>) -> Option<Vec<Bundle>> {
        self.empty_r4()?;
        let mut bundles = self.timeline.finish();
        bundles.truncate(
            bundles.iter().rposition(|bundle| !bundle.is_idle() || bundle.ends_switch).map_or(0, |last| last + 1),
        );
        self.cells.settle(&bundles);
        Some(bundles)
    }

    fn homes(&self) -> Paired {
        self.cells.homes()
    }
}

impl Pairer<'_> {
    #[inline]
    fn reach(&mut self, time: usize) {
        self.timeline.reach(time);
        while self.traffic.len() <= time {
            self.traffic.push(Traffic::NONE);
        }
    }

    /// Returns the bundle, which is no earlier than `floor`, or `None` if there is no register to be had.
    fn place_operation(&mut self, mut inst: Inst, floor: usize) -> Option<usize> {
        if inst.prior.reg().is_some_and(|prior| Some(prior) == self.in_r4) {
            self.empty_r4()?;
        }
        if self.stream.loads_immediately(&inst) {
            return self.load_immediate(&inst, floor);
        }
        let ([on_add, on_mul], tail) = (inst.vc4_alus(), self.timeline.len());
        let alus = u8::from(on_add) | u8::from(on_mul) << 1;
        let mut copies = [0; 2];
        loop {
            let first = self.earliest(&inst).max(floor);
            let operand = match self.stream.excess_word(&inst).or_else(|| self.cells.stuck_operand(&inst)) {
                Some(operand) => operand,
                None => {
                    let mut times = first..first.max(self.timeline.len()) + LONGEST_WAIT;
                    let hand = self.cells.hand(&inst);
                    let fits = |&time: &usize| {
                        self.reach(time);
                        alus & !self.timeline.at(time).1.closed_alus != 0
                            && self.try_operation(&inst, &hand, alus, time)
                    };
                    if let Some(time) = times.find(fits) {
                        self.ordering.record(&inst, time);
                        return Some(time);
                    }
                    operand_to_copy(&inst, copies)?
                }
            };
            // If an early copy has not helped, one after everything else has all the accumulators to choose from.
            let copy_floor = if copies[operand] == 0 { first.saturating_sub(COPY_LEAD) } else { tail };
            copies[operand] += 1;
            self.copy_operand(&mut inst, operand, copy_floor)?;
        }
    }

    fn earliest(&self, inst: &Inst) -> usize {
        let ready = |operand: usize| inst.srcs[operand].reg().map_or(0, |vreg| self.cells.ready(vreg));
        let overwritten = inst.dst.reg().map_or(0, |dst| self.cells.writable_from(dst));
        self.ordering.earliest(inst).max(self.timeline.window_start()).max(ready(0)).max(ready(1)).max(overwritten)
    }

    /// Gives the instruction a new value in place of an operand. A copy that is wanted for an unpack does the unpack.
    fn copy_operand(&mut self, inst: &mut Inst, operand: usize, floor: usize) -> Option<()> {
        let (source, unpack) = (inst.srcs[operand], inst.conversions.unpacks[operand]);
        let converts = unpack != Unpack::None && inst.action != Action::Alu(Op::Fmov);
        let is_repeated = inst.srcs[1 - operand] == source && source.reg().is_none();
        let copy = self.cells.temporary(1 + u32::from(is_repeated), unpack != Unpack::None && !converts);
        let mut copying = Inst::mov(Dst::Reg(copy), source);
        if converts {
            copying.action = Action::Alu(Op::Fmov);
            copying.conversions.unpacks[0] = core::mem::take(&mut inst.conversions.unpacks[operand]);
        }
        inst.srcs[operand] = Src::Reg(copy);
        if is_repeated {
            inst.srcs = [Src::Reg(copy); 2];
        }
        self.place_operation(copying, floor).map(drop)
    }

    /// One of the `alus` is idle, or can be made so.
    fn try_operation(&mut self, inst: &Inst, hand: &Hand, alus: u8, time: usize) -> bool {
        let mut uses_immediates = true;
        loop {
            let Some((reads, word)) = self.plan_reads(inst, time, uses_immediates) else { return false };
            if self.add_operation(inst, hand, reads, alus, time) {
                self.timeline.at_mut(time).0.word = word;
                return true;
            }
            // An immediate takes the signal's field and file B's port, which the same word in the stream does not.
            if !reads.iter().any(|read| matches!(read, Read::Immediate(_))) {
                return false;
            }
            uses_immediates = false;
        }
    }

    /// Changes nothing if the bundle cannot be made to work with it.
    fn add_operation(&mut self, inst: &Inst, hand: &Hand, reads: [Read; 2], alus: u8, time: usize) -> bool {
        let (operation, before, mut moves) = (Operation::of(inst, reads), self.traffic[time], Moves::new());
        self.traffic[time].add(&operation, &self.cells);
        let signals = self.timeline.at(time).0.signals;
        if !(self.traffic[time].shares_units(signals, self.machine) && self.find_homes(hand, time, &mut moves)) {
            self.traffic[time] = before;
            return false;
        }
        let (bundle, slot) = self.timeline.at_mut(time);
        let idle = idle_alus(bundle);
        let alu = if alus & idle != 0 { alus & idle } else { alus }.trailing_zeros() as usize;
        if let Some(other) = bundle.operations[alu].replace(operation) {
            bundle.operations[1 - alu] = Some(other);
        }
        slot.closed_alus = if idle == BOTH_ALUS { u8::from(alus != BOTH_ALUS) << alu } else { BOTH_ALUS };
        if self.cells.commit(inst, hand, reads, time, &moves, &mut self.timeline) {
            self.ordering.note_r4_read(time);
        }
        self.in_r4 = self.in_r4.filter(|&value| self.cells.has_reads_left(value));
        for src in inst.srcs {
            if let Some(source) = src.reg().filter(|&source| self.cells.is_spent_copy(source)) {
                self.drop_unread_copy(source);
            }
        }
        true
    }

    /// The instruction's reads in that bundle, and the bundle's one word of the stream.
    fn plan_reads(&self, inst: &Inst, time: usize, uses_immediates: bool) -> Option<([Read; 2], Option<UniformWord>)> {
        let (bundle, _) = self.timeline.at(time);
        let mut word = bundle.word;
        if inst.config.is_some() && (core::mem::replace(&mut word, inst.config).is_some() || !self.stream.is_open(time))
        {
            return None;
        }
        let mut immediate = self.traffic[time].immediate;
        let mut reads = [Read::None; 2];
        for (operand, read) in reads.iter_mut().enumerate() {
            let (src, is_raw) = (inst.srcs[operand], inst.conversions.unpacks[operand] == Unpack::None);
            let fits = |small: &SmallImm| uses_immediates && immediate.is_none_or(|held| held == small.bits());
            *read = match src {
                Src::None => Read::None,
                Src::Port(operand) => Read::Port(operand),
                Src::Reg(vreg) if is_raw && self.cells.arrives_at(vreg, time) => Read::Port(Input::Vpm.into()),
                Src::Reg(vreg) => Read::Value(self.cells.name_at(vreg, time)?),
                Src::Word(wanted) => match wanted.small_immediate().filter(fits) {
                    Some(small) => {
                        immediate = Some(small.bits());
                        Read::Immediate(small)
                    }
                    None if inst.config.is_none()
                        && *word.get_or_insert(wanted) == wanted
                        && self.stream.is_open(time) =>
                    {
                        Read::Port(Operand::UNIFORM)
                    }
                    None => return None,
                },
            };
        }
        Some((reads, word))
    }

    fn drop_unread_copy(&mut self, value: Vreg) {
        let Some(born) = self.cells.drop_unread_copy(value, &mut self.timeline) else { return };
        let (bundle, slot) = self.timeline.at_mut(born);
        bundle.operations.iter_mut().for_each(|copy| _ = copy.take_if(|copy| copy.dst == Dst::Reg(value)));
        slot.closed_alus = BOTH_ALUS & !idle_alus(bundle);
        self.traffic[born] = Traffic::of(bundle, &self.cells);
    }

    /// Spares a move to a peripheral, if the instruction that made its operand can write there itself.
    fn redirect(&mut self, inst: &Inst) -> bool {
        let (Src::Reg(value), Dst::Port(_)) = (inst.srcs[0], inst.dst) else { return false };
        if (Inst { config: inst.config, ..Inst::mov(inst.dst, inst.srcs[0]) }) != *inst {
            return false;
        }
        let Some(time) = self.cells.only_write(value).filter(|&time| time >= self.ordering.earliest(inst)) else {
            return false;
        };
        let (bundle, _) = self.timeline.at_mut(time);
        let saved = bundle.clone();
        let is_source = |operation: &&mut Operation| {
            operation.dst == Dst::Reg(value)
                && operation.flags == FlagUse::None
                && Conversions { unpacks: [Unpack::None; 2], ..operation.conversions } == Conversions::NONE
        };
        let Some(source) = bundle.operations.iter_mut().flatten().find(is_source) else { return false };
        source.dst = inst.dst;
        bundle.word = inst.config.or(bundle.word);
        let has_word = inst.config.is_none() || saved.word.is_none() && self.stream.is_open(time);
        if has_word && !saved.loads_immediate && self.survey(time) {
            self.cells.forget(value, &mut self.timeline);
            self.ordering.record(inst, time);
            return true;
        }
        self.restore(time, saved);
        false
    }

    fn restore(&mut self, time: usize, bundle: Bundle) {
        self.traffic[time] = Traffic::of(&bundle, &self.cells);
        *self.timeline.at_mut(time).0 = bundle;
    }

    /// Gives a bundle a signal, reading its small immediate from the stream instead if that is in the way.
    fn add_signal(&mut self, time: usize, signal: Signals) -> bool {
        self.reach(time);
        let (bundle, _) = self.timeline.at_mut(time);
        if !bundle.signals.is_empty() || bundle.loads_immediate {
            return false;
        }
        let saved = bundle.clone();
        bundle.signals = signal;
        if saved.word.is_none() && self.stream.is_open(time) {
            for read in bundle.operations.iter_mut().flatten().flat_map(|operation| &mut operation.reads) {
                if let Read::Immediate(small) = *read {
                    (*read, bundle.word) = (Read::Port(Operand::UNIFORM), Some(UniformWord::Constant(small.bits())));
                }
            }
        }
        let fits = self.survey(time);
        if !fits {
            self.restore(time, saved);
        }
        fits
    }
}

fn idle_alus(bundle: &Bundle) -> u8 {
    u8::from(bundle.operations[0].is_none()) | u8::from(bundle.operations[1].is_none()) << 1
}

/// Copying helps only while the instruction does more than copy, or needs its operand in a certain place.
fn operand_to_copy(inst: &Inst, copies: [u8; 2]) -> Option<usize> {
    let is_unpacked = |operand: usize| inst.conversions.unpacks[operand] != Unpack::None;
    let is_bare_copy = inst.action == Action::Alu(Op::Mov) && !is_unpacked(0);
    let is_candidate = |&operand: &usize| match inst.srcs[operand] {
        Src::Reg(_) => copies[operand] < 2 && !is_bare_copy,
        Src::Port(Operand::Input(input)) => input.file().is_some() && !is_bare_copy,
        _ => false,
    };
    [0, 1].into_iter().filter(is_candidate).max_by_key(|&operand| (!copies[operand], is_unpacked(operand)))
}
