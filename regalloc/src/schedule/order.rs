//! Orders each block's groups so that few values are live at once.
//!
//! Selection's own order stands if it leaves room. Otherwise a value is computed only when an effect or a later block
//! needs it, deepest operand first. If that is still tight, groups sink and rise in turn wherever that costs no register.

use crate::pressure::Pressure;
use alloc::{vec, vec::Vec};
use core::mem::take;
use qpuc_mir::{BlockId, Dst, EntityRef, Function, Group, GroupKind, Liveness, Machine, MemoryEffect, Src, Vreg};

/// Registers that later passes like to have free, for hoisting and for uniforms.
const ROOM: u32 = 8;

type Arrange = fn(&mut Graph, &[Group]) -> Vec<Group>;
/// Each is tried unless that many registers are free already.
const STEPS: [(u32, Arrange); 4] = [(ROOM, Graph::on_demand), (2, Graph::sunk), (2, Graph::hoisted), (2, Graph::sunk)];

/// Drops the groups whose results nothing reads, which selection leaves when it folds an operation into its user.
pub(crate) fn remove_dead(function: &mut Function) {
    let Function { blocks, insts, vreg_count, .. } = function;
    let mut used = vec![false; *vreg_count];
    for arg in blocks.values().flat_map(|block| block.transfer.args()).copied().filter_map(Src::reg) {
        used[arg.index()] = true;
    }
    for block in blocks.values_mut().rev() {
        let mut first_kept = block.groups.len();
        for position in (0..block.groups.len()).rev() {
            let group = block.groups[position];
            let insts = &mut insts[group.range()];
            let mut needed = has_effects(&group);
            insts.iter().for_each(|inst| inst.for_each_def(|vreg| needed |= used[vreg.index()]));
            if needed {
                for inst in insts.iter_mut().rev() {
                    if inst.op().is_none() && inst.dst.reg().is_some_and(|vreg| !used[vreg.index()]) {
                        inst.dst = Dst::None;
                    }
                    inst.for_each_use(|vreg| used[vreg.index()] = true);
                }
                first_kept -= 1;
                block.groups[first_kept] = group;
            }
        }
        block.groups.drain(..first_kept);
    }
}

fn has_effects(group: &Group) -> bool {
    !matches!(
        group.kind,
        GroupKind::Pure
            | GroupKind::Stream { .. }
            | GroupKind::VpmLoad { .. }
            | GroupKind::Lookup(MemoryEffect::None | MemoryEffect::Reads)
    )
}

/// Returns the peak pressure.
pub(crate) fn order(function: &mut Function, liveness: &Liveness, machine: &Machine) -> u32 {
    let _span = tracing::trace_span!("order").entered();
    let mut pressure = Pressure::new(function);
    let mut graph = None;
    let mut peak = 0;
    let capacity = u32::from(machine.capacity(machine.most_threads));
    for block in function.blocks.keys() {
        let mut best = take(&mut function.blocks[block].groups);
        let mut lowest = pressure.measure(function, liveness, block, &best);
        let mut after_store = best.iter().skip_while(|group| !matches!(group.kind, GroupKind::VpmStore { .. }));
        if after_store.any(|group| matches!(group.kind, GroupKind::VpmLoad { .. })) {
            // A store may overwrite what a later load needs, so the given order cannot stand.
            lowest = u32::MAX;
        }
        for (room, arrange) in STEPS {
            if lowest > capacity - room {
                let graph = graph.get_or_insert_with(|| Graph::new(function));
                graph.build(function, &best, liveness, block, machine);
                let other = arrange(graph, &best);
                let other_peak = pressure.measure(function, liveness, block, &other);
                if other_peak <= lowest {
                    (best, lowest) = (other, other_peak);
                }
            }
        }
        function.blocks[block].groups = best;
        peak = peak.max(lowest);
    }
    peak
}

const NOWHERE: u32 = u32::MAX;

/// Lists that are stored end to end.
struct Lists<T> {
    items: Vec<T>,
    ends: Vec<u32>,
}

impl<T> Lists<T> {
    fn with_capacity(lists: usize) -> Self {
        Self { items: Vec::with_capacity(2 * lists), ends: Vec::with_capacity(lists) }
    }

    fn clear(&mut self) {
        self.items.clear();
        self.ends.clear();
    }

    fn start_of(&self, list: usize) -> usize {
        list.checked_sub(1).map_or(0, |previous| self.ends[previous] as usize)
    }

    fn get(&self, list: u32) -> &[T] {
        &self.items[self.start_of(list as usize)..self.ends[list as usize] as usize]
    }

    fn open(&mut self) -> &mut [T] {
        let start = self.start_of(self.ends.len());
        &mut self.items[start..]
    }

    fn close(&mut self) {
        self.ends.push(self.items.len() as u32);
    }
}

#[derive(Clone, Copy, Default)]
struct Node {
    depth: u32,
    /// Values that it defines for others.
    outputs: u32,
    is_root: bool,
    /// It may run as soon as that costs no register.
    is_eager: bool,
    unplaced_predecessors: u32,
    placed: bool,
    /// Its latest entry in [`Graph::edges`].
    last_edge: u32,
}

#[derive(Clone, Copy)]
struct ValueState {
    definer: u32,
    /// Unplaced groups that read it, and one more if it is live out.
    readers: u32,
    /// Those groups' numbers, XORed: once one is left, this is it.
    reader_sum: u32,
    /// While ordering backwards: a placed group or a later block reads it.
    is_read_later: bool,
}

/// One block's dependencies, between groups numbered as selection gave them.
struct Graph {
    nodes: Vec<Node>,
    predecessors: Lists<u32>,
    inputs: Lists<u32>,
    /// Linked lists of successors: the node, and the next entry.
    edges: Vec<(u32, u32)>,
    values: Vec<ValueState>,
    touched: Vec<Vreg>,
    order: Vec<u32>,
    candidates: Vec<u32>,
}

const UNSEEN: ValueState = ValueState { definer: NOWHERE, readers: 0, reader_sum: 0, is_read_later: false };

impl Graph {
    fn new(function: &Function) -> Self {
        let groups = function.vreg_count;
        Self {
            nodes: Vec::with_capacity(groups),
            predecessors: Lists::with_capacity(groups),
            inputs: Lists::with_capacity(groups),
            edges: Vec::with_capacity(2 * groups),
            values: vec![UNSEEN; function.vreg_count],
            touched: Vec::with_capacity(3 * groups),
            order: Vec::with_capacity(groups),
            candidates: Vec::with_capacity(groups),
        }
    }

    #[inline(never)]
    fn build(&mut self, function: &Function, groups: &[Group], liveness: &Liveness, block: BlockId, machine: &Machine) {
        self.touched.drain(..).for_each(|vreg| self.values[vreg.index()] = UNSEEN);
        self.nodes.clear();
        self.predecessors.clear();
        self.inputs.clear();
        self.edges.clear();
        let mut effects = EffectOrder::new(groups, machine);
        for (index, group) in (0..).zip(groups) {
            for inst in function.insts_of(group) {
                inst.for_each_use(
                    #[inline(always)]
                    |vreg| {
                        let value = &mut self.values[vreg.index()];
                        let number = vreg.index() as u32;
                        if value.definer != index && !self.inputs.open().contains(&number) {
                            self.inputs.items.push(number);
                            if value.definer != NOWHERE {
                                self.predecessors.items.push(value.definer);
                                self.nodes[value.definer as usize].outputs += u32::from(value.readers == 0);
                            }
                            value.readers += 1;
                            value.reader_sum ^= index;
                            self.touched.push(vreg);
                        }
                    },
                );
                inst.for_each_def(|vreg| {
                    self.values[vreg.index()].definer = index;
                    self.touched.push(vreg);
                });
            }
            effects.add_predecessors(function, index, group, &mut self.predecessors.items);
            let depth_of = |node: &u32| self.nodes.get(*node as usize).map_or(0, |node| node.depth);
            let predecessors = self.predecessors.open();
            predecessors.sort_unstable_by_key(|node| (!depth_of(node), *node));
            self.nodes.push(Node {
                depth: predecessors.first().map_or(0, depth_of) + 1,
                is_root: has_effects(group) && group.kind != GroupKind::Varying,
                is_eager: !matches!(group.kind, GroupKind::Branch | GroupKind::Tile | GroupKind::VpmWait),
                unplaced_predecessors: predecessors.len() as u32,
                last_edge: NOWHERE,
                ..Node::default()
            });
            self.predecessors.close();
            self.inputs.close();
        }
        for index in 0..groups.len() as u32 {
            for &predecessor in self.predecessors.get(index) {
                let last_edge = &mut self.nodes[predecessor as usize].last_edge;
                self.edges.push((index, *last_edge));
                *last_edge = self.edges.len() as u32 - 1;
            }
        }
        for &vreg in &liveness.live_out[block] {
            let value = &mut self.values[vreg.index()];
            if let Some(definer) = self.nodes.get_mut(value.definer as usize) {
                definer.outputs += u32::from(value.readers == 0);
                definer.is_root = true;
            }
            value.readers += 1;
            value.reader_sum ^= NOWHERE;
            value.is_read_later = true;
            self.touched.push(vreg);
        }
    }

    fn on_demand(&mut self, groups: &[Group]) -> Vec<Group> {
        self.order.clear();
        let all = 0..groups.len() as u32;
        let is_branch = |index: u32| groups[index as usize].kind == GroupKind::Branch;
        let mut stack = Vec::new();
        // The second sweep finds the varyings that nothing reads, and the third the branch.
        for sweep in 0..3 {
            for root in all.clone() {
                let due = [self.nodes[root as usize].is_root && !is_branch(root), !is_branch(root), true][sweep];
                if due && !self.nodes[root as usize].placed {
                    self.place_with_predecessors(root, &mut stack);
                }
            }
        }
        self.order.iter().map(|&index| groups[index as usize]).collect()
    }

    /// The given order, in which a group goes as early as it can once that costs no register.
    fn hoisted(&mut self, groups: &[Group]) -> Vec<Group> {
        self.order.clear();
        let mut stack = Vec::new();
        (0..groups.len() as u32).for_each(|index| self.place_with_predecessors(index, &mut stack));
        self.order.iter().map(|&index| groups[index as usize]).collect()
    }

    /// The given order, built from its end, in which a group goes as late as it can once that costs no register.
    fn sunk(&mut self, groups: &[Group]) -> Vec<Group> {
        let count = groups.len() as u32;
        let mut unplaced_successors = vec![0u32; groups.len()];
        self.predecessors.items.iter().for_each(|&node| unplaced_successors[node as usize] += 1);
        let reads = (0..count).flat_map(|node| self.inputs.get(node).iter().map(move |&value| (value, node)));
        let mut readers: Vec<(u32, u32)> = reads.collect();
        readers.sort_unstable();

        let mut order = Vec::with_capacity(groups.len());
        let mut candidates: Vec<u32> = (0..count).filter(|&node| unplaced_successors[node as usize] == 0).collect();
        for next in (0..count).rev() {
            candidates.push(next);
            while let Some(node) = candidates.pop() {
                let Node { placed, outputs, .. } = self.nodes[node as usize];
                let inputs = self.inputs.get(node);
                let started = inputs.iter().filter(|&&value| !self.values[value as usize].is_read_later).count();
                if placed || unplaced_successors[node as usize] > 0 || node != next && started as u32 > outputs {
                    continue;
                }
                self.nodes[node as usize].placed = true;
                order.push(groups[node as usize]);
                for &value in inputs {
                    if !core::mem::replace(&mut self.values[value as usize].is_read_later, true) {
                        let own = &readers[readers.partition_point(|reader| reader.0 < value)..];
                        candidates.extend(own.iter().take_while(|reader| reader.0 == value).map(|reader| reader.1));
                    }
                }
                for &predecessor in self.predecessors.get(node) {
                    unplaced_successors[predecessor as usize] -= 1;
                    candidates.push(predecessor);
                }
            }
        }
        order.reverse();
        order
    }

    fn place_with_predecessors(&mut self, root: u32, stack: &mut Vec<(u32, usize)>) {
        stack.push((root, 0));
        while let Some((node, visited)) = stack.pop() {
            if self.nodes[node as usize].placed {
                continue;
            }
            let rest = &self.predecessors.get(node)[visited..];
            if let Some(offset) = rest.iter().position(|&next| !self.nodes[next as usize].placed) {
                stack.extend([(node, visited + offset + 1), (rest[offset], 0)]);
            } else {
                self.place_and_follow(node);
            }
        }
    }

    fn place_and_follow(&mut self, first: u32) {
        self.place(first);
        let mut next = 0;
        while let Some(&candidate) = self.candidates.get(next) {
            next += 1;
            let node = self.nodes[candidate as usize];
            if node.is_eager && !node.placed && node.unplaced_predecessors == 0 {
                let inputs = self.inputs.get(candidate).iter();
                let ended = inputs.filter(|&&value| self.values[value as usize].readers == 1).count();
                if ended as u32 >= node.outputs {
                    self.place(candidate);
                }
            }
        }
        self.candidates.clear();
    }

    fn place(&mut self, node: u32) {
        self.nodes[node as usize].placed = true;
        self.order.push(node);
        for &value in self.inputs.get(node) {
            let value = &mut self.values[value as usize];
            value.readers -= 1;
            value.reader_sum ^= node;
            if value.readers == 1 && (value.reader_sum as usize) < self.nodes.len() {
                self.candidates.push(value.reader_sum);
            }
        }
        let first_new = self.candidates.len();
        let mut edge = self.nodes[node as usize].last_edge;
        while let Some(&(successor, next)) = self.edges.get(edge as usize) {
            let waiting = &mut self.nodes[successor as usize].unplaced_predecessors;
            *waiting -= 1;
            if *waiting == 0 {
                self.candidates.push(successor);
            }
            edge = next;
        }
        self.candidates[first_new..].reverse();
    }
}

/// The dependencies that no value shows.
struct EffectOrder {
    last_write: Option<u32>,
    reads_since: Vec<u32>,
    /// Reads that may move up past a write, but not down.
    early_reads: Vec<u32>,
    last_varying: Option<u32>,
    /// Reductions take turns, as one that is under way cannot be spilled.
    last_whole: Option<u32>,
    /// Lookups wait for every varying.
    varyings_first: bool,
    /// Tile accesses wait for every lookup.
    tile_last: bool,
    /// The row and the node of each load in the block, sorted.
    vpm_loads: Vec<(u32, u32)>,
    vpm_stores: Vec<u32>,
    /// Some row is stored twice, or not known, so all the stores keep their order.
    vpm_stores_overlap: bool,
}

impl EffectOrder {
    fn new(groups: &[Group], machine: &Machine) -> Self {
        let (mut vpm_loads, mut rows) = (Vec::new(), Vec::new());
        for (index, group) in (0..).zip(groups) {
            match group.kind {
                GroupKind::VpmLoad { row } => vpm_loads.push((row, index)),
                GroupKind::VpmStore { row } => rows.push(row),
                _ => {}
            }
        }
        vpm_loads.sort_unstable();
        rows.sort_unstable();
        Self {
            last_write: None,
            reads_since: Vec::new(),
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

    fn add_predecessors(&mut self, function: &Function, index: u32, group: &Group, predecessors: &mut Vec<u32>) {
        if matches!(group.kind, GroupKind::Stream { .. } | GroupKind::Lookup(MemoryEffect::None)) {
            self.early_reads.push(index);
        } else if group.kind.may_overwrite(function) {
            predecessors.append(&mut self.early_reads);
        }
        if function.defines_whole_value(group) {
            predecessors.extend(self.last_whole.replace(index));
        }
        let switches = matches!(group.kind, GroupKind::Lookup(_) | GroupKind::Barrier);
        if switches && self.varyings_first || matches!(group.kind, GroupKind::Tile | GroupKind::VpmStore { .. }) {
            predecessors.extend(self.last_varying);
        }
        match group.kind {
            GroupKind::Varying => predecessors.extend(self.last_varying.replace(index)),
            GroupKind::Lookup(MemoryEffect::None) if self.tile_last => self.reads_since.push(index),
            GroupKind::Lookup(MemoryEffect::Reads) => {
                predecessors.extend(self.last_write);
                self.reads_since.push(index);
            }
            GroupKind::Lookup(MemoryEffect::Writes) | GroupKind::SampleMask | GroupKind::Barrier | GroupKind::Tile => {
                predecessors.extend(self.last_write.replace(index));
                predecessors.append(&mut self.reads_since);
            }
            GroupKind::VpmStore { row } => {
                let first = self.vpm_loads.partition_point(|load| Some(load.0) < row);
                let overwritten = self.vpm_loads[first..].iter().take_while(|load| row.is_none_or(|row| row == load.0));
                predecessors.extend(overwritten.map(|load| load.1));
                predecessors.extend(self.vpm_stores.last().filter(|_| self.vpm_stores_overlap));
                self.vpm_stores.push(index);
            }
            GroupKind::VpmWait => predecessors.append(&mut self.vpm_stores),
            _ => {}
        }
    }
}
