//! If-conversion. When an `if` ends, its arms are already in line, so erasing its markers is all that it takes to run
//! both; the phis become selects.

use super::{Copier, Frame};
use crate::cost::{BRANCH, can_speculate, cost};
use crate::structure::{after, before, span};
use alloc::vec::Vec;
use qpuc_ir::{Emit, EntityRef, Function, MachineOp, Op, Value};

/// Longer constructs are not examined, which keeps nested ones from being walked again and again.
const LONGEST: usize = 256;
/// The work worth doing for nothing to save the branches of a condition that all lanes agree on.
const UNIFORM_LIMIT: u32 = 7 * BRANCH;
/// When lanes may disagree, both arms often run anyway, and keeping track of the lanes costs more.
const DIVERGENT_LIMIT: u32 = 16 * BRANCH;

/// An effect that its first operand switches on and off.
fn is_conditional(op: &Op) -> bool {
    matches!(op, Op::Demote | Op::Terminate | Op::Machine(MachineOp::SetSampleMask))
}

/// The cost of the instructions in both arms that are used, unless one of them cannot run unconditionally.
fn cost_of_arms(function: &Function, opener: Value, markers: [Value; 3]) -> Option<u32> {
    let arms = span(after(opener, 1), Value::new(function.len()));
    let mut used = [false; LONGEST];
    let mut total = 0;
    for (offset, value) in arms.enumerate().rev() {
        let op = &function[value].op;
        if !markers.contains(&value) && !is_conditional(op) {
            if !used[offset] && op.effects() < qpuc_ir::Effects::Writes {
                continue;
            } else if !can_speculate(function, value) {
                return None;
            }
        }
        total += cost(function, value);
        for arg in function.args(value).iter().filter(|&&arg| arg > opener) {
            used[arg.index() - opener.index() - 1] = true;
        }
    }
    Some(total)
}

impl Copier<'_> {
    /// Leaves what the phis have become in `args`, if it succeeds.
    pub(super) fn try_flatten(&mut self, frame: &Frame) -> bool {
        let (Some(middle), &[first_exit, second_exit]) = (frame.middle, &frame.exits[..]) else { return false };
        let (opener, end, function) = (frame.opener, self.out.next(), self.out.function());
        if first_exit != before(middle) || second_exit != before(end) || end.index() - opener.index() > LONGEST {
            return false;
        }
        let condition = function.args(opener)[0];
        let limit = if self.out.varies(condition) { DIVERGENT_LIMIT } else { UNIFORM_LIMIT };
        if cost_of_arms(function, opener, [first_exit, middle, second_exit]).is_none_or(|cost| cost > limit) {
            return false;
        }

        let inputs = function.args(first_exit).iter().copied().zip(function.args(second_exit).iter().copied());
        let inputs: Vec<(Value, Value)> = inputs.collect();
        let mut effects = Vec::new();
        for value in span(opener, end) {
            let function = self.out.function();
            if is_conditional(&function[value].op) {
                effects.push((value < middle, function[value].op, function.args(value).to_vec()));
            }
            if can_speculate(function, value) && !matches!(function[value].op, Op::Undef) {
                self.out.readmit(value);
            } else if function[value].op.effects() >= qpuc_ir::Effects::Writes {
                self.out.erase(value);
            }
        }
        for (in_first_arm, op, mut args) in effects {
            let reached = if in_first_arm { condition } else { self.out.not(condition) };
            args[0] = self.out.and(reached, args[0]);
            self.out.effect(op, &args);
        }
        self.args.clear();
        self.args.extend(inputs.into_iter().map(|(first, second)| self.out.select(condition, first, second)));
        self.outcome.reshaped = true;
        true
    }
}
