use crate::{block, branch, function, jump};
use qpuc_mir::{BlockId, Dominance, Function, Transfer};

fn is_reached_avoiding(function: &Function, avoided: BlockId, goal: BlockId) -> bool {
    let (mut seen, mut pending) = (vec![avoided], vec![block(0)]);
    while let Some(id) = pending.pop() {
        if !seen.contains(&id) {
            seen.push(id);
            pending.extend(function.blocks[id].transfer.successors());
        }
    }
    seen[1..].contains(&goal)
}

#[test]
fn dominance_agrees_with_its_definition_on_every_forward_graph_of_five_blocks() {
    const BLOCKS: usize = 5;
    let mut graphs = vec![vec![]];
    for from in 0..BLOCKS - 1 {
        let pairs = (from + 1..BLOCKS).flat_map(|a| (a..BLOCKS).map(move |b| (a, b)));
        let ends: Vec<Transfer> = pairs.map(|(a, b)| if a == b { jump(a, &[]) } else { branch(a, b) }).collect();
        graphs = graphs
            .iter()
            .flat_map(|graph| ends.iter().map(|end| [&graph[..], std::slice::from_ref(end)].concat()))
            .collect();
    }
    assert_eq!(graphs.len(), 180);
    for graph in graphs {
        let blocks: Vec<_> = graph.into_iter().chain([Transfer::End]).map(|end| (&[][..], &[][..], end)).collect();
        let function = function(&blocks);
        let dominance = Dominance::of(&function);
        for above in function.blocks.keys() {
            for below in function.blocks.keys() {
                assert_eq!(dominance.dominates(above, below), !is_reached_avoiding(&function, above, below));
            }
        }
    }
}
