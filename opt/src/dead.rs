//! Drops what cannot affect the outcome: unused values, cycles of phis, and constructs left with nothing to do.

use crate::structure::{Structure, before};
use alloc::{vec, vec::Vec};
use qpuc_ir::{Effects, EntityRef, Function, Op, Value};

/// A loop without effects goes too, even if it would never end.
pub fn remove_dead(function: &mut Function) {
    let _span = tracing::info_span!("remove_dead").entered();
    let structure = Structure::if_any(function);
    let live =
        if structure.constructs.is_empty() { live_in_a_line(function) } else { Marker::run(function, &structure) };
    if live.contains(&false) {
        *function = keep(function, &structure, &live);
    }
}

fn is_root(op: &Op) -> bool {
    matches!(op, Op::Return) || op.effects() == Effects::Writes
}

/// A use follows its definition, so without loops one backward walk finds whole dead chains.
fn live_in_a_line(function: &Function) -> Vec<bool> {
    let mut live = vec![false; function.len()];
    for (value, inst) in function.iter().rev() {
        if live[value.index()] || is_root(&inst.op) {
            live[value.index()] = true;
            function.args(value).iter().for_each(|arg| live[arg.index()] = true);
        }
    }
    live
}

/// Walks backward too. What it marks behind itself, as back edges and jumps make it do, waits in a list.
struct Marker<'a> {
    function: &'a Function,
    structure: &'a Structure,
    live: Vec<bool>,
    cursor: Value,
    missed: Vec<Value>,
}

impl<'a> Marker<'a> {
    fn run(function: &'a Function, structure: &'a Structure) -> Vec<bool> {
        let live = vec![false; function.len()];
        let mut marker = Self { function, structure, live, cursor: Value::new(0), missed: Vec::new() };
        for (value, inst) in function.iter().rev() {
            if marker.live[value.index()] || is_root(&inst.op) {
                (marker.live[value.index()], marker.cursor) = (true, value);
                marker.visit(value);
                while let Some(missed) = marker.missed.pop() {
                    marker.visit(missed);
                }
            }
        }
        marker.live
    }

    #[inline(always)]
    fn visit(&mut self, value: Value) {
        let Self { function, structure, live, cursor, missed } = self;
        let mut mark = |value: Value| {
            if !core::mem::replace(&mut live[value.index()], true) && value > *cursor {
                missed.push(value);
            }
        };
        let mut owner = structure.owner(value);
        match function[value].op {
            Op::If | Op::Block | Op::Loop => {
                let construct = structure.at(value);
                owner = construct.parent;
                // Its jumps decide what runs, and keep the constructs that they stand in.
                structure.jumps_to(structure.index(value)).for_each(&mut mark);
                [construct.middle, construct.end].into_iter().for_each(&mut mark);
                if matches!(function[value].op, Op::If) {
                    mark(function.args(value)[0]);
                }
            }
            Op::Exit(_) | Op::Continue(_) => {}
            Op::Phi => {
                let mut marker = before(value);
                while matches!(function[marker].op, Op::Phi) {
                    marker = before(marker);
                }
                let (column, is_header) = (value.index() - marker.index() - 1, matches!(function[marker].op, Op::Loop));
                owner = Some(structure.index(marker));
                let jumps = structure.jumps_to(structure.index(marker));
                let jumps = jumps.filter(|&jump| matches!(function[jump].op, Op::Continue(_)) == is_header);
                jumps.chain(is_header.then_some(marker)).for_each(|source| mark(function.args(source)[column]));
            }
            _ => function.args(value).iter().copied().for_each(&mut mark),
        }
        if let Some(owner) = owner {
            mark(structure.constructs[owner].opener);
        }
    }
}

fn keep(old: &Function, structure: &Structure, live: &[bool]) -> Function {
    let mut new = Function::with_capacity(live.iter().filter(|&&live| live).count());
    let mut moved = vec![Value::new(0); old.len()];
    let mut args = Vec::new();
    for (value, inst) in old.iter().filter(|(value, _)| live[value.index()]) {
        let phis_follow = match inst.op {
            Op::Loop => value,
            Op::Continue(target) => target,
            Op::Exit(target) => structure.at(target).end,
            _ => {
                moved[value.index()] = new.push_copy(old, value, &moved);
                continue;
            }
        };
        let columns = old.args(value).iter().zip(&live[phis_follow.index() + 1..]);
        args.clear();
        args.extend(columns.filter(|&(_, &live)| live).map(|(arg, _)| moved[arg.index()]));
        let op = inst.op.retargeted(|target| moved[target.index()]);
        moved[value.index()] = new.push(op, inst.ty, &args, inst.exact, inst.line);
    }
    new
}
