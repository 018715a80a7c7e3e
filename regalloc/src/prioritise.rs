//! Reorders a block so that what is most urgent comes first.
//!
//! Pairing serves instructions in the order given, and the order for low pressure knows nothing of time. So the block
//! is first scheduled backwards, on a rough model of the ALUs and the signal field: each instruction, last first, goes
//! as late as it can. Those latest times are the new order. The register limit holds throughout.

use crate::expand::Sequence;
use crate::pressure::Pressure;
use crate::webs::Webs;
use alloc::{vec, vec::Vec};
use core::cmp::Reverse;
use qpuc_isa::v3d::{Alu, Magic, Op, Peripheral, Signals};
use qpuc_mir::{Action, Dst, EntityRef, Inst, Liveness, Machine, Src, Transfer, Vreg, Word};

/// How far an instruction may sink past others.
const WINDOW: usize = 48;

const ADD: u8 = 1;
const MUL: u8 = 2;
const SIGNAL: u8 = 4;
const PERIPHERAL: u8 = 8;

/// Instructions that share one of these keep their order.
#[derive(Clone, Copy)]
enum Chain {
    Tmu,
    Flags,
    Multiply,
    Stream,
    Varying,
    Output,
}

const CHAINS: usize = Chain::Output as usize + 1;

pub(crate) fn prioritise(sequence: &mut Sequence, liveness: &Liveness, webs: &Webs, machine: &Machine, limit: u8) {
    let _span = tracing::trace_span!("prioritise").entered();
    let count = sequence.function.vreg_count;
    let mut schedule = Schedule {
        machine,
        webs,
        limit: limit.into(),
        needed: vec![None; count],
        overwritten: vec![0; count],
        written_webs: Vec::new(),
        chains: [0; CHAINS],
        after_row_stores: Vec::new(),
        busy: Vec::new(),
        live: Vec::new(),
        open: 0,
        recent_words: [None; 16],
    };
    let mut timed = Vec::new();
    let mut pressure = Pressure::new(&sequence.function);
    for (id, block) in &sequence.function.blocks {
        let insts = &mut sequence.insts[id];
        if insts.len() < 3 {
            continue;
        }
        schedule.begin(&liveness.live_out[id], matches!(block.transfer, Transfer::Branch { .. }));
        timed.clear();
        let mut end = insts.len();
        while end > 0 {
            let start = unit_start(insts, end);
            let time = schedule.place_unit(&insts[start..end]);
            timed.extend((start..end).map(|position| (Reverse(time), position as u32)));
            end = start;
        }
        for &vreg in liveness.live_in[id].iter().chain(&block.phis) {
            schedule.needed[vreg.index()] = None;
        }
        timed.sort_unstable();
        let reordered: Vec<Inst> = timed.iter().map(|&(_, position)| insts[position as usize]).collect();
        // Instructions that share a time are counted as one, so a crowded block may have come out worse.
        let is_roomy = schedule.live.iter().all(|&live| live + 2 < schedule.limit);
        let mut peak = |insts: &[Inst]| pressure.measure_insts(insts, &liveness.live_out[id]);
        if is_roomy || peak(&reordered) <= peak(insts).max(schedule.limit + 2) {
            *insts = reordered;
        }
    }
}

/// Where the unit that ends before `end` starts. A value that has only one place to wait stays beside its reader: a
/// varying's constant term, and the operand of a rotation.
fn unit_start(insts: &[Inst], end: usize) -> usize {
    let last = &insts[end - 1];
    let defines_operand = |start: &usize| match insts[*start].action {
        Action::Varying(Some(constant)) => last.uses().any(|vreg| vreg == constant),
        _ => matches!(last.action, Action::Rotate(_)) && *start == end - 2,
    };
    (end.saturating_sub(3)..end - 1).find(defines_operand).unwrap_or(end - 1)
}

/// Times count back from the end of the block.
struct Schedule<'a> {
    machine: &'a Machine,
    webs: &'a Webs,
    limit: u32,
    /// By value, while it is live: the time of its first reader so far.
    needed: Vec<Option<u32>>,
    /// By web: when a member is next written.
    overwritten: Vec<u32>,
    written_webs: Vec<usize>,
    /// The latest time that is left to each chain.
    chains: [u32; CHAINS],
    after_row_stores: Vec<u32>,
    /// By time: the units in use, and the values live before it.
    busy: Vec<u8>,
    live: Vec<u32>,
    open: u32,
    recent_words: [Option<Word>; 16],
}

impl Schedule<'_> {
    fn begin(&mut self, live_out: &[Vreg], branches: bool) {
        live_out.iter().for_each(|vreg| self.needed[vreg.index()] = Some(0));
        self.open = live_out.len() as u32;
        self.written_webs.drain(..).for_each(|web| self.overwritten[web] = 0);
        self.chains = [0; CHAINS];
        // A branch's test is due before its delay slots.
        self.chains[Chain::Flags as usize] = if branches { 4 } else { 0 };
        self.after_row_stores.clear();
        self.busy.clear();
        self.live.clear();
        self.recent_words.fill(None);
    }

    fn place_unit(&mut self, unit: &[Inst]) -> u32 {
        let time = unit.iter().rev().fold(0, |later, inst| self.place(inst, later));
        if unit.len() > 1 {
            for vreg in unit.iter().flat_map(Inst::uses) {
                if let Some(first) = &mut self.needed[vreg.index()] {
                    *first = time.max(*first);
                }
            }
        }
        time
    }

    fn place(&mut self, inst: &Inst, not_after: u32) -> u32 {
        let mut time = not_after.max(self.busy.len().saturating_sub(WINDOW) as u32).max(1);
        let mut results = 0;
        let is_slow = inst.op().and_then(Op::peripheral) == Some(Peripheral::Sfu);
        for first in inst.defs().filter_map(|vreg| self.needed[vreg.index()].take()) {
            time = time.max(first + 1 + u32::from(is_slow));
            results += 1;
        }
        for web in inst.uses().filter_map(|vreg| self.webs.web(vreg)) {
            time = time.max(self.overwritten[web]);
        }
        let chains = chains(inst);
        for chain in (0..CHAINS).filter(|chain| chains >> chain & 1 != 0) {
            time = time.max(self.chains[chain] + if inst.dst == Dst::Magic(Magic::Unifa) { 3 } else { 0 });
        }
        let row = vpm_row(inst);
        if let (Some(row), Some(Op::LdvpmvIn)) = (row, inst.op()) {
            time = self
                .after_row_stores
                .get(row)
                .into_iter()
                .chain(self.after_row_stores.first())
                .fold(time, |a, &b| a.max(b));
        }

        let operands = inst.uses().filter(|vreg| self.needed[vreg.index()].is_none()).count() as u32;
        if operands > results {
            let is_crowded = |at: &usize| self.live[*at] + operands - results > self.limit;
            time = (time as usize..self.live.len()).rev().find(is_crowded).map_or(time, |at| at as u32 + 1);
        }
        let time = self.take_units(inst, time as usize);

        let mut opened = 0;
        for vreg in inst.uses() {
            opened += u32::from(self.needed[vreg.index()].is_none());
            let first = self.needed[vreg.index()].get_or_insert(time);
            *first = time.max(*first);
        }
        self.open = self.open + opened - results;
        self.live[time as usize..].iter_mut().for_each(|live| *live = (*live + opened).saturating_sub(results));
        if let Some(web) = inst.dst.reg().and_then(|vreg| self.webs.web(vreg)) {
            self.overwritten[web] = time.max(self.overwritten[web]);
            self.written_webs.push(web);
        }
        for chain in (0..CHAINS).filter(|chain| chains >> chain & 1 != 0) {
            self.chains[chain] = time;
        }
        if let (Some(row), Some(Op::Stvpmv | Op::Stvpmd)) = (row, inst.op()) {
            self.after_row_stores.resize(self.after_row_stores.len().max(row + 1), 0);
            self.after_row_stores[row] = time.max(self.after_row_stores[row]);
        }
        time
    }

    /// Takes the first time from `time` at which the units that the instruction needs are free.
    fn take_units(&mut self, inst: &Inst, time: usize) -> u32 {
        let is_immediate = |src: &Src| matches!(src, Src::Word(word) if word.small_immediate().is_some());
        let runs_on = |op: Op, alu| op == Op::Mov || op.runs_on(self.machine.version, alu);
        let mut fixed = if inst.srcs.iter().any(is_immediate) { SIGNAL } else { 0 };
        if inst.op().and_then(Op::peripheral).is_some()
            || matches!(inst.dst, Dst::Magic(magic) if magic != Magic::Unifa)
        {
            fixed |= PERIPHERAL;
        }
        let choices = match (inst.action, inst.op()) {
            (Action::Switch { .. }, _) => [0, 0],
            (Action::Signal(Signals::WRTMUC), _) => [0, 0],
            (_, None) => [SIGNAL, SIGNAL],
            (_, Some(op)) => match [runs_on(op, Alu::Add), runs_on(op, Alu::Mul)] {
                [true, false] => [ADD, ADD],
                [false, true] => [MUL, MUL],
                _ => [MUL, ADD],
            },
        };
        let time = self.take(choices.map(|unit| unit | fixed), time);
        for src in inst.srcs.iter().filter(|src| !is_immediate(src)) {
            if let Src::Word(word @ (Word::Constant(bits) | Word::Driver(bits))) = *src {
                let entry = &mut self.recent_words[(bits.wrapping_mul(0x9e37_79b1) >> 28) as usize];
                if entry.replace(word) != Some(word) {
                    self.take([SIGNAL; 2], time + 1);
                }
            }
        }
        time as u32
    }

    fn take(&mut self, choices: [u8; 2], mut time: usize) -> usize {
        loop {
            if time >= self.busy.len() {
                self.busy.resize(time + 1, 0);
                self.live.resize(time + 1, self.open);
            }
            if let Some(units) = choices.into_iter().find(|units| self.busy[time] & units == 0) {
                self.busy[time] |= units;
                return time;
            }
            time += 1;
        }
    }
}

/// One more than the row that a VPM access names, or 0 for any row.
fn vpm_row(inst: &Inst) -> Option<usize> {
    let row = if let Src::Word(Word::Constant(row @ ..4096)) = inst.srcs[0] { row as usize + 1 } else { 0 };
    matches!(inst.op(), Some(Op::LdvpmvIn | Op::Stvpmv | Op::Stvpmd)).then_some(row)
}

fn chains(inst: &Inst) -> u8 {
    let bit = |chain: Chain| 1 << chain as u8;
    let by_action = match inst.action {
        Action::Switch { .. } => bit(Chain::Tmu) | bit(Chain::Multiply) | bit(Chain::Varying) | bit(Chain::Output),
        Action::Signal(Signals::LDUNIFARF) => bit(Chain::Stream),
        Action::Signal(_) => bit(Chain::Tmu),
        Action::Varying(_) => bit(Chain::Varying),
        Action::Alu(Op::Multop | Op::Umul24 | Op::Smul24) => bit(Chain::Multiply),
        Action::Alu(Op::Setmsf | Op::Msf | Op::Tmuwt | Op::Ballot | Op::Bcastf | Op::Alleq | Op::Allfeq) => {
            bit(Chain::Tmu)
        }
        Action::Alu(op) if matches!(op.peripheral(), Some(Peripheral::VpmStore | Peripheral::Vpmwt)) => {
            bit(Chain::Output)
        }
        _ => 0,
    };
    let by_destination = match inst.dst {
        Dst::Magic(Magic::Unifa) => bit(Chain::Stream),
        Dst::Magic(_) => bit(Chain::Tmu),
        _ => 0,
    };
    by_action | by_destination | if inst.flags.sets_flags() || inst.reads_flags() { bit(Chain::Flags) } else { 0 }
}
