//! The last resort of a chip that cannot spill: gives up shared results, and makes them again from further back.
//!
//! [`recompute`](super::recompute) repeats one group, from operands that are live anyway. This repeats expressions of
//! any depth, lookups and conditional writes among them, and keeps their inputs alive for the purpose. Each round takes
//! the first position where too many values are live, and lets [`cut`] choose fewer to keep there:
//!
//! ```text
//!                      live                           live
//! d = x - 1                         d = x - 1
//! a = d * d                         a = d * d
//! b = x * 3                         b = x * 3
//! ...reads a and b...  a b     =>   ...reads a and b...   x
//!                                   d2 = x - 1
//!                                   a2 = d2 * d2
//!                                   b2 = x * 3
//! y = a + b                         y = a2 + b2
//! ```
//!
//! **Invariant.** A dropped value is read on no path from that position, so it is dead there. Each block that read it
//! makes a copy at its first such read, which serves the rest of the block. A copy reads only other copies, and values
//! that dominate the original, so the function stays in SSA form with no new phis.

mod copy;
mod cut;
mod flow;

use super::gaps::Gaps;
use super::recompute::results;
use crate::schedule::order::remove_dead;
use alloc::collections::{BTreeMap, BTreeSet};
use alloc::{vec, vec::Vec};
use copy::Copier;
use core::ops::Range;
use cut::Cut;
use qpuc_mir::{EntityRef, Function, Group, GroupKind, Liveness, MemoryEffect, SecondaryMap, Vreg, table};

/// How far below the limit a round aims, so that the next crowded position is well further on.
const HEADROOM: u32 = 12;
/// A round *stalls* if an earlier one had its position. Each in a row aims this much lower, until the pass gives up.
const HEADROOM_PER_STALL: u32 = 3;
const MOST_STALLS: u32 = 16;
/// A value that is read within this many groups would come back at once, so it is kept.
const DUE_WITHIN: u32 = 4;
/// These two bound the time that is spent, and the code: it may grow to this many times its size.
const MOST_ROUNDS: u32 = 256;
const MOST_GROWTH: usize = 8;

/// Lowers the pressure to `limit`. If it cannot, it gives the number of values that it found no way to lower.
pub(crate) fn unshare(function: &mut Function, limit: u32) -> Result<(), u32> {
    let _span = tracing::trace_span!("unshare").entered();
    let (most_insts, mut rounds) = (MOST_GROWTH * function.insts.len(), 0);
    let (mut visited, mut stalls) = (BTreeSet::new(), 0);
    loop {
        let gaps = Gaps::of(function, &Liveness::of_groups(function));
        let recipes = Recipes::of(function);
        let Some((position, &crowd)) = (0..).zip(&gaps.pressure).find(|&(_, &live)| live > limit) else {
            return Ok(());
        };
        let unavoidable = if rounds == 0 { recipes.peak_of_the_rest(&gaps) } else { 0 };
        stalls = if visited.insert(position) { 0 } else { stalls + 1 };
        if unavoidable > limit || rounds == MOST_ROUNDS || stalls == MOST_STALLS || function.insts.len() > most_insts {
            return Err(unavoidable.max(crowd));
        }
        rounds += 1;

        let values = (0..function.vreg_count).map(Vreg::new);
        let live = Vec::from_iter(values.filter(|&value| gaps.is_live_before(value, position)));
        let Cut { dropped, kept } = choose_cut(&recipes, &gaps, &live, position, limit, stalls);
        tracing::debug!("at position {position}, {kept} values are kept in place of {}", live.len());
        if dropped.is_empty() || kept > limit {
            return Err(kept.max(limit + 1));
        }

        let loops = loops_around(function, &gaps, position);
        let first_read_to_replace = |value: Vreg| {
            let header = loops.iter().copied().find(|&entry| gaps.definitions[value] < Some(entry));
            (value, header.unwrap_or(position))
        };
        let mut replaced = BTreeMap::new();
        replaced.extend(live.into_iter().filter(|value| dropped.contains(value)).map(first_read_to_replace));
        Copier::new(&recipes, &gaps, &dropped).replace_reads(function, &replaced);
        remove_dead(function);
    }
}

/// Dropping a value that nothing has read yet only moves its work, and two rounds can undo each other so. After a
/// stall such values are kept, if there are enough others to drop.
fn choose_cut(recipes: &Recipes<'_>, gaps: &Gaps, live: &[Vreg], position: u32, limit: u32, stalls: u32) -> Cut {
    let is_read_in = |value: Vreg, span: Range<u32>| {
        gaps.of_value(value).iter().any(|gap| gap.ends_in_read && span.contains(&gap.to))
    };
    let is_due = |value: Vreg| is_read_in(value, position..position + DUE_WITHIN);
    let cut_keeping = |stays: &dyn Fn(Vreg) -> bool, headroom: u32| {
        let staying = Vec::from_iter(live.iter().copied().filter(|&value| stays(value)));
        cut::choose(recipes, live, &staying, limit.saturating_sub(headroom))
    };
    (stalls > 0)
        .then(|| cut_keeping(&|value| is_due(value) || !is_read_in(value, 0..position), HEADROOM))
        .filter(|cut| cut.kept + DUE_WITHIN <= limit)
        .unwrap_or_else(|| cut_keeping(&is_due, HEADROOM + HEADROOM_PER_STALL * stalls))
}

/// The positions at which the loops around this one start, outermost first. What enters a loop is live all through it.
fn loops_around(function: &Function, gaps: &Gaps, position: u32) -> BTreeSet<u32> {
    let mut entries = BTreeSet::new();
    for (id, block) in &function.blocks {
        let exit = gaps.entries[id] + block.groups.len() as u32 + 1;
        let targets = block.transfer.successors().map(|target| gaps.entries[target]);
        entries.extend(targets.filter(|&entry| (entry..=exit).contains(&position)));
    }
    entries
}

/// The group that defines each value, if it may be repeated anywhere later.
struct Recipes<'a> {
    function: &'a Function,
    by_value: SecondaryMap<Vreg, Option<Group>>,
}

impl<'a> Recipes<'a> {
    fn of(function: &'a Function) -> Self {
        let groups = || function.blocks.values().flat_map(|block| &block.groups);
        let is_memory_constant = !groups().any(|group| group.kind.may_overwrite(function));
        let mut by_value = table(function.vreg_count, None);
        for group in groups() {
            if group.kind == GroupKind::Pure
                || group.kind == GroupKind::Lookup(MemoryEffect::None) && is_memory_constant
            {
                results(function, group).for_each(|value| by_value[value] = Some(*group));
            }
        }
        Self { function, by_value }
    }

    /// The most values with no recipe that are live at once.
    fn peak_of_the_rest(&self, gaps: &Gaps) -> u32 {
        let mut changes = vec![0; gaps.pressure.len() + 1];
        let values = (0..self.function.vreg_count).map(Vreg::new);
        for gap in values.filter(|&value| self.by_value[value].is_none()).flat_map(|value| gaps.of_value(value)) {
            changes[gap.from as usize] += 1;
            changes[*gap.span().end() as usize + 1] -= 1;
        }
        changes.into_iter().fold((0, 0), |(live, peak), change: i32| (live + change, peak.max(live + change))).1 as u32
    }
}
