//! Pairing for V3D. The two operations of a bundle share its read ports: two on V3D 4.2, and four on 7.1.
//!
//! **Invariant.** Each bundle has an encoding: its operations are on ALUs that can run them, its signals may go
//! together, it takes at most one word from the uniform stream, and it reads no more registers than there are ports.
//!
//! Placing an instruction has two steps. First its operands, the free registers and the [`hazards`] give the earliest
//! bundle. Then each bundle from there is tried in turn. A try makes a plan for the [`operands`] and commits it only if
//! all of it works, so a failed try changes nothing.
//!
//! A value starts in a register. On 4.2 it moves to one of the [`accumulators`], which need no port, when that lets a
//! later instruction into a bundle. Here `a` to `d` enter the block in registers:
//!
//! ```text
//! x = a + b     takes bundle 0
//! y = c * c     would be a third register in bundle 0, so it takes bundle 1
//! z = x + d     would make three in bundle 1 too, but x can move to an accumulator
//!
//! bundle   add ALU         mul ALU
//! 0        acc = a + b
//! 1        z = acc + d     y = c * c
//! ```

mod accumulators;
mod detour;
mod forward;
mod hazards;
mod operands;
mod posted;
mod rows;
mod stalls;
mod switch;
mod values;

pub(crate) use hazards::is_tmu_input;

use super::timeline::{BOTH_ALUS, Timeline, Volatile};
use super::{Block, BlockPairer, Paired};
use crate::allocation::{Bundle, Operation};
use crate::schedule::expand::Sequence;
use crate::webs::Webs;
use alloc::vec::Vec;
use arrayvec::ArrayVec;
use hazards::{Accesses, Hazards};
use operands::{Plan, Recurrences};
use qpuc_isa::v3d::{Acc, Alu, Dest, FlagUse, Magic, Op, Pack, Peripheral, Peripherals, Signals, Unpack, Version};
use qpuc_mir::{Action, Dst, Inst, Machine, SecondaryMap, Src, Threads, UniformWord, Vreg, table};
use values::{Value, Values, reads_of};

/// The most new bundles that an instruction can need before it: one for each uniform, and the delay of `unifa`. If it
/// fits none of those, it lacks a register, and more bundles would not help.
const LONGEST_WAIT: usize = 6;

/// What an instruction asks of a bundle.
#[derive(Clone, Copy)]
struct Demand {
    /// A bit for each ALU that can run it.
    alus: u8,
    peripherals: Peripherals,
}

pub(super) struct Pairer<'a> {
    machine: &'a Machine,
    version: Version,
    webs: &'a Webs,
    timeline: Timeline,
    hazards: Hazards,
    values: Values,
    /// By web: the bundle in which its last member in this block died. The next is not written before, so that they can
    /// share a register.
    web_free_at: SecondaryMap<Vreg, u32>,
    /// The uniforms loaded so far in this block.
    loaded_words: Vec<(UniformWord, Vreg)>,
    recurrences: Recurrences,
    /// Whether the program may have [`posted`] special functions, and the position of the last one in this block.
    posts: bool,
    last_special: Option<usize>,
    /// The numbers of [`rows`] that this block has added up, and whether it has yet to load the 1 that they start from.
    /// Where both ALUs can read an immediate, the first row serves for that.
    sums: ArrayVec<Vreg, { rows::MOST_SUMS }>,
    wants_one: bool,
    /// The position of the thread's last instruction, which may be far beyond the block.
    last_position: usize,
    /// The positions of the tests in this block whose push of flag A into B is relied on. No switch may follow them
    /// before B is read (TS6).
    pushes_for_b: Vec<usize>,
    /// The position of the instruction being placed, and that of the next thread switch.
    position: usize,
    next_switch: usize,
}

impl<'a> Pairer<'a> {
    pub fn new(sequence: &Sequence, webs: &'a Webs, machine: &'a Machine, version: Version, threads: Threads) -> Self {
        Self {
            machine,
            version,
            webs,
            timeline: Timeline::new(machine.capacity(threads)),
            hazards: Hazards::default(),
            values: Values::new(sequence.function.vreg_count),
            web_free_at: table(webs.count(), 0),
            loaded_words: Vec::with_capacity(sequence.function.vreg_count),
            recurrences: Recurrences::new(),
            posts: posted::may_post(sequence, machine),
            last_special: None,
            sums: ArrayVec::new(),
            wants_one: false,
            last_position: usize::MAX,
            pushes_for_b: Vec::new(),
            position: 0,
            next_switch: 0,
        }
    }
}

impl BlockPairer for Pairer<'_> {
    fn begin(&mut self, block: &Block<'_>) -> Option<()> {
        let live = self.count_reads(block);
        self.hazards.reset();
        self.loaded_words.clear();
        self.wants_one = !self.machine.shares_immediate;
        self.last_position = if block.ends_thread { block.insts.len().saturating_sub(1) } else { usize::MAX };
        self.timeline.reserve(block.insts.len());
        self.timeline.begin([live, 0])
    }

    #[inline]
    fn place(&mut self, inst: &Inst, position: usize, next_switch: usize) -> Option<()> {
        (self.position, self.next_switch) = (position, next_switch);
        match inst.action {
            Action::Switch { last } => self.place_switch(last),
            Action::Detour => self.place_detour(inst),
            Action::Dot(mode) if self.hazards.dot_mode() != Some(mode) => {
                self.place_inst(&Inst::new(Action::Alu(mode), Dst::None))?;
                self.place_inst(inst)?;
            }
            _ => self.place_inst(inst)?,
        }
        Some(())
    }

    fn finish(&mut self, block: &Block<'_>) -> Option<Vec<Bundle>> {
        if block.ends_thread {
            self.prepare_thread_end();
        }
        self.wait_for_pointer();
        self.drop_unread_sums();
        debug_assert!((0..self.timeline.len()).all(|time| self.has_enough_ports(time)));
        Some(self.without_idle_waits())
    }

    fn homes(&self) -> Paired {
        // Only r0 and r1 are known to rotate. The accumulators are otherwise alike, so in a program that rotates, r0
        // and the reserved one trade names.
        let rotates = self.values.all().iter().any(|value| value.is_rotated);
        let reserved = Volatile::RESERVED.dest(self.machine);
        let home = |value: &Value| {
            value.volatile.map(|volatile| match volatile.dest(self.machine) {
                Dest::Acc(Acc::R0) if rotates => reserved,
                dest if rotates && dest == reserved => Dest::Acc(Acc::R0),
                dest => dest,
            })
        };
        Paired { homes: self.values.all().iter().map(home).collect(), ..Paired::default() }
    }
}

impl Pairer<'_> {
    /// Places anything but a switch or a detour.
    fn place_inst(&mut self, inst: &Inst) -> Option<()> {
        let accesses = (!inst.is_plain()).then(|| Accesses::of(inst));
        let mut floor = accesses.map_or(0, |accesses| self.hazards.earliest(inst, accesses));
        if inst.flags.pushes() && self.pushes_for_b.binary_search(&self.position).is_ok() {
            floor = floor.max(self.hazards.after_switch);
        }
        let posting = accesses.and_then(|_| self.posting(inst));
        if posting.is_some_and(|posting| self.post_at_source(posting, inst)) {
            return Some(());
        }
        if let Some(accesses) = accesses {
            if let Some(time) = self.forward(inst, floor) {
                self.hazards.record(inst, accesses, time, &mut self.timeline);
                return Some(());
            }
            rows::constant_row(inst).into_iter().for_each(|row| self.prepare_row(row));
        }
        let mut time = self.earliest(inst, floor)?;
        let last_chance = time.max(self.timeline.len()) + LONGEST_WAIT;
        let demand = Demand {
            alus: self.alus_for(inst),
            peripherals: accesses.map_or(Peripherals::NONE, |_| peripherals(inst)),
        };
        let (signal, may_compute) = match (inst.action, moved_word(inst)) {
            (Action::Signal(signal), _) => (Some((signal, inst.config)), false),
            (Action::Varying(_), _) => (Some((Signals::LDVARY, None)), false),
            // A signal can load a word straight into place. If the word is small, an ALU can copy it instead.
            (_, Some(word)) => {
                (Some((Signals::LDUNIFRF, Some(word))), word.small_immediate().is_some() && inst.dst.reg().is_some())
            }
            (_, None) => (None, inst.op().is_some()),
        };
        let alus = if may_compute { demand.alus } else { 0 };
        loop {
            if signal.is_none() {
                time = self.timeline.first_open(time, if posting.is_some() { BOTH_ALUS } else { alus });
            }
            self.timeline.extend_to(time);
            let (_, usage) = self.timeline.at(time);
            if alus & !usage.closed_alus != 0 && self.try_operation(inst, demand, time) {
                break;
            }
            if signal.is_some_and(|(signal, word)| self.try_signal(inst, demand, signal, word, time)) {
                break;
            }
            if posting.is_some_and(|posting| self.post_by_move(posting, inst, time)) {
                return Some(());
            }
            time += 1;
            if time >= last_chance {
                return None;
            }
        }
        if let Some(accesses) = accesses {
            self.hazards.record(inst, accesses, time, &mut self.timeline);
        }
        if let Some(vreg) = inst.dst.reg() {
            let volatile = self.values[vreg].is_rotated.then_some(Volatile::RESERVED);
            self.write(vreg, time, volatile);
            let value = &mut self.values[vreg];
            value.is_special = inst.op().is_some() && demand.peripherals.contains(Peripheral::Sfu);
            value.may_use_accumulator &= !value.is_special;
        }
        Some(())
    }

    /// The first bundle from `floor` on in which the operands are ready and the result has a home. It is `None` if the
    /// order itself needs more registers than there are.
    fn earliest(&mut self, inst: &Inst, floor: usize) -> Option<usize> {
        let mut time = floor.max(self.timeline.window_start());
        let mut inherits_from = usize::MAX;
        inst.for_each_use(|vreg| {
            let Value { ready, is_special, volatile, reads_left, last_read, .. } = self.values[vreg];
            // Reading a special function's result at once would stall, so a bundle is left for other work.
            time = time.max(ready as usize + usize::from(is_special));
            // From the time that an operand dies, the result can have its register.
            if volatile.is_none() && reads_left == reads_of(inst, vreg) {
                inherits_from = inherits_from.min(last_read as usize);
            }
        });
        let Some(dst) = inst.dst.reg() else { return Some(time) };
        // A conditional write destroys its prior, and a web's member the one before it, so each waits for the last
        // read.
        if let Some(prior) = inst.prior.reg() {
            time = time.max(self.values[prior].last_read as usize);
        }
        if let Some(web) = self.webs.web(dst) {
            time = time.max(self.web_free_at[web] as usize);
        }
        if self.values[dst].is_rotated {
            return Some(time.max(self.timeline.free_from(Volatile::RESERVED)));
        }
        let inherits_from = Some(inherits_from).filter(|&from| from != usize::MAX);
        if inherits_from.is_none() && self.timeline.is_full() {
            self.make_room()?;
        }
        Some(self.timeline.room_from(time, inherits_from))
    }

    /// The set of ALUs that can run the instruction. A rotation has only the mul ALU.
    fn alus_for(&self, inst: &Inst) -> u8 {
        let bit = |op: Op, alu| u8::from(op.accepts(self.version, alu, Pack::None, inst.unpacks)) << alu as u8;
        match inst.action {
            // Where the add ALU has no move, an `or` serves.
            Action::Alu(Op::Mov) if inst.unpacks[0] == Unpack::None => BOTH_ALUS,
            Action::Alu(Op::Mov) => 1 << Alu::Add as u8,
            Action::Alu(op) => bit(op, Alu::Add) | bit(op, Alu::Mul),
            _ => 1 << Alu::Mul as u8,
        }
    }

    /// Puts the instruction on an ALU of this bundle if it fits, and says whether it did. One ALU at least is idle.
    #[inline]
    fn try_operation(&mut self, inst: &Inst, demand: Demand, time: usize) -> bool {
        let (bundle, usage) = self.timeline.at(time);
        let existing = match &bundle.operations {
            [Some(other), _] => Some((0, other.flags)),
            [_, other] => other.as_ref().map(|other| (1, other.flags)),
        };
        let encodable = |alu: usize, other: FlagUse| {
            let [add, mul] = if alu == 0 { [inst.flags, other] } else { [other, inst.flags] };
            demand.alus >> alu & 1 != 0 && (matches!(other, FlagUse::None) || FlagUse::pair_is_encodable(add, mul))
        };
        let alu = match existing {
            None => demand.alus.trailing_zeros() as usize,
            Some((taken, other)) if encodable(1 - taken, other) => 1 - taken,
            // The operation that is there can run on either ALU, so it moves over.
            Some((taken, other)) if usage.closed_alus == 0 && encodable(taken, other) => taken,
            Some(_) => return false,
        };
        let rotates = matches!(inst.action, Action::Rotate(_));
        let signal = if rotates { Signals::ROTATE } else { Signals::empty() };
        if !matches!(inst.flags, FlagUse::None) && bundle.signals.has_dest()
            || !self.admits(inst, demand, signal, inst.config.is_some(), time)
            || self.hazards.splits_a_multiply(inst, time, &self.timeline)
        {
            return false;
        }
        let Some(Plan { reads, immediate, loads, promotions }) = self.plan_operands(inst, signal, time) else {
            return false;
        };

        loads.iter().for_each(|&load| self.commit_load(load, time));
        let (bundle, usage) = self.timeline.at_mut(time);
        if bundle.operations[alu].is_some() {
            bundle.operations.swap(0, 1);
        }
        bundle.operations[alu] = Some(Operation::of(inst, reads));
        bundle.signals |= signal;
        bundle.word = bundle.word.or(inst.config);
        if let Action::Rotate(lanes) = inst.action {
            bundle.rotation = lanes;
        }
        usage.closed_alus = if existing.is_some() { BOTH_ALUS } else { u8::from(demand.alus != BOTH_ALUS) << alu };
        usage.immediate = immediate;
        usage.peripherals = usage.peripherals.union(demand.peripherals);
        inst.for_each_use(
            #[inline(always)]
            |vreg| self.read(vreg, time),
        );
        promotions.iter().for_each(|&(vreg, volatile)| self.promote(vreg, volatile));
        true
    }

    /// Whether the bundle's signals, peripheral accesses and place in a switch leave room for the instruction.
    #[inline(always)]
    fn admits(&self, inst: &Inst, demand: Demand, signal: Signals, reads_uniform: bool, time: usize) -> bool {
        let (bundle, usage) = self.timeline.at(time);
        let accesses = demand.peripherals;
        (signal.is_empty() || self.timeline.accepts_signal(time, signal, self.version))
            && !(reads_uniform && (bundle.word.is_some() || bundle.signals.intersects(Signals::UNIFA_READS)))
            && (accesses.is_empty() || usage.peripherals.union(accesses).may_share_instruction(self.version))
            && usage.switch_offset.is_none_or(|offset| self.may_be_in_switch(offset, accesses, signal, inst.dst))
    }

    /// Gives the bundle the signal that performs the instruction if it fits, and says whether it did.
    #[inline]
    fn try_signal(
        &mut self,
        inst: &Inst,
        demand: Demand,
        signal: Signals,
        word: Option<UniformWord>,
        time: usize,
    ) -> bool {
        let is_varying = matches!(inst.action, Action::Varying(_));
        let reads_uniform = word.is_some() || signal.intersects(Signals::UNIFA_READS);
        let has_immediate = self.timeline.at(time).1.immediate.is_some();
        if has_immediate && word.is_none() && self.admits(inst, demand, Signals::empty(), reads_uniform, time) {
            self.admit_signal(time, signal);
        }
        if !self.admits(inst, demand, signal, reads_uniform, time)
            || is_varying && self.timeline.at(time).0.late_result.is_some()
            || is_varying && time + 1 < self.timeline.free_from(Volatile::IMPLICIT)
        {
            return false;
        }
        let (bundle, usage) = self.timeline.at_mut(time);
        bundle.signals |= signal;
        bundle.word = bundle.word.or(word);
        if signal.has_dest() {
            bundle.signal_dst = inst.dst;
        }
        usage.peripherals = usage.peripherals.union(demand.peripherals);
        if is_varying {
            self.land_constant_term(inst, time);
        }
        true
    }

    /// A varying is interpolated as a product plus a constant term. `ldvary` puts that term in the implicit register a
    /// bundle late (VA1), whether or not anything reads it.
    fn land_constant_term(&mut self, inst: &Inst, time: usize) {
        self.timeline.extend_to(time + 2);
        match inst.action {
            Action::Varying(Some(constant)) => {
                self.timeline.at_mut(time).0.late_result = Some(constant);
                self.write(constant, time + 1, Some(Volatile::IMPLICIT));
            }
            _ => self.timeline.occupy(Some(Volatile::IMPLICIT), time + 1, Some(time + 2)),
        }
    }
}

/// The word that an instruction only copies, which a signal can then load straight into place.
#[inline]
fn moved_word(inst: &Inst) -> Option<UniformWord> {
    match (inst.action, inst.srcs[0], inst.dst) {
        (Action::Alu(Op::Mov), Src::Word(word), Dst::Reg(_) | Dst::Magic(Magic::Unifa)) => {
            (Inst::mov(inst.dst, inst.srcs[0]) == *inst).then_some(word)
        }
        _ => None,
    }
}

/// The units outside the QPU that the instruction accesses.
#[inline]
fn peripherals(inst: &Inst) -> Peripherals {
    let own = match inst.action {
        Action::Alu(op) => Peripherals::NONE.with(op.peripheral()),
        Action::Signal(signal) => signal.peripherals(),
        _ => Peripherals::NONE,
    };
    if let Dst::Magic(magic) = inst.dst { own.with(magic.peripheral()) } else { own }
}

impl Volatile {
    /// The register that holds it. Only accumulators and the implicit register hold values.
    fn dest(self, machine: &Machine) -> Dest {
        Acc::new(self.index()).filter(|_| self != Self::IMPLICIT).map_or(machine.implicit(), Dest::Acc)
    }
}
