//! Gives the reads of dropped values copies of their own, each made in the reader's block.

use super::Recipes;
use crate::spill::gaps::Gaps;
use crate::spill::recompute::operands;
use alloc::collections::{BTreeMap, BTreeSet};
use alloc::{vec, vec::Vec};
use qpuc_mir::{Dst, Function, Group, GroupKind, Inst, Src, Test, Transfer, Vreg};

/// A group as it was before any of its operands were renamed.
struct Original {
    kind: GroupKind,
    test: Option<Test>,
    insts: Vec<Inst>,
    /// Those of its operands that are dropped too.
    dropped_operands: Vec<Vreg>,
    /// The length of the longest chain of those.
    depth: u32,
}

impl Original {
    /// Makes a group like it that reads the `copies` of its operands, and adds its results to those.
    fn repeat(&self, function: &mut Function, copies: &mut BTreeMap<Vreg, Vreg>) -> Group {
        let first = function.insts.len();
        for &(mut inst) in &self.insts {
            for operand in inst.uses_mut() {
                *operand = copies.get(operand).copied().unwrap_or(*operand);
            }
            if let Dst::Reg(result) = &mut inst.dst {
                let copy = function.new_vreg();
                copies.insert(core::mem::replace(result, copy), copy);
            }
            function.insts.push(inst);
        }
        // A test that defines a value must never be skipped, so it gets a key that no other has.
        let defines = |test: &Test| self.insts[..test.length.into()].iter().any(|inst| inst.dst.reg().is_some());
        let test = self.test.map(|test| if defines(&test) { Test { key: !(first as u32), ..test } } else { test });
        function.group_from(first, self.kind, test)
    }
}

pub(super) struct Copier<'a> {
    gaps: &'a Gaps,
    originals: BTreeMap<Vreg, Original>,
    /// The copy of each value in the current block.
    copies: BTreeMap<Vreg, Vreg>,
}

impl<'a> Copier<'a> {
    pub fn new(Recipes { function, by_value }: &Recipes<'_>, gaps: &'a Gaps, dropped: &BTreeSet<Vreg>) -> Self {
        let mut in_order = Vec::from_iter(dropped.iter().copied());
        qpuc_mir::sort_by_rank(&mut in_order, |&value| gaps.definitions[value].map_or(0, u64::from));
        let mut originals = BTreeMap::<Vreg, Original>::new();
        for value in in_order {
            let group = by_value[value].expect("only what can be repeated is dropped");
            let dropped_operands =
                Vec::from_iter(operands(function, &group).filter(|operand| dropped.contains(operand)));
            let depth = dropped_operands.iter().fold(0, |depth, operand| depth.max(originals[operand].depth + 1));
            let insts = function.insts_of(&group).to_vec();
            originals.insert(value, Original { kind: group.kind, test: group.test, insts, dropped_operands, depth });
        }
        Self { gaps, originals, copies: BTreeMap::new() }
    }

    /// Gives copies to each value's reads from its position on.
    pub fn replace_reads(&mut self, function: &mut Function, from: &BTreeMap<Vreg, u32>) {
        let is_replaced = |value: Vreg, position: u32| from.get(&value).is_some_and(|&first| position >= first);
        for id in function.blocks.keys() {
            self.copies.clear();
            let (mut out, mut position) = (Vec::new(), self.gaps.entries[id] + 1);
            for group in core::mem::take(&mut function.blocks[id].groups) {
                for index in group.range() {
                    let mut inst = function.insts[index];
                    for value in inst.uses_mut().filter(|value| is_replaced(**value, position)) {
                        *value = self.copy_of(function, *value, &mut out);
                    }
                    function.insts[index] = inst;
                }
                out.push(group);
                position += 1;
            }
            let mut transfer = core::mem::replace(&mut function.blocks[id].transfer, Transfer::End);
            if let Transfer::Jump { args, .. } = &mut transfer {
                for arg in args {
                    if let Some(value) = arg.reg().filter(|&value| is_replaced(value, position)) {
                        *arg = Src::Reg(self.copy_of(function, value, &mut out));
                    }
                }
            }
            (function.blocks[id].groups, function.blocks[id].transfer) = (out, transfer);
        }
    }

    /// Adds the groups that this block still lacks for the value. Going depth first keeps few of them live at once.
    fn copy_of(&mut self, function: &mut Function, value: Vreg, out: &mut Vec<Group>) -> Vreg {
        let mut wanted = vec![value];
        while let Some(&next) = wanted.last() {
            if self.copies.contains_key(&next) {
                wanted.pop();
                continue;
            }
            let original = &self.originals[&next];
            let missing = original.dropped_operands.iter().filter(|operand| !self.copies.contains_key(operand));
            match missing.max_by_key(|&operand| self.originals[operand].depth) {
                Some(&deepest) => wanted.push(deepest),
                None => out.push(original.repeat(function, &mut self.copies)),
            }
        }
        self.copies[&value]
    }
}
