//! Helper lanes, which fill out a quad so that it has derivatives.
//!
//! They must compute what a derivative needs, so they load, keep private arrays and have a say in branches. But they
//! get no result from an atomic, and such garbage must not become an address or keep a loop going. Masks are ordinary
//! values by now, so both questions are answered by following operands.

use super::Traits;
use alloc::{vec, vec::Vec};
use qpuc_abi::Uniform;
use qpuc_ir::{
    AluOp, Effects, EntityRef, Function, MachineOp, Op, Shader, ShaderFlags, Stage, SubgroupOp, Type, Value,
};
use qpuc_opt::{Construct, Divergence, Structure};

/// The position of a value, and that of one which is made from it.
type Edge = (usize, usize);

/// Both lists are by position, and are empty if they would be all false.
#[derive(Default)]
pub(super) struct Helpers {
    held: Vec<bool>,
    needed: Vec<bool>,
}

impl Helpers {
    /// `function` is the shader's, with masks if `is_masked`.
    pub fn of(
        shader: &Shader,
        function: &Function,
        is_masked: bool,
        divergence: &Divergence,
        uniforms: &[Uniform],
        traits: &Traits,
    ) -> Self {
        if shader.stage != Stage::Fragment || !traits.needs_helpers {
            return Self::default();
        }
        if !traits.reaches_memory && !traits.has_loop {
            return Self { held: vec![true; function.len()], needed: Vec::new() };
        }
        let structure = Structure::of(function);
        let mut edges = data_flow(function, &structure);
        link_private_arrays(function, &structure, uniforms, &mut edges);

        let reversed = edges.iter().map(|&(from, to)| (to, from)).collect();
        let needed = spread(marked(function, |value| reads_neighbours(&function[value].op)), reversed);

        // A terminated lane cannot be told from a helper, and must neither load nor loop. Lowering leaves no
        // `terminate` where a derivative needs either.
        let terminates = shader.flags.contains(ShaderFlags::TERMINATES);
        let first_end = if terminates { first_discard(function, &structure) } else { None };
        // These leave helpers out, so they have no result in code that only helpers run. So does the shader's own vote,
        // by reading the sample mask, and a loop could wait for that for ever.
        let may_wait = is_masked && votes_in_a_loop(&shader.main);
        let combining = marked(function, |value| match function[value].op {
            Op::Subgroup(SubgroupOp::Elect | SubgroupOp::Ballot) | Op::Machine(MachineOp::FillInactive) => true,
            Op::Machine(MachineOp::SampleMask) => may_wait,
            _ => false,
        });
        let combines_lanes = combining.contains(&true);
        let exposed = if combines_lanes {
            spread(combining, control_flow(function, &structure, divergence, edges.clone()))
        } else {
            combining
        };
        let is_garbage = |value: Value| {
            let is_exposed = exposed[value.index()];
            let is_late = first_end.is_some_and(|end| value >= end);
            let has_mask = || is_masked && function.args(value).last().and_then(|&it| function.constant(it)) != Some(1);
            match function[value].op {
                Op::Machine(MachineOp::Load { .. }) if !divergence.is_divergent(value) => false,
                Op::Machine(MachineOp::Load { .. }) => is_late || has_mask() && (is_exposed || !needed[value.index()]),
                Op::Machine(MachineOp::Store { .. }) => {
                    is_late || !needed[value.index()] || combines_lanes && has_mask()
                }
                Op::Machine(MachineOp::Atomic(_)) => true,
                Op::Machine(MachineOp::Lookup(lookup)) => lookup.effects == Effects::Writes,
                Op::Subgroup(SubgroupOp::Any | SubgroupOp::All) => is_late || is_exposed,
                Op::Phi => is_exposed && divergence.is_divergent(value),
                _ => false,
            }
        };
        let garbage = spread(marked(function, is_garbage), edges);
        Self { held: garbage.into_iter().map(|is_garbage| !is_garbage).collect(), needed }
    }

    /// Whether helper lanes take part in a load or a vote.
    pub fn join(&self, value: Value) -> bool {
        self.held.get(value.index()) == Some(&true)
    }

    /// Whether they make a store, which is then to a private array.
    pub fn store(&self, store: Value) -> bool {
        self.join(store) && self.needed.get(store.index()) == Some(&true)
    }
}

fn reads_neighbours(op: &Op) -> bool {
    match op {
        Op::Ddx | Op::Ddy | Op::Machine(MachineOp::Shuffle | MachineOp::Rotate(_)) => true,
        Op::Machine(MachineOp::Lookup(lookup)) => lookup.effects == Effects::Convergent,
        _ => false,
    }
}

fn votes_in_a_loop(function: &Function) -> bool {
    let is_vote = |op: &Op| matches!(op, Op::Subgroup(SubgroupOp::Any | SubgroupOp::All));
    function.any(is_vote) && {
        let structure = Structure::of(function);
        function.iter().any(|(value, inst)| is_vote(&inst.op) && structure.loop_around(value).is_some())
    }
}

/// The first discard, or the start of the outermost loop around it.
fn first_discard(function: &Function, structure: &Structure) -> Option<Value> {
    let first = function.values().find(|&value| function[value].op == Op::Machine(MachineOp::SetSampleMask))?;
    Some(outermost_loop(structure, first).map_or(first, |it| it.opener))
}

fn outermost_loop(structure: &Structure, value: Value) -> Option<&Construct> {
    let loops = core::iter::successors(structure.loop_around(value), |&index| structure.outer_loop(index));
    loops.last().map(|index| &structure.constructs[index])
}

fn marked(function: &Function, is_marked: impl Fn(Value) -> bool) -> Vec<bool> {
    function.values().map(is_marked).collect()
}

fn data_flow(function: &Function, structure: &Structure) -> Vec<Edge> {
    let mut edges = Vec::with_capacity(2 * function.len());
    for (value, inst) in function.iter() {
        let args = function.args(value).iter().map(|arg| arg.index());
        let marker = match inst.op {
            Op::Loop => value,
            Op::Continue(target) => target,
            Op::Exit(target) => structure.at(target).end,
            _ => {
                edges.extend(args.map(|arg| (arg, value.index())));
                continue;
            }
        };
        edges.extend(args.zip(function.phis_after(marker).map(|phi| phi.index())));
    }
    edges
}

/// Adds edges from each value to the construct around it, and from that to its phis and the votes that lead into it.
fn control_flow(
    function: &Function,
    structure: &Structure,
    divergence: &Divergence,
    mut edges: Vec<Edge>,
) -> Vec<Edge> {
    let may_hold_vote = |value: Value| {
        matches!(function[value].op, Op::Subgroup(_) | Op::Alu(AluOp::Not | AluOp::And | AluOp::Or))
            && function[value].ty == Type::BOOL
            && !divergence.is_divergent(value)
    };
    for (value, inst) in function.iter() {
        let mut around = structure.owner(value);
        if matches!(inst.op, Op::If | Op::Block | Op::Loop) {
            let construct = structure.at(value);
            around = construct.parent;
            for phi in function.phis_after(value).chain(function.phis_after(construct.end)) {
                edges.push((value.index(), phi.index()));
            }
        }
        edges.extend(around.map(|index| (value.index(), structure.constructs[index].opener.index())));
        if inst.op == Op::If || may_hold_vote(value) {
            for &arg in function.args(value).iter().filter(|&&arg| may_hold_vote(arg)) {
                edges.push((value.index(), arg.index()));
            }
        }
    }
    edges
}

/// Joins each store to scratch memory to the next, and so to each load that can follow it.
fn link_private_arrays(function: &Function, structure: &Structure, uniforms: &[Uniform], edges: &mut Vec<Edge>) {
    let is_base = |value: Value| match function[value].op {
        Op::Machine(MachineOp::Uniform(index)) => uniforms[index as usize] == Uniform::ScratchAddress,
        _ => false,
    };
    if !function.values().any(is_base) {
        return;
    }
    let keeps_address = |&(_, to): &Edge| matches!(function[Value::new(to)].op, Op::Alu(_) | Op::Phi);
    let is_private = spread(marked(function, is_base), edges.iter().copied().filter(keeps_address).collect());
    let mut stores: Vec<usize> = Vec::new();
    let mut loads = Vec::new();
    for (value, inst) in function.iter() {
        let is_access = matches!(inst.op, Op::Machine(MachineOp::Load { .. } | MachineOp::Store { .. }));
        if !is_access || !is_private[function.args(value)[0].index()] {
            continue;
        }
        if matches!(inst.op, Op::Machine(MachineOp::Load { .. })) {
            loads.push(value);
        } else {
            edges.extend(stores.last().map(|&last| (last, value.index())));
            stores.push(value.index());
        }
    }
    for load in loads {
        let end = outermost_loop(structure, load).map_or(load, |it| it.end);
        let earlier = &stores[..stores.partition_point(|&store| store < end.index())];
        edges.extend(earlier.last().map(|&store| (store, load.index())));
    }
}

/// Marks all that the edges lead to from what is marked.
fn spread(mut marks: Vec<bool>, mut edges: Vec<Edge>) -> Vec<bool> {
    if !marks.contains(&true) {
        return marks;
    }
    edges.sort_unstable();
    let mut pending = Vec::from_iter((0..marks.len()).filter(|&position| marks[position]));
    while let Some(position) = pending.pop() {
        let first = edges.partition_point(|&(from, _)| from < position);
        for &(_, to) in edges[first..].iter().take_while(|&&(from, _)| from == position) {
            if !core::mem::replace(&mut marks[to], true) {
                pending.push(to);
            }
        }
    }
    marks
}
