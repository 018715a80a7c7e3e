//! Turns ordered groups into plain sequences: places thread switches, and keeps track of the flags and of the `unifa`
//! pointer so that neither is set to what it already is.

use crate::schedule::batch::{LOOKUPS_IN_FLIGHT, Orders, STREAM_GAP};
use alloc::{vec, vec::Vec};
use core::mem::{replace, take};
use cranelift_entity::{PrimaryMap, SecondaryMap};
use qpuc_isa::v3d::{Cond, FlagUse, Op, Signals};
use qpuc_mir::{
    Action, Block, BlockId, Dst, EntityRef, Function, Group, GroupKind, Inst, Liveness, Machine, MemoryEffect, Src,
    Test, Threads, Transfer, Vreg,
};

pub(crate) struct Sequence {
    /// The blocks and their edges, without groups.
    pub function: Function,
    /// Each `prior` is a value that nothing reads afterwards.
    pub insts: PrimaryMap<BlockId, Vec<Inst>>,
    pub starts_in_final_section: bool,
    pub early_scoreboard: bool,
}

pub(crate) fn expand(
    function: &Function,
    orders: &Orders<'_>,
    machine: &Machine,
    threads: Threads,
) -> (Sequence, Liveness) {
    let _span = tracing::trace_span!("expand").entered();
    let mut skeleton = Function {
        blocks: PrimaryMap::with_capacity(function.blocks.len()),
        payload: function.payload.clone(),
        is_fragment: function.is_fragment,
        vreg_count: function.vreg_count,
        scratch_words: function.scratch_words,
        ..Function::default()
    };
    let mut insts = PrimaryMap::with_capacity(function.blocks.len());
    let mut in_flight = InFlight::default();
    let mut entry_flags = SecondaryMap::<BlockId, Flags>::new();
    let (last_switch, early_scoreboard) = match threads {
        Threads::One => (LastSwitch::Never, false),
        _ => plan_last_switch(function, orders),
    };
    // Framebuffer fetch reaches the tile buffer in the first block, and the outputs do in the last.
    let mut switch_before_tile =
        (last_switch == LastSwitch::BeforeTile || early_scoreboard).then_some(!early_scoreboard);
    let mut is_final = false;
    for (id, block) in &function.blocks {
        let mut expander = Expander {
            function,
            machine,
            threads,
            out: Vec::with_capacity(orders[id].iter().map(|group| group.range().len() + 1).sum()),
            flags: entry_flags[id],
            stream: None,
            in_flight,
            switch_before_tile,
            is_final,
        };
        let mut transfer = block.transfer.clone();
        orders[id].iter().for_each(|group| expander.group(group, &mut transfer));
        expander.drain();
        expander.finish(last_switch, id, &transfer);
        if let (&Transfer::Branch { any, otherwise, .. }, true) = (&transfer, machine.keeps_flags) {
            // Pairing may move a switch past the block's last push, as it sees no reader of flag B here.
            let switches = expander.out.iter().any(|inst| matches!(inst.action, Action::Switch { .. }));
            let flags = [expander.flags[0], expander.flags[1].filter(|_| !switches)];
            (entry_flags[any], entry_flags[otherwise]) = (flags, flags);
        }
        (switch_before_tile, is_final) = (expander.switch_before_tile, expander.is_final);
        insts.push(expander.out);
        in_flight = expander.in_flight;
        skeleton.blocks.push(Block { phis: block.phis.clone(), groups: Vec::new(), transfer, ..*block });
    }
    let starts_in_final_section = last_switch == LastSwitch::Never && threads != Threads::One;
    let mut sequence = Sequence { function: skeleton, insts, starts_in_final_section, early_scoreboard };
    let liveness = settle_priors_and_sweep(&mut sequence);
    (sequence, liveness)
}

/// Which switch announces the final section. Every path must run it exactly once (TS2).
#[derive(Clone, Copy, PartialEq)]
enum LastSwitch {
    Never,
    /// The last one that this block needs anyway.
    In(BlockId),
    /// One of its own, as late as the tile buffer allows (TL1).
    BeforeTile,
}

/// Also says whether a switch follows a tile access.
fn plan_last_switch(function: &Function, orders: &Orders<'_>) -> (LastSwitch, bool) {
    let (mut latest, mut used_tile, mut early_scoreboard) = (None, false, false);
    for id in function.blocks.keys() {
        for group in orders[id].iter() {
            used_tile |= group.kind == GroupKind::Tile;
            if matches!(group.kind, GroupKind::Lookup(_))
                || group.kind == GroupKind::Barrier && !group.range().is_empty()
            {
                (latest, early_scoreboard) = (Some(id), used_tile);
            }
        }
    }
    let plan = match latest {
        Some(id) if function.blocks[id].runs_once => LastSwitch::In(id),
        None if !function.is_fragment => LastSwitch::Never,
        _ => LastSwitch::BeforeTile,
    };
    (plan, early_scoreboard)
}

/// The booleans in flags A and B.
type Flags = [Option<Test>; 2];

#[derive(Default)]
struct InFlight {
    results: Vec<Inst>,
    lookups: usize,
    entries: usize,
    has_store: bool,
}

struct Expander<'a> {
    function: &'a Function,
    machine: &'a Machine,
    threads: Threads,
    out: Vec<Inst>,
    flags: Flags,
    /// Where `unifa` points.
    stream: Option<(u32, u32)>,
    in_flight: InFlight,
    /// A switch is owed before the first tile access, and whether it is the last one.
    switch_before_tile: Option<bool>,
    /// The switch of [`LastSwitch::BeforeTile`] has been made.
    is_final: bool,
}

impl Expander<'_> {
    fn group(&mut self, group: &Group, transfer: &mut Transfer) {
        let insts = self.function.insts_of(group);
        if let (GroupKind::Pure, None, 0, [only]) = (group.kind, group.test, self.in_flight.lookups, insts) {
            return self.out.push(*only);
        }
        let words = self.function.result_words(group);
        if self.must_drain_before(group) {
            self.drain();
        }
        if group.kind == GroupKind::Tile {
            if let Some(last) = self.switch_before_tile.take() {
                self.switch(last);
            }
        }
        let (test, body) = insts.split_at(group.test.map_or(0, |test| test.length.into()));
        let (body, results) = body.split_at(body.len() - words);
        let body = if matches!(group.kind, GroupKind::Lookup(_)) { self.take_detours(body) } else { body };
        let needs_a = group.kind == GroupKind::Branch || body.iter().any(|inst| inst.op() == Some(Op::Flafirst));
        let truth = group.test.map(|key| self.establish(key, test, needs_a));
        match group.kind {
            GroupKind::Stream { base, offset } => return self.stream(base, offset, body),
            GroupKind::Lookup(effect) => {
                self.in_flight.results.extend(results);
                self.in_flight.lookups += 1;
                self.in_flight.entries += self.machine.queue_entries(self.function, group);
                self.in_flight.has_store |= effect == MemoryEffect::Writes;
            }
            GroupKind::Branch => {
                if let Transfer::Branch { expected, .. } = transfer {
                    *expected ^= truth == Some(Cond::IfNotA);
                }
            }
            _ => {}
        }
        self.out.extend(body.iter().map(|inst| truth.map_or(*inst, |truth| under(truth, inst))));
        if group.kind == GroupKind::Barrier && !body.is_empty() {
            self.switch(false);
        }
    }

    /// Adds a lookup's instructions up to its last detour, which must come before its test. Returns the others.
    fn take_detours<'i>(&mut self, body: &'i [Inst]) -> &'i [Inst] {
        let Some(last) = body.iter().rposition(|inst| inst.action == Action::Detour) else { return body };
        self.drain();
        self.out.extend(&body[..=last]);
        self.flags = Flags::default();
        &body[last + 1..]
    }

    fn must_drain_before(&self, group: &Group) -> bool {
        let InFlight { results, lookups, entries, .. } = &self.in_flight;
        let overflows =
            || entries + self.machine.queue_entries(self.function, group) > self.machine.queue_depth(self.threads);
        let reads_a_result = || {
            let mut uses = self.function.insts_of(group).iter().flat_map(Inst::uses);
            uses.any(|vreg| results.iter().any(|result| result.dst == Dst::Reg(vreg)))
        };
        match group.kind {
            _ if *lookups == 0 => false,
            GroupKind::SampleMask | GroupKind::Barrier | GroupKind::Tile => true,
            GroupKind::Branch if !self.machine.keeps_flags => true,
            GroupKind::Lookup(_) if overflows() => true,
            GroupKind::Lookup(_) if *lookups == LOOKUPS_IN_FLIGHT => true,
            _ => reads_a_result(),
        }
    }

    /// Gets the boolean into a flag, and returns the condition that holds where it is true.
    fn establish(&mut self, test: Test, insts: &[Inst], needs_a: bool) -> Cond {
        let usable = if self.machine.keeps_flags && self.machine.board_tested && !needs_a { 2 } else { 1 };
        let held = |flag: &Option<Test>| flag.is_some_and(|held| held.key == test.key);
        let flag = self.flags[..usable].iter().position(held).unwrap_or_else(|| {
            self.out.extend(insts);
            self.flags = [Some(test), self.flags[0]];
            0
        });
        let cond = [Cond::IfA, Cond::IfB][flag];
        if self.flags[flag].is_some_and(|held| held.inverted) { cond.negated() } else { cond }
    }

    fn stream(&mut self, base: u32, offset: u32, insts: &[Inst]) {
        let gap = self.stream.filter(|at| at.0 == base).and_then(|at| offset.checked_sub(at.1));
        match gap.filter(|&gap| gap <= STREAM_GAP) {
            Some(gap) => self.out.extend((0..gap / 4).map(|_| Inst::signal(Signals::LDUNIFARF, Dst::None))),
            None => self.out.push(insts[0]),
        }
        let loads = &insts[1..];
        let wanted = loads.iter().rposition(|load| load.dst != Dst::None).map_or(0, |last| last + 1);
        self.out.extend(&loads[..wanted]);
        self.stream = Some((base, offset.wrapping_add(4 * wanted as u32)));
    }

    fn switch(&mut self, last: bool) {
        self.is_final |= last;
        if self.threads != Threads::One {
            self.out.push(Inst::new(Action::Switch { last }, Dst::None));
            self.flags = [self.flags[0].filter(|_| self.machine.keeps_flags), None];
        }
    }

    /// Switches threads, then collects everything that the TMU owes (TM14).
    fn drain(&mut self) {
        if take(&mut self.in_flight.lookups) > 0 {
            self.in_flight.entries = 0;
            self.switch(false);
            self.out.append(&mut self.in_flight.results);
            if take(&mut self.in_flight.has_store) {
                self.out.push(Inst::new(Action::Alu(Op::Tmuwt), Dst::None));
            }
        }
    }

    fn finish(&mut self, plan: LastSwitch, block: BlockId, transfer: &Transfer) {
        if plan == LastSwitch::In(block) {
            if let Some(switch) = self.out.iter_mut().rfind(|inst| matches!(inst.action, Action::Switch { .. })) {
                switch.action = Action::Switch { last: true };
            }
        } else if plan == LastSwitch::BeforeTile && *transfer == Transfer::End && !self.is_final {
            self.switch(true);
        }
    }
}

/// Restates an instruction that was written for a boolean in flag A, given the condition under which it is true.
fn under(truth: Cond, inst: &Inst) -> Inst {
    let restate = |positive: bool| if positive { truth } else { truth.negated() };
    let mut inst = *inst;
    if let FlagUse::If(cond) = inst.flags {
        inst.flags = FlagUse::If(restate(cond == Cond::IfA));
    }
    match inst.action {
        Action::Alu(op @ (Op::Vfla | Op::Vflna)) => {
            inst.action = Action::Alu(match restate(op == Op::Vfla) {
                Cond::IfA => Op::Vfla,
                Cond::IfNotA => Op::Vflna,
                Cond::IfB => Op::Vflb,
                Cond::IfNotB => Op::Vflnb,
            });
        }
        Action::Alu(Op::Flafirst) if truth == Cond::IfNotA => inst.action = Action::Alu(Op::Flnafirst),
        _ => {}
    }
    inst
}

/// Drops what only skipped tests read, and copies each `prior` that is read again later.
fn settle_priors_and_sweep(sequence: &mut Sequence) -> Liveness {
    let Sequence { function, insts, .. } = sequence;
    let liveness = Liveness::of(function, |block| insts[block].iter());
    let mut is_outdated = false;
    let mut read_later: Vec<Option<BlockId>> = vec![None; function.vreg_count];
    // Last first: a position, and the copy that goes before it, or `None` if the instruction there goes.
    let mut edits: Vec<(usize, Option<Inst>)> = Vec::new();
    for id in function.blocks.keys() {
        liveness.live_out[id].iter().for_each(|vreg| read_later[vreg.index()] = Some(id));
        for (position, inst) in insts[id].iter_mut().enumerate().rev() {
            let is_read = |vreg: Vreg| read_later[vreg.index()] == Some(id);
            if inst.dst.reg().is_some_and(|vreg| !is_read(vreg)) {
                is_outdated |= inst.uses().any(|vreg| liveness.live_in[id].binary_search(&vreg).is_ok());
                if inst.is_removable() {
                    edits.push((position, None));
                    continue;
                }
                (inst.dst, inst.prior) = (Dst::None, Src::None);
            }
            let needs_copy = !matches!(inst.prior, Src::None) && inst.prior.reg().is_none_or(is_read);
            inst.for_each_use(|vreg| read_later[vreg.index()] = Some(id));
            if needs_copy {
                let copy = function.new_vreg();
                edits.push((position, Some(Inst::mov(Dst::Reg(copy), replace(&mut inst.prior, Src::Reg(copy))))));
            }
        }
        if !edits.is_empty() {
            let (old, mut done) = (take(&mut insts[id]), 0);
            insts[id].reserve(old.len() + edits.len());
            for (position, copy) in edits.drain(..).rev() {
                insts[id].extend_from_slice(&old[done..position]);
                insts[id].extend(copy);
                done = position + usize::from(copy.is_none());
            }
            insts[id].extend_from_slice(&old[done..]);
        }
    }
    if is_outdated { Liveness::of(function, |block| insts[block].iter()) } else { liveness }
}
