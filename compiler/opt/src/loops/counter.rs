//! Bounds for a phi that steps by a constant until a comparison stops it.

use super::SimpleLoop;
use crate::fold::Range;
use qpuc_ir::{AluOp, Type, Value};

pub struct Counter<'a> {
    of: SimpleLoop<'a>,
    phi: Value,
    next: Value,
    step: i32,
}

/// How many of a loop's tests are tried.
const TESTS: usize = 4;

impl<'a> Counter<'a> {
    pub fn new(of: SimpleLoop<'a>, phi: Value, column: usize) -> Option<Self> {
        let next = of.function.args(of.back_edge)[column];
        let (AluOp::Iadd, &[counter, step]) = of.function.alu(next)? else { return None };
        let step = of.function.constant(step).filter(|_| counter == phi && of.function[phi].ty == Type::B32)? as i32;
        Some(Self { of, phi, next, step })
    }

    /// `outside` gives the range of a value that is defined before the loop.
    pub fn range(&self, first: Range, outside: impl Fn(Value) -> Range) -> Range {
        let (function, step) = (self.of.function, i64::from(self.step));
        let bits = u32::MAX << first.alignment().min(self.step.trailing_zeros()).min(31);
        let range_of = |value: Value| match function.constant(value) {
            Some(word) => Range::exactly(word as u32),
            None if value < self.of.construct().opener => outside(value),
            None => Range::ANY,
        };
        let bounds = self.of.tests().take(TESTS).find_map(|test| {
            let (op @ (AluOp::Ilt | AluOp::Ile | AluOp::Ult | AluOp::Ule), &[a, b]) = function.alu(test.condition)?
            else {
                return None;
            };
            // The loop goes on while `low + gap <= high`.
            let (low, high) = if test.leaves_if { (b, a) } else { (a, b) };
            let gap = i64::from(matches!(op, AluOp::Ilt | AluOp::Ult) != test.leaves_if);
            let (counter, limit) = if step > 0 { (low, range_of(high)) } else { (high, range_of(low)) };
            let is_signed = matches!(op, AluOp::Ilt | AluOp::Ile);
            let lead = [self.next, self.phi].iter().position(|&value| value == counter)? as i64 * step;
            let (min, max) = match step > 0 {
                true => (first.signed().0, first.signed().1.max(limit.signed().1 - gap + lead)),
                false => (first.signed().0.min(limit.signed().0 + gap + lead), first.signed().1),
            };
            // No value that is compared may have wrapped, in the way that it is compared.
            let last_step = step - lead;
            let floor = if is_signed { i32::MIN.into() } else { 0 };
            let is_sound = min.min(min + last_step) >= floor && max.max(max + last_step) <= i32::MAX.into();
            (is_sound && (is_signed || limit.is_natural())).then_some((min, max))
        });
        let (min, max) = bounds.unwrap_or(Range::ANY.signed());
        Range::new(min, max, bits)
    }
}
