//! The arrangements that build an order from its start.
//!
//! Each asks for groups one by one, and place each after its predecessors, depth first. After every placement, any group
//! that has become *free* follows at once: one that is ready, and is the last to read at least as many values as it
//! defines. Running it now cannot leave more values live. So `e = a + b` follows `b` if nothing else is still to read
//! `a`, or `b`, however late `e` is wanted.

use super::graph::{Graph, Node};
use crate::schedule::tables::LinkedLists;
use alloc::{collections::BinaryHeap, vec::Vec};
use core::cmp::Reverse;
use qpuc_mir::{EntityRef, Group, GroupKind, Vreg};

/// Asks first for the roots, then for what nothing wants, such as unread varyings, and last for the branch.
pub(super) fn on_demand(graph: &mut Graph, groups: &[Group]) -> Vec<Group> {
    let nodes = || (0..groups.len()).map(Node::new);
    let is_branch = |node: Node| groups[node.index()].kind == GroupKind::Branch;
    let mut walk = Walk::new(graph, groups);
    for node in nodes() {
        if walk.graph.nodes[node].is_root && !is_branch(node) {
            walk.demand(node);
        }
    }
    for node in nodes() {
        if walk.order.len() < groups.len() && !is_branch(node) {
            walk.demand(node);
        }
    }
    for node in nodes().filter(|&node| is_branch(node)) {
        walk.demand(node);
    }
    walk.order
}

/// Asks for the groups in their given order, so that only free ones move.
pub(super) fn hoisted(graph: &mut Graph, groups: &[Group]) -> Vec<Group> {
    let mut walk = Walk::new(graph, groups);
    for node in walk.graph.nodes.keys() {
        walk.demand(node);
    }
    walk.order
}

/// For a tile of sums of products, where each factor has many readers. It asks for the next reader of the value that is
/// nearest to being used up, and a product counts as free if the sum that takes it can follow at once.
///
/// ```text
/// given, for 8 rows and 2 columns      tiled
/// load a0 .. a7, b0                    load a0, b0;  s00 += a0 * b0
/// s00 += a0 * b0 .. s70 += a7 * b0     load b1;      s01 += a0 * b1     a0 has one reader left, and b0 has seven
/// load b1                              load a1;      s10 += a1 * b0;  s11 += a1 * b1
/// s01 += a0 * b1 .. s71 += a7 * b1     ...           so 3 factors are live at once, where 9 were
/// ```
pub(super) fn tiled(graph: &mut Graph, groups: &[Group]) -> Vec<Group> {
    let readers = graph.list_readers();
    let mut walk = Walk::new(graph, groups);
    walk.started = Some(BinaryHeap::new());
    for node in walk.graph.nodes.keys() {
        while let Some(value) = walk.nearest_to_used_up() {
            let list = &mut walk.graph.values[value].reader_list;
            let mut unread = core::iter::from_fn(|| readers.pop(list));
            let reader = unread.find(|&reader| !walk.graph.nodes[reader].is_placed);
            // Loads wait until they are wanted, though they share an address.
            if let Some(reader) = reader.filter(|&reader| groups[reader.index()].kind == GroupKind::Pure) {
                // A product that its sum is not ready for would only wait in a register.
                let sum = walk.only_successor(reader).filter(|_| walk.graph.nodes[reader].outputs == 1);
                walk.demand(sum.unwrap_or(reader));
            }
        }
        walk.demand(node);
    }
    walk.order
}

/// A value that some group has read and others have yet to: how many they are, and when it was last read.
type Started = (Reverse<u32>, usize, Vreg);

struct Walk<'a> {
    graph: &'a mut Graph,
    groups: &'a [Group],
    successors: LinkedLists<Node>,
    /// The depth-first search: a node, and how many of its predecessors have been dealt with.
    stack: Vec<(Node, usize)>,
    /// A queue of the nodes that the latest placements may have made free.
    candidates: Vec<Node>,
    order: Vec<Group>,
    /// Only [`tiled`] keeps these. An entry is stale if its count is no longer the value's.
    started: Option<BinaryHeap<Started>>,
}

impl<'a> Walk<'a> {
    fn new(graph: &'a mut Graph, groups: &'a [Group]) -> Self {
        // Lists give their newest item first, so this leaves each in the given order.
        let mut successors = LinkedLists::with_capacity(graph.predecessors.items.len());
        for node in graph.nodes.keys().rev() {
            for &predecessor in graph.predecessors.of(node) {
                successors.push(&mut graph.nodes[predecessor].successors, node);
            }
        }
        let (stack, candidates) = (Vec::with_capacity(groups.len()), Vec::with_capacity(groups.len()));
        Self { graph, groups, successors, stack, candidates, order: Vec::with_capacity(groups.len()), started: None }
    }

    /// Places the node, unless it has a place, after everything that it depends on.
    #[inline]
    fn demand(&mut self, wanted: Node) {
        if !self.graph.nodes[wanted].is_placed {
            self.place_with_predecessors(wanted);
        }
    }

    fn place_with_predecessors(&mut self, wanted: Node) {
        self.stack.push((wanted, 0));
        while let Some((node, visited)) = self.stack.pop() {
            if self.graph.nodes[node].is_placed {
                continue;
            }
            let rest = &self.graph.predecessors.of(node)[visited..];
            match rest.iter().position(|&next| !self.graph.nodes[next].is_placed) {
                Some(offset) => self.stack.extend([(node, visited + offset + 1), (rest[offset], 0)]),
                None => {
                    self.place(node);
                    self.place_free_nodes();
                }
            }
        }
    }

    fn place_free_nodes(&mut self) {
        let mut next = 0;
        while let Some(&candidate) = self.candidates.get(next) {
            next += 1;
            if self.is_free(candidate) {
                self.place(candidate);
            }
        }
        self.candidates.clear();
    }

    #[inline]
    fn is_free(&self, node: Node) -> bool {
        let state = &self.graph.nodes[node];
        if !state.may_run_early || state.is_placed || state.unplaced_predecessors > 0 {
            return false;
        }
        let growth = self.growth(node);
        let makes_up_for_it =
            |next| self.graph.nodes[next].unplaced_predecessors == 1 && growth + self.growth(next) <= 0;
        growth <= 0 || self.started.is_some() && self.only_successor(node).is_some_and(makes_up_for_it)
    }

    /// How many more values are live after the node than before it.
    #[inline]
    fn growth(&self, node: Node) -> i32 {
        let ended = self.graph.inputs.of(node).iter().filter(|&&input| self.graph.values[input].readers == 1).count();
        self.graph.nodes[node].outputs as i32 - ended as i32
    }

    /// The one node that waits for this one, if it may run early.
    fn only_successor(&self, node: Node) -> Option<Node> {
        let mut successors = self.successors.iter(self.graph.nodes[node].successors);
        successors.next().filter(|&next| successors.next().is_none() && self.graph.nodes[next].may_run_early)
    }

    fn nearest_to_used_up(&mut self) -> Option<Vreg> {
        let started = self.started.as_mut()?;
        let mut entries = core::iter::from_fn(|| started.pop());
        entries.find(|&(Reverse(readers), _, value)| self.graph.values[value].readers == readers).map(|entry| entry.2)
    }

    #[inline(always)]
    fn place(&mut self, node: Node) {
        let state = &mut self.graph.nodes[node];
        debug_assert!(!state.is_placed && state.unplaced_predecessors == 0, "a group follows its predecessors");
        state.is_placed = true;
        let successors = state.successors;
        self.order.push(self.groups[node.index()]);
        for &input in self.graph.inputs.of(node) {
            if let Some(last_reader) = self.graph.values[input].remove_reader(node) {
                self.candidates.push(last_reader);
            }
            let value = &self.graph.values[input];
            if let Some(started) = self.started.as_mut().filter(|_| value.readers > 0 && !value.is_read_later) {
                started.push((Reverse(value.readers), self.order.len(), input));
            }
        }
        for successor in self.successors.iter(successors) {
            let waiting = &mut self.graph.nodes[successor].unplaced_predecessors;
            *waiting -= 1;
            if *waiting == 0 {
                self.candidates.push(successor);
            } else if *waiting == 1 && self.started.is_some() {
                self.candidates.extend(self.graph.predecessors.of(successor));
            }
        }
    }
}
