//! Runs the paired code on names: every read must find the value that it asks for in its register, on every path.
//!
//! Each block's entry state holds only what all the edges seen so far agree on. It can only shrink, so the walk ends.

use crate::allocation::{AllocatedBlock, Allocation};
use alloc::collections::BTreeSet;
use cranelift_entity::SecondaryMap;
use qpuc_isa::v3d::{Acc, Dest, Rf, Signals};
use qpuc_mir::{BlockId, EntityRef, Machine, Transfer, Vreg};

#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[error("instruction {position} of {block} expects {expected} in {home:?}, which holds {found:?}")]
pub struct WrongValue {
    block: BlockId,
    position: usize,
    expected: Vreg,
    home: Dest,
    found: Option<Vreg>,
}

const REGISTERS: usize = Rf::COUNT as usize;
const ACCUMULATORS: usize = 6;

/// What each register and then each accumulator certainly holds. The last entry is for writes that go nowhere.
#[derive(Clone, Copy, PartialEq)]
struct Contents([Option<Vreg>; Contents::NOWHERE + 1]);

impl Contents {
    const NOWHERE: usize = REGISTERS + ACCUMULATORS;

    fn index(home: Dest) -> usize {
        match home {
            Dest::Rf(register) => register.index().into(),
            Dest::Acc(accumulator) => REGISTERS + usize::from(accumulator.index()),
            _ => Self::NOWHERE,
        }
    }

    fn get(&self, home: Dest) -> Option<Vreg> {
        self.0[..Self::NOWHERE].get(Self::index(home)).copied().flatten()
    }

    fn set(&mut self, home: Dest, value: Option<Vreg>) {
        self.0[Self::index(home)] = value;
    }

    /// Copies made in an earlier iteration of a loop no longer hold a value that has been written again.
    fn define(&mut self, home: Dest, vreg: Vreg) {
        self.0.iter_mut().filter(|held| **held == Some(vreg)).for_each(|held| *held = None);
        self.set(home, Some(vreg));
    }
}

pub(super) fn check(allocation: &Allocation, machine: &Machine) -> Result<(), WrongValue> {
    let mut start = Contents([None; Contents::NOWHERE + 1]);
    allocation.payload.iter().for_each(|&(vreg, home)| start.set(home, Some(vreg)));
    let mut entries = SecondaryMap::<BlockId, Option<Contents>>::new();
    entries[BlockId::new(0)] = Some(start);
    let mut pending = BTreeSet::new();
    pending.insert(BlockId::new(0));
    while let Some(id) = pending.pop_first() {
        let Some(entry) = entries[id] else { continue };
        let exit = run(allocation, machine, id, entry)?;
        for successor in allocation.blocks[id].transfer.successors() {
            let mut merged = entries[successor].unwrap_or(exit);
            merged.0.iter_mut().zip(exit.0).for_each(|(held, other)| *held = held.filter(|_| *held == other));
            if entries[successor].replace(merged) != Some(merged) {
                pending.insert(successor);
            }
        }
    }
    Ok(())
}

fn run(
    allocation: &Allocation,
    machine: &Machine,
    block: BlockId,
    mut contents: Contents,
) -> Result<Contents, WrongValue> {
    let AllocatedBlock { bundles, moves, transfer, .. } = &allocation.blocks[block];
    let home = |vreg: Vreg| allocation.homes[vreg];
    let expect = |contents: &Contents, position, expected, home| match contents.get(home) {
        found if found == Some(expected) => Ok(()),
        found => Err(WrongValue { block, position, expected, home, found }),
    };
    let mut landing = None;
    for (position, bundle) in bundles.iter().enumerate() {
        for operation in bundle.each_operation() {
            for vreg in operation.reads.iter().filter_map(|read| read.value()) {
                expect(&contents, position, vreg, home(vreg))?;
            }
            if let Some((prior, dst)) = operation.prior.zip(operation.dst.reg()) {
                expect(&contents, position, prior, home(dst))?;
            }
        }
        bundle.defs().for_each(|vreg| contents.define(home(vreg), vreg));
        if bundle.signals.intersects(Signals::IMPLICIT_LOADS) {
            contents.set(machine.implicit(), bundle.loaded);
        }
        if let Some((home, late_result)) = landing {
            contents.set(home, late_result);
        }
        landing = bundle.signals.contains(Signals::LDVARY).then_some((machine.implicit(), bundle.late_result));
        if bundle.posts() {
            contents.set(Acc::R4.into(), None);
            landing = Some((Acc::R4.into(), bundle.late_result));
        }
        if bundle.ends_switch {
            contents.0[REGISTERS..].fill(None);
            contents.set(machine.implicit(), None);
        }
        contents.0[machine.registers(allocation.threads).into()..REGISTERS].fill(None);
    }
    moves.iter().for_each(|copy| contents.set(copy.to, contents.get(copy.from)));
    if let Transfer::Jump { target, args } = transfer {
        let phis = || allocation.blocks[*target].phis.iter().zip(args).filter(|(phi, _)| home(**phi) != Dest::Discard);
        for (&phi, arg) in phis() {
            arg.reg().map_or(Ok(()), |arg| expect(&contents, bundles.len(), arg, home(phi)))?;
        }
        phis().for_each(|(&phi, _)| contents.define(home(phi), phi));
    }
    Ok(contents)
}
