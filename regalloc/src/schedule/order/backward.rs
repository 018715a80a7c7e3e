//! The arrangement that builds an order from its end: the mirror image of [`hoisted`](super::forward::hoisted).
//!
//! Going backwards, placing a group ends the lives of its outputs, and starts those of the inputs that nothing later
//! reads. A group whose successors are all placed goes at once if it starts no more lives than it ends. Any other waits
//! for its turn in the given order. So `x = a + b` sinks to just before its first reader if `a` is read after that
//! anyway, but stays if it is the last to read both `a` and `b`.

use super::graph::{Graph, Node};
use alloc::vec::Vec;
use core::mem::replace;
use qpuc_mir::{EntityRef, Group, SecondaryMap, table};

pub(super) fn sunk(graph: &mut Graph, groups: &[Group]) -> Vec<Group> {
    let mut unplaced_successors: SecondaryMap<Node, u32> = table(groups.len(), 0);
    for &predecessor in &graph.predecessors.items {
        unplaced_successors[predecessor] += 1;
    }
    let readers = graph.list_readers();

    let mut order = Vec::with_capacity(groups.len());
    // A stack of the nodes that the latest placements may have let go early.
    let mut candidates: Vec<Node> = graph.nodes.keys().filter(|&node| unplaced_successors[node] == 0).collect();
    for due in graph.nodes.keys().rev() {
        candidates.push(due);
        while let Some(node) = candidates.pop() {
            if graph.nodes[node].is_placed || unplaced_successors[node] > 0 {
                continue;
            }
            let inputs = graph.inputs.of(node);
            let started = inputs.iter().filter(|&&input| !graph.values[input].is_read_later).count();
            if node != due && started as u32 > graph.nodes[node].outputs {
                continue;
            }
            graph.nodes[node].is_placed = true;
            order.push(groups[node.index()]);
            for &input in inputs {
                // The value is now live anyway, so its other readers have become cheaper.
                let value = &mut graph.values[input];
                if !replace(&mut value.is_read_later, true) {
                    candidates.extend(readers.iter(value.reader_list));
                }
            }
            for &predecessor in graph.predecessors.of(node) {
                unplaced_successors[predecessor] -= 1;
                candidates.push(predecessor);
            }
        }
        debug_assert!(graph.nodes[due].is_placed, "the given order keeps every dependency");
    }
    order.reverse();
    order
}
