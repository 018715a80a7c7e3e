//! Confirms what every step of the back end assumes of a [`Function`], in time near its size.
//!
//! The edges are checked first, then the [shape](groups) of each group, then the SSA form, as each relies on the last.

mod groups;

use crate::{BlockId, Dominance, Function, GroupKind, Inst, Src, Transfer, Vreg, table};
use alloc::boxed::Box;
use bitvec::vec::BitVec;
use core::fmt::{self, Display, Formatter};
use cranelift_entity::{EntityRef, SecondaryMap};

/// The first broken rule that was found. It is always a bug in the compiler.
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
#[error("{block}, {site}: {cause}")]
pub struct Invalid {
    pub block: BlockId,
    pub site: Site,
    pub cause: Cause,
}

/// A part of a block.
#[derive(Clone, Debug, PartialEq)]
pub enum Site {
    /// Its phis, or the payload.
    Entry,
    /// A group as a whole, counted from 0.
    Group(usize),
    /// An instruction, counted from 0 through all the block's groups.
    Inst(usize, Box<Inst>),
    Transfer,
}

impl Display for Site {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        match self {
            Self::Entry => f.write_str("at its entry"),
            Self::Group(position) => write!(f, "group {position}"),
            Self::Inst(position, inst) => write!(f, "instruction {position} (`{inst}`)"),
            Self::Transfer => f.write_str("at its end"),
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Cause {
    #[error("the last block, and no other, must end the thread")]
    MisplacedEnd,
    #[error("{0} is the first block or does not exist")]
    BadTarget(BlockId),
    #[error("the jump has {args} operands, but its target has {phis} phis")]
    OperandCount { args: usize, phis: usize },
    #[error("a phi's operand must be a value or undefined")]
    OperandNotInRegister,
    #[error("{0} is the target of a branch, so it may have no phis and no other predecessor")]
    SharedBranchTarget(BlockId),
    #[error("the edge goes back to {0}, which does not dominate it")]
    Irreducible(BlockId),
    #[error("nothing jumps to the first block, so it may have no phis")]
    PhiAtStart,
    #[error("a block that branches, and no other, has the branch's test as its last group")]
    MisplacedBranchTest,
    #[error("its instructions do not exist, or belong to another group too")]
    BadRange,
    #[error("its test must be arithmetic that ends with one push of the flags and then only updates")]
    BadTest,
    #[error("its test shares a key with another, so either may be skipped, yet one defines a value")]
    SkippableDefinition,
    #[error("only a group's test may set the flags")]
    SetsFlags,
    #[error("it reads the flags, but its group has no test")]
    ReadsUntestedFlags,
    #[error("it has a prior value but no register to keep it in")]
    PriorWithoutResult,
    #[error("it does not belong in a group of kind {0:?}")]
    WrongGroup(GroupKind),
    #[error("a group of kind {0:?} must be {1}")]
    BadShape(GroupKind, &'static str),
    #[error("{0} is beyond the function's count of values")]
    UnknownValue(Vreg),
    #[error("{0} is already defined in {1}")]
    Redefined(Vreg, BlockId),
    #[error("{0} is read before any definition")]
    Undefined(Vreg),
    #[error("{0} is defined in {1}, which some path to here avoids")]
    NotDominated(Vreg, BlockId),
}

pub fn validate(function: &Function) -> Result<(), Invalid> {
    check_edges(function)?;
    let mut grouped = BitVec::repeat(false, function.insts.len());
    for id in function.blocks.keys() {
        groups::check_block(function, id, &mut grouped)?;
    }
    groups::check_test_keys(function)?;
    let dominance = Dominance::of(function);
    let mut values = Definitions { function, dominance, homes: table(function.vreg_count, None) };
    function.blocks.keys().try_for_each(|id| values.check_block(id))
}

fn check_edges(function: &Function) -> Result<(), Invalid> {
    let entry = BlockId::new(0);
    match function.blocks.get(entry) {
        None => return Err(Invalid { block: entry, site: Site::Transfer, cause: Cause::MisplacedEnd }),
        Some(first) if first.phis.is_empty() => {}
        Some(_) => return Err(Invalid { block: entry, site: Site::Entry, cause: Cause::PhiAtStart }),
    }
    let mut edges_into = table(function.blocks.len(), 0);
    for (id, block) in &function.blocks {
        for target in block.transfer.successors() {
            if target == entry || !function.blocks.is_valid(target) {
                return Err(Invalid { block: id, site: Site::Transfer, cause: Cause::BadTarget(target) });
            }
            edges_into[target] += 1;
        }
    }
    for id in function.blocks.keys() {
        check_transfer(function, id, &edges_into).map_err(|cause| Invalid {
            block: id,
            site: Site::Transfer,
            cause,
        })?;
    }
    Ok(())
}

fn check_transfer(function: &Function, id: BlockId, edges_into: &SecondaryMap<BlockId, u32>) -> Result<(), Cause> {
    let transfer = &function.blocks[id].transfer;
    if (*transfer == Transfer::End) != (function.blocks.keys().next_back() == Some(id)) {
        return Err(Cause::MisplacedEnd);
    }
    for target in transfer.successors() {
        let phis = function.blocks[target].phis.len();
        match transfer {
            Transfer::Jump { args, .. } if args.len() != phis => {
                return Err(Cause::OperandCount { args: args.len(), phis });
            }
            Transfer::Branch { .. } if phis > 0 || edges_into[target] > 1 => {
                return Err(Cause::SharedBranchTarget(target));
            }
            _ => {}
        }
    }
    let in_registers = transfer.args().iter().all(|arg| matches!(arg, Src::Reg(_) | Src::None));
    if in_registers { Ok(()) } else { Err(Cause::OperandNotInRegister) }
}

/// Walks the blocks in order, which puts each definition before its uses.
struct Definitions<'a> {
    function: &'a Function,
    dominance: Dominance,
    /// The block that defines each value seen so far.
    homes: SecondaryMap<Vreg, Option<BlockId>>,
}

impl Definitions<'_> {
    fn check_block(&mut self, id: BlockId) -> Result<(), Invalid> {
        let (function, block) = (self.function, &self.function.blocks[id]);
        let invalid = |site, cause| Invalid { block: id, site, cause };
        let payload = if id == BlockId::new(0) { &function.payload[..] } else { &[] };
        for value in payload.iter().map(|entry| entry.0).chain(block.phis.iter().copied()) {
            self.define(value, id).map_err(|cause| invalid(Site::Entry, cause))?;
        }
        for (position, inst) in block.groups.iter().flat_map(|group| function.insts_of(group)).enumerate() {
            let here = |cause| invalid(Site::Inst(position, Box::new(*inst)), cause);
            inst.uses().try_for_each(|value| self.read(value, id)).map_err(here)?;
            inst.defs().try_for_each(|value| self.define(value, id)).map_err(here)?;
        }
        for value in block.transfer.args().iter().filter_map(|arg| arg.reg()) {
            self.read(value, id).map_err(|cause| invalid(Site::Transfer, cause))?;
        }
        match block.transfer.successors().find(|&target| target <= id && !self.dominance.dominates(target, id)) {
            Some(target) => Err(invalid(Site::Transfer, Cause::Irreducible(target))),
            None => Ok(()),
        }
    }

    fn define(&mut self, value: Vreg, block: BlockId) -> Result<(), Cause> {
        if value.index() >= self.function.vreg_count {
            return Err(Cause::UnknownValue(value));
        }
        self.homes[value].replace(block).map_or(Ok(()), |earlier| Err(Cause::Redefined(value, earlier)))
    }

    fn read(&self, value: Vreg, block: BlockId) -> Result<(), Cause> {
        match self.homes[value] {
            None => Err(Cause::Undefined(value)),
            Some(home) if self.dominance.dominates(home, block) => Ok(()),
            Some(home) => Err(Cause::NotDominated(value, home)),
        }
    }
}
