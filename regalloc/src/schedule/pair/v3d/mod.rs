//! Pairing under V3D's ports. Values are assumed to be in the register file, and move to an accumulator when a bundle
//! would otherwise need a third read port.

mod detour;
mod operands;
mod ordering;
mod switch;

pub(crate) use ordering::is_tmu_input;

use super::timeline::{BOTH_ALUS, Fast, Timeline};
use super::{Block, Packer, Paired};
use crate::allocation::{Bundle, Operation};
use crate::schedule::expand::Sequence;
use crate::webs::Webs;
use alloc::{vec, vec::Vec};
use operands::{Plan, Recurrences};
use ordering::{Accesses, Ordering};
use qpuc_isa::v3d::{Acc, Alu, Dest, FlagUse, Magic, Op, Pack, Peripheral, Peripherals, Signals, Unpack, Version};
use qpuc_mir::{Action, Dst, EntityRef, Inst, Machine, Src, Threads, UniformWord, Vreg};

/// How many new bundles an instruction can need before it: one for each uniform, and the `unifa` delay.
const LONGEST_WAIT: usize = 6;

#[derive(Clone, Copy)]
struct Value {
    /// The bundle that writes it, or 0 if it enters the block.
    born: u32,
    /// The first bundle that may read it.
    ready: u32,
    last_read: u32,
    /// Reads still to be placed, and one more if it leaves the block.
    reads_left: u32,
    /// The position of its last reader among the block's instructions.
    last_reader: u32,
    may_be_fast: bool,
    /// It is the operand of a rotation.
    must_be_fast: bool,
    fast: Option<Fast>,
    /// It is the result of a special function.
    is_slow: bool,
}

impl Value {
    const UNSEEN: Self = Self {
        born: 0,
        ready: 0,
        last_read: 0,
        reads_left: 0,
        last_reader: 0,
        may_be_fast: false,
        must_be_fast: false,
        fast: None,
        is_slow: false,
    };
}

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
    ordering: Ordering,
    values: Vec<Value>,
    /// By web: the bundle in which its last member in this block died.
    web_free_at: Vec<u32>,
    /// The uniforms loaded so far in this block.
    loaded_words: Vec<(UniformWord, Vreg)>,
    recurrences: Recurrences,
    /// The positions of this block's pushes after which flag B is read.
    pushes_for_b: Vec<usize>,
    position: usize,
    next_switch: usize,
}

impl<'a> Pairer<'a> {
    pub fn new(sequence: &Sequence, webs: &'a Webs, machine: &'a Machine, version: Version, threads: Threads) -> Self {
        // Loads of uniforms add values.
        let mut values = Vec::with_capacity(2 * sequence.function.vreg_count);
        values.resize(sequence.function.vreg_count, Value::UNSEEN);
        Self {
            machine,
            version,
            webs,
            timeline: Timeline::new(machine.capacity(threads)),
            ordering: Ordering::default(),
            values,
            web_free_at: vec![0; webs.count()],
            loaded_words: Vec::with_capacity(sequence.function.vreg_count),
            recurrences: Recurrences::new(),
            pushes_for_b: Vec::new(),
            position: 0,
            next_switch: 0,
        }
    }
}

impl Packer for Pairer<'_> {
    fn begin(&mut self, block: &Block<'_>) -> Option<()> {
        self.count_reads(block.insts, block.live_in.iter().chain(block.phis), block.live_out)
    }

    #[inline]
    fn place(&mut self, inst: &Inst, position: usize, next_switch: usize) -> Option<()> {
        (self.position, self.next_switch) = (position, next_switch);
        match inst.action {
            Action::Switch { last } => self.place_switch(last),
            Action::Detour => self.place_detour(inst),
            _ => self.place_inst(inst)?,
        }
        Some(())
    }

    fn finish(&mut self, block: &Block<'_>) -> Option<Vec<Bundle>> {
        if block.ends_thread {
            self.clear_the_end();
        }
        Some(self.timeline.finish())
    }

    fn homes(&self) -> Paired {
        // Only r0 and r1 are known to rotate. The accumulators are otherwise alike, so two trade names.
        let rotates = self.values.iter().any(|value| value.must_be_fast);
        let reserved = Fast::RESERVED.dest(self.machine);
        let home = |value: &Value| {
            value.fast.map(|fast| match fast.dest(self.machine) {
                Dest::Acc(Acc::R0) if rotates => reserved,
                dest if rotates && dest == reserved => Dest::Acc(Acc::R0),
                dest => dest,
            })
        };
        Paired { homes: self.values.iter().map(home).collect(), ..Paired::default() }
    }
}

impl Pairer<'_> {
    fn count_reads<'v>(
        &mut self,
        insts: &[Inst],
        entering: impl Iterator<Item = &'v Vreg> + Clone,
        leaving: &[Vreg],
    ) -> Option<()> {
        for &vreg in entering.clone() {
            self.reset(vreg, false);
        }
        self.recurrences.begin(insts.len());
        self.pushes_for_b.clear();
        let mut unread_push = None;
        for (position, inst) in (0..).zip(insts) {
            inst.for_each_use(|vreg| {
                let value = &mut self.values[vreg.index()];
                value.reads_left += 1;
                value.last_reader = position;
                value.must_be_fast |= matches!(inst.action, Action::Rotate(_));
                value.may_be_fast &= !matches!(inst.action, Action::Detour);
            });
            if inst.flags.pushes() {
                unread_push = Some(position as usize);
            } else if unread_push.is_some() && inst.reads_flag_b() {
                self.pushes_for_b.extend(unread_push.take());
            }
            let may_be_fast = !inst.op().is_some_and(Op::needs_register_dest);
            inst.for_each_def(|vreg| self.reset(vreg, may_be_fast));
            self.recurrences.note(position as usize, inst);
        }
        for vreg in leaving {
            let value = &mut self.values[vreg.index()];
            value.reads_left += 1;
            value.may_be_fast = false;
        }
        self.ordering.reset();
        self.loaded_words.clear();
        self.timeline.reserve(insts.len());
        self.timeline.begin([entering.filter(|vreg| self.values[vreg.index()].reads_left > 0).count(), 0])
    }

    #[inline(always)]
    fn reset(&mut self, vreg: Vreg, may_be_fast: bool) {
        let web = self.webs.web(vreg);
        self.values[vreg.index()] = Value { may_be_fast: may_be_fast && web.is_none(), ..Value::UNSEEN };
        if let Some(web) = web {
            self.web_free_at[web] = 0;
        }
    }

    fn place_inst(&mut self, inst: &Inst) -> Option<()> {
        let accesses = (!inst.is_plain()).then(|| Accesses::of(inst));
        let mut floor = accesses.map_or(0, |accesses| self.ordering.earliest(inst, accesses));
        if inst.flags.pushes() && self.pushes_for_b.binary_search(&self.position).is_ok() {
            floor = floor.max(self.ordering.after_switch);
        }
        let mut time = self.earliest(inst, floor)?;
        let last_chance = time.max(self.timeline.len()) + LONGEST_WAIT;
        let demand = Demand {
            alus: self.alus_for(inst),
            peripherals: accesses.map_or(Peripherals::NONE, |_| peripherals(inst)),
        };
        let signal = match (inst.action, moved_word(inst)) {
            (Action::Signal(signal), _) => Some((signal, inst.config)),
            (Action::Varying(_), _) => Some((Signals::LDVARY, None)),
            (_, word) => word.map(|word| (Signals::LDUNIFRF, Some(word))),
        };
        let is_immediate = |word: UniformWord| word.small_immediate().is_some() && inst.dst.reg().is_some();
        let may_compute = inst.op().is_some() && signal.is_none_or(|(_, word)| word.is_some_and(is_immediate));
        let alus = if may_compute { demand.alus } else { 0 };
        loop {
            self.timeline.reach(time);
            if alus & !self.timeline.at(time).1.closed_alus != 0 && self.try_operation(inst, demand, time)
                || signal.is_some_and(|(signal, word)| self.try_signal(inst, demand, signal, word, time))
            {
                break;
            }
            time = Some(time + 1).filter(|&time| time < last_chance)?;
        }
        if let Some(accesses) = accesses {
            self.ordering.record(inst, accesses, time, &mut self.timeline);
        }
        if let Some(vreg) = inst.dst.reg() {
            let fast = self.values[vreg.index()].must_be_fast.then_some(Fast::RESERVED);
            self.write(vreg, time, fast);
            self.values[vreg.index()].is_slow = inst.op().is_some() && demand.peripherals.contains(Peripheral::Sfu);
        }
        Some(())
    }

    /// `None` if the order itself needs more registers than there are.
    fn earliest(&mut self, inst: &Inst, floor: usize) -> Option<usize> {
        let mut time = floor.max(self.timeline.window_start());
        let mut inherits_from = usize::MAX;
        inst.for_each_use(|vreg| {
            let Value { ready, is_slow, fast, reads_left, last_read, .. } = self.values[vreg.index()];
            // Reading at once would stall, which is still better than a new bundle.
            time = time.max(ready as usize + usize::from(is_slow && ready as usize + 1 < self.timeline.len()));
            // From the time that an operand dies, the result can have its register.
            if fast.is_none() && reads_left == reads_of(inst, vreg) {
                inherits_from = inherits_from.min(last_read as usize);
            }
        });
        let Some(dst) = inst.dst.reg() else { return Some(time) };
        if let Some(prior) = inst.prior.reg() {
            time = time.max(self.values[prior.index()].last_read as usize);
        }
        if let Some(web) = self.webs.web(dst) {
            time = time.max(self.web_free_at[web] as usize);
        }
        if self.values[dst.index()].must_be_fast {
            return Some(time.max(self.timeline.free_from(Fast::RESERVED)));
        }
        let inherits_from = Some(inherits_from).filter(|&from| from != usize::MAX);
        if inherits_from.is_none() && self.timeline.is_full() {
            self.make_room()?;
        }
        Some(self.timeline.room_from(time, inherits_from))
    }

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

    /// The bundle has at most one operation so far.
    #[inline]
    fn try_operation(&mut self, inst: &Inst, demand: Demand, time: usize) -> bool {
        let (bundle, slot) = self.timeline.at(time);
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
            Some((taken, other)) if slot.closed_alus == 0 && encodable(taken, other) => taken,
            Some(_) => return false,
        };
        let rotates = matches!(inst.action, Action::Rotate(_));
        let signal = if rotates { Signals::ROTATE } else { Signals::empty() };
        if !matches!(inst.flags, FlagUse::None) && bundle.signals.has_dest()
            || !self.admits(inst, demand, signal, inst.config.is_some(), time)
            || self.ordering.splits_a_multiply(inst, time, &self.timeline)
        {
            return false;
        }
        let Some(Plan { reads, immediate, loads, promotions }) = self.plan_operands(inst, signal, time) else {
            return false;
        };

        loads.iter().for_each(|&load| self.commit_load(load, time));
        let (bundle, slot) = self.timeline.at_mut(time);
        if bundle.operations[alu].is_some() {
            bundle.operations.swap(0, 1);
        }
        bundle.operations[alu] = Some(Operation::of(inst, reads));
        bundle.signals |= signal;
        bundle.word = bundle.word.or(inst.config);
        if let Action::Rotate(lanes) = inst.action {
            bundle.rotation = lanes;
        }
        slot.closed_alus = if existing.is_some() { BOTH_ALUS } else { u8::from(demand.alus != BOTH_ALUS) << alu };
        slot.immediate = immediate;
        slot.peripherals = slot.peripherals.union(demand.peripherals);
        inst.for_each_use(
            #[inline(always)]
            |vreg| self.read(vreg, time),
        );
        promotions.iter().for_each(|&(vreg, fast)| self.promote(vreg, fast));
        true
    }

    /// Whether the bundle's signals, peripheral accesses and place in a switch leave room for the instruction.
    #[inline(always)]
    fn admits(&self, inst: &Inst, demand: Demand, signal: Signals, reads_uniform: bool, time: usize) -> bool {
        let (bundle, slot) = self.timeline.at(time);
        let accesses = demand.peripherals;
        (signal.is_empty() || self.timeline.accepts_signal(time, signal, self.version))
            && !(reads_uniform && (bundle.word.is_some() || bundle.signals.intersects(Signals::UNIFA_READS)))
            && (accesses.is_empty() || slot.peripherals.union(accesses).may_share_instruction(self.version))
            && slot.switch_offset.is_none_or(|offset| self.may_be_in_switch(offset, accesses, signal, inst.dst))
    }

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
        if !self.admits(inst, demand, signal, word.is_some() || signal.intersects(Signals::UNIFA_READS), time)
            || is_varying && time + 1 < self.timeline.free_from(Fast::IMPLICIT)
        {
            return false;
        }
        let (bundle, slot) = self.timeline.at_mut(time);
        bundle.signals |= signal;
        bundle.word = bundle.word.or(word);
        if signal.has_dest() {
            bundle.signal_dst = inst.dst;
        }
        slot.peripherals = slot.peripherals.union(demand.peripherals);
        if is_varying {
            self.land_constant_term(inst, time);
        }
        true
    }

    /// The constant term lands in the implicit register a bundle late, and stays there until it is read.
    fn land_constant_term(&mut self, inst: &Inst, time: usize) {
        self.timeline.reach(time + 2);
        match inst.action {
            Action::Varying(Some(constant)) => {
                self.timeline.at_mut(time).0.constant_term = Some(constant);
                self.write(constant, time + 1, Some(Fast::IMPLICIT));
            }
            _ => self.timeline.occupy(Some(Fast::IMPLICIT), time + 1, Some(time + 2)),
        }
    }

    #[inline(always)]
    fn write(&mut self, vreg: Vreg, time: usize, fast: Option<Fast>) {
        let value = &mut self.values[vreg.index()];
        // A rotation cannot read what the previous instruction wrote (RO1).
        let latency = if value.must_be_fast { 2 } else { 1 };
        (value.born, value.ready, value.last_read, value.fast) =
            (time as u32, time as u32 + latency, time as u32 + 1, fast);
        self.timeline.occupy(fast, time, (value.reads_left == 0).then_some(time + 1));
    }

    #[inline(always)]
    fn read(&mut self, vreg: Vreg, time: usize) {
        let value = &mut self.values[vreg.index()];
        value.last_read = value.last_read.max(time as u32);
        value.reads_left -= 1;
        if value.reads_left == 0 {
            self.timeline.release(value.fast, value.last_read as usize);
            if let Some(web) = self.webs.web(vreg) {
                self.web_free_at[web] = self.web_free_at[web].max(value.last_read);
            }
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

#[inline(always)]
fn reads_of(inst: &Inst, vreg: Vreg) -> u32 {
    let mut count = 0;
    inst.for_each_use(|read| count += u32::from(read == vreg));
    count
}

#[inline]
fn peripherals(inst: &Inst) -> Peripherals {
    let own = match inst.action {
        Action::Alu(op) => Peripherals::NONE.with(op.peripheral()),
        Action::Signal(signal) => signal.peripherals(),
        _ => Peripherals::NONE,
    };
    if let Dst::Magic(magic) = inst.dst { own.with(magic.peripheral()) } else { own }
}

impl Fast {
    fn dest(self, machine: &Machine) -> Dest {
        Acc::new(self.index()).filter(|_| self != Self::IMPLICIT).map_or(machine.implicit(), Dest::Acc)
    }
}
