//! The single-precision operations that a QPU lacks, and half precision by way of single.

use super::native;
use crate::term::Term;
use arrayvec::ArrayVec;
use core::f64::consts::FRAC_1_PI;
use qpuc_ir::{AluOp, Kind};

pub(super) fn lower<'a>(op: AluOp, operands: &[Term<'a>]) -> Term<'a> {
    let (a, b) = (operands[0], operands[operands.len() - 1]);
    match op {
        AluOp::Fdiv if a.is(1_f32.to_bits().into()) => b.unary(AluOp::Frcp),
        AluOp::Fdiv => a.fmul(b.unary(AluOp::Frcp)),
        // Multiplying by the reciprocal root instead would give NaN at zero and infinity.
        AluOp::Fsqrt => a.unary(AluOp::Frsqrt).unary(AluOp::Frcp),
        AluOp::Fpow => a.unary(AluOp::Flog2).fmul(b).unary(AluOp::Fexp2),
        // Adding zero clears the sign of -0, after which the bits order as integers do.
        AluOp::Fsign => a.code.exactly(|| a.fadd(0.0)).imin(1).imax(u32::MAX).unary(AluOp::I2f),
        AluOp::Fsin => {
            let half_turns = a.fmul(FRAC_1_PI);
            let whole = half_turns.unary(AluOp::Fround);
            half_turns.fsub(whole).unary(AluOp::FsinPi) ^ (whole.unary(AluOp::F2i) << 31)
        }
        AluOp::Fcos => {
            // Cosine is even, and over half a turn it is a sine read backwards, so no sign has to be restored.
            let turns = a.fmul(FRAC_1_PI / 2.0);
            let distance = turns.fsub(turns.unary(AluOp::Fround)).unary(AluOp::Fabs);
            a.like(0.5_f32.to_bits().into()).fsub(distance.fmul(2.0)).unary(AluOp::FsinPi)
        }
        AluOp::Fldexp => ldexp(a, b.convert(AluOp::I2i, 32)),
        _ => native::emit(op, operands),
    }
}

fn ldexp<'a>(float: Term<'a>, exponent: Term<'a>) -> Term<'a> {
    let scale = |float: Term<'a>, exponent: Term<'a>| float.code.exactly(|| float.fmul((exponent + 127) << 23));
    if exponent.constant().is_some_and(|bits| (-126..=127).contains(&(bits as i32))) {
        return scale(float, exponent);
    }
    // It takes three factors to span the exponents from a subnormal to a large number.
    let last = exponent.imax(-126_i32 as u32).imin(127);
    let rest = (exponent - last).imax(-252_i32 as u32).imin(254);
    let half = rest.ishr(1);
    scale(scale(scale(float, half), rest - half), last)
}

/// Computes in single precision. That has over twice a half's digits, so rounding again changes no basic operation.
pub(super) fn lower_half<'a>(op: AluOp, operands: &[Term<'a>]) -> Term<'a> {
    match op {
        AluOp::Fneg => operands[0] ^ 0x8000,
        AluOp::Fabs => operands[0] & 0x7fff,
        _ => in_single_precision(op, operands),
    }
}

pub(super) fn in_single_precision<'a>(op: AluOp, operands: &[Term<'a>]) -> Term<'a> {
    let single = |(&operand, kind): (&Term<'a>, &Option<Kind>)| match kind {
        Some(Kind::Float) => operand.convert(AluOp::F2f, 32),
        _ => operand,
    };
    let singles: ArrayVec<_, 3> = operands.iter().zip(op.operands()).map(single).collect();
    let result = Term::apply(op, &singles);
    if op.result() == Some(Kind::Float) { result.convert(AluOp::F2f, operands[0].width) } else { result }
}
