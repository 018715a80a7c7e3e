//! Loop optimisations: counters, unrolling, rotation and strength reduction.

mod counter;
mod lengths;
mod linear;
mod reduce;
mod rotate;
mod trips;
mod unroll;
mod widen;

pub use counter::Counter;
pub use lengths::{LoopLength, loop_lengths};
pub use reduce::reduce_strength;
pub use rotate::rotate_loops;
pub use unroll::plan_unrolling;
pub use widen::widen_loops;

use crate::cost::cost;
use crate::structure::{Construct, Structure, after, before, span};
use qpuc_ir::{Function, Op, Value};

pub fn has_loops(function: &Function) -> bool {
    function.any(|op| matches!(op, Op::Loop))
}

/// An `if` that every iteration reaches, and one of whose arms leaves the loop.
#[derive(Clone, Copy)]
struct Test {
    opener: Value,
    condition: Value,
    leaves_if: bool,
}

/// A loop with a single `continue`.
#[derive(Clone, Copy)]
pub struct SimpleLoop<'a> {
    function: &'a Function,
    structure: &'a Structure,
    index: usize,
    back_edge: Value,
}

impl<'a> SimpleLoop<'a> {
    pub fn new(function: &'a Function, structure: &'a Structure, index: usize) -> Option<Self> {
        let mut continues = structure.jumps_to(index).filter(|&jump| matches!(function[jump].op, Op::Continue(_)));
        let back_edge = continues.next().filter(|_| structure.constructs[index].continues == 1)?;
        Some(Self { function, structure, index, back_edge })
    }

    fn construct(&self) -> &'a Construct {
        &self.structure.constructs[self.index]
    }

    /// Each phi, with its first value and its next.
    fn phis(&self) -> impl Iterator<Item = (Value, Value, Value)> + use<'a> {
        let (function, opener) = (self.function, self.construct().opener);
        let values = function.args(opener).iter().zip(function.args(self.back_edge));
        function.phis_after(opener).zip(values).map(|(phi, (&first, &next))| (phi, first, next))
    }

    /// The instructions of the body that stand in no inner construct, with the openers of those constructs.
    fn top_level(&self) -> impl Iterator<Item = Value> + use<'a> {
        let Self { function, structure, back_edge, .. } = *self;
        let next = move |&value: &Value| {
            let is_opener = matches!(function[value].op, Op::If | Op::Block | Op::Loop);
            Some(after(if is_opener { structure.at(value).end } else { value }, 1))
        };
        core::iter::successors(Some(after(self.construct().opener, 1)), next)
            .take_while(move |&value| value < back_edge)
    }

    fn tests(&self) -> impl Iterator<Item = Test> + use<'a> {
        let this = *self;
        self.top_level().filter_map(move |value| this.test_at(value))
    }

    fn test_at(&self, opener: Value) -> Option<Test> {
        let Self { function, structure, back_edge, .. } = *self;
        let construct = (matches!(function[opener].op, Op::If)).then(|| structure.at(opener))?;
        let leaves = |start: Value, end: Value| {
            let inside = |jump: Value| start < jump && jump < end;
            let goes_on = inside(back_edge) || structure.jumps_to(structure.index(opener)).any(inside);
            !goes_on
        };
        let leaves_if = leaves(opener, construct.middle);
        let test = Test { opener, condition: function.args(opener)[0], leaves_if };
        (leaves_if || leaves(construct.middle, construct.end)).then_some(test)
    }

    /// The loop's last test, if nothing that takes time comes after it.
    fn bottom_test(&self) -> Option<Test> {
        let rest = |test: &Test| span(after(self.structure.at(test.opener).end, 1), self.back_edge);
        self.tests().last().filter(|test| rest(test).all(|value| cost(self.function, value) == 0))
    }

    /// The last instruction of the body.
    fn last(&self) -> Value {
        before(self.construct().end)
    }
}
