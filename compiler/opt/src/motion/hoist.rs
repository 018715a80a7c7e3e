//! Loop-invariant code motion, for as long as the hoisted values leave the loop enough registers.

use super::{is_free, pressure::Pressure, reorder};
use crate::cost::{can_speculate, cost};
use crate::structure::{Structure, span};
use alloc::vec::Vec;
use qpuc_ir::{Effects, Function, MachineOp, Marks, Op, PrimaryMap, Value};

/// Live values that fit at four threads and at two, less some room for the scheduler.
const BUDGETS: [i32; 2] = [26, 52];
/// A loop this full has lost its four threads already.
const FOUR_THREADS: i32 = 36;
/// A value leaves at most this many loops.
const LEVELS: usize = 8;

pub fn hoist_invariants(function: &mut Function) {
    let _span = tracing::info_span!("hoist_invariants").entered();
    let structure = Structure::of(function);
    let Pressure { last_use, peaks } = Pressure::of(function, &structure);
    let budget = BUDGETS[usize::from(peaks.iter().any(|&peak| peak > FOUR_THREADS))];
    let mut spare: Vec<i32> = peaks.iter().map(|peak| budget - peak).collect();
    // The openers of the loops in which an iteration may have ended before the instruction in hand.
    let mut may_have_left = Marks::new(function.len());
    // The instruction that each will stand before, or else itself.
    let mut places: PrimaryMap<Value, Value> = function.values().collect();

    let outermost = structure.loops().filter(|&(index, _)| structure.outer_loop(index).is_none());
    for value in outermost.flat_map(|(_, construct)| span(construct.opener, construct.end)) {
        let (op, args) = (&function[value].op, function.args(value));
        if let Some(target) = op.target() {
            let loops = core::iter::successors(structure.loop_around(value), |&index| structure.outer_loop(index));
            let openers = loops.map(|index| structure.constructs[index].opener);
            may_have_left.extend(openers.take_while(|&opener| target <= opener));
        }
        if op.effects() > Effects::Guarded || is_free(op) || matches!(op, Op::Machine(MachineOp::LoadVpm)) {
            continue;
        }
        // A comparison is cheaper to repeat than to keep.
        if function[value].ty.bits == 1
            && cost(function, value) <= 1
            && !args.iter().all(|arg| function[*arg].ty.bits == 1)
        {
            continue;
        }
        let mut around = structure.loop_around(value);
        for level in 0..LEVELS {
            let Some(index) = around else { break };
            let opener = structure.constructs[index].opener;
            let is_invariant = |&arg: &Value| places[arg] <= opener && arg != opener || is_movable_leaf(function, arg);
            let always_runs = level == 0 && structure.owner(value) == Some(index) && !may_have_left.contains(opener);
            if !args.iter().all(is_invariant) || !(always_runs || can_speculate(function, value)) {
                break;
            }
            let freed = args.iter().filter(|&&arg| last_use[arg] == value && !is_free(&function[arg].op));
            let growth = match op {
                Op::Extract(_) => 0,
                _ => i32::from(function[value].ty.components) - freed.count() as i32,
            };
            if growth > spare[index].max(0) {
                break;
            }
            spare[index] -= growth;
            places[value] = opener;
            around = structure.outer_loop(index);
        }
        // Its constants go with it.
        let place = places[value];
        for &arg in args.iter().filter(|_| place != value) {
            for &leaf in function.args(arg).iter().chain([&arg]).filter(|_| is_movable_leaf(function, arg)) {
                places[leaf] = places[leaf].min(place);
            }
        }
    }
    let moves = function.values().map(|value| (places[value], value)).filter(|(place, value)| place != value);
    reorder(function, moves.collect());
}

/// A constant, or a handle with a constant index.
fn is_movable_leaf(function: &Function, value: Value) -> bool {
    is_free(&function[value].op) && function.args(value).iter().all(|&arg| function.constant(arg).is_some())
}
