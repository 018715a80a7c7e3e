//! Turns ordered groups into plain sequences of instructions.
//!
//! Selection writes each group to stand alone: a lookup collects its own results, a conditional group makes its own
//! test, and a stream sets its own pointer. Now that the order is fixed, one forward walk keeps track of the lookups in
//! flight, the booleans in the flags, and where `unifa` points, and leaves out what is not needed.
//!
//! **Invariant.** A lookup's results are collected in the order of launch, after a thread switch, before their first
//! reader and before the block ends (TM14). The lookups in flight never overfill the TMU's queue. A test or a write of
//! the pointer is left out only where the walk knows that it would change nothing.
//!
//! ```text
//! groups                                 sequence
//! [tmua = p; s = ldtmu]                  tmua = p
//! [tmua = q; t = ldtmu]                  tmua = q
//! [test a < b; x = a if true]            test a < b
//!                                        x = a if true
//! [test a < b; y = s if true]            switch           as s is about to be read
//!                                        s = ldtmu
//!                                        t = ldtmu
//!                                        y = s if true    on V3D, flag A still holds a < b
//! ```
//!
//! A program that runs alone on its QPU has no switches, and waits at its first `ldtmu` instead.

mod halve;
mod sweep;

pub(crate) use halve::halves;
pub(super) use sweep::sweep;

use super::batch::{LOOKUPS_IN_FLIGHT, Orders, STREAM_GAP, WORD_BYTES};
use super::defines_before_use;
use alloc::vec::Vec;
use core::mem::take;
use cranelift_entity::{PrimaryMap, SecondaryMap};
use qpuc_isa::v3d::{Cond, FlagUse, Op, Signals};
use qpuc_mir::{
    Action, Block, BlockId, Dst, Function, Group, GroupKind, Inst, Liveness, Machine, MemoryEffect, Test, Threads,
    Transfer,
};

/// A function whose blocks are lists of instructions.
pub(crate) struct Sequence {
    /// The blocks and their edges, without groups.
    pub function: Function,
    /// An instruction's `prior` is a value that nothing reads afterwards, so the result can have its register.
    pub insts: PrimaryMap<BlockId, Vec<Inst>>,
    /// The thread never switches, and is launched as if its last switch were behind it.
    pub starts_in_final_section: bool,
    /// The tile buffer is used before the last switch. So the scoreboard, the lock that keeps overlapping fragments in
    /// order, must be taken at the first.
    pub early_scoreboard: bool,
}

/// Expands each block's groups in the given order. The liveness is that of the result.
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
    let mut made_last_switch = false;
    for (id, block) in &function.blocks {
        let mut expander = Expander {
            function,
            machine,
            threads,
            out: Vec::with_capacity(2 * orders[id].len()),
            flags: entry_flags[id],
            stream: None,
            in_flight,
            switch_before_tile,
            made_last_switch,
        };
        let mut transfer = block.transfer.clone();
        for group in orders[id].iter() {
            if group.kind == GroupKind::Branch && last_switch == LastSwitch::BeforeBranch(id) {
                expander.switch(true);
            }
            expander.group(group, &mut transfer);
        }
        expander.collect_results();
        expander.finish(last_switch, id, &transfer);
        if let (&Transfer::Branch { any, otherwise, .. }, true) = (&transfer, machine.keeps_flags) {
            // Pairing may move a switch past the block's last push, as it sees no reader of flag B here.
            let switches = expander.out.iter().any(|inst| matches!(inst.action, Action::Switch { .. }));
            let flags = [expander.flags[0], expander.flags[1].filter(|_| !switches)];
            (entry_flags[any], entry_flags[otherwise]) = (flags, flags);
        }
        (switch_before_tile, made_last_switch) = (expander.switch_before_tile, expander.made_last_switch);
        insts.push(expander.out);
        in_flight = expander.in_flight;
        skeleton.blocks.push(Block { phis: block.phis.clone(), groups: Vec::new(), transfer, ..*block });
    }
    let starts_in_final_section = last_switch == LastSwitch::Never && threads != Threads::One;
    let mut sequence = Sequence { function: skeleton, insts, starts_in_final_section, early_scoreboard };
    let liveness = sweep(&mut sequence);
    debug_assert!(sequence.insts.values().all(|insts| defines_before_use(&sequence.function, insts)));
    (sequence, liveness)
}

/// The hardware must be told which switch is a thread's last, and every path must run that one exactly once (TS2).
#[derive(Clone, Copy, PartialEq)]
enum LastSwitch {
    /// The thread makes no switch at all.
    Never,
    /// It is the last one that this block needs anyway.
    In(BlockId),
    /// It is added for the purpose, before the first tile access (TL1) or else at the end.
    BeforeTile,
    /// It is added before this block's branch, as the last block has nothing to put in its delay slots.
    BeforeBranch(BlockId),
}

/// Chooses the last switch, and says whether any switch follows a tile access.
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
        _ => match before_bare_ending(function, orders) {
            Some(id) if latest < Some(id) && !early_scoreboard => LastSwitch::BeforeBranch(id),
            _ => LastSwitch::BeforeTile,
        },
    };
    (plan, early_scoreboard)
}

/// The block that branches round a lone arm to the last block, if that one only writes the tile buffer.
fn before_bare_ending(function: &Function, orders: &Orders<'_>) -> Option<BlockId> {
    let mut blocks = function.blocks.iter().rev();
    let (last, _) = blocks.next()?;
    let (id, block) = blocks.nth(2)?;
    let uses_tile = |block| orders[block].iter().any(|group| group.kind == GroupKind::Tile);
    let is_bare = orders[last].iter().all(|group| group.kind == GroupKind::Tile) && uses_tile(last);
    let is_first_use = !function.blocks.keys().any(|block| block != last && uses_tile(block));
    let branches = matches!(block.transfer, Transfer::Branch { .. });
    (block.runs_once && branches && is_bare && is_first_use).then_some(id)
}

/// The booleans that flags A and B are known to hold. A test *pushes* its result into A, and what A held into B.
type Flags = [Option<Test>; 2];

/// The lookups that have been launched and not collected.
#[derive(Default)]
struct InFlight {
    /// Their `ldtmu` instructions, which are held back.
    results: Vec<Inst>,
    lookups: usize,
    /// How much of the TMU's queue they take.
    entries: usize,
    has_store: bool,
}

struct Expander<'a> {
    function: &'a Function,
    machine: &'a Machine,
    threads: Threads,
    out: Vec<Inst>,
    flags: Flags,
    /// Where `unifa` points, if that is known: a stream's base, and an offset in bytes.
    stream: Option<(u32, u32)>,
    in_flight: InFlight,
    /// A switch is owed before the first tile access, and whether it is the last one.
    switch_before_tile: Option<bool>,
    /// The switch of [`LastSwitch::BeforeTile`] has been made.
    made_last_switch: bool,
}

impl Expander<'_> {
    fn group(&mut self, group: &Group, transfer: &mut Transfer) {
        let insts = self.function.insts_of(group);
        // A shortcut for the commonest group: one operation, with no test and nothing to wait for.
        if let (GroupKind::Pure, None, 0, [only]) = (group.kind, group.test, self.in_flight.lookups, insts) {
            return self.out.push(*only);
        }
        let words = self.function.result_words(group);
        if self.must_collect_before(group) {
            self.collect_results();
        }
        if group.kind == GroupKind::Tile {
            if let Some(last) = self.switch_before_tile.take() {
                self.switch(last);
            }
        }
        // A group is its test, its body, and then a lookup's results.
        let (test, body) = insts.split_at(group.test.map_or(0, |test| test.length.into()));
        let (body, results) = body.split_at(body.len() - words);
        let body = if matches!(group.kind, GroupKind::Lookup(_)) { self.take_detours(body) } else { body };
        let halves = self.halves_of(group);
        let body = halves.as_ref().map_or(body, |halves| halves);
        let needs_a = group.kind == GroupKind::Branch || body.iter().any(|inst| inst.op() == Some(Op::Flafirst));
        let truth = group.test.map(|key| self.bring_into_flag(key, test, needs_a));
        match group.kind {
            GroupKind::Stream { base, offset } => return self.stream(base, offset, body),
            GroupKind::Lookup(effect) => {
                self.in_flight.results.extend(results);
                self.in_flight.lookups += 1 + usize::from(halves.is_some());
                self.in_flight.entries += self.machine.queue_entries(self.function, group);
                self.in_flight.has_store |= effect == MemoryEffect::Writes;
                debug_assert!(self.in_flight.lookups <= LOOKUPS_IN_FLIGHT);
                debug_assert!(
                    self.in_flight.lookups == 1 || self.in_flight.entries <= self.machine.queue_depth(self.threads)
                );
            }
            GroupKind::Branch => {
                if let Transfer::Branch { expected, .. } = transfer {
                    *expected ^= truth == Some(Cond::IfNotA);
                }
            }
            _ => {}
        }
        match truth {
            Some(truth) => self.out.extend(body.iter().map(|inst| restated(truth, inst))),
            None => self.out.extend_from_slice(body),
        }
        if group.kind == GroupKind::Barrier && !body.is_empty() {
            self.switch(false);
        }
    }

    /// The two stores that take the place of a group that is too wide for this many threads.
    fn halves_of(&self, group: &Group) -> Option<[Inst; 6]> {
        let may_be_too_wide = self.threads == Threads::Four && group.kind == GroupKind::Lookup(MemoryEffect::Writes);
        may_be_too_wide.then(|| halves(self.function.insts_of(group)))?
    }

    /// Adds a lookup's instructions up to its last detour, which must come before its test. Returns the others.
    fn take_detours<'i>(&mut self, body: &'i [Inst]) -> &'i [Inst] {
        let Some(last) = body.iter().rposition(|inst| inst.action == Action::Detour) else { return body };
        self.collect_results();
        self.out.extend(&body[..=last]);
        self.flags = Flags::default();
        &body[last + 1..]
    }

    /// Whether the lookups in flight must be collected before this group runs.
    fn must_collect_before(&self, group: &Group) -> bool {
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
            // Where a switch loses the flags, the one that ends the block must come before the branch's test.
            GroupKind::Branch if !self.machine.keeps_flags => true,
            GroupKind::Lookup(_) if overflows() => true,
            GroupKind::Lookup(_) if lookups + usize::from(self.halves_of(group).is_some()) >= LOOKUPS_IN_FLIGHT => true,
            _ => reads_a_result(),
        }
    }

    /// Gets the boolean into a flag, and returns the condition that holds where it is true.
    fn bring_into_flag(&mut self, test: Test, insts: &[Inst], needs_a: bool) -> Cond {
        let may_use_b = self.machine.keeps_flags && self.machine.board_tested && !needs_a;
        let holds = |flag: Option<Test>| flag.is_some_and(|held| held.key == test.key);
        let flag = if holds(self.flags[0]) {
            0
        } else if may_use_b && holds(self.flags[1]) {
            1
        } else {
            self.out.extend(insts);
            self.flags = [Some(test), self.flags[0]];
            0
        };
        let cond = [Cond::IfA, Cond::IfB][flag];
        if self.flags[flag].is_some_and(|held| held.inverted) { cond.negated() } else { cond }
    }

    /// Adds a stream, whose first instruction sets the pointer. If that is nearly right already, it reads past the gap.
    fn stream(&mut self, base: u32, offset: u32, insts: &[Inst]) {
        let gap = match self.stream {
            Some((current_base, current_offset)) if current_base == base => offset.checked_sub(current_offset),
            _ => None,
        };
        match gap {
            Some(gap) if gap <= STREAM_GAP => {
                self.out.extend((0..gap / WORD_BYTES).map(|_| Inst::signal(Signals::LDUNIFARF, Dst::None)))
            }
            _ => self.out.push(insts[0]),
        }
        // Unread words at the end need not be loaded.
        let loads = &insts[1..];
        let wanted = loads.iter().rposition(|load| load.dst != Dst::None).map_or(0, |last| last + 1);
        self.out.extend(&loads[..wanted]);
        self.stream = Some((base, offset.wrapping_add(WORD_BYTES * wanted as u32)));
    }

    /// Adds a thread switch, which loses flag B (TS6), and on VC4 flag A too.
    fn switch(&mut self, last: bool) {
        self.made_last_switch |= last;
        if self.threads != Threads::One {
            self.out.push(Inst::new(Action::Switch { last }, Dst::None));
            self.flags = [self.flags[0].filter(|_| self.machine.keeps_flags), None];
        }
    }

    /// Switches threads, then collects everything that the TMU owes (TM14).
    fn collect_results(&mut self) {
        if take(&mut self.in_flight.lookups) > 0 {
            self.in_flight.entries = 0;
            self.switch(false);
            self.out.append(&mut self.in_flight.results);
            if take(&mut self.in_flight.has_store) {
                self.out.push(Inst::new(Action::Alu(Op::Tmuwt), Dst::None));
            }
        }
    }

    /// Marks or adds the last switch, if it falls in this block.
    fn finish(&mut self, plan: LastSwitch, block: BlockId, transfer: &Transfer) {
        if plan == LastSwitch::In(block) {
            if let Some(switch) = self.out.iter_mut().rfind(|inst| matches!(inst.action, Action::Switch { .. })) {
                switch.action = Action::Switch { last: true };
            }
        } else if plan == LastSwitch::BeforeTile && *transfer == Transfer::End && !self.made_last_switch {
            self.switch(true);
        }
    }
}

/// Restates an instruction that was written for a boolean in flag A, given the condition under which it is true.
fn restated(truth: Cond, inst: &Inst) -> Inst {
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
