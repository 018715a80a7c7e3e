//! Pairing for VC4, whose registers are in two files, A and B. A bundle can read one register of each file and write
//! one of each, and cannot read a register that the bundle before it wrote. Uniforms, inputs and immediates use the
//! same two read ports. The accumulators r0 to r3 have none of these limits, but there are only four.
//!
//! So whether two operations pair depends on where their values live, and pairing decides that too.
//!
//! **Invariant.** Every value that has been written has one home for its whole life, and every bundle so far works with
//! those homes.
//!
//! A value starts in the file that suits its readers. If a later instruction finds a port taken, or the value too
//! fresh, the value moves to the other file or to an accumulator, provided that all its earlier bundles still work.
//! Only if nothing can move is an operand copied. Here `a` enters the block in file A, and `b` in file B:
//!
//! ```text
//! x = a + b     takes bundle 0, and x a register
//! y = x * b     cannot read that register in bundle 1, so x moves to an accumulator
//! z = a * b     joins bundle 0, where it shares both reads
//!
//! bundle   add ALU         mul ALU
//! 0        acc = a + b     z = a * b
//! 1                        y = acc * b
//! ```
//!
//! | Module | What it answers |
//! |---|---|
//! | [`hazards`] | How early the flags and the peripherals let an instruction go |
//! | [`traffic`] | What a bundle asks of the ports and units, wherever its values are |
//! | [`ports`] | Whether it works with their present homes, and what to move if not |
//! | [`cells`] | Where each value is, and where else it could be |
//! | [`stream`] | How constants and other uniform words arrive |
//! | [`results`] | What becomes of the values that arrive in r4 |

mod cells;
mod hazards;
mod ports;
mod results;
mod stream;
mod traffic;

use super::timeline::{BOTH_ALUS, Timeline};
use super::{Block, BlockPairer, Paired};
use crate::allocation::{Bundle, Operation, Read};
use crate::schedule::expand::Sequence;
use crate::webs::Webs;
use alloc::vec::Vec;
use cells::{Cells, InstCells, Moves};
use core::cmp::Reverse;
use hazards::Hazards;
use qpuc_isa::v3d::{FlagUse, Op, Signals, SmallImm};
use qpuc_isa::vc4::{Input, Operand, Unpack};
use qpuc_mir::{Action, Conversions, Dst, Inst, Machine, Src, Threads, UniformWord, Vreg};
use stream::Stream;
use traffic::Traffic;

/// The most new bundles that an instruction can need before it. If it fits none of those, waiting will not help.
const LONGEST_WAIT: usize = 4;
/// How long before its reader a copy may be made.
const COPY_LEAD: usize = 3;
/// How far from the end a word may be put in a register. Any earlier, it would live too long for an accumulator.
const WORD_LEAD: usize = 4;
/// An operand is copied at most this often: once near its reader, and once after everything else.
const MOST_COPIES: u8 = 2;

pub(super) struct Pairer<'a> {
    machine: &'a Machine,
    timeline: Timeline,
    /// By time, like the timeline's bundles.
    traffic: Vec<Traffic>,
    hazards: Hazards,
    cells: Cells<'a>,
    stream: Stream,
    /// The value that r4 holds, while it has reads to come and no other home.
    in_r4: Option<Vreg>,
    /// The latest value to have been in r4, whether or not it is still needed.
    last_in_r4: Option<Vreg>,
}

impl<'a> Pairer<'a> {
    pub fn new(sequence: &Sequence, webs: &'a Webs, machine: &'a Machine, threads: Threads) -> Self {
        Self {
            machine,
            timeline: Timeline::new(machine.capacity(threads) / 2),
            traffic: Vec::new(),
            hazards: Hazards::default(),
            cells: Cells::new(sequence, webs),
            stream: Stream::new(&sequence.function),
            in_r4: None,
            last_in_r4: None,
        }
    }
}

impl BlockPairer for Pairer<'_> {
    fn begin(&mut self, block: &Block<'_>) -> Option<()> {
        let live = self.cells.begin(block, self.timeline.capacity());
        self.timeline.begin(live)?;
        self.timeline.reserve(block.insts.len());
        self.traffic.clear();
        self.traffic.reserve(block.insts.len());
        self.hazards.reset(self.stream.follows_start(block.id));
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
            _ if copies_a_word(inst) => {
                self.place_operation(*inst, self.timeline.len().saturating_sub(WORD_LEAD)).map(drop)
            }
            _ => self.place_operation(*inst, 0).map(drop),
        }
    }

    fn finish(&mut self, _: &Block<'_>) -> Option<Vec<Bundle>> {
        self.empty_r4()?;
        debug_assert!((0..self.timeline.len()).all(|time| self.bundle_works(time)));
        let mut bundles = self.timeline.finish();
        // Tries that failed have left empty bundles at the end.
        while bundles.last().is_some_and(|last| last.is_idle() && !last.ends_switch) {
            bundles.pop();
        }
        self.cells.settle(&bundles);
        Some(bundles)
    }

    fn homes(&self) -> Paired {
        self.cells.homes()
    }
}

impl Pairer<'_> {
    /// Adds empty bundles until there is one at this time.
    #[inline]
    fn extend_to(&mut self, time: usize) {
        self.timeline.extend_to(time);
        while self.traffic.len() <= time {
            self.traffic.push(Traffic::NONE);
        }
    }

    /// Places an ALU operation no earlier than `floor`, copying operands until it fits. Returns its bundle, or `None`
    /// if there is no register to be had.
    fn place_operation(&mut self, mut inst: Inst, floor: usize) -> Option<usize> {
        // No ALU can write r4, so a value must leave it to be overwritten in part.
        if inst.prior.reg().is_some_and(|prior| Some(prior) == self.in_r4) {
            self.empty_r4()?;
        }
        if self.stream.loads_immediately(&inst) {
            return self.load_immediate(&inst, floor);
        }
        let end = self.timeline.len();
        // How many times each operand has been copied.
        let mut copies = [0; 2];
        loop {
            let first = self.earliest(&inst).max(floor);
            let operand = match self.stream.excess_word(&inst).or_else(|| self.cells.stuck_operand(&inst)) {
                Some(operand) => operand,
                None => match self.place_as_it_is(&inst, first) {
                    Some(time) => return Some(time),
                    None => operand_to_copy(&inst, copies)?,
                },
            };
            // If an early copy has not helped, one after everything else has all the accumulators to choose from.
            let copy_floor = if copies[operand] == 0 { first.saturating_sub(COPY_LEAD) } else { end };
            copies[operand] += 1;
            self.copy_operand(&mut inst, operand, copy_floor)?;
        }
    }

    /// Puts the operation in the earliest bundle from `first` on that it fits without a copy, and returns that.
    #[inline]
    fn place_as_it_is(&mut self, inst: &Inst, first: usize) -> Option<usize> {
        let [on_add, on_mul] = inst.vc4_alus();
        let alus = u8::from(on_add) | u8::from(on_mul) << 1;
        let inst_cells = self.cells.cells_of(inst);
        for time in first..first.max(self.timeline.len()) + LONGEST_WAIT {
            self.extend_to(time);
            let (_, usage) = self.timeline.at(time);
            if alus & !usage.closed_alus != 0 && self.try_operation(inst, &inst_cells, alus, time) {
                self.hazards.record(inst, time);
                return Some(time);
            }
        }
        None
    }

    /// The first bundle that the hazards, the operands and the result's register allow.
    fn earliest(&self, inst: &Inst) -> usize {
        let ready = |operand: usize| inst.srcs[operand].reg().map_or(0, |vreg| self.cells.ready(vreg));
        let overwritten = inst.dst.reg().map_or(0, |dst| self.cells.writable_from(dst));
        self.hazards.earliest(inst).max(self.timeline.window_start()).max(ready(0)).max(ready(1)).max(overwritten)
    }

    /// Places a copy of an operand, and makes the instruction read that. If the operand was *unpacked*, that is,
    /// converted from some of its bytes on the way to the ALU, the copy does the unpack. But if the instruction is
    /// itself such a copy, the new one only brings the value to file A, where it can be unpacked.
    fn copy_operand(&mut self, inst: &mut Inst, operand: usize, floor: usize) -> Option<()> {
        let (source, unpack) = (inst.srcs[operand], inst.conversions.unpacks[operand]);
        let converts = unpack != Unpack::None && inst.action != Action::Alu(Op::Fmov);
        // Reading a port again could give another word, so one copy serves for both operands.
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

    /// Puts the instruction in this bundle if it fits, and says whether it did. One of the `alus` is idle, or can be
    /// made so.
    fn try_operation(&mut self, inst: &Inst, inst_cells: &InstCells, alus: u8, time: usize) -> bool {
        let mut uses_immediates = true;
        loop {
            let Some((reads, word)) = self.plan_reads(inst, time, uses_immediates) else { return false };
            if self.add_operation(inst, inst_cells, reads, alus, time) {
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

    /// Adds the operation with these reads, moving values as need be. It changes nothing if the bundle cannot be made
    /// to work.
    fn add_operation(&mut self, inst: &Inst, inst_cells: &InstCells, reads: [Read; 2], alus: u8, time: usize) -> bool {
        let (operation, before, mut moves) = (Operation::of(inst, reads), self.traffic[time], Moves::new());
        self.traffic[time].add(&operation, &self.cells);
        let signals = self.timeline.at(time).0.signals;
        if !(self.traffic[time].shares_units(signals, self.machine) && self.find_homes(inst_cells, time, &mut moves)) {
            self.traffic[time] = before;
            return false;
        }
        let (bundle, usage) = self.timeline.at_mut(time);
        let idle = idle_alus(bundle);
        // If the idle ALU cannot run it, the operation that is there moves over.
        let choices = if alus & idle != 0 { alus & idle } else { alus };
        let alu = choices.trailing_zeros() as usize;
        if let Some(other) = bundle.operations[alu].replace(operation) {
            bundle.operations[1 - alu] = Some(other);
        }
        usage.closed_alus = if idle == BOTH_ALUS { u8::from(alus != BOTH_ALUS) << alu } else { BOTH_ALUS };
        if self.cells.commit(inst, inst_cells, reads, time, &moves, &mut self.timeline) {
            self.hazards.note_r4_read(time);
        }
        self.in_r4 = self.in_r4.filter(|&value| self.cells.has_reads_left(value));
        for src in inst.srcs {
            if let Some(source) = src.reg().filter(|&source| self.cells.is_spent_copy(source)) {
                self.drop_unread_copy(source);
            }
        }
        true
    }

    /// How the instruction would read its operands in that bundle, and the bundle's one word of the stream if it did.
    fn plan_reads(&self, inst: &Inst, time: usize, uses_immediates: bool) -> Option<([Read; 2], Option<UniformWord>)> {
        let (bundle, _) = self.timeline.at(time);
        let mut word = bundle.word;
        if inst.config.is_some() {
            if word.is_some() || !self.stream.is_open(time) {
                return None;
            }
            word = inst.config;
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

    /// Removes the copy that put a value in a register, if every reader has taken it from the port or r4 instead.
    fn drop_unread_copy(&mut self, value: Vreg) {
        let Some(born) = self.cells.drop_unread_copy(value, &mut self.timeline) else { return };
        let (bundle, usage) = self.timeline.at_mut(born);
        for operation in &mut bundle.operations {
            if operation.is_some_and(|copy| copy.dst == Dst::Reg(value)) {
                *operation = None;
            }
        }
        usage.closed_alus = BOTH_ALUS & !idle_alus(bundle);
        self.traffic[born] = Traffic::of(bundle, &self.cells);
    }

    /// Spares a move to a peripheral, if the instruction that made its operand can write there itself. Says whether it
    /// did.
    fn redirect(&mut self, inst: &Inst) -> bool {
        let (Src::Reg(value), Dst::Port(_)) = (inst.srcs[0], inst.dst) else { return false };
        if (Inst { config: inst.config, ..Inst::mov(inst.dst, inst.srcs[0]) }) != *inst {
            return false;
        }
        let Some(time) = self.cells.only_write(value).filter(|&time| time >= self.hazards.earliest(inst)) else {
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
        if has_word && !saved.loads_immediate && self.recheck(time) {
            self.cells.forget(value, &mut self.timeline);
            self.hazards.record(inst, time);
            return true;
        }
        self.restore(time, saved);
        false
    }

    /// Puts a bundle back as it was before a change that did not work.
    fn restore(&mut self, time: usize, bundle: Bundle) {
        self.traffic[time] = Traffic::of(&bundle, &self.cells);
        *self.timeline.at_mut(time).0 = bundle;
    }

    /// Gives a bundle a signal, reading its small immediate from the stream instead if that is in the way.
    fn add_signal(&mut self, time: usize, signal: Signals) -> bool {
        self.extend_to(time);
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
        let fits = self.recheck(time);
        if !fits {
            self.restore(time, saved);
        }
        fits
    }
}

fn copies_a_word(inst: &Inst) -> bool {
    matches!((inst.dst, inst.srcs[0]), (Dst::Reg(_), Src::Word(_))) && *inst == Inst::mov(inst.dst, inst.srcs[0])
}

/// The set of ALUs that have no operation.
fn idle_alus(bundle: &Bundle) -> u8 {
    u8::from(bundle.operations[0].is_none()) | u8::from(bundle.operations[1].is_none()) << 1
}

/// Which operand to copy, for an instruction that fits nowhere: the one copied least, then one that is unpacked, then
/// the second. A plain move would gain nothing from another before it.
fn operand_to_copy(inst: &Inst, copies: [u8; 2]) -> Option<usize> {
    let is_unpacked = |operand: usize| inst.conversions.unpacks[operand] != Unpack::None;
    let is_bare_copy = inst.action == Action::Alu(Op::Mov) && !is_unpacked(0);
    let is_candidate = |&operand: &usize| match inst.srcs[operand] {
        Src::Reg(_) => copies[operand] < MOST_COPIES && !is_bare_copy,
        Src::Port(Operand::Input(input)) => input.file().is_some() && !is_bare_copy,
        _ => false,
    };
    [0, 1].into_iter().filter(is_candidate).max_by_key(|&operand| (Reverse(copies[operand]), is_unpacked(operand)))
}
