//! Which blocks every path to a block must pass through.
//!
//! Blocks are laid out so that only a loop's edges go backwards, and those lead to a block that dominates them. So one
//! forward walk finds each block's immediate dominator, as the nearest common ancestor of its earlier predecessors
//! (Cooper, Harvey and Kennedy, "A Simple, Fast Dominance Algorithm"). Numbering the tree in preorder then makes each
//! question a comparison.

use crate::{BlockId, Function, table};
use alloc::vec::Vec;
use core::ops::Range;
use cranelift_entity::{EntityRef, SecondaryMap};

#[derive(Debug)]
pub struct Dominance {
    /// The blocks that lead to each, in rising order, leaving out those that never run.
    pub predecessors: SecondaryMap<BlockId, Vec<BlockId>>,
    /// The preorder numbers of the blocks that each dominates. It is empty for a block that never runs.
    subtrees: SecondaryMap<BlockId, Range<u32>>,
}

impl Dominance {
    pub fn of(function: &Function) -> Self {
        let (count, entry) = (function.blocks.len(), BlockId::new(0));
        let mut predecessors = table(count, Vec::new());
        let mut parents = table(count, entry);
        let mut reached = Vec::new();
        for (id, block) in &function.blocks {
            // Starting from the latest predecessor, a long run of exits climbs the tree only once.
            let earlier = predecessors[id].iter().copied().rev();
            match earlier.reduce(|a, b| common_ancestor(&parents, a, b)) {
                Some(parent) => parents[id] = parent,
                None if id == entry => {}
                None => continue,
            }
            reached.push(id);
            for successor in block.transfer.successors() {
                predecessors[successor].push(id);
            }
        }

        let mut sizes = table(count, 1);
        for &id in reached.iter().skip(1).rev() {
            sizes[parents[id]] += sizes[id];
        }
        let mut subtrees = table(count, 0..0);
        let mut next_child = table(count, 0);
        for &id in &reached {
            let first = next_child[parents[id]];
            next_child[parents[id]] += sizes[id];
            next_child[id] = first + 1;
            subtrees[id] = first..first + sizes[id];
        }
        Self { predecessors, subtrees }
    }

    pub fn is_reachable(&self, block: BlockId) -> bool {
        !self.subtrees[block].is_empty()
    }

    /// A block dominates itself. Every block dominates one that never runs.
    pub fn dominates(&self, above: BlockId, below: BlockId) -> bool {
        !self.is_reachable(below) || self.subtrees[above].contains(&self.subtrees[below].start)
    }
}

fn common_ancestor(parents: &SecondaryMap<BlockId, BlockId>, mut a: BlockId, mut b: BlockId) -> BlockId {
    while a != b {
        if a > b {
            a = parents[a];
        } else {
            b = parents[b];
        }
    }
    a
}
