//! How an operation's operands reach it. A value is simply read. A constant or other uniform word has no register until
//! now, and comes in the first of these ways that works:
//!
//! 1. From a recent load of the same word, whose register is then kept for longer.
//! 2. As a small immediate in the bundle itself, which then has no room for most signals. On 7.1, where an immediate
//!    serves only one operand, a word that soon recurs tries a load first.
//! 3. By a new load from the uniform stream, as a signal in the latest earlier bundle that can take one.
//!
//! ```text
//! instructions        bundle
//! x = a + b           0   x = a + b; load k      the load is added when y is placed
//! y = x * k           1   y = x * k
//! z = y + k           2   z = y + k              k is still there
//! ```
//!
//! **Invariant.** A loaded word is never open. It holds its home only up to its latest read so far, so it cannot crowd
//! out a later value. A later reader extends that life if the home has stayed free, or else loads the word again.

use super::Pairer;
use super::rows::constant_row;
use super::values::Value;
use crate::allocation::Read;
use crate::schedule::pair::timeline::Volatile;
use crate::schedule::tables::cache_index;
use alloc::vec::Vec;
use arrayvec::ArrayVec;
use qpuc_isa::v3d::{Instruction, Signals, SmallImm};
use qpuc_mir::{Dst, Inst, Src, UniformWord, Vreg};

/// How many of the latest uniform loads are searched for a word.
pub(super) const REMEMBERED_WORDS: usize = 24;
/// A word that is read again within this many instructions is loaded into a register, where it can wait.
const RECURRENCE: usize = 64;
/// The size of the cache in which recurrences are found. Words that collide in it only miss being kept.
const RECURRENCE_CACHE: usize = 64;
/// With as many read ports as this, they never run short.
const OPERANDS_IN_A_BUNDLE: usize = 4;

/// What it takes to put an operation in a certain bundle.
pub(super) struct Plan {
    pub reads: [Read; 2],
    /// The bundle's immediate, once this operation is in it.
    pub immediate: Option<SmallImm>,
    pub loads: ArrayVec<Load, 2>,
    /// The values that must move to accumulators, to spare the ports.
    pub promotions: ArrayVec<(Vreg, Volatile), 3>,
}

#[derive(Clone, Copy)]
pub(super) enum Load {
    /// The word is loaded into a new value, whose `born` says in which bundle.
    New(UniformWord, Vreg),
    /// An earlier load of the word is kept for longer.
    Kept(Vreg),
}

impl Load {
    fn value(self) -> Vreg {
        match self {
            Self::New(_, vreg) | Self::Kept(vreg) => vreg,
        }
    }
}

#[derive(Clone, Copy)]
struct WordRead {
    word: UniformWord,
    /// It is counted through all blocks, with a gap between them, so that the cache never needs clearing.
    position: usize,
    operand: usize,
}

/// Finds the reads of a word that another soon follows.
pub(super) struct Recurrences {
    /// By position in the block, and operand.
    recurs: Vec<[bool; 2]>,
    /// By a hash of the word: its latest read.
    latest: [Option<WordRead>; RECURRENCE_CACHE],
    block_start: usize,
}

impl Recurrences {
    pub fn new() -> Self {
        Self { recurs: Vec::new(), latest: [None; RECURRENCE_CACHE], block_start: 0 }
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
            let entry = &mut self.latest[cache_index::<RECURRENCE_CACHE>(bits)];
            let Some(earlier) = entry.replace(WordRead { word, position: now, operand }) else { continue };
            if earlier.word == word && now < earlier.position + RECURRENCE {
                self.recurs[earlier.position - self.block_start][earlier.operand] = true;
            }
        }
    }
}

impl Pairer<'_> {
    /// Finds a way for the operation to have its operands in this bundle. It changes nothing but the list of values, to
    /// which a plan that succeeds has added its new loads.
    #[inline]
    pub(super) fn plan_operands(&mut self, inst: &Inst, signal: Signals, time: usize) -> Option<Plan> {
        let known_values = self.values.all().len();
        let mut use_immediates = true;
        while let Some(mut plan) = self.plan_reads(inst, signal, time, use_immediates) {
            let has_ports = self.machine.read_ports >= OPERANDS_IN_A_BUNDLE
                || self.timeline.at(time).0.each_operation().next().is_none();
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

    /// The plan as far as each operand goes, before the ports are counted.
    #[inline]
    fn plan_reads(&mut self, inst: &Inst, signal: Signals, time: usize, use_immediates: bool) -> Option<Plan> {
        let (bundle, usage) = self.timeline.at(time);
        let signals = bundle.signals | signal;
        let mut plan = Plan {
            reads: [Read::None; 2],
            immediate: usage.immediate,
            loads: ArrayVec::new(),
            promotions: ArrayVec::new(),
        };
        for (operand, &src) in inst.srcs.iter().enumerate() {
            plan.reads[operand] = match src {
                Src::None | Src::Port(_) => Read::None,
                Src::Reg(vreg) => Read::Value(vreg),
                // Both operands are one word, which has just been given a load.
                Src::Word(_) if operand == 1 && src == inst.srcs[0] && !plan.loads.is_empty() => plan.reads[0],
                Src::Word(word) => {
                    let fits = |immediate: &SmallImm| {
                        use_immediates
                            && plan.immediate.is_none_or(|held| self.machine.shares_immediate && held == *immediate)
                            && signals.is_encodable(self.version, true)
                    };
                    let immediate = word.small_immediate().filter(fits);
                    let other = plan.loads.first().copied();
                    if let Some(load) = self.plan_load(inst, operand, word, immediate.is_some(), time, other) {
                        plan.loads.push(load);
                        Read::Value(load.value())
                    } else {
                        plan.immediate = immediate;
                        Read::Immediate(immediate?)
                    }
                }
            };
        }
        Some(plan)
    }

    /// The load that gives an operand its word, if one is possible and better than an immediate.
    #[inline]
    fn plan_load(
        &mut self,
        inst: &Inst,
        operand: usize,
        word: UniformWord,
        has_immediate: bool,
        time: usize,
        other: Option<Load>,
    ) -> Option<Load> {
        // A load that is not needed must not take the home of one that is.
        if has_immediate && matches!(inst.srcs[1 - operand], Src::Word(_)) {
            return None;
        }
        let recurs = self.recurrences.recurs[self.position][operand];
        let is_worth_loading = !has_immediate || recurs && !self.machine.shares_immediate;
        // Later rows may be added up from this one.
        let recurs = recurs || operand == 0 && constant_row(inst).is_some();
        self.earlier_load(word, time, other)
            .or_else(|| is_worth_loading.then(|| self.new_load(word, time, recurs, other))?)
    }

    /// Whether a uniform can stay in `home` from `start` until `time`, beside the operation's other one.
    #[inline(always)]
    fn can_hold(&self, home: Option<Volatile>, start: usize, time: usize, other: Option<Load>) -> bool {
        let other = other.map(|load| self.values[load.value()].volatile);
        match home {
            _ if start >= time => true,
            Some(volatile) => other != Some(home) && self.timeline.volatile_in_use(start..time) & volatile.bit() == 0,
            None => self.timeline.has_registers(start..time, 1 + u8::from(other == Some(None))),
        }
    }

    #[inline]
    pub(super) fn recent_words(&self) -> &[(UniformWord, Vreg)] {
        &self.loaded_words[self.loaded_words.len().saturating_sub(REMEMBERED_WORDS)..]
    }

    /// A recent load of the word that can be kept until `time`. The operation's `other` load needs its home too.
    #[inline(always)]
    fn earlier_load(&self, word: UniformWord, time: usize, other: Option<Load>) -> Option<Load> {
        for &(loaded, vreg) in self.recent_words().iter().rev() {
            if loaded != word {
                continue;
            }
            let value = &self.values[vreg];
            let last_read = value.last_read as usize;
            if value.ready as usize <= time
                && last_read >= self.timeline.window_start()
                && self.can_hold(value.volatile, last_read, time, other)
            {
                return Some(Load::Kept(vreg));
            }
        }
        None
    }

    /// Plans a load as late as possible before `time`. The implicit register is preferred, as it costs neither a port
    /// nor the signal's destination field. But the next load overwrites it, so a word that `recurs` prefers a register.
    fn new_load(&mut self, word: UniformWord, time: usize, recurs: bool, other: Option<Load>) -> Option<Load> {
        let taken = if let Some(Load::New(_, vreg)) = other { Some(self.values[vreg].born as usize) } else { None };
        let homes = if recurs { [None, Some(Volatile::IMPLICIT)] } else { [Some(Volatile::IMPLICIT), None] };
        // The last choices are a bundle that will be dropped if it stays idle, and those of the thread's end (END6).
        let start = self.timeline.window_start();
        let follows_a_wait = time > start + 1 && self.only_avoids_a_stall(time - 1);
        let in_end = Instruction::SWITCH_DELAY_SLOTS.saturating_sub(self.last_position - self.position);
        let avoided = time.saturating_sub(in_end.max(follows_a_wait.into())).max(start);
        for at in (start..avoided).rev().chain(avoided..time) {
            let (bundle, usage) = self.timeline.at(at);
            let is_blocked =
                usage.immediate.is_some() || bundle.word.is_some() || bundle.signals.intersects(Signals::UNIFA_READS);
            if is_blocked || Some(at) == taken {
                continue;
            }
            for volatile in homes {
                if self.timeline.accepts_signal(at, load_signal(volatile), self.version)
                    && self.can_hold(volatile, at, time, other)
                {
                    let born = at as u32;
                    let value = Value {
                        born,
                        ready: born + 1,
                        last_read: born,
                        may_use_accumulator: true,
                        volatile,
                        ..Value::UNSEEN
                    };
                    return Some(Load::New(word, self.values.push(value)));
                }
            }
        }
        None
    }

    /// Carries out a planned load, for a reader at `time`.
    pub(super) fn commit_load(&mut self, load: Load, time: usize) {
        let vreg = load.value();
        let value = &mut self.values[vreg];
        if (value.last_read as usize) < time {
            self.timeline.occupy(value.volatile, value.last_read as usize, Some(time));
            value.last_read = time as u32;
        }
        if let Load::New(word, _) = load {
            let (bundle, _) = self.timeline.at_mut(value.born as usize);
            debug_assert!(bundle.word.is_none(), "a bundle takes one word from the stream (UN1)");
            bundle.signals |= load_signal(value.volatile);
            bundle.word = Some(word);
            match value.volatile {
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
        let (bundle, usage) = self.timeline.at(time);
        let Some(immediate) = usage.immediate.filter(|_| bundle.signals.is_empty()) else { return false };
        let word = UniformWord::Constant(immediate.bits());
        let Some(load) = self.earlier_load(word, time, None).or_else(|| self.new_load(word, time, false, None)) else {
            return false;
        };
        self.commit_load(load, time);
        let vreg = load.value();
        let (bundle, usage) = self.timeline.at_mut(time);
        for operation in bundle.operations.iter_mut().flatten() {
            for read in &mut operation.reads {
                if *read == Read::Immediate(immediate) {
                    *read = Read::Value(vreg);
                }
            }
        }
        usage.immediate = None;
        self.timeline.accepts_signal(time, signal, self.version)
    }
}

/// The signal that loads a uniform into the implicit register, or into any other.
fn load_signal(home: Option<Volatile>) -> Signals {
    if home.is_some() { Signals::LDUNIF } else { Signals::LDUNIFRF }
}
