//! Joins each phi with its operands, so that they can share a word of scratch memory and need no copy through it.

use super::gaps::Gaps;
use alloc::collections::BTreeMap;
use alloc::{vec, vec::Vec};
use core::cmp::Reverse;
use core::mem::{replace, take};
use qpuc_mir::{BlockId, Dst, EntityRef, Function, GroupKind, Inst, Liveness, Src, Transfer, Vreg};

/// Returns, by value, the one that stands for its class. No two of a class are live at once. An operand that cannot
/// join its phi is replaced by a copy that can.
pub(super) fn share_slots(function: &mut Function, liveness: &Liveness) -> Vec<Vreg> {
    let gaps = Gaps::of(function, liveness);
    let mut classes = Classes {
        leaders: (0..function.vreg_count).map(Vreg::new).collect(),
        spans: vec![BTreeMap::new(); function.vreg_count],
    };
    let mut blocks: Vec<BlockId> = function.blocks.keys().collect();
    blocks.sort_by_key(|&id| Reverse(function.blocks[id].loop_depth));
    for &id in &blocks {
        let Transfer::Jump { target, args } = &function.blocks[id].transfer else { continue };
        for (&phi, arg) in function.blocks[*target].phis.iter().zip(args) {
            arg.reg().into_iter().for_each(|arg| classes.try_join(phi, arg, &gaps));
        }
    }
    let mut leaders: Vec<Vreg> = (0..function.vreg_count).map(|value| classes.find(Vreg::new(value))).collect();
    blocks.into_iter().for_each(|id| copy_strangers(function, id, &mut leaders));
    leaders
}

struct Classes {
    leaders: Vec<Vreg>,
    /// By leader, once it has been looked at: the first and last position of each stretch in which a member is live.
    spans: Vec<BTreeMap<u32, u32>>,
}

impl Classes {
    fn find(&mut self, mut value: Vreg) -> Vreg {
        while self.leaders[value.index()] != value {
            let next = self.leaders[value.index()];
            self.leaders[value.index()] = self.leaders[next.index()];
            value = next;
        }
        value
    }

    fn try_join(&mut self, a: Vreg, b: Vreg, gaps: &Gaps) {
        let mut pair = [a, b].map(|value| self.find(value));
        for leader in pair {
            let spans = &mut self.spans[leader.index()];
            if spans.is_empty() {
                spans.extend(gaps.of_value(leader).iter().map(|gap| gap.span().into_inner()));
            }
        }
        pair.sort_by_key(|leader| self.spans[leader.index()].len());
        let [small, large] = pair.map(Vreg::index);
        let overlaps = |(&first, &last): (&u32, &u32)| {
            self.spans[large].range(..=last).next_back().is_some_and(|(_, &other_last)| other_last >= first)
        };
        if small != large && !self.spans[small].iter().any(overlaps) {
            let moved = take(&mut self.spans[small]);
            self.spans[large].extend(moved);
            self.leaders[small] = pair[1];
        }
    }
}

fn copy_strangers(function: &mut Function, id: BlockId, leaders: &mut Vec<Vreg>) {
    let Transfer::Jump { target, mut args } = function.blocks[id].transfer.clone() else { return };
    let wanted: Vec<Vreg> = function.blocks[target].phis.iter().map(|phi| leaders[phi.index()]).collect();
    let mut overwritten = wanted.clone();
    overwritten.sort_unstable();
    // An operand whose own word is about to be overwritten is first moved out of the way.
    for is_first_step in [true, false] {
        for (arg, &class) in args.iter_mut().zip(&wanted) {
            let Some(own) = arg.reg().map(|vreg| leaders[vreg.index()]).filter(|&own| own != class) else { continue };
            if !is_first_step || overwritten.binary_search(&own).is_ok() {
                let copy = function.new_vreg();
                leaders.push(if is_first_step { copy } else { class });
                let inst = Inst::mov(Dst::Reg(copy), replace(arg, Src::Reg(copy)));
                let group = function.add_group(GroupKind::Pure, &[inst]);
                function.blocks[id].groups.push(group);
            }
        }
    }
    function.blocks[id].transfer = Transfer::Jump { target, args };
}
