//! Loop-invariant code motion, for as long as the hoisted values leave the loop enough registers.

use super::{is_free, pressure::Pressure, reorder};
use crate::cost::{can_speculate, cost};
use crate::structure::{Structure, span};
use qpuc_ir::{AluOp, Effects, Function, MachineOp, Marks, Op, PrimaryMap, Value};

/// A value leaves at most this many loops.
const LEVELS: usize = 8;
/// The registers that combined tests may take beyond the budget. They share their operands, which all go with the last.
const CREDIT_FOR_TESTS: i32 = 6;

pub fn hoist_invariants(function: &mut Function) {
    let _span = tracing::info_span!("hoist_invariants").entered();
    let structure = Structure::of(function);
    let Pressure { last_use, mut spare } = Pressure::of(function, &structure);
    // The openers of the loops in which an iteration may have ended before the instruction in hand.
    let mut may_have_left = Marks::new(function.len());
    // The instruction that each will stand before, or else itself.
    let mut places: PrimaryMap<Value, Value> = function.values().collect();

    let holds_a_register = |value: Value| !is_free(&function[value].op) && !is_comparison(function, value);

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
        // A comparison is cheaper to repeat than to keep, so it moves only with a combination of several.
        if is_comparison(function, value) {
            continue;
        }
        let is_test = matches!(op, Op::Alu(AluOp::And | AluOp::Or));
        let mut around = structure.loop_around(value);
        for level in 0..LEVELS {
            let Some(index) = around else { break };
            let opener = structure.constructs[index].opener;
            let is_outside = |&arg: &Value| places[arg] <= opener && arg != opener || is_movable_leaf(function, arg);
            let is_invariant = |arg: &Value| {
                is_outside(arg)
                    || is_test && is_comparison(function, *arg) && function.args(*arg).iter().all(is_outside)
            };
            let always_runs = level == 0 && structure.owner(value) == Some(index) && !may_have_left.contains(opener);
            if !args.iter().all(is_invariant) || !(always_runs || can_speculate(function, value)) {
                break;
            }
            let freed = args.iter().filter(|&&arg| last_use[arg] == value && holds_a_register(arg));
            let growth = match op {
                Op::Extract(_) => 0,
                _ => i32::from(function[value].ty.components) - freed.count() as i32,
            };
            let credit = if is_test && function[value].ty.bits == 1 { CREDIT_FOR_TESTS } else { 0 };
            if growth > (spare[index] + credit).max(0) {
                break;
            }
            spare[index] -= growth;
            places[value] = opener;
            around = structure.outer_loop(index);
        }
        if places[value] != value {
            bring_operands(function, &mut places, value);
        }
    }
    let moves = function.values().map(|value| (places[value], value)).filter(|(place, value)| place != value);
    reorder(function, moves.collect());
}

/// Moves along with a value those of its operands that do not move by themselves: constants and comparisons.
fn bring_operands(function: &Function, places: &mut PrimaryMap<Value, Value>, value: Value) {
    for &arg in function.args(value) {
        if places[arg] > places[value] {
            places[arg] = places[value];
            bring_operands(function, places, arg);
        }
    }
}

fn is_comparison(function: &Function, value: Value) -> bool {
    let is_boolean = |&value: &Value| function[value].ty.bits == 1;
    is_boolean(&value)
        && function.alu(value).is_some_and(|(_, args)| !args.iter().all(is_boolean))
        && cost(function, value) <= 1
}

/// A constant, or a handle with a constant index.
fn is_movable_leaf(function: &Function, value: Value) -> bool {
    is_free(&function[value].op) && function.args(value).iter().all(|&arg| function.constant(arg).is_some())
}
