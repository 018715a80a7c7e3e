//! Finds the atomics that a helper lane can reach. One behind a test of `gl_HelperInvocation` spoils nothing.

use alloc::vec::Vec;
use bitvec::bitvec;
use qpuc_ir::{AluOp, Effects, Function, MachineOp, Op, PrimaryMap, Type, Value};
use qpuc_opt::Structure;

fn is_atomic(op: &Op) -> bool {
    match op {
        Op::Machine(MachineOp::Atomic(_)) => true,
        Op::Machine(MachineOp::Lookup(lookup)) => lookup.effects == Effects::Writes,
        _ => false,
    }
}

pub(super) fn reached_by_helpers(function: &Function, structure: &Structure) -> Vec<Value> {
    let Some(last) = function.values().rfind(|&value| is_atomic(&function[value].op)) else { return Vec::new() };
    // A test says nothing of the lanes that are demoted after it.
    let loops = core::iter::successors(structure.loop_around(last), |&inner| structure.outer_loop(inner));
    let end = loops.last().map_or(last, |outermost| structure.constructs[outermost].end);
    let last_demote =
        function.values().rfind(|&at| at < end && function[at].op == Op::Machine(MachineOp::SetSampleMask));
    let known = booleans_in_helpers(function, last_demote);

    let [mut at_start, mut at_end] = [(); 2].map(|()| bitvec![0; structure.constructs.len()]);
    let (mut is_reached, mut atomics) = (true, Vec::new());
    let may_be = |opener: Value, truth: bool| known[function.args(opener)[0]] != Some(!truth);
    for (value, inst) in function.iter() {
        match inst.op {
            Op::If => {
                at_start.set(structure.index(value), is_reached);
                is_reached &= may_be(value, true);
            }
            Op::Else => is_reached = at_start[structure.index(value)] && may_be(structure.at(value).opener, false),
            Op::Exit(target) if is_reached => at_end.set(structure.index(target), true),
            Op::End => is_reached = at_end[structure.index(value)],
            ref op if is_reached && is_atomic(op) => atomics.push(value),
            _ => {}
        }
    }
    atomics
}

/// What a boolean is in every helper, as far as reads of the sample mask after `last_demote` show.
fn booleans_in_helpers(function: &Function, last_demote: Option<Value>) -> PrimaryMap<Value, Option<bool>> {
    let is_samples = |read: Value| function[read].op == Op::Machine(MachineOp::SampleMask) && Some(read) > last_demote;
    let mut known: PrimaryMap<Value, Option<bool>> = PrimaryMap::with_capacity(function.len());
    for (value, inst) in function.iter() {
        let truth = match function.alu(value).filter(|_| inst.ty == Type::BOOL) {
            Some((op @ (AluOp::Ieq | AluOp::Ine), &[a, b])) if is_samples(a) && function.constant(b) == Some(0) => {
                Some(op == AluOp::Ieq)
            }
            Some((AluOp::Not, &[a])) => known[a].map(|truth| !truth),
            Some((op @ (AluOp::And | AluOp::Or), &[a, b])) => {
                Some(op == AluOp::Or).filter(|&decisive| [a, b].iter().any(|arg| known[*arg] == Some(decisive)))
            }
            _ => None,
        };
        known.push(truth);
    }
    known
}
