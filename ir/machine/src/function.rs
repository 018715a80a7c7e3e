//! Blocks, and the groups of instructions in them.

use crate::{Dst, Inst, Src, Vreg};
use alloc::{collections::BTreeSet, vec::Vec};
use core::ops::Range;
use cranelift_entity::{EntityRef, PrimaryMap, entity_impl};
use qpuc_isa::v3d::Rf;

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct BlockId(u32);
entity_impl!(BlockId, "block");

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum MemoryEffect {
    /// Reads what no earlier write has changed. A later one may.
    None,
    Reads,
    Writes,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum GroupKind {
    /// Arithmetic, which only its operands order.
    Pure,
    /// TMU writes up to the launch, then an `ldtmu` for each result word.
    Lookup(MemoryEffect),
    /// A write to `unifa`, then a load for each word. Streams with one `base` differ only by their byte `offset`.
    Stream {
        base: u32,
        offset: u32,
    },
    /// The read of the next varying or, on VC4, attribute. These come from a queue, so they keep their order.
    Varying,
    VpmLoad {
        row: u32,
    },
    VpmStore {
        row: Option<u32>,
    },
    /// Waits for the VPM stores, all of which come before it.
    VpmWait,
    /// Reads or changes the sample mask, which lookups depend on.
    SampleMask,
    /// No lookup is outstanding across it. It has the barrier request, if there is one.
    Barrier,
    /// Consecutive accesses to the tile buffer.
    Tile,
    /// The test of the block's branch, which comes last.
    Branch,
}

impl GroupKind {
    /// Whether memory may be different after it. Outside a fragment shader, the sample mask's kind is VC4's DMA.
    pub fn may_overwrite(self, function: &Function) -> bool {
        matches!(self, Self::Lookup(MemoryEffect::Writes) | Self::Barrier)
            || self == Self::SampleMask && !function.is_fragment
    }
}

/// The instructions at the start of a group that bring a boolean into flag A. The rest of the group is written as if
/// A were then that boolean. The test is skipped where a flag holds the boolean already.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Test {
    /// Equal keys are equal booleans.
    pub key: u32,
    pub length: u8,
    /// The instructions leave the boolean's opposite in A.
    pub inverted: bool,
}

/// A run of [`Function::insts`] that is ordered as one, because its instructions pass state through the hardware.
#[derive(Clone, Copy, Debug)]
pub struct Group {
    pub kind: GroupKind,
    pub test: Option<Test>,
    first: u32,
    end: u32,
}

impl Group {
    #[inline]
    pub fn range(&self) -> Range<usize> {
        self.first as usize..self.end as usize
    }
}

/// Which lanes a branch listens to.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Vote {
    /// The condition is the same in all lanes.
    Uniform,
    /// Only the lanes that hold an invocation count.
    Live,
}

/// How a block ends.
#[derive(Clone, Debug, PartialEq)]
pub enum Transfer {
    /// With an operand for each of the target's phis.
    Jump {
        target: BlockId,
        args: Vec<Src>,
    },
    /// To `any` if flag A is `expected` in any lane. Both targets have no phis and no other predecessor.
    Branch {
        vote: Vote,
        expected: bool,
        any: BlockId,
        otherwise: BlockId,
    },
    End,
}

impl Transfer {
    pub fn successors(&self) -> impl Iterator<Item = BlockId> + use<> {
        let targets = match *self {
            Self::Jump { target, .. } => [Some(target), None],
            Self::Branch { any, otherwise, .. } => [Some(any), Some(otherwise)],
            Self::End => [None, None],
        };
        targets.into_iter().flatten()
    }

    pub fn args(&self) -> &[Src] {
        if let Self::Jump { args, .. } = self { args } else { &[] }
    }
}

#[derive(Clone, Debug)]
pub struct Block {
    pub phis: Vec<Vreg>,
    pub groups: Vec<Group>,
    pub transfer: Transfer,
    pub loop_depth: u8,
    /// Every thread runs it exactly once.
    pub runs_once: bool,
}

/// Blocks are in their final order, in which definitions come before uses; the last one ends the thread.
#[derive(Clone, Debug, Default)]
pub struct Function {
    pub blocks: PrimaryMap<BlockId, Block>,
    /// The instructions of all groups.
    pub insts: Vec<Inst>,
    /// Values that are in a register when the thread starts.
    pub payload: Vec<(Vreg, Rf)>,
    /// A fragment shader, which cannot start in its final section and may lose all its lanes.
    pub is_fragment: bool,
    /// Words of each lane's scratch memory that are taken before any spill.
    pub scratch_words: u32,
    /// Values that must be right in dead quads, which a spill does not keep. A group that defines one needs that of
    /// those that it reads; any other group can do with a spilled copy.
    pub whole_values: BTreeSet<Vreg>,
    /// The driver's words that streams add to an index, and that point into a uniform buffer: the number of
    /// each, and how many bytes into its buffer that is.
    pub buffer_offsets: Vec<(u32, i32)>,
    pub vreg_count: usize,
    /// By value: its source line, or 0, as it is for those beyond the end.
    pub lines: Vec<u32>,
    /// The same by position in `insts`. Both are empty if the source has no lines.
    pub inst_lines: Vec<u32>,
}

impl Function {
    pub fn new_vreg(&mut self) -> Vreg {
        self.vreg_count += 1;
        Vreg::new(self.vreg_count - 1)
    }

    pub fn line_of(&self, value: Vreg) -> u32 {
        self.lines.get(value.index()).copied().unwrap_or(0)
    }

    /// The source line of each lookup that a group launches. No operand tells that, as they may all be other lines'.
    pub fn lookup_lines(&self, group: &Group) -> impl Iterator<Item = u32> {
        let launches = |&position: &usize| match self.insts[position].dst {
            Dst::Magic(magic) => magic.launches_lookup(),
            Dst::Port(port) => port.launches_lookup(),
            Dst::None | Dst::Reg(_) => false,
        };
        group.range().filter(launches).map(|position| self.inst_lines.get(position).copied().unwrap_or(0))
    }

    /// Makes a group of the instructions from position `first` on.
    pub fn group_from(&self, first: usize, kind: GroupKind, test: Option<Test>) -> Group {
        Group { kind, test, first: first as u32, end: self.insts.len() as u32 }
    }

    #[inline]
    pub fn add_group(&mut self, kind: GroupKind, insts: &[Inst]) -> Group {
        self.insts.extend_from_slice(insts);
        self.group_from(self.insts.len() - insts.len(), kind, None)
    }

    #[inline]
    pub fn insts_of(&self, group: &Group) -> &[Inst] {
        &self.insts[group.range()]
    }

    /// Whether the group defines one of the [`whole_values`](Self::whole_values).
    #[inline(always)]
    pub fn defines_whole_value(&self, group: &Group) -> bool {
        !self.whole_values.is_empty() && self.defines_any(group, &self.whole_values)
    }

    fn defines_any(&self, group: &Group, values: &BTreeSet<Vreg>) -> bool {
        self.insts_of(group).iter().flat_map(Inst::defs).any(|value| values.contains(&value))
    }

    /// The result words of a lookup.
    pub fn result_words(&self, group: &Group) -> usize {
        self.insts_of(group).iter().rev().take_while(|inst| inst.is_lookup_result()).count()
    }
}
