//! Frees registers by computing cheap values again where they are read, which the literature calls rematerialisation.
//!
//! A value's *recipe* is the group that defines it, if that may be repeated. Repeating it must not raise the pressure
//! elsewhere, so each of its operands must be a *leaf*, whose own recipe reads no register and is repeated with it, or
//! be live anyway wherever the value is read. An operand of the second sort is then never recomputed itself.
//!
//! ```text
//! a = eidx                         (a and b are now dead)
//! b = add a, x
//! ...                       =>     ...
//!                                  a2 = eidx           a is a leaf
//!                                  b2 = add a2, x      x is live here anyway
//! c = add b, x                     c = add b2, x
//! ```
//!
//! A load is repeated only if nothing may write to memory while it, or the value made from it, is live.

use super::choose::{Candidate, Chooser};
use super::gaps::Gaps;
use super::{Restorer, restore_after_gaps};
use alloc::vec::Vec;
use arrayvec::ArrayVec;
use qpuc_isa::v3d::{FlagUse, Peripheral};
use qpuc_mir::{Dst, EntityRef, Function, Group, GroupKind, Inst, Liveness, Marks, SecondaryMap, Src, Vreg, table};

/// The most instructions in a group that is repeated.
const LONGEST_RECIPE: usize = 5;
/// A copy of a group serves its other results for this many positions.
const SIBLING_REACH: u32 = 24;

/// What it costs to set the `unifa` pointer, which the loads of a stream share.
const POINTER_COST: u64 = 3;

/// Aims for `limit`. Returns `None` if that leaves more than `tolerated` values live, if nothing can be recomputed, or
/// if the function's work would grow by more than `percent`.
pub(crate) fn recompute(
    function: &Function,
    liveness: &Liveness,
    limit: u32,
    tolerated: u32,
    percent: u64,
) -> Option<Function> {
    let _span = tracing::trace_span!("recompute").entered();
    let gaps = Gaps::of(function, liveness);
    let chooser = Chooser::new(&gaps, limit);
    let mut recipes = Recipes {
        original: function,
        by_value: table(function.vreg_count, None),
        copies: table(function.vreg_count, None),
        earlier_blocks: 0,
        latest: 0,
    };
    let mut must_stay = Marks::new(function.vreg_count);
    let (mut work, mut writes) = (0, Vec::new());
    for (id, block) in &function.blocks {
        must_stay.extend(block.transfer.args().iter().copied().filter_map(Src::reg));
        for (position, group) in (gaps.entries[id] + 1..).zip(&block.groups) {
            writes.extend(group.kind.may_overwrite(function).then_some(position));
            work += gaps.weights[gaps.entries[id] as usize] * group.range().len() as u64;
            if may_repeat(function, group) {
                results(function, group).for_each(|value| recipes.by_value[value] = Some(*group));
            }
        }
    }

    // A read cannot be repeated, for itself or for a value made from it, if a write comes while either is live.
    let last_live = |value: Vreg| gaps.of_value(value).last().map_or(0, |gap| gap.to);
    let may_be_stale = |read: Vreg, user: Vreg| {
        let next_write = writes.partition_point(|&write| Some(write) < gaps.definitions[read]);
        recipes.by_value[read].is_some_and(|group| group.kind != GroupKind::Pure)
            && writes.get(next_write).is_some_and(|&write| write < last_live(read).max(last_live(user)))
    };

    // Later values are considered first, as the operands that they rely on must then keep their registers.
    let mut candidates = Vec::new();
    for value in (0..function.vreg_count).rev().map(Vreg::new) {
        let Some(group) = recipes.by_value[value].filter(|_| !must_stay.contains(value)) else { continue };
        let repeated = operands(function, &group).filter(|&operand| recipes.leaf(operand).is_some());
        if repeated.chain([value]).any(|read| may_be_stale(read, value)) {
            continue;
        }
        let idle = gaps.of_value(value);
        let kept = || operands(function, &group).filter(|&operand| recipes.leaf(operand).is_none());
        let is_available =
            |operand: Vreg| idle.iter().all(|gap| !gap.ends_in_read || gaps.is_live_before(operand, gap.to));
        if idle.iter().any(|gap| chooser.crowding(gap) > 0) && kept().all(is_available) {
            must_stay.extend(kept());
            let leaves = operands(function, &group).filter_map(|operand| recipes.leaf(operand));
            let restore_cost = leaves.chain([group]).map(|group| cost_per_result(function, &group)).sum();
            candidates.push(Candidate { gaps: idle.to_vec(), fixed_cost: 0, restore_cost });
        }
    }
    let choice = chooser.choose(candidates.into_iter());
    if choice.gaps.is_empty() || choice.peak > tolerated || choice.cost > work * percent / 100 {
        return None;
    }
    let mut function = function.clone();
    restore_after_gaps(&mut function, &gaps, &choice.gaps, &mut recipes);
    Some(function)
}

fn may_repeat(function: &Function, group: &Group) -> bool {
    let insts = function.insts_of(group);
    let is_plain = |inst: &Inst| {
        inst.flags == FlagUse::None
            && inst.op().is_some_and(|op| op.peripheral().is_none_or(|unit| unit == Peripheral::Sfu))
    };
    // A step of a reduction would hold its operands in registers until it was repeated.
    let pins_operands = function.defines_whole_value(group) && operands(function, group).next().is_some();
    insts.len() <= LONGEST_RECIPE
        && !pins_operands
        && group.test.is_none()
        && match group.kind {
            GroupKind::Stream { .. } => true,
            GroupKind::Pure => insts.iter().all(is_plain),
            _ => false,
        }
}

pub(super) fn results<'a>(function: &'a Function, group: &Group) -> impl Iterator<Item = Vreg> + use<'a> {
    function.insts_of(group).iter().flat_map(Inst::defs)
}

/// What the group reads from outside itself.
pub(super) fn operands<'a>(function: &'a Function, group: &'a Group) -> impl Iterator<Item = Vreg> {
    let uses = function.insts_of(group).iter().flat_map(Inst::uses);
    uses.filter(|&used| results(function, group).all(|result| result != used))
}

fn cost_per_result(function: &Function, group: &Group) -> u64 {
    match group.kind {
        GroupKind::Stream { .. } => 1 + POINTER_COST / results(function, group).count().max(1) as u64,
        _ => group.range().len() as u64,
    }
}

struct Recipes<'a> {
    original: &'a Function,
    by_value: SecondaryMap<Vreg, Option<Group>>,
    /// The position and the name of each value's latest copy, until a read takes it.
    copies: SecondaryMap<Vreg, Option<(u32, Vreg)>>,
    /// The position of the latest copy in an earlier block, and of the latest of all.
    earlier_blocks: u32,
    latest: u32,
}

impl Recipes<'_> {
    /// The value's group, if that reads no register.
    fn leaf(&self, value: Vreg) -> Option<Group> {
        self.by_value[value].filter(|group| operands(self.original, group).next().is_none())
    }
}

impl Restorer for Recipes<'_> {
    fn restore(&mut self, function: &mut Function, value: Vreg, position: u32, out: &mut Vec<Group>) -> Vreg {
        self.latest = position;
        let is_near = |&(made, _): &(u32, Vreg)| made > self.earlier_blocks && made + SIBLING_REACH >= position;
        if let Some((_, name)) = self.copies[value].take().filter(is_near) {
            return name;
        }
        let Some(group) = self.by_value[value] else { return value };

        let mut insts: ArrayVec<Inst, LONGEST_RECIPE> = self.original.insts_of(&group).iter().copied().collect();
        let mut names = ArrayVec::<(Vreg, Vreg), LONGEST_RECIPE>::new();
        for inst in &mut insts {
            for operand in inst.uses_mut() {
                if let Some(&(_, name)) = names.iter().find(|entry| entry.0 == *operand) {
                    *operand = name;
                } else if self.leaf(*operand).is_some() {
                    *operand = self.restore(function, *operand, position, out);
                }
            }
            if let Dst::Reg(result) = &mut inst.dst {
                let name = function.new_vreg();
                if self.original.whole_values.contains(result) {
                    function.whole_values.insert(name);
                }
                self.copies[*result] = Some((position, name));
                names.push((core::mem::replace(result, name), name));
            }
        }
        out.push(function.add_group(group.kind, &insts));
        self.copies[value].take().map_or(value, |copy| copy.1)
    }

    fn before(&mut self, _function: &mut Function, next: Option<&Group>, _out: &mut Vec<Group>) {
        if next.is_none() {
            self.earlier_blocks = self.latest;
        }
    }
}
