//! Decides which masked code is skipped by a branch when no lane is active in it.
//!
//! A *guard* is an `if any(mask)` from a point where the mask narrows to the end of that arm or body. The invariant:
//! **an instruction that ignores the mask, and could hang or fault, runs only while some lane is active.** With no lane
//! active, its operands may be values that the shader would never have computed. Other code gets a guard only if it
//! costs more than the branch.
//!
//! ```text
//! if %divergent                        if any(mask and %divergent)
//!   %x = machine.load %uniform    =>     %x = machine.load %uniform, true
//! ```

use super::ignores_mask;
use alloc::vec::Vec;
use qpuc_ir::{EntityRef, Function, Marks, Op, Value};
use qpuc_opt::{Divergence, Structure, cost};

/// Code that is cheaper than this, by the optimiser's [`cost`], just runs. A branch costs four instructions whether or
/// not it is taken.
pub(super) const WORTH_SKIPPING: u32 = 40;

/// Which masked code gets a guard.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Guarding {
    WhereItPays,
    /// A guard's results are phis, which must all have registers at once and cannot be made again.
    OnlyWhereNeeded,
}

pub(super) struct Guards<'a> {
    guarding: Guarding,
    function: &'a Function,
    structure: &'a Structure,
    divergence: &'a Divergence,
    /// The opener of each construct that has a jump inside it to an outer one.
    escapes: Marks<Value>,
}

impl<'a> Guards<'a> {
    pub fn new(
        function: &'a Function,
        structure: &'a Structure,
        divergence: &'a Divergence,
        guarding: Guarding,
    ) -> Self {
        let count = structure.constructs.len();
        // By construct: the outermost one that a jump in it goes to. Outer constructs have lower numbers.
        let mut outermost: Vec<usize> = (0..count).collect();
        for target in 0..count {
            for owner in structure.jumps_to(target).filter_map(|jump| structure.owner(jump)) {
                outermost[owner] = outermost[owner].min(target);
            }
        }
        let mut escapes = Marks::new(function.len());
        for (index, construct) in structure.constructs.iter().enumerate().rev() {
            escapes.set(construct.opener, outermost[index] < index);
            if let Some(parent) = construct.parent {
                outermost[parent] = outermost[parent].min(outermost[index]);
            }
        }
        Self { guarding, function, structure, divergence, escapes }
    }

    /// Whether some jump inside the construct goes to an outer one.
    pub fn has_escape(&self, construct: usize) -> bool {
        self.escapes.contains(self.structure.constructs[construct].opener)
    }

    /// Whether fewer lanes may come out of the construct than went in.
    pub fn loses_lanes(&self, construct: usize) -> bool {
        self.has_escape(construct) && self.divergence.lanes_part(self.structure.constructs[construct].opener)
    }

    /// Whether the code from `marker` to the end of its arm or body should have a guard. What can have a guard of its
    /// own is left out: an `if` that splits the lanes, and all that follows a construct that loses some.
    pub fn is_wanted_after(&self, marker: Value) -> bool {
        let (mut position, mut depth, mut total) = (marker.index() + 1, 0, 0);
        loop {
            let mut value = Value::new(position);
            let op = &self.function[value].op;
            if *op == Op::If && self.divergence.is_divergent(self.function.args(value)[0]) {
                // It may guard itself. Walking through it would take quadratic time in a chain of `else` arms.
                value = self.structure.at(value).end;
            } else {
                match op {
                    Op::If | Op::Block | Op::Loop => depth += 1,
                    Op::End if depth > 0 => depth -= 1,
                    Op::Else if depth > 0 => {}
                    Op::Else | Op::End | Op::Return => return false,
                    _ => {}
                }
                total += cost(self.function, value);
                if total >= WORTH_SKIPPING && self.guarding == Guarding::WhereItPays || self.needs_a_lane(value) {
                    return true;
                }
            }
            if self.function[value].op == Op::End && depth == 0 && self.loses_lanes(self.structure.index(value)) {
                return false;
            }
            position = value.index() + 1;
        }
    }

    /// Whether the instruction ignores the mask, and could hang or fault on what no lane has computed.
    fn needs_a_lane(&self, value: Value) -> bool {
        match self.function[value].op {
            Op::If | Op::Barrier(_) => true,
            Op::Loop => !self.divergence.lanes_part(value),
            _ => ignores_mask(self.function, self.divergence, value).next().is_some(),
        }
    }
}
