//! Where a function defines each value, and how its loops nest.

use alloc::vec::Vec;
use qpuc_mir::{BlockId, Function, Group, Inst, SecondaryMap, Src, Vreg, table};

/// The moment just before a block's group, or its end. Points compare in the order of the layout.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Point {
    pub block: BlockId,
    pub group: usize,
}

impl Point {
    pub fn end_of(block: BlockId) -> Self {
        Self { block, group: usize::MAX }
    }
}

#[derive(Clone, Copy)]
pub(super) enum Definition {
    /// The payload, or a value that nothing defines.
    Outside,
    /// With its position among the block's phis.
    Phi(BlockId, usize),
    /// With its position in the group.
    Inst(Point, usize),
}

pub(super) struct Outline<'a> {
    pub function: &'a Function,
    pub definitions: SecondaryMap<Vreg, Definition>,
}

impl<'a> Outline<'a> {
    pub fn of(function: &'a Function) -> Self {
        let mut definitions = table(function.vreg_count, Definition::Outside);
        for (id, block) in &function.blocks {
            for (position, &phi) in block.phis.iter().enumerate() {
                definitions[phi] = Definition::Phi(id, position);
            }
        }
        for (point, group) in groups(function) {
            for (position, inst) in function.insts_of(group).iter().enumerate() {
                inst.for_each_def(|value| definitions[value] = Definition::Inst(point, position));
            }
        }
        Self { function, definitions }
    }

    pub fn group(&self, point: Point) -> &'a Group {
        &self.function.blocks[point.block].groups[point.group]
    }

    pub fn inst(&self, value: Vreg) -> Option<&'a Inst> {
        let Definition::Inst(point, position) = self.definitions[value] else { return None };
        Some(&self.function.insts_of(self.group(point))[position])
    }

    /// What the value is a plain copy of.
    pub fn copied(&self, value: Vreg) -> Option<Src> {
        self.inst(value).filter(|inst| **inst == Inst::mov(inst.dst, inst.srcs[0])).map(|inst| inst.srcs[0])
    }
}

pub(super) fn groups(function: &Function) -> impl Iterator<Item = (Point, &Group)> {
    function.blocks.iter().flat_map(|(id, block)| {
        block.groups.iter().enumerate().map(move |(position, group)| (Point { block: id, group: position }, group))
    })
}

/// A loop is the run of blocks from its header to the last that jumps back there.
pub(super) struct Loops {
    /// For each loop's header, the last block that jumps back to it.
    last_blocks: SecondaryMap<BlockId, Option<BlockId>>,
    /// The header of the innermost loop that starts before the block and takes it in.
    enclosing: SecondaryMap<BlockId, Option<BlockId>>,
}

impl Loops {
    pub fn of(function: &Function) -> Self {
        let mut last_blocks = table(function.blocks.len(), None);
        for (id, block) in &function.blocks {
            for header in block.transfer.successors().filter(|&target| target <= id) {
                last_blocks[header] = Some(id);
            }
        }
        let mut enclosing = table(function.blocks.len(), None);
        let mut open: Vec<BlockId> = Vec::new();
        for id in function.blocks.keys() {
            while open.last().is_some_and(|&header| last_blocks[header] < Some(id)) {
                open.pop();
            }
            enclosing[id] = open.last().copied();
            open.extend(last_blocks[id].map(|_| id));
        }
        Self { last_blocks, enclosing }
    }

    /// The furthest point in the layout that may run between leaving block `from` and arriving at `to`.
    pub fn furthest_between(&self, from: BlockId, to: Point) -> Point {
        let mut furthest = to;
        let mut inner = Some(to.block);
        while let Some(block) = inner.filter(|&block| block > from) {
            furthest = self.last_blocks[block].map_or(furthest, |last| furthest.max(Point::end_of(last)));
            inner = self.enclosing[block];
        }
        furthest
    }
}
