//! Frees registers by keeping values in scratch memory. Each is stored once, where it is defined.

use super::choose::{Candidate, Chooser};
use super::gaps::{Gap, Gaps};
use super::slots::share_slots;
use super::{Restorer, restore_after_gaps};
use alloc::{vec, vec::Vec};
use qpuc_isa::v3d::{Magic, Op, Signals};
use qpuc_mir::{
    BlockId, Dst, EntityRef, Function, Group, GroupKind, Inst, Liveness, Machine, MemoryEffect, Src, Transfer, Vreg,
    Word,
};

/// A whole word, for all four lanes of any live quad, so that helper lanes keep their values.
const PER_QUAD_WORD: Word = Word::Constant(0xffff_ff7f);
const BYTES_PER_WORD: u32 = 64;
/// A fill waits for the memory, and a store does not.
const STORE_COST: u64 = 2;
const FILL_COST: u64 = 3;
/// High enough that all 64 varyings can be read with fewer stores than would force a switch.
const VARYING_LIMIT: usize = 61;

#[derive(Default)]
pub(crate) struct Traffic {
    pub spills: u32,
    pub fills: u32,
}

pub(crate) fn spill(function: &mut Function, liveness: &Liveness, machine: &Machine, limit: u32) -> Traffic {
    let _span = tracing::trace_span!("spill").entered();
    let entry = BlockId::new(0);
    let mut varyings = 0;
    if machine.varyings_before_switch {
        // Spills bring switches.
        let groups = &mut function.blocks[entry].groups;
        groups.sort_by_key(|group| group.kind != GroupKind::Varying);
        varyings = groups.partition_point(|group| group.kind == GroupKind::Varying);
    }
    let leaders = share_slots(function, liveness);
    let gaps = Gaps::of(function, &Liveness::of_groups(function));
    // One register goes to the address of the scratch memory.
    let chosen = Chooser::new(&gaps, limit - 1).choose(candidates(&gaps, &leaders, varyings as u32)).gaps;

    let mut words = vec![None; function.vreg_count];
    for gap in &chosen {
        words[leaders[gap.value.index()].index()].get_or_insert_with(|| {
            function.scratch_words += 1;
            function.scratch_words - 1
        });
    }
    let mut spiller = Spiller {
        words: leaders.iter().map(|leader| words[leader.index()]).collect(),
        base: function.new_vreg(),
        owed: Vec::new(),
        varyings_left: varyings,
        in_registers: function.payload.len() + 1,
        traffic: Traffic::default(),
    };
    let payload = function.payload.iter().map(|payload| payload.0);
    spiller.owed = payload.filter(|&vreg| spiller.is_in_memory(vreg)).collect();
    restore_after_gaps(function, &gaps, &chosen, &mut spiller);
    spiller.drop_phis(function);
    let base = spiller.compute_base(function);
    function.blocks[entry].groups.insert(0, base);
    spiller.traffic
}

/// One for each class. Nothing is filled among the first `varyings` groups.
fn candidates(gaps: &Gaps, leaders: &[Vreg], varyings: u32) -> impl Iterator<Item = Candidate> {
    let empty = |_| Candidate { gaps: Vec::new(), fixed_cost: 0, restore_cost: FILL_COST };
    let mut classes: Vec<Candidate> = leaders.iter().map(empty).collect();
    for (value, leader) in leaders.iter().enumerate() {
        let class = &mut classes[leader.index()];
        let is_usable = |gap: &&Gap| gap.to > varyings;
        class.gaps.extend(gaps.of_value(Vreg::new(value)).iter().filter(is_usable));
        class.fixed_cost += gaps.definitions[value].map_or(0, |at| STORE_COST * gaps.weights[at as usize]);
    }
    classes.into_iter()
}

struct Spiller {
    /// By value, if it is in memory.
    words: Vec<Option<u32>>,
    /// The address of each lane's first word.
    base: Vreg,
    /// Values that are defined but not stored yet.
    owed: Vec<Vreg>,
    /// Varyings that must still be read before the first switch, and the values live until then.
    varyings_left: usize,
    in_registers: usize,
    traffic: Traffic,
}

impl Spiller {
    fn is_in_memory(&self, value: Vreg) -> bool {
        self.words[value.index()].is_some()
    }

    fn address(&self, value: Vreg) -> Inst {
        let offset = Src::constant(self.words[value.index()].unwrap_or(0) * BYTES_PER_WORD);
        let sum = Inst::alu(Op::Add, Dst::Magic(Magic::Tmuau), Src::Reg(self.base), offset);
        Inst { config: Some(PER_QUAD_WORD), ..sum }
    }

    /// A phi in memory shares its word with its operands, so it has nothing to do.
    fn drop_phis(&self, function: &mut Function) {
        for id in function.blocks.keys() {
            let Transfer::Jump { target, args } = &function.blocks[id].transfer else { continue };
            let pairs = function.blocks[*target].phis.iter().zip(args);
            let args = pairs.filter(|(phi, _)| !self.is_in_memory(**phi)).map(|(_, &arg)| arg).collect();
            function.blocks[id].transfer = Transfer::Jump { target: *target, args };
        }
        function.blocks.values_mut().for_each(|block| block.phis.retain(|&phi| !self.is_in_memory(phi)));
    }

    fn compute_base(&self, function: &mut Function) -> Group {
        let [thread, offset, start, lane, bytes] = [(); 5].map(|()| function.new_vreg());
        let insts = [
            Inst::alu(Op::Tidx, Dst::Reg(thread), Src::None, Src::None),
            Inst::alu(Op::Umul24, Dst::Reg(offset), Src::Reg(thread), Src::Word(Word::ScratchBytesPerThread)),
            Inst::alu(Op::Add, Dst::Reg(start), Src::Reg(offset), Src::Word(Word::ScratchAddress)),
            Inst::alu(Op::Eidx, Dst::Reg(lane), Src::None, Src::None),
            Inst::alu(Op::Shl, Dst::Reg(bytes), Src::Reg(lane), Src::constant(2)),
            Inst::alu(Op::Add, Dst::Reg(self.base), Src::Reg(start), Src::Reg(bytes)),
        ];
        function.add_group(GroupKind::Pure, &insts)
    }
}

impl Restorer for Spiller {
    fn restore(&mut self, function: &mut Function, value: Vreg, _position: u32, out: &mut Vec<Group>) -> Vreg {
        self.traffic.fills += 1;
        let filled = function.new_vreg();
        let insts = [self.address(value), Inst::signal(Signals::LDTMU, Dst::Reg(filled))];
        out.push(function.add_group(GroupKind::Lookup(MemoryEffect::Reads), &insts));
        filled
    }

    fn before(&mut self, function: &mut Function, next: Option<&Group>, out: &mut Vec<Group>) {
        let mut due = self.owed.len();
        let defined: Vec<Vreg> =
            next.map_or(&[][..], |group| function.insts_of(group)).iter().flat_map(Inst::defs).collect();
        if self.varyings_left > 0 {
            self.varyings_left -= 1;
            self.in_registers += next.map_or(0, |group| varying_results(function, group));
            due = due.min(self.in_registers.saturating_sub(VARYING_LIMIT));
            self.in_registers -= due;
        }
        for value in self.owed.split_off(self.owed.len() - due) {
            self.traffic.spills += 1;
            let insts = [Inst::mov(Dst::Magic(Magic::Tmud), Src::Reg(value)), self.address(value)];
            out.push(function.add_group(GroupKind::Lookup(MemoryEffect::Writes), &insts));
        }
        let words = &self.words;
        self.owed.extend(defined.into_iter().filter(|value| words[value.index()].is_some()));
    }
}

/// The values that a varying's group defines for others.
fn varying_results(function: &Function, group: &Group) -> usize {
    let insts = function.insts_of(group);
    insts
        .iter()
        .flat_map(Inst::defs)
        .filter(|&value| insts.iter().flat_map(Inst::uses).all(|used| used != value))
        .count()
}
