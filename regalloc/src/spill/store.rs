//! Frees registers by keeping values in scratch memory.
//!
//! A spilled value is stored once, just after its definition, which dominates every fill. Its [class](super::slots)
//! has the word to itself and no two members are live at once, so the word holds the value wherever that is live. A
//! spilled phi is never computed at all:
//!
//! ```text
//!     a = mov 0                      a = mov 0; store a in word 0
//!     jump block1(a)                 jump block1
//! block1(i):               =>    block1:
//!     j = add i, 1                   i2 = fill word 0; j = add i2, 1; store j in word 0
//!     jump block1(j)                 jump block1
//! ```

use super::choose::{Candidate, Chooser};
use super::gaps::{Gap, Gaps};
use super::scratch::{Scratch, Traffic};
use super::slots::share_slots;
use super::{Restorer, restore_after_gaps};
use alloc::vec::Vec;
use qpuc_mir::{
    BlockId, EntityRef, Function, Group, GroupKind, Inst, Liveness, Machine, PrimaryMap, SecondaryMap, Transfer, Vreg,
    table,
};

/// A fill waits for the memory, and a store does not.
const STORE_COST: u64 = 2;
const FILL_COST: u64 = 3;
/// The most values that stay in registers while varyings are read. It is high enough that all 64 varyings can be read
/// with fewer stores than would force a switch.
const VARYING_LIMIT: usize = 61;

pub(crate) fn spill(function: &mut Function, liveness: &Liveness, machine: &Machine, limit: u32) -> Traffic {
    let _span = tracing::trace_span!("spill").entered();
    let entry = BlockId::new(0);
    let mut varyings = 0;
    if machine.varyings_before_switch {
        // A spill brings a thread switch, which may not come before a varying, so the varyings go first.
        let groups = &mut function.blocks[entry].groups;
        qpuc_mir::sort_by_rank(groups, |group| u64::from(group.kind != GroupKind::Varying));
        varyings = groups.partition_point(|group| group.kind == GroupKind::Varying);
    }
    let leaders = share_slots(function, liveness);
    let gaps = Gaps::of(function, &Liveness::of_groups(function));
    // One register goes to the address of the scratch memory.
    let chosen = Chooser::new(&gaps, limit - 1).choose(candidates(function, &gaps, &leaders, varyings as u32)).gaps;

    let mut words = table(function.vreg_count, None);
    for gap in &chosen {
        words[leaders[gap.value]].get_or_insert_with(|| Scratch::new_word(function));
    }
    let mut spiller = Spiller {
        words: leaders.values().map(|&leader| words[leader]).collect(),
        scratch: Scratch::new(function),
        unstored: Vec::new(),
        varyings_left: varyings,
        in_registers: function.payload.len() + 1,
    };
    let payload = function.payload.iter().map(|payload| payload.0);
    spiller.unstored = payload.filter(|&vreg| spiller.is_in_memory(vreg)).collect();
    restore_after_gaps(function, &gaps, &chosen, &mut spiller);
    spiller.drop_phis(function);
    spiller.scratch.finish(function)
}

/// Gives a candidate for each class. Nothing is filled among the first `varyings` groups.
fn candidates(
    function: &Function,
    gaps: &Gaps,
    leaders: &PrimaryMap<Vreg, Vreg>,
    varyings: u32,
) -> impl Iterator<Item = Candidate> {
    let empty = |_| Candidate { gaps: Vec::new(), fixed_cost: 0, restore_cost: FILL_COST };
    let mut classes: PrimaryMap<Vreg, Candidate> = leaders.values().map(empty).collect();
    let last_whole_reads = last_whole_reads(function, gaps);
    let loses_lanes = |gap: &Gap| Some(gap.from) <= last_whole_reads[gap.value];
    for (value, &leader) in leaders {
        let class = &mut classes[leader];
        let is_usable = |gap: &&Gap| gap.to > varyings && !loses_lanes(gap);
        class.gaps.extend(gaps.of_value(value).iter().filter(is_usable));
        class.fixed_cost += gaps.definitions[value].map_or(0, |at| STORE_COST * gaps.weights[at as usize]);
    }
    // Between blocks a class is always in a register or never.
    for &value in &function.whole_values {
        if gaps.of_value(value).iter().any(|gap| gap.at_edge && loses_lanes(gap)) {
            classes[leaders[value]].gaps.clear();
        }
    }
    classes.into_iter().map(|(_, class)| class)
}

/// The last position that reads each value in dead quads too.
fn last_whole_reads(function: &Function, gaps: &Gaps) -> SecondaryMap<Vreg, Option<u32>> {
    let mut reads = SecondaryMap::new();
    for (id, block) in &function.blocks {
        let groups = (gaps.entries[id] + 1..).zip(&block.groups);
        for (position, group) in groups.filter(|(_, group)| function.defines_whole_value(group)) {
            let operands = function.insts_of(group).iter().flat_map(Inst::uses);
            for value in operands.filter(|value| function.whole_values.contains(value)) {
                reads[value] = Some(position);
            }
        }
    }
    reads
}

struct Spiller {
    /// The word of each value that is in memory.
    words: PrimaryMap<Vreg, Option<u32>>,
    scratch: Scratch,
    /// Values that are defined but not stored yet.
    unstored: Vec<Vreg>,
    /// Varyings that must still be read before the first switch, and the values live until then.
    varyings_left: usize,
    in_registers: usize,
}

impl Spiller {
    fn is_in_memory(&self, value: Vreg) -> bool {
        self.words[value].is_some()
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
        let (filled, fill) = self.scratch.fill(function, self.words[value].expect("a chosen value has a word"));
        out.push(fill);
        filled
    }

    /// Stores what the last group defined. Among the varyings, it stores only as much as it must.
    fn before(&mut self, function: &mut Function, next: Option<&Group>, out: &mut Vec<Group>) {
        let mut due = self.unstored.len();
        let defined: Vec<Vreg> =
            next.map_or(&[][..], |group| function.insts_of(group)).iter().flat_map(Inst::defs).collect();
        if self.varyings_left > 0 {
            self.varyings_left -= 1;
            self.in_registers += next.map_or(0, |group| varying_results(function, group));
            due = due.min(self.in_registers.saturating_sub(VARYING_LIMIT));
            self.in_registers -= due;
        }
        for value in self.unstored.split_off(self.unstored.len() - due) {
            out.extend(self.words[value].map(|word| self.scratch.store(function, word, value)));
        }
        let words = &self.words;
        self.unstored.extend(defined.into_iter().filter(|&value| words[value].is_some()));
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
