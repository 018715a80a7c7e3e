//! Integer division, by estimating the quotient in floats and dividing what is left over again.
//!
//! No estimate is too large, so `dividend = quotient * divisor + rest` holds throughout with a `rest` that is never
//! negative. Each round divides the most that can still be missing from the quotient by 2^18, and the rounds are
//! unrolled until that is 1, which a comparison settles. For two words that may be anything:
//!
//! ```text
//!                       missing from the quotient, at most
//! at the start          2^32 - 1
//! after one estimate    2^14
//! after two             1            add 1 if divisor <= rest
//! ```

use super::convert;
use crate::term::Term;
use qpuc_ir::AluOp;

/// An estimate made with [`underestimate`] falls short by less than one part in 2 to this power.
const ESTIMATE_BITS: u32 = 18;

/// Takes 16 units in the last place off a positive float: more than a special function and the conversions and
/// products around it can add, so that a quotient made from it is never too large.
pub(super) fn underestimate(float: Term<'_>) -> Term<'_> {
    float - 16
}

pub(super) fn lower<'a>(op: AluOp, dividend: Term<'a>, divisor: Term<'a>) -> Term<'a> {
    let largest = dividend.mask() >> 1;
    let is_quotient = matches!(op, AluOp::Udiv | AluOp::Idiv);
    if matches!(op, AluOp::Udiv | AluOp::Urem) || dividend.bound().max(divisor.bound()) <= largest {
        return unsigned(dividend, divisor, is_quotient);
    }
    if let Some(power) = divisor.constant().filter(|&bits| bits.is_power_of_two() && bits <= largest) {
        let toward_zero = || dividend.unless(dividend.is_negative(), dividend + (divisor - 1));
        return match op {
            AluOp::Idiv => toward_zero().ishr(power.ilog2()),
            AluOp::Irem => dividend - (toward_zero() & -divisor),
            _ => dividend & (divisor - 1),
        };
    }
    let magnitude = unsigned(dividend.unary(AluOp::Iabs), divisor.unary(AluOp::Iabs), is_quotient);
    let signs_differ = || match divisor.constant() {
        Some(bits) if bits <= largest => dividend.is_negative(),
        _ => (dividend.top() ^ divisor.top()).is_negative(),
    };
    let signed = magnitude.unless(if is_quotient { signs_differ() } else { dividend.is_negative() }, -magnitude);
    if op == AluOp::Imod { signed.unless(signs_differ() & signed.ine(0), signed + divisor) } else { signed }
}

/// The quotient of unsigned numbers if `is_quotient`, and otherwise their remainder.
fn unsigned<'a>(dividend: Term<'a>, divisor: Term<'a>, is_quotient: bool) -> Term<'a> {
    let width = dividend.width;
    if width == 64 && dividend.high().is(0) && divisor.high().is(0) {
        return unsigned(dividend.low(), divisor.low(), is_quotient).resize(64);
    }
    let constant = divisor.constant().filter(|&bits| bits != 0);
    if let Some(power) = constant.filter(|bits| bits.is_power_of_two()) {
        return if is_quotient { dividend >> power.ilog2() } else { dividend & (divisor - 1) };
    }
    let result = by_estimates(dividend, divisor, is_quotient);
    match constant {
        Some(bits) if width == 32 => {
            result.at_most(if is_quotient { dividend.bound() / bits } else { bits - 1 } as u32)
        }
        _ => result,
    }
}

fn by_estimates<'a>(dividend: Term<'a>, divisor: Term<'a>, is_quotient: bool) -> Term<'a> {
    let constant = divisor.constant().filter(|&bits| bits != 0);
    let reciprocal = underestimate(convert::estimate_float(divisor).unary(AluOp::Frcp));
    let (mut quotient, mut rest) = (dividend.like(0), dividend);
    // The most that `rest / divisor` can be.
    let mut missing = dividend.bound() / constant.unwrap_or(1);
    let mut rest_bound = dividend.bound();
    while missing > 0 {
        if let Some((factor, shift)) =
            constant.filter(|_| rest.width == 32).and_then(|bits| factor_and_shift(bits, rest_bound))
        {
            let digits = (rest.umul24(factor) >> shift).at_most(missing as u32);
            return if is_quotient { quotient + digits } else { rest - digits * divisor };
        }
        if missing == 1 {
            return if is_quotient {
                quotient.unless(divisor.ule(rest), quotient + 1)
            } else {
                rest.umin(rest - divisor)
            };
        }
        let estimate = rest.code.exactly(|| convert::estimate_float(rest).fmul(reciprocal));
        let digits = match u32::try_from(missing) {
            Ok(missing) => estimate.unary(AluOp::F2u).at_most(missing).resize(rest.width),
            Err(_) => estimate.convert(AluOp::F2u, 64),
        };
        (quotient, rest) = (quotient + digits, rest - digits * divisor);
        missing = (missing >> ESTIMATE_BITS) + 1;
        rest_bound = rest_bound.min((missing + 1).saturating_mul(divisor.bound()));
    }
    if is_quotient { quotient } else { rest }
}

/// A factor and a shift that divide every number up to the bound exactly, with one `umul24`. The method is
/// Granlund and Montgomery's, from "Division by Invariant Integers using Multiplication".
fn factor_and_shift(divisor: u64, bound: u64) -> Option<(u32, u32)> {
    (0..32).filter(|_| bound < 1 << 24).find_map(|shift| {
        let factor = (1_u64 << shift).div_ceil(divisor);
        let excess = factor * divisor - (1 << shift);
        (excess * bound < 1 << shift && factor < 1 << 24 && factor * bound < 1 << 32).then_some((factor as u32, shift))
    })
}
