//! The values that lanes bring to a phi by deferred jumps. Each phi has a variable, which takes each jump's value in
//! that jump's lanes. Most of this file is about sharing variables and sparing selects, as both hold registers.

use super::{Frame, Local, Masker};
use qpuc_ir::{Emit, EntityRef, Op, Value};

/// In a construct with more instructions than this, registers count for more than selecting by the plain condition.
const WORTH_FORWARDING: usize = 40;

/// What is known of one result of a construct.
#[derive(Clone, Copy, Default)]
pub(super) struct Outcome {
    /// The variable of an outer construct that it is written straight into.
    forwarded_into: Option<Local>,
    /// What the variable was given before the `if`, being all that an empty `else` brings.
    preset: Option<Value>,
    /// What it equals in the lanes that never entered the construct.
    outside: Option<Value>,
}

impl Masker<'_> {
    pub(super) fn make_result_variables(&mut self, opener: Value, frame: &mut Frame) {
        let (index, end) = (self.structure.index(opener), self.structure.at(opener).end);
        let last_jump = Value::new(end.index() - 1);
        let has_empty_else =
            self.plain_condition(index).is_some() && self.old[Value::new(end.index() - 2)].op == Op::Else;
        for (column, result) in self.old.phis_after(end).enumerate() {
            // A uniform result must be good in every lane, which a variable that lanes write apart is not.
            let carried = self.carried_out(index, column).filter(|_| self.divergence.is_divergent(result));
            let carried = carried.filter(|&carried| !frame.exit.values.contains(&frame.again.values[carried]));
            let forwarded_into = self.forwarded_to(opener, result);
            let preset = (has_empty_else && forwarded_into.is_none()).then(|| self.old.args(last_jump)[column]);
            let outside = carried.map(|carried| self.old.args(opener)[carried]);
            self.results[result.index()] = Outcome { forwarded_into, preset, outside };
            let shared = carried.map(|carried| frame.again.values[carried]).or(forwarded_into);
            let initial = preset.map(|value| self.moved[value.index()]);
            frame.exit.values.push(shared.unwrap_or_else(|| self.variable(self.old[result].ty, initial)));
        }
    }

    /// The condition of an `if` that splits the lanes, if it is left only at the end of each arm.
    fn plain_condition(&self, construct: usize) -> Option<Value> {
        let ends_own_arm = |jump: Value| self.structure.owner(jump) == Some(construct);
        let found = &self.structure.constructs[construct];
        let is_plain = found.exits == 2 && self.structure.jumps_to(construct).all(ends_own_arm);
        self.splitting_condition(found.opener).filter(|_| is_plain)
    }

    /// A loop variable that can also hold this result of the loop, as lanes that leave need it no more.
    fn carried_out(&self, construct: usize, column: usize) -> Option<usize> {
        let opener = self.structure.constructs[construct].opener;
        let jumps = || {
            self.structure.jumps_to(construct).map(|jump| (self.old[jump].op == Op::Exit(opener), self.old.args(jump)))
        };
        let (_, result) = jumps().find(|&(is_exit, _)| is_exit && self.old[opener].op == Op::Loop)?;
        let next = jumps().find(|&(is_exit, _)| !is_exit).map(|(_, args)| args);
        self.old.phis_after(opener).enumerate().position(|(carried, phi)| {
            self.divergence.is_divergent(phi)
                && (result[column] == phi || next.is_some_and(|next| next[carried] == result[column]))
        })
    }

    /// The variable of an outer construct that already holds other lanes' values, if this result only goes there.
    /// Sharing it keeps a chain of `else` arms from holding a set of results at each level.
    fn forwarded_to(&self, opener: Value, result: Value) -> Option<Local> {
        let end = self.structure.at(opener).end;
        let jump = Value::new(self.old.phis_after(end).last()?.index() + 1);
        let Op::Exit(target) = self.old[jump].op else { return None };
        let column = self.old.args(jump).iter().position(|&arg| arg == result)?;
        let outer_result = Value::new(self.structure.at(target).end.index() + 1 + column);
        let label = &self.frames[self.structure.index(target)].exit;
        let is_worthwhile = (label.jumps_seen > 0 || self.results[outer_result.index()].forwarded_into.is_some())
            && end.index() - opener.index() > WORTH_FORWARDING;
        let is_plain = [opener, target].iter().all(|&opener| self.old[opener].op != Op::Loop)
            && self.divergence.is_divergent(outer_result)
            && self.old.args(jump).iter().filter(|&&arg| arg == result).count() == 1;
        label.values.get(column).copied().filter(|_| is_worthwhile && is_plain)
    }

    /// What a label's variable holds once the active lanes have brought `arg` to it, or `None` if it has that already.
    pub(super) fn merge(
        &mut self,
        jump: Value,
        target: usize,
        column: usize,
        variable: Local,
        arg: Value,
    ) -> Option<Value> {
        let (construct, frame) = (&self.structure.constructs[target], &self.frames[target]);
        let is_exit = self.old[jump].op == Op::Exit(construct.opener);
        let phi = Value::new(if is_exit { construct.end } else { construct.opener }.index() + 1 + column);
        let brought = self.results[self.old.args(jump)[column].index()];
        // What the argument is in every lane that is not inside the construct, or not in this arm of it.
        let outside = brought.outside.filter(|_| self.old.args(jump)[column] > construct.opener);
        let Outcome { forwarded_into, preset, .. } = self.results[phi.index()];
        let ends_construct = jump.index() + 1 == construct.end.index();
        if brought.forwarded_into == Some(variable) || preset.is_some() && ends_construct {
            return None;
        }
        let carried = frame.again.values.iter().position(|&other| other == variable);
        let result = frame.exit.values.iter().position(|&other| other == variable);
        let repeats = self.structure.loop_around(jump) > Some(target) || is_exit && frame.iteration.is_some();
        let is_first = if is_exit { frame.exit.jumps_seen } else { frame.again.jumps_seen } == 0;
        let is_shared = carried.is_some() && result.is_some() || forwarded_into.is_some();
        if is_first && !repeats && !is_shared && preset.is_none() {
            return Some(arg);
        }

        // Where one value is all that any lane can bring, it may as well be written in every lane of the iteration.
        if let Some(iteration) =
            frame.iteration.filter(|_| construct.exits == 1 && self.structure.loop_around(jump) == Some(target))
        {
            let brought = |jump: Value| {
                let column = if self.old[jump].op == Op::Exit(construct.opener) { result } else { carried };
                column.map(|column| self.old.args(jump)[column])
            };
            let mut all_brought = self.structure.jumps_to(target).filter_map(brought);
            if result.is_some() && all_brought.all(|other| Some(other) == brought(jump)) {
                let before = match carried.map(|carried| Value::new(construct.opener.index() + 1 + carried)) {
                    Some(phi) if outside == Some(phi) => return Some(arg),
                    Some(phi) => self.moved[phi.index()],
                    // All the lanes that are left go together, so no later iteration overwrites it.
                    None if !self.divergence.is_divergent(phi) => return Some(arg),
                    None => self.load(variable, self.out.ty(arg)),
                };
                return Some(self.out.select(iteration, arg, before));
            }
        }

        let before = self.load(variable, self.out.ty(arg));
        Some(match self.plain_condition(target).filter(|_| !is_shared) {
            Some(condition) => {
                let other_jump = self.structure.jumps_to(target).find(|&other| other != jump);
                let other = other_jump.map(|other| self.old.args(other)[column]);
                if outside == other && other < Some(construct.opener) {
                    // An arm that has work may be skipped, and then sets nothing.
                    let is_always_set =
                        preset.is_some() || other_jump == Some(Value::new(construct.opener.index() + 1));
                    self.results[phi.index()].outside = outside.filter(|_| is_always_set);
                    arg
                } else if ends_construct {
                    self.out.select(condition, before, arg)
                } else {
                    self.out.select(condition, arg, before)
                }
            }
            None if self.divergence.is_divergent(phi) || is_shared => self.out.select(self.mask, arg, before),
            None => {
                let is_taken = self.any(self.mask, jump);
                self.out.select(is_taken, arg, before)
            }
        })
    }
}
