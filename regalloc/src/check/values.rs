//! Shows that each operand of the relieved function is the value that the selected function has in its place.
//!
//! The proof works backwards from the reads. A *claim* says that a value, or a scratch word at some point, holds what
//! selection called `v`. Each claim is true at once, is false, or rests on claims about earlier points:
//!
//! ```text
//! selected               relieved                 claims, read from the bottom up
//! v1 = eidx              v1 = eidx                v1 is v1: true
//! v2 = add v1, 4         store v1 in word 0       word 0 holds v1, if v1 is v1
//! ...                    ...
//!                        v7 = fill word 0         v7 is v1, if word 0 holds v1 here
//!                        v8 = add v7, 4           v8 is v2, as the groups are alike, if v7 is v1
//! mov tmud, v2           mov tmud, v8             v8 is v2?
//! ```
//!
//! A claim about a word follows every path back to the latest store. Where it crosses the phi that it names, it becomes
//! a claim about that edge's operand, which is how a phi that lives in memory is confirmed.
//!
//! A claim that comes up again is not looked at twice. That is sound round a loop, by induction on the trips, and a
//! stale value cannot pass for a fresh one, as the path into the first trip holds none. The work for a word is thus its
//! live range, and is constant if it has only one store.

use super::outline::{Definition, Loops, Outline, Point, groups};
use super::scratch::{Access, computes_base, is_added};
use alloc::collections::{BTreeMap, BTreeSet};
use alloc::{boxed::Box, vec::Vec};
use core::fmt::{self, Display, Formatter};
use qpuc_isa::v3d::Peripheral;
use qpuc_mir::{
    BlockId, Dominance, Dst, EntityRef, Function, Group, GroupKind, Inst, MemoryEffect, Site, Src, Transfer, Vreg,
};

/// A read, in the relieved function, that may not see what it should.
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
#[error("{block}, {site}: {mismatch}")]
pub struct WrongMeaning {
    pub block: BlockId,
    pub site: Site,
    pub mismatch: Mismatch,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Mismatch {
    #[error("it differs from what was selected in more than the names of its operands")]
    Changed,
    #[error("it was added, and is neither a spill nor free of effects")]
    AddedEffect,
    #[error("scratch word {0} is not among those set aside for spills")]
    ForeignWord(u32),
    #[error("it relies on {found} being {wanted}, which it is not")]
    OtherValue { found: Vreg, wanted: Meaning },
    #[error("it relies on scratch word {word} holding {wanted}, but on some path nothing is stored there")]
    NeverStored { word: u32, wanted: Meaning },
    #[error("it relies on {found} loading {wanted} again, but memory may have been written since")]
    StaleLoad { found: Vreg, wanted: Vreg },
}

/// What a value or a word should hold.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Meaning {
    Selected(Vreg),
    ScratchBase,
}

impl Display for Meaning {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        match self {
            Self::Selected(value) => write!(f, "{value}"),
            Self::ScratchBase => f.write_str("the address of the scratch memory"),
        }
    }
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Holder {
    Value(Vreg),
    Word(u32, Point),
}

struct Prover<'a> {
    selected: Outline<'a>,
    relieved: Outline<'a>,
    dominance: Dominance,
    loops: Loops,
    /// By word: its stores, in the order of the layout.
    stores: BTreeMap<u32, Vec<(Point, Vreg)>>,
    /// Each of the shader's own writes to memory: its point in the relieved function, and the furthest point that it or
    /// any before it had in the selected one.
    writes: Vec<(Point, Point)>,
    seen: BTreeSet<(Holder, Meaning)>,
    pending: Vec<(Holder, Meaning)>,
}

pub(super) fn check(selected: &Function, relieved: &Function) -> Result<(), WrongMeaning> {
    if selected.blocks.len() != relieved.blocks.len() || selected.payload != relieved.payload {
        return Err(WrongMeaning { block: BlockId::new(0), site: Site::Entry, mismatch: Mismatch::Changed });
    }
    let mut prover = Prover::new(selected, relieved);
    for (id, block) in &relieved.blocks {
        if !prover.dominance.is_reachable(id) {
            continue;
        }
        let wrong = |site, mismatch| WrongMeaning { block: id, site, mismatch };
        let mut position = 0;
        for group in &block.groups {
            for index in group.range() {
                let site = || Site::Inst(position, Box::new(relieved.insts[index]));
                prover.check_inst(group, index).map_err(|mismatch| wrong(site(), mismatch))?;
                position += 1;
            }
        }
        prover.check_transfer(id).map_err(|mismatch| wrong(Site::Transfer, mismatch))?;
    }
    Ok(())
}

impl<'a> Prover<'a> {
    fn new(selected: &'a Function, relieved: &'a Function) -> Self {
        let is_write = |(_, group): &(Point, &Group)| group.kind.may_overwrite(selected);
        // An empty barrier starts where the next group does, so a write is known by both of its ends.
        let identity = |point: Point, group: &Group| (point.block, group.range().start, group.range().end);
        let mut selected_writes = BTreeMap::new();
        for (point, group) in groups(selected).filter(is_write) {
            selected_writes.entry(identity(point, group)).or_insert(point);
        }
        let mut stores = BTreeMap::<u32, Vec<_>>::new();
        let mut writes: Vec<(Point, Point)> = Vec::new();
        for (point, group) in groups(relieved).filter(is_write) {
            if let Some(Access { word, stored: Some(value), .. }) = Access::of(selected, relieved, group) {
                stores.entry(word).or_default().push((point, value));
            } else if let Some(&origin) = selected_writes.get(&identity(point, group)) {
                writes.push((point, writes.last().map_or(origin, |last| origin.max(last.1))));
            }
        }
        Self {
            selected: Outline::of(selected),
            relieved: Outline::of(relieved),
            dominance: Dominance::of(relieved),
            loops: Loops::of(relieved),
            stores,
            writes,
            seen: BTreeSet::new(),
            pending: Vec::new(),
        }
    }

    /// An added instruction that has no effect matters only once a claim leads to it.
    fn check_inst(&mut self, group: &Group, index: usize) -> Result<(), Mismatch> {
        let (selected, relieved) = (self.selected.function, self.relieved.function);
        if !is_added(selected, group) {
            let (inst, original) = (&relieved.insts[index], &selected.insts[index]);
            if inst.defs().any(|result| original.defs().all(|other| other != result)) {
                return Err(Mismatch::Changed);
            }
            self.claim_alike(inst, original).ok_or(Mismatch::Changed)?;
        } else if let Some(Access { base, word, .. }) = Access::of(selected, relieved, group) {
            if !(selected.scratch_words..relieved.scratch_words).contains(&word) {
                return Err(Mismatch::ForeignWord(word));
            }
            self.claim(Holder::Value(base), Meaning::ScratchBase);
        } else if !is_repeatable(relieved, group) {
            return Err(Mismatch::AddedEffect);
        }
        self.settle()
    }

    fn check_transfer(&mut self, id: BlockId) -> Result<(), Mismatch> {
        let (transfer, original) =
            (&self.relieved.function.blocks[id].transfer, &self.selected.function.blocks[id].transfer);
        match (transfer, original) {
            (Transfer::Jump { target, args }, Transfer::Jump { target: meant, args: meant_args })
                if target == meant =>
            {
                for (&phi, &arg) in self.relieved.function.blocks[*target].phis.iter().zip(args) {
                    match self.selected.definitions[phi] {
                        Definition::Phi(block, position) if block == *target => {
                            self.claim_operand(arg, meant_args[position]).ok_or(Mismatch::Changed)?;
                        }
                        _ => return Err(Mismatch::Changed),
                    }
                }
                self.settle()
            }
            _ if transfer == original => Ok(()),
            _ => Err(Mismatch::Changed),
        }
    }

    fn claim(&mut self, holder: Holder, wanted: Meaning) {
        // A value that kept its name kept its instruction, whose operands are checked where it stands.
        let kept_its_name = matches!((holder, wanted), (Holder::Value(a), Meaning::Selected(b)) if a == b);
        if !kept_its_name && self.seen.insert((holder, wanted)) {
            self.pending.push((holder, wanted));
        }
    }

    /// `None` if the operands cannot be equal.
    fn claim_operand(&mut self, found: Src, wanted: Src) -> Option<()> {
        match (found, wanted) {
            (Src::Reg(found), Src::Reg(wanted)) => self.claim(Holder::Value(found), Meaning::Selected(wanted)),
            _ if found == wanted => {}
            _ => return None,
        }
        Some(())
    }

    /// `None` if the instructions differ in more than their values' names. A result that nobody reads may be dropped.
    fn claim_alike(&mut self, found: &Inst, wanted: &Inst) -> Option<()> {
        let bare = |inst: &Inst| {
            let dst = if inst.dst.reg().is_some() { Dst::None } else { inst.dst };
            Inst { dst, srcs: [Src::None; 2], prior: Src::None, ..*inst }
        };
        (bare(found) == bare(wanted)).then_some(())?;
        self.claim_operand(found.srcs[0], wanted.srcs[0])?;
        self.claim_operand(found.srcs[1], wanted.srcs[1])?;
        self.claim_operand(found.prior, wanted.prior)
    }

    fn settle(&mut self) -> Result<(), Mismatch> {
        while let Some((holder, wanted)) = self.pending.pop() {
            match holder {
                Holder::Value(found) => self.follow_value(found, wanted)?,
                Holder::Word(word, point) => self.follow_word(word, point, wanted)?,
            }
        }
        Ok(())
    }

    fn follow_value(&mut self, found: Vreg, wanted: Meaning) -> Result<(), Mismatch> {
        let copied = self.relieved.copied(found);
        if let Some(Src::Reg(source)) = copied {
            self.claim(Holder::Value(source), wanted);
            return Ok(());
        }
        if let Definition::Inst(point, _) = self.relieved.definitions[found] {
            let access = Access::of(self.selected.function, self.relieved.function, self.relieved.group(point));
            if let Some(fill) = access {
                self.claim(Holder::Word(fill.word, point), wanted);
                return Ok(());
            }
        }
        let other_value = Mismatch::OtherValue { found, wanted };
        let Meaning::Selected(wanted) = wanted else {
            return if computes_base(&self.relieved, found) { Ok(()) } else { Err(other_value) };
        };
        match self.selected.copied(wanted) {
            Some(Src::Reg(source)) => self.claim(Holder::Value(found), Meaning::Selected(source)),
            Some(word @ Src::Word(_)) if copied == Some(word) => {}
            _ => {
                let (point, origin) = self.claim_repetition(found, wanted).ok_or(other_value)?;
                if self.selected.group(origin).kind != GroupKind::Pure && self.is_written_between(origin, point) {
                    return Err(Mismatch::StaleLoad { found, wanted });
                }
            }
        }
        Ok(())
    }

    /// Gives the points of the two values' groups, if the first repeats the second. Whole groups are compared, as their
    /// instructions pass state through the hardware.
    fn claim_repetition(&mut self, found: Vreg, wanted: Vreg) -> Option<(Point, Point)> {
        let Definition::Inst(point, position) = self.relieved.definitions[found] else { return None };
        let Definition::Inst(origin, original_position) = self.selected.definitions[wanted] else { return None };
        let (copy, original) = (self.relieved.group(point), self.selected.group(origin));
        let is_alike = position == original_position
            && (copy.kind, copy.range().len()) == (original.kind, original.range().len())
            && known_test(self.relieved.function, copy) == known_test(self.selected.function, original);
        (is_alike && is_repeatable(self.selected.function, original)).then_some(())?;
        for (inst, meant) in self.relieved.function.insts_of(copy).iter().zip(self.selected.function.insts_of(original))
        {
            self.claim_alike(inst, meant)?;
        }
        Some((point, origin))
    }

    /// Whether a write that selection put after `origin` may run before the relieved function's `point`.
    fn is_written_between(&self, origin: Point, point: Point) -> bool {
        let furthest = self.loops.furthest_between(origin.block, point);
        let earlier = &self.writes[..self.writes.partition_point(|write| write.0 < furthest)];
        earlier.last().is_some_and(|write| write.1 > origin)
    }

    fn follow_word(&mut self, word: u32, point: Point, wanted: Meaning) -> Result<(), Mismatch> {
        let phi = match wanted {
            Meaning::Selected(value) => match (self.selected.definitions[value], self.selected.copied(value)) {
                (Definition::Phi(block, position), _) => Some((block, position)),
                // A copy may be of a phi, which the walk must know by its own name.
                (_, Some(Src::Reg(source))) => {
                    self.claim(Holder::Word(word, point), Meaning::Selected(source));
                    return Ok(());
                }
                _ => None,
            },
            Meaning::ScratchBase => None,
        };
        let stores = self.stores.get(&word).map_or(&[][..], Vec::as_slice);
        if let Some(&(store, value)) = stores[..stores.partition_point(|store| store.0 < point)].last() {
            // A sole store that is on every path needs no walk, unless the wanted phi lies on the way to it.
            let is_sole = stores.len() == 1
                && self.dominance.dominates(store.block, point.block)
                && phi.is_none_or(|(block, _)| block <= store.block);
            if store.block == point.block || is_sole {
                self.claim(Holder::Value(value), wanted);
                return Ok(());
            }
        }
        if point.block == BlockId::new(0) {
            return Err(Mismatch::NeverStored { word, wanted });
        }
        for edge in 0..self.dominance.predecessors[point.block].len() {
            let predecessor = self.dominance.predecessors[point.block][edge];
            let wanted_there = match phi {
                // Anything will do for an undefined operand.
                Some((block, position)) if block == point.block => {
                    self.selected.function.blocks[predecessor].transfer.args()[position].reg().map(Meaning::Selected)
                }
                _ => Some(wanted),
            };
            if let Some(wanted) = wanted_there {
                self.claim(Holder::Word(word, Point::end_of(predecessor)), wanted);
            }
        }
        Ok(())
    }
}

/// The group's test, less the key of one that defines a value. Validation has shown that no other test has that key.
fn known_test(function: &Function, group: &Group) -> Option<(Option<u32>, u8, bool)> {
    let test = group.test?;
    let defines = function.insts_of(group)[..test.length.into()].iter().any(|inst| inst.dst.reg().is_some());
    Some(((!defines).then_some(test.key), test.length, test.inverted))
}

/// Whether the group has no effect, and its results depend only on its operands and, for a load, on memory.
fn is_repeatable(function: &Function, group: &Group) -> bool {
    let is_arithmetic =
        |inst: &Inst| inst.op().and_then(|op| op.peripheral()).is_none_or(|unit| unit == Peripheral::Sfu);
    matches!(group.kind, GroupKind::Pure | GroupKind::Stream { .. } | GroupKind::Lookup(MemoryEffect::None))
        && function.insts_of(group).iter().all(is_arithmetic)
}
