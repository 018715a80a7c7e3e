//! The least cut of a network, found as its greatest flow by shortest augmenting paths (Edmonds and Karp, 1972).

use alloc::{vec, vec::Vec};

/// A capacity that no flow fills.
pub(super) const UNLIMITED: u32 = u32::MAX / 2;
pub(super) const SOURCE: usize = 0;
pub(super) const SINK: usize = 1;

/// Edges come in pairs, so `index ^ 1` is the way back, whose room is the flow that can be undone.
struct Edge {
    to: usize,
    room: u32,
}

pub(super) struct Network {
    edges: Vec<Edge>,
    /// By node: the edges that leave it.
    leaving: Vec<Vec<usize>>,
}

impl Network {
    pub fn new() -> Self {
        Self { edges: Vec::new(), leaving: vec![Vec::new(); 2] }
    }

    pub fn add_node(&mut self) -> usize {
        self.leaving.push(Vec::new());
        self.leaving.len() - 1
    }

    pub fn add_edge(&mut self, from: usize, to: usize, capacity: u32) -> usize {
        for (from, to, room) in [(from, to, capacity), (to, from, 0)] {
            self.leaving[from].push(self.edges.len());
            self.edges.push(Edge { to, room });
        }
        self.edges.len() - 2
    }

    /// The flow so far stays valid, so the next cut starts from it.
    pub fn widen(&mut self, edge: usize, more: u32) {
        self.edges[edge].room += more;
    }

    /// By node: whether it is on the source's side of the least cut. Of equal cuts, this has the fewest there.
    pub fn least_cut(&mut self) -> Vec<bool> {
        let mut arrivals = vec![0; self.leaving.len()];
        loop {
            let (mut reached, mut queue) = (vec![false; self.leaving.len()], vec![SOURCE]);
            reached[SOURCE] = true;
            let (mut next, mut has_grown) = (0, false);
            while let Some(&node) = queue.get(next) {
                next += 1;
                for position in 0..self.leaving[node].len() {
                    let edge = self.leaving[node][position];
                    let Edge { to, room } = self.edges[edge];
                    if room == 0 || reached[to] {
                        continue;
                    }
                    arrivals[to] = edge;
                    if to == SINK {
                        self.augment(&arrivals);
                        has_grown = true;
                    } else {
                        reached[to] = true;
                        queue.push(to);
                    }
                }
            }
            if !has_grown {
                return reached;
            }
        }
    }

    /// Sends what it can along the path by which the search arrived at the sink.
    fn augment(&mut self, arrivals: &[usize]) {
        let (mut node, mut amount) = (SINK, u32::MAX);
        while node != SOURCE && amount > 0 {
            amount = amount.min(self.edges[arrivals[node]].room);
            node = self.edges[arrivals[node] ^ 1].to;
        }
        node = SINK;
        while node != SOURCE && amount > 0 {
            let edge = arrivals[node];
            self.edges[edge].room -= amount;
            self.edges[edge ^ 1].room += amount;
            node = self.edges[edge ^ 1].to;
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_cut_is_the_least_of_all() {
        const NODES: usize = 7;
        let mut seed = 1_u32;
        for _ in 0..100 {
            let mut network = Network::new();
            (2..NODES).for_each(|_| _ = network.add_node());
            let edges = [(); 20].map(|()| {
                seed = seed.wrapping_mul(1_664_525).wrapping_add(1_013_904_223);
                ((seed >> 8) as usize % NODES, (seed >> 16) as usize % NODES, seed >> 28)
            });
            edges.iter().for_each(|&(from, to, capacity)| _ = network.add_edge(from, to, capacity));
            let capacity = |side: &dyn Fn(usize) -> bool| -> u32 {
                edges.iter().filter(|&&(from, to, _)| side(from) && !side(to)).map(|edge| edge.2).sum()
            };
            let least = (0..1 << (NODES - 2)).map(|set| capacity(&|node| (set << 2 | 1) >> node & 1 != 0)).min();
            let side = network.least_cut();
            assert_eq!(Some(capacity(&|node| side[node])), least);
        }
    }
}
