//! Joins each phi with its operands, so that they can share a word of scratch memory and need no copy through it.
//!
//! Values that share a word form a *class*, and no two of a class are ever live at once. An operand that overlaps its
//! phi's class is replaced by a copy at the end of its block, which does not. After that every phi has all its operands
//! in its class, which is the conventional SSA form of Sreedhar and others, "Translating Out of Static Single
//! Assignment Form". If the class is spilled, storing the operand is all that the phi needs.
//!
//! ```text
//! block1(i):                     block1(i):
//!     j = add i, 1                   j = add i, 1
//!     mov tmud, i         =>         mov tmud, i        j is written while i is live, so it cannot have its word
//!     jump block1(j)                 k = mov j          but k can
//!                                    jump block1(k)
//! ```

use super::gaps::Gaps;
use alloc::collections::BTreeMap;
use alloc::vec::Vec;
use core::mem::{replace, take};
use qpuc_mir::{
    BlockId, Dst, EntityRef, Function, GroupKind, Inst, Liveness, PrimaryMap, SecondaryMap, Src, Transfer, Vreg, table,
};

/// Returns each value's *leader*, the member that stands for its class.
pub(super) fn share_slots(function: &mut Function, liveness: &Liveness) -> PrimaryMap<Vreg, Vreg> {
    let gaps = Gaps::of(function, liveness);
    let mut classes = Classes {
        leaders: (0..function.vreg_count).map(Vreg::new).collect(),
        spans: table(function.vreg_count, BTreeMap::new()),
    };
    let mut blocks: Vec<BlockId> = function.blocks.keys().collect();
    // The innermost loops choose first, as a copy costs the most there.
    qpuc_mir::sort_by_rank(&mut blocks, |&id| u64::from(u8::MAX - function.blocks[id].loop_depth));
    for &id in &blocks {
        let Transfer::Jump { target, args } = &function.blocks[id].transfer else { continue };
        for (&phi, arg) in function.blocks[*target].phis.iter().zip(args) {
            if let Some(arg) = arg.reg() {
                classes.try_join(phi, arg, &gaps);
            }
        }
    }
    let mut leaders = (0..function.vreg_count).map(|value| classes.find(Vreg::new(value))).collect();
    blocks.into_iter().for_each(|id| copy_operands_into_class(function, id, &mut leaders));
    leaders
}

/// A union-find forest.
struct Classes {
    leaders: PrimaryMap<Vreg, Vreg>,
    /// By leader, once it has been looked at: the first and last position of each stretch in which a member is live.
    spans: SecondaryMap<Vreg, BTreeMap<u32, u32>>,
}

impl Classes {
    fn find(&mut self, mut value: Vreg) -> Vreg {
        while self.leaders[value] != value {
            let next = self.leaders[value];
            self.leaders[value] = self.leaders[next];
            value = next;
        }
        value
    }

    /// Joins the values' classes, unless some member of each is live at one position.
    fn try_join(&mut self, a: Vreg, b: Vreg, gaps: &Gaps) {
        let mut pair = [a, b].map(|value| self.find(value));
        for leader in pair {
            let spans = &mut self.spans[leader];
            if spans.is_empty() {
                spans.extend(gaps.of_value(leader).iter().map(|gap| gap.span().into_inner()));
            }
        }
        qpuc_mir::sort_by_rank(&mut pair, |&leader| self.spans[leader].len() as u64);
        let [small, large] = pair;
        let overlaps = |(&first, &last): (&u32, &u32)| {
            self.spans[large].range(..=last).next_back().is_some_and(|(_, &other_last)| other_last >= first)
        };
        if small != large && !self.spans[small].iter().any(overlaps) {
            let moved = take(&mut self.spans[small]);
            self.spans[large].extend(moved);
            self.leaders[small] = large;
        }
    }
}

fn copy_operands_into_class(function: &mut Function, id: BlockId, leaders: &mut PrimaryMap<Vreg, Vreg>) {
    let Transfer::Jump { target, mut args } = function.blocks[id].transfer.clone() else { return };
    let wanted: Vec<Vreg> = function.blocks[target].phis.iter().map(|&phi| leaders[phi]).collect();
    let mut overwritten = wanted.clone();
    qpuc_mir::sort(&mut overwritten);
    // An operand whose own word is about to be overwritten is first moved out of the way.
    for is_first_step in [true, false] {
        for (arg, &class) in args.iter_mut().zip(&wanted) {
            let Some(own) = arg.reg().map(|vreg| leaders[vreg]).filter(|&own| own != class) else { continue };
            if !is_first_step || overwritten.binary_search(&own).is_ok() {
                let copy = function.new_vreg();
                leaders.push(if is_first_step { copy } else { class });
                let inst = Inst::mov(Dst::Reg(copy), replace(arg, Src::Reg(copy)));
                let group = function.add_group(GroupKind::Pure, &[inst]);
                function.blocks[id].groups.push(group);
            }
        }
    }
    debug_assert!(args.iter().zip(&wanted).all(|(arg, &class)| arg.reg().is_none_or(|arg| leaders[arg] == class)));
    function.blocks[id].transfer = Transfer::Jump { target, args };
}
