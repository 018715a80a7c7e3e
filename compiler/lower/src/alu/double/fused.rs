//! Fused multiply-add of any width, by way of an exact 128-bit sum.

use super::arithmetic::{exact_product, special_product};
use super::parts::{NAN, Parts, is_nan, is_special, is_zero, sign, with_sign, with_sticky};
use crate::term::Term;
use qpuc_ir::AluOp;

/// An unsigned integer of 128 bits.
#[derive(Clone, Copy)]
struct Long<'a> {
    low: Term<'a>,
    high: Term<'a>,
}

impl<'a> Long<'a> {
    fn select(condition: Term<'a>, if_true: Self, if_false: Self) -> Self {
        Self { low: condition.select(if_true.low, if_false.low), high: condition.select(if_true.high, if_false.high) }
    }

    fn add(self, other: Self) -> Self {
        let low = self.low + other.low;
        Self { low, high: self.high + other.high + low.ult(other.low).as_word().resize(64) }
    }

    fn negate_if(self, condition: Term<'a>) -> Self {
        let negated = Self { low: -self.low, high: !self.high + self.low.ieq(0).as_word().resize(64) };
        Self::select(condition, negated, self)
    }

    /// By any count, with a sticky last bit. The top bit is clear.
    fn shift_right_sticky(self, count: Term<'a>) -> Self {
        let count = count.umin(127);
        let far = Self { low: with_sticky(self.high, self.low), high: self.high.like(0) };
        let Self { low, high } = Self::select(count.uge(64), far, self);
        let spilled = |half: Term<'a>| (half << 1) << !count;
        Self { low: with_sticky((low >> count) | spilled(high), spilled(low) | (low & 1)), high: high >> count }
    }

    /// The parts of a number with this exponent, which would be normal if its leading one were bit 126.
    fn normalise(self, exponent: Term<'a>) -> Parts<'a> {
        let is_small = self.high.ieq(0);
        let raised = Self { low: self.low << 63, high: self.low >> 1 };
        let Self { low, high } = Self::select(is_small, raised, self);
        let count = high.unary(AluOp::Clz) - 1;
        let significand = with_sticky((high << count) | ((low >> 1) >> !count), low << count);
        Parts { exponent: exponent.unless(is_small, exponent - 63) - count, significand }
    }
}

pub(in crate::alu) fn fused_multiply_add<'a>(a: Term<'a>, b: Term<'a>, c: Term<'a>) -> Term<'a> {
    let width = a.width;
    let [a, b, c] = [a, b, c].map(|operand| operand.convert(AluOp::F2f, 64));
    let (product_sign, subtracts) = (sign(a ^ b), (a.high() ^ b.high() ^ c.high()).is_negative());

    // Both terms go two places down, to leave room for a carry and a sign. They end in zeros, so nothing is lost.
    let (product_exponent, [low, high]) = exact_product(a, b);
    let product = Long { low: (low >> 2) | (high << 62), high: high >> 2 };
    let addend = Parts::normalised(c);
    let addend_exponent = addend.exponent.unless(is_zero(c), -8192_i32 as u32);
    let addend = Long { low: c.like(0), high: addend.significand >> 2 };

    let addend_leads = product_exponent.ilt(addend_exponent);
    let leading = Long::select(addend_leads, addend, product);
    let trailing = Long::select(addend_leads, product, addend);
    let trailing = trailing.shift_right_sticky((product_exponent - addend_exponent).unary(AluOp::Iabs));
    let sum = leading.add(trailing.negate_if(subtracts));
    let sum_sign = addend_leads.select(sign(c), product_sign) ^ sign(sum.high);
    let parts = sum.negate_if(sum.high.is_negative()).normalise(product_exponent.imax(addend_exponent) + 2);
    let finite = parts.round(width) | (with_sign(a.like(0), sum_sign) >> (64 - u32::from(width))).resize(width);

    // The other results are exact as doubles.
    let factors_special = is_special(a) | is_special(b);
    let zero = with_sign(a.like(0), product_sign & sign(c));
    let product = with_sign(special_product(a, b, a.like(0)), product_sign);
    let invalid = is_nan(c) | (is_special(c) & subtracts);
    let no_product = is_zero(a) | is_zero(b);
    let exact = zero.unless((no_product | is_special(c)) & !is_zero(c), c);
    let exact = exact.unless(factors_special, product.unless(invalid, a.like(NAN)));
    let is_exact = factors_special | is_special(c) | no_product | (sum.low | sum.high).ieq(0);
    is_exact.select(exact.convert(AluOp::F2f, width), finite)
}
