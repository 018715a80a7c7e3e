//! Moves a loop's test from its top to its bottom, so that an iteration takes one branch rather than two.
//!
//! ```text
//! loop { head; if c { leave }; body; continue }
//! block { head; if c { leave }; loop { head; body; head; if c { leave }; continue } }
//! ```
//!
//! The head has no effects, so each copy keeps only the part that is used once dead code has gone.

use super::{SimpleLoop, Test};
use crate::cost::cost;
use crate::structure::{Structure, after, before, span};
use alloc::{vec, vec::Vec};
use qpuc_ir::{Effects, EntityRef, Function, Marks, Op, PrimaryMap, Type, Value};

/// The most work that is repeated for the sake of a test.
const LONGEST_TEST: u32 = 6;

/// Says whether any loop was rotated.
pub fn rotate_loops(function: &mut Function) -> bool {
    let _span = tracing::info_span!("rotate_loops").entered();
    let structure = Structure::of(function);
    let mut tests = vec![None; structure.constructs.len()];
    let mut needed = Marks::new(function.len());
    for (index, _) in structure.loops() {
        tests[index] = SimpleLoop::new(function, &structure, index).and_then(|of| movable_test(of, &mut needed));
    }
    if tests.iter().all(Option::is_none) {
        return false;
    }
    let new = Function::with_capacity(function.len() * 3 / 2);
    let mut copy = Rotation { old: function, new, moved: function.table(Value::new(0)) };
    let mut blocks = Vec::new();
    let mut position = Value::new(0);
    while position.index() < function.len() {
        let rotated = structure.owner(position).and_then(|owner| Some((&structure.constructs[owner], tests[owner]?)));
        let Some((construct, test)) = rotated else {
            position = copy.inst(position);
            continue;
        };
        let (opener, test_end) = (construct.opener, structure.at(test.opener).end);
        position = match function[position].op {
            Op::Loop => {
                blocks.push(copy.new.push(Op::Block, Type::VOID, &[], false, function[opener].line));
                copy.moved[opener] = blocks[blocks.len() - 1];
                copy.head(opener, opener, test_end);
                span(opener, test.opener).for_each(|value| _ = copy.inst(value));
                after(test_end, 1)
            }
            Op::Continue(_) => {
                let next = copy.head(opener, position, test_end);
                copy.new.push(Op::Continue(copy.moved[opener]), Type::VOID, &next, false, 0);
                after(position, 1)
            }
            Op::End => {
                let phis = function.phis_after(position);
                span(position, after(position, 1 + phis.len())).for_each(|value| _ = copy.inst(value));
                let results: Vec<Value> = phis.map(|phi| copy.moved[phi]).collect();
                blocks
                    .pop()
                    .into_iter()
                    .for_each(|block| _ = copy.new.push(Op::Exit(block), Type::VOID, &results, false, 0));
                copy.inst(position)
            }
            _ => copy.inst(position),
        };
    }
    *function = copy.new;
    true
}

/// The loop's first test, if only a little work without effects leads up to it and real work follows it.
/// `needed` gains what the test depends on. No such head overlaps another, so all loops can share the set.
fn movable_test(of: SimpleLoop<'_>, needed: &mut Marks<Value>) -> Option<Test> {
    let (function, opener) = (of.function, of.construct().opener);
    let is_plain =
        |value: Value| function[value].op.effects() <= Effects::Guarded || matches!(function[value].op, Op::Phi);
    let test = of.test_at(of.top_level().find(|&value| !is_plain(value))?)?;
    let arms = of.structure.at(test.opener);
    let markers = [test.opener, before(arms.middle), arms.middle, before(arms.end)];
    let is_bare = span(test.opener, arms.end).all(|value| markers.contains(&value) || is_plain(value));
    let is_last = of.bottom_test().is_some();
    if !is_bare || is_last || of.back_edge != of.last() || function.phis_after(arms.end).len() > 0 {
        return None;
    }
    let mut repeated = 0;
    for value in span(after(opener, 1), arms.end).rev() {
        if markers.contains(&value) || needed.contains(value) {
            repeated += if markers.contains(&value) { 0 } else { cost(function, value) };
            needed.extend(function.args(value).iter().copied().filter(|&arg| arg > opener));
        }
    }
    (repeated <= LONGEST_TEST).then_some(test)
}

struct Rotation<'a> {
    old: &'a Function,
    new: Function,
    moved: PrimaryMap<Value, Value>,
}

impl Rotation<'_> {
    /// Copies one instruction, and gives the position of the next.
    fn inst(&mut self, value: Value) -> Value {
        self.moved[value] = self.new.push_copy(self.old, value, &self.moved);
        after(value, 1)
    }

    /// Copies the head and the test, with the operands of `source` for the phis, and gives those operands.
    fn head(&mut self, opener: Value, source: Value, test_end: Value) -> Vec<Value> {
        let values: Vec<Value> = self.old.args(source).iter().map(|&arg| self.moved[arg]).collect();
        for (column, &value) in values.iter().enumerate() {
            self.moved[after(opener, 1 + column)] = value;
        }
        span(after(opener, 1 + values.len()), after(test_end, 1)).for_each(|value| _ = self.inst(value));
        values
    }
}
