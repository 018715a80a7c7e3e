//! One block's dependency graph: a node for each group, with edges from the groups that must come before it.

use super::effects::EffectOrder;
use super::has_effects;
use crate::schedule::tables::{LinkedLists, ListHead};
use alloc::{vec, vec::Vec};
use core::cmp::Reverse;
use cranelift_entity::{PrimaryMap, entity_impl, packed_option::PackedOption};
use qpuc_mir::{EntityRef, Function, Group, GroupKind, Machine, SecondaryMap, Vreg, table};

/// A group, by its position in the order from which the graph was built.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Node(u32);
entity_impl!(Node, "node");

/// A list for each node, stored end to end. Items are added to the list of the node that is being built.
pub(super) struct NodeLists<T> {
    pub items: Vec<T>,
    /// Where each node's list starts, and then where the unfinished one does.
    starts: Vec<u32>,
}

impl<T> NodeLists<T> {
    fn new() -> Self {
        Self { items: Vec::new(), starts: vec![0] }
    }

    fn reset(&mut self, nodes: usize) {
        self.items.clear();
        self.items.reserve(2 * nodes);
        self.starts.truncate(1);
        self.starts.reserve(nodes);
    }

    #[inline]
    pub fn of(&self, node: Node) -> &[T] {
        &self.items[self.starts[node.index()] as usize..self.starts[node.index() + 1] as usize]
    }

    #[inline]
    fn unfinished(&mut self) -> &mut [T] {
        let start = self.starts[self.starts.len() - 1];
        &mut self.items[start as usize..]
    }

    #[inline]
    fn finish(&mut self) {
        self.starts.push(self.items.len() as u32);
    }
}

#[derive(Clone, Copy)]
pub(super) struct NodeState {
    /// The number of nodes on the longest chain of predecessors that ends with it.
    depth: u32,
    /// How many values it defines for other groups or blocks.
    pub outputs: u32,
    /// It is wanted for its own sake: it has an effect, or defines a value that leaves the block.
    pub is_root: bool,
    /// It may run before it is wanted, if that costs no register.
    pub may_run_early: bool,
    pub is_placed: bool,
    pub unplaced_predecessors: u32,
    /// Only a forward walk needs these, and fills them in.
    pub successors: ListHead,
}

#[derive(Clone, Copy)]
pub(super) struct ValueState {
    definer: PackedOption<Node>,
    /// How many unplaced groups read it, and one more if it leaves the block.
    pub readers: u32,
    /// The XOR of those readers' numbers. Once only one is left this is its number, so no list of them is needed.
    readers_xor: u32,
    /// For a backward walk: a placed group or a later block reads it.
    pub is_read_later: bool,
    /// The groups that read it. Only some walks need these, and call [`Graph::list_readers`].
    pub reader_list: ListHead,
}

impl ValueState {
    /// The number that stands for all later blocks among a value's readers.
    const LATER_BLOCKS: u32 = u32::MAX;

    fn unseen() -> Self {
        Self { definer: None.into(), readers: 0, readers_xor: 0, is_read_later: false, reader_list: ListHead::EMPTY }
    }

    fn add_reader(&mut self, reader: u32) {
        self.readers += 1;
        self.readers_xor ^= reader;
    }

    /// Returns the group that will end the value's life, if this leaves only one to read it.
    #[inline]
    pub fn remove_reader(&mut self, reader: Node) -> Option<Node> {
        self.readers -= 1;
        self.readers_xor ^= reader.0;
        (self.readers == 1 && self.readers_xor != Self::LATER_BLOCKS).then_some(Node(self.readers_xor))
    }
}

/// A walk uses up the counts in the graph, so it is built again for each. Its memory is kept.
pub(super) struct Graph {
    pub nodes: PrimaryMap<Node, NodeState>,
    /// Deepest first, and then in the given order. A node is listed once for each reason that it must come before.
    pub predecessors: NodeLists<Node>,
    /// The distinct values that a group reads from outside itself.
    pub inputs: NodeLists<Vreg>,
    pub values: SecondaryMap<Vreg, ValueState>,
    /// The entries of `values` to reset for the next block.
    touched: Vec<Vreg>,
}

impl Graph {
    pub fn new(function: &Function) -> Self {
        Self {
            nodes: PrimaryMap::new(),
            predecessors: NodeLists::new(),
            inputs: NodeLists::new(),
            values: table(function.vreg_count, ValueState::unseen()),
            touched: Vec::with_capacity(2 * function.vreg_count),
        }
    }

    #[inline(never)]
    pub fn build(&mut self, function: &Function, groups: &[Group], live_out: &[Vreg], machine: &Machine) {
        for vreg in self.touched.drain(..) {
            self.values[vreg] = ValueState::unseen();
        }
        self.nodes.clear();
        self.nodes.reserve(groups.len());
        self.predecessors.reset(groups.len());
        self.inputs.reset(groups.len());
        let mut effects = EffectOrder::new(groups, machine);
        for group in groups {
            let node = self.nodes.next_key();
            for inst in function.insts_of(group) {
                inst.for_each_use(
                    #[inline(always)]
                    |vreg| self.add_input(node, vreg),
                );
                inst.for_each_def(|vreg| {
                    self.values[vreg].definer = node.into();
                    self.touched.push(vreg);
                });
            }
            effects.add_predecessors(function, node, group, &mut self.predecessors.items);
            self.finish_node(group);
        }
        for &vreg in live_out {
            let value = &mut self.values[vreg];
            match value.definer.expand() {
                Some(definer) => {
                    self.nodes[definer].outputs += u32::from(value.readers == 0);
                    self.nodes[definer].is_root = true;
                }
                None => self.touched.push(vreg),
            }
            value.add_reader(ValueState::LATER_BLOCKS);
            value.is_read_later = true;
        }
    }

    /// Fills in each value's `reader_list`, in the given order.
    pub fn list_readers(&mut self) -> LinkedLists<Node> {
        let mut readers = LinkedLists::with_capacity(self.inputs.items.len());
        // Lists give their newest item first.
        for node in self.nodes.keys().rev() {
            for &input in self.inputs.of(node) {
                readers.push(&mut self.values[input].reader_list, node);
            }
        }
        readers
    }

    #[inline(always)]
    fn add_input(&mut self, node: Node, vreg: Vreg) {
        let value = &mut self.values[vreg];
        if value.definer == node.into() || self.inputs.unfinished().contains(&vreg) {
            return;
        }
        self.inputs.items.push(vreg);
        match value.definer.expand() {
            Some(definer) => {
                self.predecessors.items.push(definer);
                self.nodes[definer].outputs += u32::from(value.readers == 0);
            }
            None => self.touched.push(vreg),
        }
        value.add_reader(node.0);
    }

    #[inline(always)]
    fn finish_node(&mut self, group: &Group) {
        // A VPM store's predecessor can be a load that comes later in the given order, and has no node yet.
        let depth_of = |node: Node| self.nodes.get(node).map_or(0, |state| state.depth);
        let predecessors = self.predecessors.unfinished();
        let rank = |&node: &Node| (Reverse(depth_of(node)), node);
        qpuc_mir::sort_by(predecessors, |a, b| rank(a).cmp(&rank(b)));
        self.nodes.push(NodeState {
            depth: 1 + predecessors.first().map_or(0, |&deepest| depth_of(deepest)),
            outputs: 0,
            // A varying must be read, but can wait until its value is wanted.
            is_root: has_effects(group) && group.kind != GroupKind::Varying,
            may_run_early: !matches!(group.kind, GroupKind::Branch | GroupKind::Tile | GroupKind::VpmWait),
            is_placed: false,
            unplaced_predecessors: predecessors.len() as u32,
            successors: ListHead::EMPTY,
        });
        self.predecessors.finish();
        self.inputs.finish();
    }
}
