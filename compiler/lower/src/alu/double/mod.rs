//! Doubles in software, without branches: the operations that work on their bits as they are stored.

mod arithmetic;
mod fused;
mod parts;

pub(super) use fused::fused_multiply_add;

use super::float;
use crate::term::Term;
use parts::{Parts, exponent_field, is_nan, is_special, is_zero, magnitude, sign, with_sign};
use qpuc_ir::AluOp;

const ONE: u64 = 1_f64.to_bits();

pub(super) fn lower<'a>(op: AluOp, operands: &[Term<'a>]) -> Term<'a> {
    let (a, b) = (operands[0], operands[operands.len() - 1]);
    match op {
        AluOp::Fneg => a ^ a.like(1 << 63),
        AluOp::Fabs => magnitude(a),
        AluOp::Fsign => with_sign(a.like(ONE).unless(is_zero(a), 0), sign(a)),
        AluOp::Fadd => arithmetic::add(a, b),
        AluOp::Fsub => arithmetic::add(a, b.unary(AluOp::Fneg)),
        AluOp::Fmul => arithmetic::multiply(a, b),
        AluOp::Fdiv => arithmetic::divide(a, b),
        AluOp::Frcp => arithmetic::divide(a.like(ONE), a),
        AluOp::Fsqrt => arithmetic::square_root(a),
        AluOp::Frsqrt => arithmetic::divide(a.like(ONE), arithmetic::square_root(a)),
        AluOp::Fmin => a.unless(is_nan(a) | b.binary(AluOp::Flt, a), b),
        AluOp::Fmax => a.unless(is_nan(a) | a.binary(AluOp::Flt, b), b),
        AluOp::Ffloor | AluOp::Fceil | AluOp::Ftrunc | AluOp::Fround => round_to_integer(op, a),
        AluOp::Fldexp => ldexp(a, b.convert(AluOp::I2i, 32)),
        AluOp::Feq => (a.ieq(b) & !is_nan(a)) | is_zero(a | b),
        AluOp::Fne => !a.binary(AluOp::Feq, b),
        AluOp::Flt => ordinal(a).ilt(ordinal(b)) & !(is_nan(a) | is_nan(b)),
        AluOp::Fle => ordinal(a).ile(ordinal(b)) & !(is_nan(a) | is_nan(b)),
        // SPIR-V has no transcendental function of a double, so these only come from hand-written IR.
        _ => float::in_single_precision(op, operands),
    }
}

/// An integer that orders as the double does, and is the same for both zeros.
fn ordinal(double: Term<'_>) -> Term<'_> {
    double.unless(double.is_negative(), -magnitude(double))
}

fn round_to_integer(op: AluOp, double: Term<'_>) -> Term<'_> {
    let (exponent, size) = (exponent_field(double), magnitude(double));
    let fraction = double.like((1 << 52) - 1) >> (exponent - 1023).umin(52);
    let (increment, reaches_one) = match op {
        AluOp::Ftrunc => (double.like(0), double.code.constant(1, 0)),
        AluOp::Fround => {
            let is_odd = (double & (fraction + 1)).ine(0);
            (((fraction >> 1) + is_odd.as_word().resize(64)) & fraction, size.ugt(0.5))
        }
        _ => {
            let grows = if op == AluOp::Ffloor { double.is_negative() } else { !double.is_negative() };
            (grows.select(fraction, 0), grows & size.ine(0))
        }
    };
    let below_one = with_sign(reaches_one.select(double.like(ONE), 0), sign(double));
    exponent.ult(1023).select(below_one, (double + increment) & !fraction)
}

fn ldexp<'a>(double: Term<'a>, exponent: Term<'a>) -> Term<'a> {
    let parts = Parts::normalised(double);
    let exponent = parts.exponent + exponent.imax(-4096_i32 as u32).imin(4096);
    let scaled = Parts { exponent, ..parts }.round(64);
    with_sign(scaled, sign(double)).unless(is_special(double) | is_zero(double), double)
}

/// A single as a double.
pub(super) fn widen(single: Term<'_>) -> Term<'_> {
    let size = single & !(1 << 31);
    // Shifting a subnormal's leading one into the exponent field makes it a normal number, scaled.
    let shift = (size.unary(AluOp::Clz) - 8).imax(0);
    let normal = size << shift;
    let high = (normal >> 3) + ((size.like(1023 - 127) - shift) << 20);
    let high = high.unless(size.uge(0x7f80_0000), high | 0x7ff0_0000).unless(size.ieq(0), 0);
    Term::pair(normal << 29, high | (single & (1 << 31)))
}

/// A double as a single or a half, rounded once.
pub(super) fn narrow(double: Term<'_>, width: u8) -> Term<'_> {
    let rounded = Parts::taken_as_normal(double).round(width);
    let not_a_number = rounded.like(rounded.mask() >> 1);
    rounded.unless(is_nan(double), not_a_number) | (sign(double) >> (32 - u32::from(width))).truncate(width)
}

/// The magnitude, rounded toward zero, as an unsigned integer of 32 or 64 bits.
pub(super) fn integer_part(double: Term<'_>, width: u8) -> Term<'_> {
    let significand = (double << 11) | double.like(1 << 63);
    let significand = if width == 64 { significand } else { significand.high() };
    let exponent = exponent_field(double);
    (significand >> (exponent.like(1022 + u64::from(width)) - exponent)).unless(exponent.ult(1023), 0)
}

/// An unsigned integer as a single or a double, with the sign that is the top bit of a word.
pub(super) fn from_unsigned<'a>(integer: Term<'a>, sign: Term<'a>, width: u8) -> Term<'a> {
    let zeros = integer.unary(AluOp::Clz);
    let normal = integer << zeros;
    let exponent = zeros.like(1021 + u64::from(integer.width)) - zeros;
    let size = if integer.width == 32 {
        Term::pair(normal << 21, (normal >> 11) + (exponent << 20))
    } else {
        Parts { exponent, significand: (normal >> 1) | (normal & 1) }.round_in_range(width)
    };
    with_sign(size.unless(integer.ieq(0), 0), sign)
}
