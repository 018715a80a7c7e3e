//! Moves values and read-only loads down to the code that uses them: into an arm, where they may never run, or past
//! a construct, through which they then hold no register. Nothing moves into a loop, and no load past a write.

use super::{is_free, reorder};
use crate::structure::{Structure, after, before};
use alloc::vec::Vec;
use qpuc_ir::{Effects, EntityRef, Function, MachineOp, Op, PrimaryMap, Value};

/// How many constructs a value may move into.
const DEEPEST: usize = 32;

pub fn sink(function: &mut Function) {
    let _span = tracing::info_span!("sink").entered();
    let structure = Structure::of(function);
    // For each value: the first instruction of its straight-line run, and where the first and last of its uses will be.
    let mut starts: PrimaryMap<Value, Value> = PrimaryMap::with_capacity(function.len());
    let mut start = Value::new(0);
    for (value, inst) in function.iter() {
        starts.push(start);
        if inst.op.effects() == Effects::Control {
            start = after(value, 1);
        }
    }
    // With no uses the first is after the last. An `Option` here compiles to a comparison that valgrind reports.
    let mut uses = function.table((Value::new(function.len()), Value::new(0)));
    let mut moves = Vec::new();
    let mut anchors = Vec::new();
    let mut next_write = Value::new(function.len());
    for (value, inst) in function.iter().rev() {
        let mut place = value;
        if inst.op.may_overwrite() {
            next_write = value;
        }
        let is_movable = inst.op.effects() <= Effects::Guarded && !matches!(inst.op, Op::Machine(MachineOp::LoadVpm));
        let (first, last) = uses[value];
        if is_movable && first <= last && starts[first] > value {
            let (user, entered) = deepest_user(function, &structure, value, first, last, &mut anchors);
            let held = function.args(value).iter().filter(|&&arg| !is_free(&function[arg].op)).count();
            // A jump that stands alone needs no code of its own, unless something is put ahead of it.
            let is_bare_jump = starts[user] == user && function[user].op.target().is_some();
            let target = starts[user];
            let is_too_late = inst.op.effects() == Effects::Guarded && target > next_write;
            if target > value && !is_bare_jump && !is_too_late && (entered || held <= 1) {
                place = target;
                moves.push((place, value));
            }
        }
        for &arg in function.args(value) {
            let (first, last) = uses[arg];
            uses[arg] = (first.min(place), last.max(place));
        }
    }
    reorder(function, moves);
}

/// The first use, or the opener of the construct around it that the value must stay out of; and whether that is in an
/// arm that the value is not in yet.
fn deepest_user(
    function: &Function,
    structure: &Structure,
    value: Value,
    first: Value,
    last: Value,
    path: &mut Vec<usize>,
) -> (Value, bool) {
    // An opener reads its operands outside its construct.
    let is_opener = matches!(function[first].op, Op::If | Op::Block | Op::Loop);
    let innermost = if is_opener { structure.at(first).parent } else { structure.owner(first) };
    let around = core::iter::successors(innermost, |&index| structure.constructs[index].parent);
    path.clear();
    path.extend(around.take_while(|&index| structure.constructs[index].opener > value).take(DEEPEST + 1));
    if path.len() > DEEPEST {
        return (value, false);
    }
    let mut entered = false;
    for &index in path.iter().rev() {
        let construct = &structure.constructs[index];
        let (start, end) = match first < construct.middle {
            true => (construct.opener, construct.middle),
            false => (construct.middle, construct.end),
        };
        // An arm that is only a jump needs no code of its own, unless something is put there.
        let is_empty = before(end) == after(start, 1);
        if last > end || is_empty || matches!(function[construct.opener].op, Op::Loop) {
            return (construct.opener, entered);
        }
        entered |= matches!(function[construct.opener].op, Op::If);
    }
    (first, entered)
}
