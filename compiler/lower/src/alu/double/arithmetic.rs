//! Sums, products, quotients and square roots of doubles, correctly rounded.

use super::parts::{
    INFINITY, NAN, Parts, is_nan, is_special, is_zero, magnitude, overflow, shift_right_sticky, sign, with_sign,
    with_sticky,
};
use crate::alu::{convert::estimate_float, divide::underestimate, wide::multiply_long};
use crate::term::Term;
use qpuc_ir::AluOp;

fn power_of_two(exponent: i32) -> f64 {
    f64::from_bits(((1023 + exponent) as u64) << 52)
}

pub(super) fn add<'a>(a: Term<'a>, b: Term<'a>) -> Term<'a> {
    let swap = magnitude(a).ult(magnitude(b));
    let (large, small) = (swap.select(b, a), swap.select(a, b));
    let subtracts = (a.high() ^ b.high()).is_negative();
    let (first, second) = (Parts::stored(large), Parts::stored(small));
    // One place down, to leave room for a carry.
    let (exponent, augend) = (first.exponent + 1, first.significand >> 1);
    let addend = shift_right_sticky(second.significand, exponent - second.exponent);
    let significand = subtracts.select(augend - addend, augend + addend);
    // Stopping at the least exponent leaves a subnormal in place.
    let sum = Parts { exponent, significand }.shift_left((significand.unary(AluOp::Clz) - 1).umin(exponent));
    let finite = with_sign(overflow(sum.round_in_range(64), sum.exponent), sign(large));
    let finite = finite.unless(significand.ieq(0), with_sign(a.like(0), sign(a & b)));
    // NaN has the larger magnitude, so only the difference of two infinities makes a new one.
    is_special(large).select(large.unless(subtracts & is_special(small), a.like(NAN)), finite)
}

/// The exponent and 128-bit significand of a product, whose high half has its leading one at bit 61 or 62.
pub(super) fn exact_product<'a>(a: Term<'a>, b: Term<'a>) -> (Term<'a>, [Term<'a>; 2]) {
    let (a, b) = (Parts::normalised(a), Parts::normalised(b));
    (a.exponent + b.exponent - 1021, multiply_long(a.significand, b.significand << 1))
}

/// The product's magnitude if a factor is zero, infinite or NaN, and otherwise the one given.
pub(super) fn special_product<'a>(a: Term<'a>, b: Term<'a>, finite: Term<'a>) -> Term<'a> {
    let has_zero = is_zero(a) | is_zero(b);
    let special = a.like(INFINITY).unless(is_nan(a) | is_nan(b) | has_zero, a.like(NAN));
    finite.unless(has_zero, 0).unless(is_special(a) | is_special(b), special)
}

pub(super) fn multiply<'a>(a: Term<'a>, b: Term<'a>) -> Term<'a> {
    let (exponent, [low, high]) = exact_product(a, b);
    let product = Parts { exponent, significand: with_sticky(high, low) }.normalise_once();
    with_sign(special_product(a, b, product.round(64)), sign(a ^ b))
}

/// Long division in four digits of 14 bits. Each digit is a float estimate that may be one short, which the next
/// makes up for.
pub(super) fn divide<'a>(a: Term<'a>, b: Term<'a>) -> Term<'a> {
    const DIGIT_BITS: u32 = 14;
    let (dividend, divisor) = (Parts::normalised(a), Parts::normalised(b));
    let reciprocal = underestimate(divisor.significand.high().unary(AluOp::U2f).unary(AluOp::Frcp));
    let scale = a.code.exactly(|| reciprocal.fmul(power_of_two(DIGIT_BITS as i32)));
    let (mut quotient, mut rest) = (a.like(0), dividend.significand);
    for _ in 0..4 {
        let digit = a.code.exactly(|| rest.high().unary(AluOp::U2f).fmul(scale)).unary(AluOp::F2u);
        let digit = digit.at_most(2 << DIGIT_BITS).resize(64);
        // Both terms overflow, but their difference is less than twice the divisor.
        rest = (rest << DIGIT_BITS) - divisor.significand * digit;
        quotient = (quotient << DIGIT_BITS) + digit;
    }
    let significand = finish_digits(quotient, rest, divisor.significand, 6);
    let exponent = dividend.exponent - divisor.exponent + 1022;
    let finite = Parts { exponent, significand }.normalise_once().round(64);

    let (vanishes, explodes) = (is_zero(a) | is_special(b), is_special(a) | is_zero(b));
    let size = finite.unless(vanishes, 0).unless(explodes, a.like(INFINITY));
    with_sign(size.unless((vanishes & explodes) | is_nan(a) | is_nan(b), a.like(NAN)), sign(a ^ b))
}

/// Adds the last unit if what is left reaches the step, then shifts the digits up over a sticky bit.
fn finish_digits<'a>(digits: Term<'a>, rest: Term<'a>, step: Term<'a>, shift: u32) -> Term<'a> {
    let is_short = step.ule(rest);
    with_sticky((digits + is_short.as_word().resize(64)) << shift, rest.unless(is_short, rest - step))
}

/// Finds the root to 16 binary places in floats, then 13 more at a time from what its square leaves over.
pub(super) fn square_root<'a>(a: Term<'a>) -> Term<'a> {
    const DIGIT_BITS: u32 = 13;
    let parts = Parts::normalised(a);
    // From 1 to 4, with 52 binary places, so that the exponent left over is even.
    let radicand = (parts.significand >> 10) << (parts.exponent & 1);
    let float = estimate_float(radicand);
    let reciprocal = underestimate(float.unary(AluOp::Frsqrt));
    let estimate = |float: Term<'a>, exponent: i32| {
        let digit = a.code.exactly(|| float.fmul(reciprocal).fmul(power_of_two(exponent)));
        digit.unary(AluOp::F2u).at_most(1 << 17).resize(64)
    };
    let mut root = estimate(float, 16 - 26);
    // The radicand less the root's square, modulo 2^64, with 52 binary places or twice the root's.
    let mut rest = radicand - ((root * root) << 20);
    let mut rest_places = 52;
    for places in [29, 42, 55] {
        let digit = estimate(estimate_float(rest), places + 25 - rest_places);
        let next_places = 2 * places;
        root = root << DIGIT_BITS;
        rest = (rest << (next_places - rest_places) as u32) - ((root << 1) + digit) * digit;
        (root, rest_places) = (root + digit, next_places);
    }
    let significand = finish_digits(root, rest, (root << 1) | 1, 7);
    let finite = Parts { exponent: (parts.exponent + 1022) >> 1, significand }.round_in_range(64);
    finite.unless(is_special(a), a).unless(a.is_negative(), a.like(NAN)).unless(is_zero(a), a)
}
