//! The arrangements that build an order from its start.
//!
//! Both ask for groups one by one, and place each after its predecessors, depth first. After every placement, any group
//! that has become *free* follows at once: one that is ready, and is the last to read at least as many values as it
//! defines. Running it now cannot leave more values live. So `e = a + b` follows `b` if nothing else is still to read
//! `a`, or `b`, however late `e` is wanted.

use super::graph::{Graph, Node};
use crate::schedule::tables::LinkedLists;
use alloc::vec::Vec;
use qpuc_mir::{EntityRef, Group, GroupKind};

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

struct Walk<'a> {
    graph: &'a mut Graph,
    groups: &'a [Group],
    successors: LinkedLists<Node>,
    /// The depth-first search: a node, and how many of its predecessors have been dealt with.
    stack: Vec<(Node, usize)>,
    /// A queue of the nodes that the latest placements may have made free.
    candidates: Vec<Node>,
    order: Vec<Group>,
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
        Self { graph, groups, successors, stack, candidates, order: Vec::with_capacity(groups.len()) }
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
        let ended = self.graph.inputs.of(node).iter().filter(|&&input| self.graph.values[input].readers == 1).count();
        ended as u32 >= state.outputs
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
        }
        for successor in self.successors.iter(successors) {
            let waiting = &mut self.graph.nodes[successor].unplaced_predecessors;
            *waiting -= 1;
            if *waiting == 0 {
                self.candidates.push(successor);
            }
        }
    }
}
