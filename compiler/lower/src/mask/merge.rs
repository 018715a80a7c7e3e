//! Merges the values that lanes bring to a phi by deferred jumps.
//!
//! Each phi has a variable. The invariant: **a lane that has taken a jump finds in that variable the value that it
//! brought**, whichever jumps other lanes take afterwards. One rule would be enough to keep it: at every jump,
//! `variable = select mask, value, variable`. But each select is an instruction, and it keeps both the mask and the old
//! value in registers. So the rest of this file finds selects that can be left out, and variables that can be shared.
//!
//! Selects, in the order in which [`Masker::merge`] considers them:
//!
//! | The jump | What it writes |
//! |---|---|
//! | Its value is in the variable already | Nothing |
//! | It leaves a loop with a value that is known beforehand | Nothing. The variable starts with that value |
//! | It is the first, and runs once | The value, in all lanes. Later jumps overwrite it in theirs |
//! | Every jump of its loop brings the same value | The value, in all lanes of the iteration |
//! | It ends an arm of a plain `if` | A select by the condition, which is cheaper to test than the mask |
//! | Any other | A select by the mask, or for a uniform phi by whether any lane is active |
//!
//! ```text
//! if %c                          v = %a                   the first jump: all lanes
//!   exit %a
//! else                    =>
//!   exit %b                      v = select %c, v, %b     a plain `if`: by its condition
//! end
//! %r = phi                       %r = v
//! ```
//!
//! Variables are shared in two ways. A loop's result takes over a variable of the loop, which a lane that leaves needs
//! no more:
//!
//! ```text
//! loop %start                    v = %start
//!   %sum = phi                   loop
//!   %next = fadd %sum, %x          %next = fadd v, %x
//!   if %done              =>       v = select iteration, %next, v      serves both jumps
//!     exit loop %next              continue while any lane is not done
//!   continue %next
//! end                            end
//! %total = phi                   %total = v
//! ```
//!
//! And a result that only goes on to the phi of an outer construct is *forwarded*: it is written straight into that
//! phi's variable. A chain of `else if` arms then holds one set of results, and not a set at each level.

use super::{Frame, Local, Masker};
use qpuc_ir::{Emit, EntityRef, Op, Value};

/// A construct's results are forwarded only if it has more instructions than this. Forwarding saves registers, but
/// its selects must test the mask, and in a short construct that costs more.
const WORTH_FORWARDING: usize = 40;

/// What is known of a phi after a deferred construct.
#[derive(Clone, Copy, Default)]
pub(super) struct ResultFacts {
    /// The variable of an outer construct that it is written straight into.
    forwarded_into: Option<Local>,
    /// Its `if` has an empty `else`, and the variable was given that arm's value beforehand.
    is_preset: bool,
    /// It follows a loop, and the variable was given this old value before that.
    default: Option<Value>,
    /// The old value that it equals in the lanes that never entered its construct.
    outside: Option<Value>,
}

/// One value that a deferred jump brings to one phi.
#[derive(Clone, Copy)]
pub(super) struct Arrival {
    pub jump: Value,
    /// The number of the construct that the jump names.
    pub target: usize,
    /// The position of the value among the jump's operands, which is also that of the phi among its neighbours.
    pub column: usize,
    pub variable: Local,
    /// The value in the new function.
    pub value: Value,
}

/// The phi in this column after a `loop` or an `end`.
fn phi_after(marker: Value, column: usize) -> Value {
    Value::new(marker.index() + 1 + column)
}

/// The instruction this many places before a construct's `end`. One place before it is the last jump.
fn before_end(end: Value, places: usize) -> Value {
    Value::new(end.index() - places)
}

impl Masker<'_> {
    /// Gives each phi after a construct a variable: a shared one if possible, and otherwise its own.
    pub(super) fn make_result_variables(&mut self, opener: Value, frame: &mut Frame) {
        let (construct, end) = (self.structure.index(opener), self.structure.at(opener).end);
        let has_empty_else = self.plain_condition(construct).is_some() && self.old[before_end(end, 2)].op == Op::Else;
        for (column, result) in self.old.phis_after(end).enumerate() {
            // A uniform result must be good in every lane, which a variable that lanes write apart is not. And one
            // variable can hold only one result.
            let loop_column = self.loop_column_for(construct, column).filter(|&loop_column| {
                self.divergence.is_divergent(result) && !frame.exit.values.contains(&frame.repeat.values[loop_column])
            });
            let forwarded_into = self.outer_variable_for(opener, result);
            let is_preset = has_empty_else && forwarded_into.is_none();
            let outside = loop_column.map(|loop_column| self.old.args(opener)[loop_column]);
            let default = self.default_result(construct, column).filter(|_| loop_column.is_none());
            self.results[result] = ResultFacts { forwarded_into, is_preset, default, outside };

            let shared = loop_column.map(|loop_column| frame.repeat.values[loop_column]).or(forwarded_into);
            let initial = is_preset.then(|| self.moved[self.old.args(before_end(end, 1))[column]]);
            let initial = initial.or(default.map(|default| match self.old.constant(default) {
                Some(bits) => self.out.constant(self.old[default].ty.bits, bits),
                None => self.moved[default],
            }));
            frame.exit.values.push(shared.unwrap_or_else(|| self.variable(self.old[result].ty, initial)));
        }
    }

    /// A value that one of a loop's several exits brings, and that is known before the loop. Zero is preferred, as a
    /// boolean that starts false is then merged by a mere `or`.
    fn default_result(&self, construct: usize, column: usize) -> Option<Value> {
        let found = &self.structure.constructs[construct];
        if self.old[found.opener].op != Op::Loop || found.exits < 2 {
            return None;
        }
        let exits = self.structure.jumps_to(construct).filter(|&jump| self.old[jump].op == Op::Exit(found.opener));
        let brought = exits.map(|exit| self.old.args(exit)[column]);
        let known = brought.filter(|&value| value < found.opener || self.old.constant(value).is_some());
        known.min_by_key(|&value| self.old.constant(value) != Some(0))
    }

    /// The condition of a *plain* `if`: one that splits the lanes, and is left only at the end of each arm.
    fn plain_condition(&self, construct: usize) -> Option<Value> {
        let ends_own_arm = |jump: Value| self.structure.owner(jump) == Some(construct);
        let found = &self.structure.constructs[construct];
        let is_plain = found.exits == 2 && self.structure.jumps_to(construct).all(ends_own_arm);
        self.splitting_condition(found.opener).filter(|_| is_plain)
    }

    /// The column of a loop's variable that suits the result in `column`: a divergent one whose present or next value
    /// is what the last exit brings.
    fn loop_column_for(&self, construct: usize, column: usize) -> Option<usize> {
        let opener = self.structure.constructs[construct].opener;
        if self.old[opener].op != Op::Loop {
            return None;
        }
        let last_jump = |op: Op| self.structure.jumps_to(construct).find(|&jump| self.old[jump].op == op);
        let result = self.old.args(last_jump(Op::Exit(opener))?)[column];
        let next_values = last_jump(Op::Continue(opener)).map_or(&[][..], |jump| self.old.args(jump));
        self.old.phis_after(opener).enumerate().position(|(loop_column, phi)| {
            self.divergence.is_divergent(phi) && (phi == result || next_values.get(loop_column) == Some(&result))
        })
    }

    /// The variable to forward a result into, if an exit to an outer construct follows at once and passes it on.
    fn outer_variable_for(&self, opener: Value, result: Value) -> Option<Local> {
        let end = self.structure.at(opener).end;
        let jump = phi_after(end, self.old.phis_after(end).len());
        let Op::Exit(outer) = self.old[jump].op else { return None };
        let column = self.old.args(jump).iter().position(|&arg| arg == result)?;
        let outer_result = phi_after(self.structure.at(outer).end, column);
        let outer_exit = &self.frames[self.structure.index(outer)].exit;

        // Sharing saves a register only if the outer variable holds other lanes' values meanwhile.
        let is_in_use = outer_exit.is_reached || self.results[outer_result].forwarded_into.is_some();
        let is_long = end.index() - opener.index() > WORTH_FORWARDING;
        let has_loop = self.old[opener].op == Op::Loop || self.old[outer].op == Op::Loop;
        let is_passed_twice = self.old.args(jump)[column + 1..].contains(&result);
        let may_share = !has_loop && !is_passed_twice && self.divergence.is_divergent(outer_result);
        outer_exit.values.get(column).copied().filter(|_| is_in_use && is_long && may_share)
    }

    /// What a phi's variable must hold once the active lanes have brought a value, or `None` if it has that already.
    pub(super) fn merge(&mut self, arrival: Arrival) -> Option<Value> {
        let Arrival { jump, target, column, variable, value } = arrival;
        let (construct, frame) = (&self.structure.constructs[target], &self.frames[target]);
        let is_exit = self.old[jump].op == Op::Exit(construct.opener);
        let phi = phi_after(if is_exit { construct.end } else { construct.opener }, column);
        let ResultFacts { forwarded_into, is_preset, default, .. } = self.results[phi];

        let brought = self.old.args(jump)[column];
        let was_forwarded = self.results[brought].forwarded_into == Some(variable);
        if was_forwarded || default == Some(brought) || is_preset && jump == before_end(construct.end, 1) {
            return None;
        }

        let loop_column = frame.repeat.values.iter().position(|&other| other == variable);
        let result_column = frame.exit.values.iter().position(|&other| other == variable);
        let is_shared = loop_column.is_some() && result_column.is_some() || forwarded_into.is_some();
        debug_assert!(
            if is_exit { result_column == Some(column) } else { loop_column == Some(column) },
            "no two phis of one marker share a variable"
        );
        let is_first = if is_exit { !frame.exit.is_reached } else { !frame.repeat.is_reached };
        // A jump may run again before the phi reads the variable: from an inner loop, or as an exit from its own.
        let may_run_again = self.structure.loop_around(jump) > Some(target) || is_exit && frame.iteration.is_some();
        debug_assert!(may_run_again || default.is_none(), "no exit overwrites a loop result's start in all lanes");
        if is_first && !may_run_again && !is_shared && !is_preset {
            return Some(value);
        }

        if let (Some(iteration), Some(result_column)) = (frame.iteration, result_column) {
            if self.all_jumps_agree(arrival, loop_column, result_column) {
                return Some(self.merge_for_iteration(arrival, phi, iteration, loop_column));
            }
        }

        let before = self.load(variable, self.out.ty(value));
        Some(match self.plain_condition(target).filter(|_| !is_shared) {
            Some(condition) => self.merge_by_condition(arrival, phi, condition, before),
            None if self.divergence.is_divergent(phi) || is_shared => self.out.select(self.mask, value, before),
            // A uniform phi must be good in every lane, and all the lanes that reach it take the same jump.
            None => {
                let is_taken = self.any(self.mask, jump);
                self.out.select(is_taken, value, before)
            }
        })
    }

    /// The old value that an arriving one equals in the lanes that do not take the jump. This is known only of the
    /// result of a construct inside the target.
    fn value_in_other_lanes(&self, Arrival { jump, target, column, .. }: Arrival) -> Option<Value> {
        let brought = self.old.args(jump)[column];
        self.results[brought].outside.filter(|_| brought > self.structure.constructs[target].opener)
    }

    /// Whether the jump stands directly in a loop with one exit, and every jump that writes its variable brings the
    /// same value.
    fn all_jumps_agree(&self, arrival: Arrival, loop_column: Option<usize>, result_column: usize) -> bool {
        let construct = &self.structure.constructs[arrival.target];
        if construct.exits != 1 || self.structure.loop_around(arrival.jump) != Some(arrival.target) {
            return false;
        }
        let brought_by = |jump: Value| {
            let column = if self.old[jump].op == Op::Exit(construct.opener) { result_column } else { loop_column? };
            Some(self.old.args(jump)[column])
        };
        let own = brought_by(arrival.jump);
        self.structure.jumps_to(arrival.target).filter_map(brought_by).all(|other| Some(other) == own)
    }

    /// Writes the value in all lanes of the iteration. The exit and the `continue` then make the same select, and the
    /// optimiser keeps one.
    fn merge_for_iteration(
        &mut self,
        arrival: Arrival,
        phi: Value,
        iteration: Value,
        loop_column: Option<usize>,
    ) -> Value {
        let opener = self.structure.constructs[arrival.target].opener;
        let before = match loop_column.map(|loop_column| phi_after(opener, loop_column)) {
            // The lanes that have left find their old value in the new one.
            Some(loop_phi) if self.value_in_other_lanes(arrival) == Some(loop_phi) => return arrival.value,
            Some(loop_phi) => self.moved[loop_phi],
            // All the lanes that are left go together, so no later iteration overwrites it.
            None if !self.divergence.is_divergent(phi) => return arrival.value,
            None => self.load(arrival.variable, self.out.ty(arrival.value)),
        };
        self.out.select(iteration, arrival.value, before)
    }

    /// Merges the value of one arm of a plain `if` with `before`, which is that of the other arm.
    fn merge_by_condition(&mut self, arrival: Arrival, phi: Value, condition: Value, before: Value) -> Value {
        let construct = &self.structure.constructs[arrival.target];
        let other_jump = self.structure.jumps_to(arrival.target).find(|&other| other != arrival.jump);
        let other_jump = other_jump.expect("a plain `if` has two exits");
        let other_value = self.old.args(other_jump)[arrival.column];

        // In `if c { r = loop(x) } else { r = x }`, the loop has left `x` in the lanes of the other arm.
        if self.value_in_other_lanes(arrival) == Some(other_value) && other_value < construct.opener {
            // This arm may be skipped, so lanes outside the `if` are sure to have that value only if it was set before.
            let other_arm_is_first_and_empty = other_jump.index() == construct.opener.index() + 1;
            let is_always_set = self.results[phi].is_preset || other_arm_is_first_and_empty;
            self.results[phi].outside = is_always_set.then_some(other_value);
            arrival.value
        } else if arrival.jump == before_end(construct.end, 1) {
            self.out.select(condition, before, arrival.value)
        } else {
            self.out.select(condition, arrival.value, before)
        }
    }
}
