//! How an operation's operands reach it: immediates, uniform loads, and accumulators to spare the read ports.

use super::{Pairer, Value, reads_of};
use crate::allocation::Read;
use crate::schedule::pair::timeline::Fast;
use alloc::vec::Vec;
use arrayvec::ArrayVec;
use qpuc_isa::v3d::{Instruction, Signals, SmallImm};
use qpuc_mir::{Dst, EntityRef, Inst, Src, UniformWord, Vreg};

/// How many of the latest uniform loads are searched for a word.
const REMEMBERED_WORDS: usize = 24;
/// A word that is read again within this many instructions is loaded into a register, where it can wait.
const RECURRENCE: usize = 64;
/// The most bundles that an accumulator is held for, and the most instructions that it waits for a last read.
const FAST_SPAN: usize = 16;

pub(super) struct Plan {
    pub reads: [Read; 2],
    /// The bundle's immediate, once this operation is in it.
    pub immediate: Option<SmallImm>,
    pub loads: ArrayVec<Load, 2>,
    pub promotions: ArrayVec<(Vreg, Fast), 3>,
}

#[derive(Clone, Copy)]
pub(super) enum Load {
    New(UniformWord, Vreg),
    /// An earlier load of the word is kept for longer.
    Kept(Vreg),
}

/// Finds the reads of a word that another soon follows.
pub(super) struct Recurrences {
    /// By position in the block, and operand.
    recurs: Vec<[bool; 2]>,
    /// By a hash of the word: its latest read, with positions counted through all blocks.
    latest: [Option<(UniformWord, usize, usize)>; 64],
    block_start: usize,
}

impl Recurrences {
    pub fn new() -> Self {
        Self { recurs: Vec::new(), latest: [None; 64], block_start: 0 }
    }

    pub fn begin(&mut self, insts: usize) {
        self.block_start += self.recurs.len() + RECURRENCE;
        self.recurs.clear();
        self.recurs.resize(insts, [false; 2]);
    }

    #[inline]
    pub fn note(&mut self, position: usize, inst: &Inst) {
        let now = self.block_start + position;
        for (operand, src) in inst.srcs.iter().enumerate() {
            let Src::Word(word @ (UniformWord::Constant(bits) | UniformWord::Driver(bits))) = *src else { continue };
            let entry = &mut self.latest[(bits.wrapping_mul(0x9e37_79b1) >> 26) as usize];
            if let Some((other, then, its_operand)) = entry.replace((word, now, operand)) {
                if other == word && now < then + RECURRENCE {
                    self.recurs[then - self.block_start][its_operand] = true;
                }
            }
        }
    }
}

impl Pairer<'_> {
    /// Changes nothing but the list of values, to which it adds the new loads.
    #[inline]
    pub(super) fn plan_operands(&mut self, inst: &Inst, signal: Signals, time: usize) -> Option<Plan> {
        let known_values = self.values.len();
        let mut use_immediates = true;
        while let Some(mut plan) = self.plan_reads(inst, signal, time, use_immediates) {
            let has_ports = self.machine.read_ports >= 4 || self.timeline.at(time).0.each_operation().next().is_none();
            if has_ports || self.plan_ports(&mut plan, inst, signal, time).is_some() {
                return Some(plan);
            }
            // An immediate takes a port, which a load into an accumulator does not.
            if !plan.reads.iter().any(|read| matches!(read, Read::Immediate(_))) {
                break;
            }
            self.values.truncate(known_values);
            use_immediates = false;
        }
        self.values.truncate(known_values);
        None
    }

    #[inline]
    fn plan_reads(&mut self, inst: &Inst, signal: Signals, time: usize, use_immediates: bool) -> Option<Plan> {
        let (bundle, slot) = self.timeline.at(time);
        let signals = bundle.signals | signal;
        let mut plan = Plan {
            reads: [Read::None; 2],
            immediate: slot.immediate,
            loads: ArrayVec::new(),
            promotions: ArrayVec::new(),
        };
        for (operand, &src) in inst.srcs.iter().enumerate() {
            plan.reads[operand] = match src {
                Src::None | Src::Port(_) => Read::None,
                Src::Reg(vreg) => Read::Value(vreg),
                Src::Word(_) if operand == 1 && src == inst.srcs[0] && !plan.loads.is_empty() => plan.reads[0],
                Src::Word(word) => {
                    let fits = |immediate: &SmallImm| {
                        use_immediates
                            && plan.immediate.is_none_or(|held| self.machine.shares_immediate && held == *immediate)
                            && signals.is_encodable(self.version, true)
                    };
                    if let Some(immediate) = word.small_immediate().filter(fits) {
                        plan.immediate = Some(immediate);
                        Read::Immediate(immediate)
                    } else {
                        let recurs =
                            self.recurrences.recurs[self.position][operand] && word.small_immediate().is_none();
                        let other = plan.loads.first().copied();
                        let load = self.keep(word, time, other).or_else(|| self.load(word, time, recurs, other))?;
                        plan.loads.push(load);
                        let (Load::New(_, vreg) | Load::Kept(vreg)) = load;
                        Read::Value(vreg)
                    }
                }
            };
        }
        Some(plan)
    }

    /// Whether a uniform can stay in `home` from `start` until `time`, beside the operation's other one.
    #[inline]
    fn can_hold(&self, home: Option<Fast>, start: usize, time: usize, other: Option<Load>) -> bool {
        let other = other.map(|(Load::New(_, vreg) | Load::Kept(vreg))| self.values[vreg.index()].fast);
        match home {
            _ if start >= time => true,
            Some(fast) => other != Some(home) && self.timeline.fast_in_use(start..time) & fast.bit() == 0,
            None => self.timeline.has_registers(start..time, 1 + u8::from(other == Some(None))),
        }
    }

    fn keep(&self, word: UniformWord, time: usize, other: Option<Load>) -> Option<Load> {
        let latest = self.loaded_words.iter().rev().take(REMEMBERED_WORDS);
        let mut copies = latest.filter(|entry| entry.0 == word).map(|entry| entry.1);
        let usable = copies.find(|vreg| {
            let value = &self.values[vreg.index()];
            let last_read = value.last_read as usize;
            value.ready as usize <= time
                && last_read >= self.timeline.window_start()
                && self.can_hold(value.fast, last_read, time, other)
        });
        usable.map(Load::Kept)
    }

    /// Loads as late as possible. The implicit register costs neither a port nor the destination field.
    fn load(&mut self, word: UniformWord, time: usize, recurs: bool, other: Option<Load>) -> Option<Load> {
        let taken =
            if let Some(Load::New(_, vreg)) = other { Some(self.values[vreg.index()].born as usize) } else { None };
        let homes = if recurs { [None, Some(Fast::IMPLICIT)] } else { [Some(Fast::IMPLICIT), None] };
        let (born, fast) = (self.timeline.window_start()..time).rev().find_map(|at| {
            let (bundle, slot) = self.timeline.at(at);
            let blocked =
                slot.immediate.is_some() || bundle.word.is_some() || bundle.signals.intersects(Signals::UNIFA_READS);
            if blocked || Some(at) == taken {
                return None;
            }
            let works = |&home: &Option<Fast>| {
                self.timeline.accepts_signal(at, load_signal(home), self.version)
                    && self.can_hold(home, at, time, other)
            };
            homes.into_iter().find(works).map(|home| (at as u32, home))
        })?;
        self.values.push(Value { born, ready: born + 1, last_read: born, may_be_fast: true, fast, ..Value::UNSEEN });
        Some(Load::New(word, Vreg::new(self.values.len() - 1)))
    }

    pub(super) fn commit_load(&mut self, load: Load, time: usize) {
        let (Load::New(_, vreg) | Load::Kept(vreg)) = load;
        let value = &mut self.values[vreg.index()];
        if (value.last_read as usize) < time {
            self.timeline.occupy(value.fast, value.last_read as usize, Some(time));
            value.last_read = time as u32;
        }
        if let Load::New(word, _) = load {
            let (bundle, _) = self.timeline.at_mut(value.born as usize);
            bundle.signals |= load_signal(value.fast);
            bundle.word = Some(word);
            match value.fast {
                Some(_) => bundle.loaded = Some(vreg),
                None => bundle.signal_dst = Dst::Reg(vreg),
            }
            self.loaded_words.push((word, vreg));
        }
    }

    /// Makes room for a signal in a bundle by loading its immediate from the stream instead, if that is all it takes.
    pub(super) fn admit_signal(&mut self, time: usize, signal: Signals) -> bool {
        if self.timeline.accepts_signal(time, signal, self.version) {
            return true;
        }
        let (bundle, slot) = self.timeline.at(time);
        let Some(immediate) = slot.immediate.filter(|_| bundle.signals.is_empty()) else { return false };
        let word = UniformWord::Constant(immediate.bits());
        let Some(load) = self.keep(word, time, None).or_else(|| self.load(word, time, false, None)) else {
            return false;
        };
        self.commit_load(load, time);
        let (Load::New(_, vreg) | Load::Kept(vreg)) = load;
        let (bundle, slot) = self.timeline.at_mut(time);
        let reads = bundle.operations.iter_mut().flatten().flat_map(|operation| &mut operation.reads);
        reads.filter(|read| **read == Read::Immediate(immediate)).for_each(|read| *read = Read::Value(vreg));
        slot.immediate = None;
        self.timeline.accepts_signal(time, signal, self.version)
    }

    /// Moves values to accumulators until the bundle has enough read ports.
    #[inline(never)]
    fn plan_ports(&self, plan: &mut Plan, inst: &Inst, signal: Signals, time: usize) -> Option<()> {
        let (bundle, _) = self.timeline.at(time);
        let Some(other) = bundle.operations[0].as_ref().or(bundle.operations[1].as_ref()) else { return Some(()) };
        let mut registers = ArrayVec::<Vreg, 4>::new();
        for read in [other.reads[0], other.reads[1], plan.reads[0], plan.reads[1]] {
            match read {
                Read::Value(vreg) if self.values[vreg.index()].fast.is_none() && !registers.contains(&vreg) => {
                    registers.push(vreg)
                }
                _ => {}
            }
        }
        let reserved = plan.immediate.is_some() || (bundle.signals | signal).contains(Signals::ROTATE);
        let excess = (registers.len() + usize::from(reserved)).saturating_sub(self.machine.read_ports);
        if excess == 0 {
            return Some(());
        }
        let is_eligible = |value: &Value| value.may_be_fast && value.born as usize + FAST_SPAN >= time;
        registers.retain(|vreg| is_eligible(&self.values[vreg.index()]));
        if registers.len() < excess {
            return None;
        }
        registers.sort_unstable_by_key(|vreg| !self.values[vreg.index()].born);
        let kept_in = |load: &Load| if let Load::Kept(vreg) = load { self.values[vreg.index()].fast } else { None };
        let mut claimed = plan.loads.iter().filter_map(kept_in).fold(0, |set, fast| set | fast.bit());
        if inst.dst.reg().is_some_and(|dst| self.values[dst.index()].must_be_fast) {
            claimed |= Fast::RESERVED.bit();
        }
        for vreg in registers {
            if let Some(fast) = self.accumulator_for(vreg, self.end_of(vreg, time, inst), claimed) {
                claimed |= fast.bit();
                plan.promotions.push((vreg, fast));
                if plan.promotions.len() == excess {
                    return Some(());
                }
            }
        }
        None
    }

    /// The value's last read once `inst` is at `time`, or `None` if more are still to be placed.
    #[inline]
    fn end_of(&self, vreg: Vreg, time: usize, inst: &Inst) -> Option<usize> {
        let value = &self.values[vreg.index()];
        (value.reads_left == reads_of(inst, vreg)).then_some(time.max(value.last_read as usize))
    }

    #[inline]
    fn accumulator_for(&self, vreg: Vreg, end: Option<usize>, claimed: u8) -> Option<Fast> {
        let value = &self.values[vreg.index()];
        let stretch = value.born as usize..end.unwrap_or(self.timeline.len());
        let mut allowed = ((1 << self.machine.accumulators) - 1) & !claimed;
        if end.is_none() {
            let deadline = self.next_switch.min(self.position + FAST_SPAN);
            allowed &= if (value.last_reader as usize) < deadline { !Fast::RESERVED.bit() } else { 0 };
        }
        let eligible = value.may_be_fast && value.fast.is_none() && stretch.len() <= FAST_SPAN;
        Fast::any_of(if eligible { allowed & !self.timeline.fast_in_use(stretch) } else { 0 })
    }

    pub(super) fn promote(&mut self, vreg: Vreg, fast: Fast) {
        let value = &mut self.values[vreg.index()];
        let (born, end) = (value.born as usize, (value.reads_left == 0).then_some(value.last_read as usize));
        self.timeline.vacate(None, born, end);
        self.timeline.occupy(Some(fast), born, end);
        value.fast = Some(fast);
    }

    /// Frees a register by moving a recent, short-lived value to an accumulator.
    #[cold]
    pub(super) fn make_room(&mut self) -> Option<()> {
        let recent = (self.timeline.len().saturating_sub(FAST_SPAN)..self.timeline.len()).rev();
        let mut open = recent
            .flat_map(|time| self.timeline.at(time).0.defs())
            .filter(|vreg| self.values[vreg.index()].reads_left > 0);
        let (vreg, fast) = open.find_map(|vreg| Some((vreg, self.accumulator_for(vreg, None, 0)?)))?;
        self.promote(vreg, fast);
        Some(())
    }

    /// Keeps the last bundles' results out of the register file, so that they can share the thread end's.
    #[inline(never)]
    pub(super) fn clear_the_end(&mut self) {
        let len = self.timeline.len();
        let last = len.saturating_sub(1 + Instruction::SWITCH_DELAY_SLOTS).max(self.ordering.after_switch)..len;
        for time in last.clone() {
            let (bundle, _) = self.timeline.at(time);
            let writes_register = bundle.each_operation().any(|operation| operation.dst.reg().is_some());
            if (self.machine.quiet_end || !writes_register) && self.admit_signal(time, Signals::THRSW) {
                break;
            }
        }
        for time in last.rev() {
            for vreg in self.timeline.at(time).0.defs() {
                let end = Some(self.values[vreg.index()].last_read as usize);
                if let Some(fast) = self.accumulator_for(vreg, end, 0) {
                    self.promote(vreg, fast);
                }
            }
        }
    }
}

fn load_signal(home: Option<Fast>) -> Signals {
    if home.is_some() { Signals::LDUNIF } else { Signals::LDUNIFRF }
}
