//! The dependencies between groups that no value shows: those through memory, the varyings and the VPM.
//!
//! - A write to memory stays after all earlier reads and writes. Barriers, the sample mask and the tile buffer count as
//!   writes.
//! - A read stays after earlier writes, unless it is known that none of them changes what it reads.
//! - Varyings, a fragment's interpolated inputs, come from a queue, so they keep their order.
//! - A vertex's outputs overwrite its inputs in the VPM, so a store follows every load of its row in the block.

use super::graph::Node;
use alloc::vec::Vec;
use qpuc_mir::{EntityRef, Function, Group, GroupKind, Machine, MemoryEffect};

/// What a forward walk over a block's groups has seen so far.
pub(super) struct EffectOrder {
    last_write: Option<Node>,
    reads_since_write: Vec<Node>,
    /// Reads that may move up past an earlier write, but not down past a later one.
    early_reads: Vec<Node>,
    last_varying: Option<Node>,
    /// The latest step of a reduction. Reductions take turns, as one that is under way cannot be spilled.
    last_whole: Option<Node>,
    /// On this chip, lookups wait for every varying.
    varyings_first: bool,
    /// On this chip, tile accesses wait for every lookup.
    tile_last: bool,
    /// The row and the node of each load in the whole block, sorted.
    vpm_loads: Vec<(u32, Node)>,
    vpm_stores: Vec<Node>,
    /// Some row is stored twice, or not known, so all the stores keep their order.
    vpm_stores_overlap: bool,
}

impl EffectOrder {
    pub fn new(groups: &[Group], machine: &Machine) -> Self {
        let (mut vpm_loads, mut rows) = (Vec::new(), Vec::new());
        for (position, group) in groups.iter().enumerate() {
            match group.kind {
                GroupKind::VpmLoad { row } => vpm_loads.push((row, Node::new(position))),
                GroupKind::VpmStore { row } => rows.push(row),
                _ => {}
            }
        }
        qpuc_mir::sort(&mut vpm_loads);
        qpuc_mir::sort(&mut rows);
        Self {
            last_write: None,
            reads_since_write: Vec::new(),
            early_reads: Vec::new(),
            last_varying: None,
            last_whole: None,
            varyings_first: machine.varyings_before_switch,
            tile_last: !machine.switches_after_tile,
            vpm_loads,
            vpm_stores: Vec::new(),
            vpm_stores_overlap: rows.first() == Some(&None) || rows.windows(2).any(|pair| pair[0] == pair[1]),
        }
    }

    /// Adds the groups that must come before this one. It is called for each group of the block in turn.
    pub fn add_predecessors(&mut self, function: &Function, node: Node, group: &Group, predecessors: &mut Vec<Node>) {
        if matches!(group.kind, GroupKind::Stream { .. } | GroupKind::Lookup(MemoryEffect::None)) {
            self.early_reads.push(node);
        } else if group.kind.may_overwrite(function) {
            predecessors.append(&mut self.early_reads);
        }
        if function.defines_whole_value(group) {
            predecessors.extend(self.last_whole.replace(node));
        }
        let switches = matches!(group.kind, GroupKind::Lookup(_) | GroupKind::Barrier);
        if switches && self.varyings_first || matches!(group.kind, GroupKind::Tile | GroupKind::VpmStore { .. }) {
            predecessors.extend(self.last_varying);
        }
        match group.kind {
            GroupKind::Varying => predecessors.extend(self.last_varying.replace(node)),
            GroupKind::Lookup(MemoryEffect::None) if self.tile_last => self.reads_since_write.push(node),
            GroupKind::Lookup(MemoryEffect::Reads) => {
                predecessors.extend(self.last_write);
                self.reads_since_write.push(node);
            }
            GroupKind::Lookup(MemoryEffect::Writes) | GroupKind::SampleMask | GroupKind::Barrier | GroupKind::Tile => {
                predecessors.extend(self.last_write.replace(node));
                predecessors.append(&mut self.reads_since_write);
            }
            GroupKind::VpmStore { row } => {
                // A store to an unknown row may overwrite any load.
                let first = self.vpm_loads.partition_point(|&(loaded, _)| Some(loaded) < row);
                for &(loaded, load) in &self.vpm_loads[first..] {
                    if row.is_some_and(|row| row != loaded) {
                        break;
                    }
                    predecessors.push(load);
                }
                if self.vpm_stores_overlap {
                    predecessors.extend(self.vpm_stores.last());
                }
                self.vpm_stores.push(node);
            }
            GroupKind::VpmWait => predecessors.append(&mut self.vpm_stores),
            _ => {}
        }
    }
}
