//! Frees registers by keeping values in scratch memory. Each is stored once, where it is defined.

use super::choose::{Candidate, Chooser};
use super::gaps::{Gap, Gaps};
use super::scratch::{Scratch, Traffic};
use super::slots::share_slots;
use super::{Restorer, restore_after_gaps};
use alloc::{vec, vec::Vec};
use qpuc_mir::{BlockId, EntityRef, Function, Group, GroupKind, Inst, Liveness, Machine, Transfer, Vreg};

/// A fill waits for the memory, and a store does not.
const STORE_COST: u64 = 2;
const FILL_COST: u64 = 3;
/// High enough that all 64 varyings can be read with fewer stores than would force a switch.
const VARYING_LIMIT: usize = 61;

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
    let chosen = Chooser::new(&gaps, limit - 1).choose(candidates(function, &gaps, &leaders, varyings as u32)).gaps;

    let mut words = vec![None; function.vreg_count];
    for gap in &chosen {
        words[leaders[gap.value.index()].index()].get_or_insert_with(|| Scratch::new_word(function));
    }
    let mut spiller = Spiller {
        words: leaders.iter().map(|leader| words[leader.index()]).collect(),
        scratch: Scratch::new(function),
        owed: Vec::new(),
        varyings_left: varyings,
        in_registers: function.payload.len() + 1,
    };
    let payload = function.payload.iter().map(|payload| payload.0);
    spiller.owed = payload.filter(|&vreg| spiller.is_in_memory(vreg)).collect();
    restore_after_gaps(function, &gaps, &chosen, &mut spiller);
    spiller.drop_phis(function);
    spiller.scratch.finish(function)
}

/// One for each class. Nothing is filled among the first `varyings` groups.
fn candidates(function: &Function, gaps: &Gaps, leaders: &[Vreg], varyings: u32) -> impl Iterator<Item = Candidate> {
    let empty = |_| Candidate { gaps: Vec::new(), fixed_cost: 0, restore_cost: FILL_COST };
    let mut classes: Vec<Candidate> = leaders.iter().map(empty).collect();
    let last_whole_reads = last_whole_reads(function, gaps);
    let loses_lanes = |gap: &Gap| Some(gap.from) <= last_whole_reads[gap.value.index()];
    for (value, leader) in leaders.iter().enumerate() {
        let class = &mut classes[leader.index()];
        let is_usable = |gap: &&Gap| gap.to > varyings && !loses_lanes(gap);
        class.gaps.extend(gaps.of_value(Vreg::new(value)).iter().filter(is_usable));
        class.fixed_cost += gaps.definitions[value].map_or(0, |at| STORE_COST * gaps.weights[at as usize]);
    }
    // Between blocks a class is always in a register or never.
    for &value in &function.whole_values {
        if gaps.of_value(value).iter().any(|gap| gap.at_edge && loses_lanes(gap)) {
            classes[leaders[value.index()].index()].gaps.clear();
        }
    }
    classes.into_iter()
}

/// By value: the last position that reads it in dead quads too.
fn last_whole_reads(function: &Function, gaps: &Gaps) -> Vec<Option<u32>> {
    let mut reads = vec![None; function.vreg_count];
    for (id, block) in &function.blocks {
        let groups = (gaps.entries[id] + 1..).zip(&block.groups);
        for (position, group) in groups.filter(|(_, group)| function.defines_whole_value(group)) {
            let operands = function.insts_of(group).iter().flat_map(Inst::uses);
            for value in operands.filter(|value| function.whole_values.contains(value)) {
                reads[value.index()] = Some(position);
            }
        }
    }
    reads
}

struct Spiller {
    /// By value, if it is in memory.
    words: Vec<Option<u32>>,
    scratch: Scratch,
    /// Values that are defined but not stored yet.
    owed: Vec<Vreg>,
    /// Varyings that must still be read before the first switch, and the values live until then.
    varyings_left: usize,
    in_registers: usize,
}

impl Spiller {
    fn is_in_memory(&self, value: Vreg) -> bool {
        self.words[value.index()].is_some()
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
}

impl Restorer for Spiller {
    fn restore(&mut self, function: &mut Function, value: Vreg, _position: u32, out: &mut Vec<Group>) -> Vreg {
        let (filled, fill) = self.scratch.fill(function, self.words[value.index()].unwrap_or(0));
        out.push(fill);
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
            out.extend(self.words[value.index()].map(|word| self.scratch.store(function, word, value)));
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
