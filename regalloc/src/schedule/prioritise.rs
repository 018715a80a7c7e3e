//! Reorders a block so that what is most urgent comes first.
//!
//! Pairing serves instructions in the order given, and the order for low pressure knows nothing of time. So the block
//! is first scheduled backwards, on a rough model of the ALUs and the signal field: each instruction, last first, goes
//! as late as it can. Those latest times are the new order. The register limit holds throughout.

mod vc4;

use crate::pressure::Pressure;
use crate::schedule::expand::Sequence;
use crate::webs::Webs;
use alloc::{vec, vec::Vec};
use core::mem::{replace, take};
use qpuc_isa::Family;
use qpuc_isa::v3d::{Acc, Alu, Magic, Op, Peripheral, Signals};
use qpuc_mir::{Action, Dst, EntityRef, Inst, Liveness, Machine, Src, Transfer, UniformWord, Vreg};

/// How far an instruction may sink past others.
const WINDOW: usize = 48;

const ADD: u8 = 1;
const MUL: u8 = 2;
const SIGNAL: u8 = 4;
const PERIPHERAL: u8 = 8;

/// A list by VPM row grows by this many at once.
pub(crate) const SPARE_ROWS: usize = 32;

/// Instructions that share one of these keep their order.
#[derive(Clone, Copy)]
enum Chain {
    Tmu,
    Flags,
    /// Switches, the readers of flag B, and the pushes that those read (TS6).
    FlagB,
    Multiply,
    Stream,
    /// The data of stores, and barriers. An earlier load through `unifa` does not pass them (UN5).
    Data,
    Varying,
}

const CHAINS: usize = Chain::Varying as usize + 1;

#[inline(never)]
pub(crate) fn prioritise(sequence: &mut Sequence, liveness: &Liveness, webs: &Webs, machine: &Machine, limit: u8) {
    let _span = tracing::trace_span!("prioritise").entered();
    let count = sequence.function.vreg_count;
    let longest = sequence.insts.values().map(Vec::len).max().unwrap_or(0);
    let mut schedule = Schedule {
        machine,
        webs,
        limit: limit.into(),
        due: vec![0; count],
        overwritten: vec![0; webs.count()],
        written_webs: Vec::new(),
        chains: [0; CHAINS],
        flag_b_is_live: false,
        rows: Rows::default(),
        slots: Vec::with_capacity(longest + 8),
        open: 0,
        recent_words: [None; 16],
    };
    let (mut times, mut ranks) = (Vec::with_capacity(longest), Vec::with_capacity(longest + 8));
    let (mut order, mut pressure) = (Vec::with_capacity(longest), None);
    for (id, block) in &sequence.function.blocks {
        let insts = &mut sequence.insts[id];
        if insts.len() < 3 {
            continue;
        }
        schedule.begin(&liveness.live_out[id], matches!(block.transfer, Transfer::Branch { .. }));
        times.resize(insts.len(), 0);
        let mut end = insts.len();
        while end > 0 {
            let start = unit_start(insts, end);
            let time = schedule.place_unit(&insts[start..end]);
            (start..end).for_each(|position| times[position] = time);
            end = start;
        }
        for &vreg in liveness.live_in[id].iter().chain(&block.phis) {
            schedule.due[vreg.index()] = 0;
        }

        // A counting sort, from the greatest time down.
        ranks.clear();
        ranks.resize(schedule.slots.len(), 0);
        times.iter().for_each(|&time| ranks[time as usize] += 1);
        ranks.iter_mut().rev().fold(0, |earlier, rank| earlier + replace(rank, earlier));
        order.resize(insts.len(), 0);
        for (position, &time) in times.iter().enumerate() {
            order[ranks[time as usize]] = position;
            ranks[time as usize] += 1;
        }
        let reordered = Vec::from_iter(order.iter().map(|&position| insts[position]));
        // Instructions that share a time are counted as one, so a crowded block may have come out worse.
        let is_roomy = schedule.slots.iter().all(|slot| u32::from(slot.live) + 2 < schedule.limit);
        let mut peak = |insts: &[Inst]| {
            let pressure = pressure.get_or_insert_with(|| Pressure::new(&sequence.function));
            pressure.measure_insts(insts, &liveness.live_out[id])
        };
        if is_roomy || peak(&reordered) <= peak(insts).max(schedule.limit + 2) {
            *insts = reordered;
        }
    }
}

/// Where the unit that ends before `end` starts. A value that has only one place to wait stays beside its reader: a
/// varying's constant term, and the operand of a rotation. Nothing comes between two detours either.
#[inline]
fn unit_start(insts: &[Inst], end: usize) -> usize {
    let last = &insts[end - 1];
    let is_its_varying = |back: usize| match end.checked_sub(back).map(|start| insts[start].action) {
        Some(Action::Varying(Some(constant))) => last.srcs.contains(&Src::Reg(constant)),
        _ => false,
    };
    if is_its_varying(3) {
        end - 3
    } else {
        let is_second_detour = last.action == Action::Detour && end > 1 && insts[end - 2].action == Action::Detour;
        let follows = is_second_detour
            || is_its_varying(2)
            || matches!(last.action, Action::Rotate(_))
            || last.reads_port(Acc::R5);
        end.saturating_sub(1 + usize::from(follows))
    }
}

#[derive(Clone, Copy)]
struct Slot {
    /// The units in use.
    busy: u8,
    /// The values live before it.
    live: u8,
}

/// The times of the VPM stores, which no earlier access to the same row may pass.
#[derive(Default)]
struct Rows {
    by_row: Vec<u32>,
    unknown_row: u32,
    any_row: u32,
}

/// Times count back from the end of the block.
struct Schedule<'a> {
    machine: &'a Machine,
    webs: &'a Webs,
    limit: u32,
    /// By value: one more than the time of its first reader so far, or 0 if it is not live.
    due: Vec<u32>,
    /// By web: when a member is next written.
    overwritten: Vec<u32>,
    written_webs: Vec<usize>,
    /// The latest time that is left to each chain.
    chains: [u32; CHAINS],
    flag_b_is_live: bool,
    rows: Rows,
    slots: Vec<Slot>,
    open: u8,
    recent_words: [Option<UniformWord>; 16],
}

impl Schedule<'_> {
    fn begin(&mut self, live_out: &[Vreg], branches: bool) {
        live_out.iter().for_each(|vreg| self.due[vreg.index()] = 1);
        self.open = live_out.len() as u8;
        self.written_webs.drain(..).for_each(|web| self.overwritten[web] = 0);
        (self.chains, self.flag_b_is_live) = ([0; CHAINS], false);
        // A branch's test is due before its delay slots.
        self.chains[Chain::Flags as usize] = if branches { 4 } else { 0 };
        self.rows = Rows::default();
        self.slots.clear();
        self.recent_words.fill(None);
    }

    #[inline]
    fn place_unit(&mut self, unit: &[Inst]) -> u32 {
        let time = unit.iter().rev().fold(0, |later, inst| self.place(inst, later));
        for inst in unit.iter().filter(|_| unit.len() > 1) {
            inst.for_each_use(|vreg| {
                let due = &mut self.due[vreg.index()];
                *due = if *due == 0 { 0 } else { (time + 1).max(*due) };
            });
        }
        time
    }

    #[inline]
    fn place(&mut self, inst: &Inst, not_after: u32) -> u32 {
        let mut time = not_after.max(self.slots.len().saturating_sub(WINDOW) as u32).max(1);
        let peripheral = inst.op().and_then(Op::peripheral);
        let (mut results, mut operands) = (0, 0);
        inst.for_each_def(|vreg| {
            let due = take(&mut self.due[vreg.index()]);
            time = time.max(due + u32::from(peripheral == Some(Peripheral::Sfu)) + vc4::extra_latency(inst));
            results += u8::from(due > 0);
        });
        inst.for_each_use(|vreg| {
            time = self.webs.web(vreg).map_or(time, |web| time.max(self.overwritten[web]));
            operands += u8::from(self.due[vreg.index()] == 0);
            self.due[vreg.index()] = self.due[vreg.index()].max(1);
        });
        let (mut chains, mut uses_vpm) = (0, false);
        if !inst.is_plain() {
            chains = match self.machine.family {
                Family::V3d(_) => v3d_chains(inst),
                Family::Vc4 => vc4::chains(inst),
            };
            self.flag_b_is_live |= inst.reads_flag_b();
            if inst.reads_flag_b() || inst.flags.pushes() && take(&mut self.flag_b_is_live) {
                chains |= 1 << Chain::FlagB as u8;
            }
            let pointer_delay = if matches!(inst.dst, Dst::Magic(Magic::Unifa)) { 3 } else { 0 };
            each_bit(chains, |chain| time = time.max(self.chains[chain] + pointer_delay));
            if inst.action == Action::Signal(Signals::LDUNIFARF) {
                time = time.max(self.chains[Chain::Data as usize]);
            }
            uses_vpm =
                matches!(peripheral, Some(Peripheral::VpmStore | Peripheral::Vpmwt)) || inst.op() == Some(Op::LdvpmvIn);
        }
        if uses_vpm {
            time = time.max(self.rows.latest(vpm_row(inst)));
        }
        if operands > results {
            let most = self.limit.saturating_sub((operands - results).into());
            let later = self.slots.get(time as usize..).unwrap_or_default();
            time += later.iter().rposition(|slot| u32::from(slot.live) > most).map_or(0, |crowded| crowded as u32 + 1);
        }
        let time = self.take_units(inst, peripheral, time as usize);

        inst.for_each_use(|vreg| self.due[vreg.index()] = self.due[vreg.index()].max(time + 1));
        if operands != results {
            self.open = self.open + operands - results;
            for slot in &mut self.slots[time as usize..] {
                slot.live = (slot.live + operands).saturating_sub(results);
            }
        }
        if let Some(web) = inst.dst.reg().and_then(|vreg| self.webs.web(vreg)) {
            self.overwritten[web] = time.max(self.overwritten[web]);
            self.written_webs.push(web);
        }
        each_bit(chains, |chain| self.chains[chain] = time);
        if uses_vpm && peripheral != Some(Peripheral::VpmLoad) {
            self.rows.record(vpm_row(inst), time);
        }
        time
    }

    /// Takes the first time from `time` at which the units that the instruction needs are free.
    #[inline]
    fn take_units(&mut self, inst: &Inst, peripheral: Option<Peripheral>, time: usize) -> u32 {
        let version = match self.machine.family {
            Family::V3d(version) => version,
            Family::Vc4 => return self.take(vc4::units(inst), time) as u32,
        };
        let (mut fixed, mut loads) = (0, 0);
        for src in inst.srcs {
            match src {
                Src::Word(word) if word.small_immediate().is_some() => fixed = SIGNAL,
                Src::Word(word @ (UniformWord::Constant(bits) | UniformWord::Driver(bits))) => {
                    let entry = &mut self.recent_words[(bits.wrapping_mul(0x9e37_79b1) >> 28) as usize];
                    loads += usize::from(entry.replace(word) != Some(word));
                }
                _ => {}
            }
        }
        if peripheral.is_some() || matches!(inst.dst, Dst::Magic(magic) if magic != Magic::Unifa) {
            fixed |= PERIPHERAL;
        }
        let runs_on = |op: Op, alu| op == Op::Mov || op.runs_on(version, alu);
        let choices = match (inst.action, inst.op()) {
            (Action::Switch { .. } | Action::Signal(Signals::WRTMUC), _) => [0, 0],
            (_, None) => [SIGNAL, SIGNAL],
            (_, Some(op)) => {
                [if runs_on(op, Alu::Mul) { MUL } else { ADD }, if runs_on(op, Alu::Add) { ADD } else { MUL }]
            }
        };
        // VPM stores end every chain, so letting them queue would rank the chains by row and not by length.
        let choices =
            if peripheral == Some(Peripheral::VpmStore) { [0, 0] } else { [choices[0] | fixed, choices[1] | fixed] };
        let time = self.take(choices, time);
        for _ in 0..loads {
            self.take([SIGNAL; 2], time + 1);
        }
        time as u32
    }

    #[inline(always)]
    fn take(&mut self, [first, second]: [u8; 2], mut time: usize) -> usize {
        loop {
            while time >= self.slots.len() {
                self.slots.push(Slot { busy: 0, live: self.open });
            }
            let busy = &mut self.slots[time].busy;
            if *busy & first == 0 || *busy & second == 0 {
                *busy |= if *busy & first == 0 { first } else { second };
                return time;
            }
            time += 1;
        }
    }
}

impl Rows {
    fn latest(&self, row: Option<usize>) -> u32 {
        row.map_or(self.any_row, |row| self.by_row.get(row).map_or(0, |&time| time).max(self.unknown_row))
    }

    fn record(&mut self, row: Option<usize>, time: u32) {
        self.any_row = self.any_row.max(time);
        let Some(row) = row else { return self.unknown_row = time };
        if row >= self.by_row.len() {
            self.by_row.resize(row + SPARE_ROWS, 0);
        }
        self.by_row[row] = time;
    }
}

fn vpm_row(inst: &Inst) -> Option<usize> {
    if let Src::Word(UniformWord::Constant(row @ ..4096)) = inst.srcs[0] { Some(row as usize) } else { None }
}

#[inline(always)]
fn each_bit(mut set: u8, mut visit: impl FnMut(usize)) {
    while set != 0 {
        visit(set.trailing_zeros() as usize);
        set &= set - 1;
    }
}

#[inline]
fn v3d_chains(inst: &Inst) -> u8 {
    let bit = |chain: Chain| 1 << chain as u8;
    let by_action = match inst.action {
        Action::Switch { .. } => bit(Chain::Tmu) | bit(Chain::FlagB) | bit(Chain::Multiply) | bit(Chain::Varying),
        Action::Detour => bit(Chain::Tmu) | bit(Chain::Multiply),
        Action::Signal(Signals::LDUNIFARF) => bit(Chain::Stream),
        Action::Signal(_) => bit(Chain::Tmu),
        Action::Varying(_) => bit(Chain::Varying),
        Action::Alu(Op::Multop | Op::Umul24 | Op::Smul24) => bit(Chain::Multiply),
        Action::Alu(Op::Setmsf | Op::Msf | Op::Tmuwt | Op::Ballot | Op::Bcastf | Op::Alleq | Op::Allfeq) => {
            bit(Chain::Tmu)
        }
        _ => 0,
    };
    let by_destination = match inst.dst {
        Dst::Magic(Magic::Unifa) => bit(Chain::Stream),
        Dst::Magic(Magic::Tmud | Magic::Syncb) => bit(Chain::Tmu) | bit(Chain::Data),
        Dst::Magic(_) => bit(Chain::Tmu),
        _ => 0,
    };
    by_action | by_destination | if inst.flags.sets_flags() || inst.reads_flags() { bit(Chain::Flags) } else { 0 }
}
