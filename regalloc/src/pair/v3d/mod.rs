//! Pairing under V3D's ports. Values are assumed to be in the register file, and move to an accumulator when a bundle
//! would otherwise need a third read port.

mod operands;
mod ordering;
mod switch;

pub(crate) use ordering::is_tmu_input;

use super::timeline::{Fast, Timeline};
use super::{Block, Packer, Paired};
use crate::allocation::{Bundle, Operation, Read};
use crate::expand::Sequence;
use crate::webs::Webs;
use alloc::{vec, vec::Vec};
use operands::Plan;
use ordering::Ordering;
use qpuc_isa::v3d::{Acc, Alu, Dest, FlagUse, Magic, Op, Pack, Peripheral, Peripherals, Signals, Unpack, Version};
use qpuc_mir::{Action, Dst, EntityRef, Inst, Machine, Src, Threads, Vreg, Word};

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
    loaded_words: Vec<(Word, Vreg)>,
    /// By position and operand: the same word is read again soon.
    word_recurs: Vec<[bool; 2]>,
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
            ordering: Ordering::default(),
            values: vec![Value::UNSEEN; sequence.function.vreg_count],
            web_free_at: vec![0; sequence.function.vreg_count],
            loaded_words: Vec::new(),
            word_recurs: Vec::new(),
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
        self.place_inst(inst)
    }

    fn finish(&mut self, block: &Block<'_>) -> Option<Vec<Bundle>> {
        if block.ends_thread {
            self.clear_the_end();
        }
        Some(self.timeline.finish())
    }

    fn homes(&self) -> Paired {
        let home = |value: &Value| value.fast.map(|fast| fast.dest(self.machine));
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
        for (position, inst) in (0..).zip(insts) {
            for vreg in inst.uses() {
                let value = &mut self.values[vreg.index()];
                value.reads_left += 1;
                value.last_reader = position;
                value.must_be_fast |= matches!(inst.action, Action::Rotate(_));
            }
            let may_be_fast = !inst.op().is_some_and(Op::needs_register_dest);
            inst.defs().for_each(|vreg| self.reset(vreg, may_be_fast));
        }
        for vreg in leaving {
            let value = &mut self.values[vreg.index()];
            value.reads_left += 1;
            value.may_be_fast = false;
        }
        self.ordering.reset();
        self.loaded_words.clear();
        self.find_recurring_words(insts);
        self.timeline.begin([entering.filter(|vreg| self.values[vreg.index()].reads_left > 0).count(), 0])
    }

    fn reset(&mut self, vreg: Vreg, may_be_fast: bool) {
        let web = self.webs.web(vreg);
        self.values[vreg.index()] = Value { may_be_fast: may_be_fast && web.is_none(), ..Value::UNSEEN };
        if let Some(web) = web {
            self.web_free_at[web] = 0;
        }
    }

    fn place_inst(&mut self, inst: &Inst) -> Option<()> {
        if let Action::Switch { last } = inst.action {
            self.place_switch(last);
            return Some(());
        }
        let first = self.earliest(inst)?;
        let alus = self.alus_for(inst);
        let word_moved = moved_word(inst);
        let time = (first..first.max(self.timeline.len()) + LONGEST_WAIT).find(|&time| {
            self.timeline.reach(time);
            match (inst.action, word_moved) {
                (Action::Signal(signal), _) => self.try_signal(inst, signal, inst.config, time),
                (Action::Varying(_), _) => self.try_varying(inst, time),
                (_, Some(word)) => {
                    word.small_immediate().is_some() && inst.dst.reg().is_some() && self.try_operation(inst, alus, time)
                        || self.try_signal(inst, Signals::LDUNIFRF, Some(word), time)
                }
                _ => self.try_operation(inst, alus, time),
            }
        })?;
        self.ordering.record(inst, time, &mut self.timeline);
        if let Some(vreg) = inst.dst.reg() {
            let fast = self.values[vreg.index()].must_be_fast.then_some(Fast::RESERVED);
            self.write(vreg, time, fast);
            self.values[vreg.index()].is_slow = inst.op().and_then(Op::peripheral) == Some(Peripheral::Sfu);
        }
        Some(())
    }

    /// `None` if the order itself needs more registers than there are.
    fn earliest(&mut self, inst: &Inst) -> Option<usize> {
        let mut time = self.ordering.earliest(inst).max(self.timeline.window_start());
        for vreg in inst.uses() {
            let Value { ready, is_slow, .. } = self.values[vreg.index()];
            // Reading at once would stall, which is still better than a new bundle.
            time = time.max(ready as usize + usize::from(is_slow && ready as usize + 1 < self.timeline.len()));
        }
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
        // From the time that an operand dies, the result can have its register.
        let dying = inst.uses().filter(|&vreg| {
            let value = &self.values[vreg.index()];
            value.fast.is_none() && value.reads_left as usize == inst.uses().filter(|&other| other == vreg).count()
        });
        let inherits_from = dying.map(|vreg| self.values[vreg.index()].last_read as usize).min();
        if inherits_from.is_none() && self.timeline.is_full() {
            self.make_room()?;
        }
        Some(self.timeline.room_from(time, inherits_from))
    }

    /// Whether the add ALU and the mul ALU can run it.
    fn alus_for(&self, inst: &Inst) -> [bool; 2] {
        let accepts = |op: Op, alu| op.accepts(self.version, alu, Pack::None, inst.unpacks);
        match inst.action {
            // Where the add ALU has no move, an `or` serves.
            Action::Alu(Op::Mov) if inst.unpacks[0] == Unpack::None => [true, true],
            Action::Alu(Op::Mov) => [true, false],
            Action::Alu(op) => [accepts(op, Alu::Add), accepts(op, Alu::Mul)],
            _ => [false, true],
        }
    }

    fn try_operation(&mut self, inst: &Inst, alus: [bool; 2], time: usize) -> bool {
        let (bundle, slot) = self.timeline.at(time);
        let existing = bundle.operations.iter().position(Option::is_some);
        let encodable = |alu: usize| {
            let other = existing.and_then(|alu| bundle.operations[alu]).map_or(FlagUse::None, |other| other.flags);
            let [add, mul] = if alu == 0 { [inst.flags, other] } else { [other, inst.flags] };
            alus[alu] && FlagUse::pair_is_encodable(add, mul)
        };
        let alu = match existing {
            Some(0) if bundle.operations[1].is_some() => return false,
            None => usize::from(!alus[0]),
            Some(taken) if encodable(1 - taken) => 1 - taken,
            Some(taken) if slot.operation_may_move && encodable(taken) => taken,
            Some(_) => return false,
        };
        let rotates = matches!(inst.action, Action::Rotate(_));
        let signal = if rotates { Signals::ROTATE } else { Signals::empty() };
        if inst.flags != FlagUse::None && bundle.signals.has_dest()
            || !self.admits(inst, signal, inst.config.is_some(), time)
            || self.ordering.splits_a_multiply(inst, time, &self.timeline)
        {
            return false;
        }
        let Some(Plan { reads, immediate, loads, promotions }) = self.plan_operands(inst, signal, time) else {
            return false;
        };

        loads.into_iter().for_each(|load| self.commit_load(load, time));
        let (bundle, slot) = self.timeline.at_mut(time);
        if existing == Some(alu) {
            bundle.operations.swap(0, 1);
        }
        bundle.operations[alu] = Some(Operation::of(inst, reads));
        bundle.signals |= signal;
        bundle.word = bundle.word.or(inst.config);
        if let Action::Rotate(lanes) = inst.action {
            bundle.rotation = lanes;
        }
        slot.operation_may_move = alus == [true; 2];
        slot.immediate = immediate;
        slot.peripherals = slot.peripherals.union(peripherals(inst));
        inst.uses().for_each(|vreg| self.read(vreg, time));
        promotions.into_iter().for_each(|(vreg, fast)| self.promote(vreg, fast));
        true
    }

    /// Whether the bundle's signals, peripheral accesses and place in a switch leave room for the instruction.
    fn admits(&self, inst: &Inst, signal: Signals, reads_uniform: bool, time: usize) -> bool {
        let (bundle, slot) = self.timeline.at(time);
        let accesses = peripherals(inst);
        (signal.is_empty() || self.timeline.accepts_signal(time, signal, self.version))
            && !(reads_uniform && (bundle.word.is_some() || bundle.signals.intersects(Signals::UNIFA_READS)))
            && (accesses.is_empty() || slot.peripherals.union(accesses).may_share_instruction(self.version))
            && slot.switch_offset.is_none_or(|offset| self.may_be_in_switch(offset, accesses, signal, inst.dst))
    }

    fn try_signal(&mut self, inst: &Inst, signal: Signals, word: Option<Word>, time: usize) -> bool {
        if !self.admits(inst, signal, word.is_some() || signal.intersects(Signals::UNIFA_READS), time) {
            return false;
        }
        let (bundle, slot) = self.timeline.at_mut(time);
        bundle.signals |= signal;
        bundle.word = bundle.word.or(word);
        if signal.has_dest() {
            bundle.signal_dst = inst.dst;
        }
        slot.peripherals = slot.peripherals.union(peripherals(inst));
        true
    }

    /// The constant term lands in the implicit register a bundle late, and stays there until it is read.
    fn try_varying(&mut self, inst: &Inst, time: usize) -> bool {
        if time + 1 < self.timeline.free_from(Fast::IMPLICIT) || !self.try_signal(inst, Signals::LDVARY, None, time) {
            return false;
        }
        self.timeline.reach(time + 2);
        match inst.action {
            Action::Varying(Some(constant)) => {
                self.timeline.at_mut(time).0.constant_term = Some(constant);
                self.write(constant, time + 1, Some(Fast::IMPLICIT));
            }
            _ => self.timeline.occupy(Some(Fast::IMPLICIT), time + 1, Some(time + 2)),
        }
        true
    }

    fn write(&mut self, vreg: Vreg, time: usize, fast: Option<Fast>) {
        let value = &mut self.values[vreg.index()];
        // A rotation cannot read what the previous instruction wrote (RO1).
        let latency = if value.must_be_fast { 2 } else { 1 };
        (value.born, value.ready, value.last_read, value.fast) =
            (time as u32, time as u32 + latency, time as u32 + 1, fast);
        self.timeline.occupy(fast, time, (value.reads_left == 0).then_some(time + 1));
    }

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
fn moved_word(inst: &Inst) -> Option<Word> {
    let plain =
        Inst::mov(inst.dst, inst.srcs[0]) == *inst && matches!(inst.dst, Dst::Reg(_) | Dst::Magic(Magic::Unifa));
    if let Src::Word(word) = inst.srcs[0] { plain.then_some(word) } else { None }
}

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

fn file_reads<'a>(reads: impl Iterator<Item = Read> + 'a, values: &'a [Value]) -> impl Iterator<Item = Vreg> + 'a {
    reads.filter_map(Read::value).filter(|vreg| values[vreg.index()].fast.is_none())
}
