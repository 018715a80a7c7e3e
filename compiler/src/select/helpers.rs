//! Helper lanes, which fill out a quad so that it has derivatives.
//!
//! They must compute what a derivative needs, so they load, keep private arrays and have a say in branches. But they
//! get no result from an atomic, and such garbage must not become an address or keep a loop going. Masks are ordinary
//! values by now, so both questions are answered by following operands.

use super::Traits;
use alloc::{vec, vec::Vec};
use qpuc_abi::Uniform;
use qpuc_ir::{Effects, EntityRef, Function, MachineOp, Op, Shader, ShaderFlags, Stage, SubgroupOp, Value};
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
        // These leave helpers out, so they have no result in code that only helpers run.
        let combines_lanes = function.any(|op| {
            matches!(op, Op::Subgroup(SubgroupOp::Elect | SubgroupOp::Ballot) | Op::Machine(MachineOp::FillInactive))
        });
        let is_garbage = |value: Value| {
            let is_late = first_end.is_some_and(|end| value >= end);
            let has_mask = || is_masked && function.args(value).last().and_then(|&it| function.constant(it)) != Some(1);
            match function[value].op {
                Op::Machine(MachineOp::Load { .. }) if !divergence.is_divergent(value) => false,
                Op::Machine(MachineOp::Load { .. }) => {
                    is_late || has_mask() && (combines_lanes || !needed[value.index()])
                }
                Op::Machine(MachineOp::Store { .. }) => {
                    is_late || !needed[value.index()] || combines_lanes && has_mask()
                }
                Op::Machine(MachineOp::Atomic(_)) => true,
                Op::Machine(MachineOp::Lookup(lookup)) => lookup.effects == Effects::Writes,
                Op::Subgroup(SubgroupOp::Any | SubgroupOp::All) => is_late || combines_lanes,
                Op::Phi => combines_lanes && divergence.is_divergent(value),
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
