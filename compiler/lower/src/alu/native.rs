//! The operations that selection takes as they are, less those that operands' bounds show to be needless.

use crate::term::Term;
use qpuc_ir::{AluOp, Op, ResultWidth};

const WORD: u64 = u32::MAX as u64;
/// The most that an operand of `umul24` can be.
const MULTIPLIER: u64 = (1 << 24) - 1;

pub(super) fn select<'a>(condition: Term<'a>, if_true: Term<'a>, if_false: Term<'a>) -> Term<'a> {
    match condition.constant() {
        Some(0) => if_false,
        Some(_) => if_true,
        None if if_true.is_same(if_false) => if_true,
        None => (condition.code.scalar(Op::Alu(AluOp::Select), if_true.width, &[condition, if_true, if_false]))
            .at_most(if_true.bound().max(if_false.bound()) as u32),
    }
}

/// Emits an operation on words or booleans.
pub(super) fn emit<'a>(op: AluOp, operands: &[Term<'a>]) -> Term<'a> {
    let a = operands[0];
    let width = if let ResultWidth::Fixed(width) = op.result_width() { width } else { a.width };
    match *operands {
        // One word of a wider term.
        _ if operands.iter().all(|operand| operand.constant().is_some()) => super::lower(op, width, operands),
        [a, b] if op.commutes() && a.constant().is_some() => emit(op, &[b, a]),
        [a, b] => simplify(op, a, b).unwrap_or_else(|| match bound(op, a, b).min(WORD) {
            0 => a.code.constant(width, 0),
            bound => a.code.scalar(Op::Alu(op), width, operands).at_most(bound as u32),
        }),
        _ => match (op, a.shifted(AluOp::Ushr)) {
            (AluOp::HalfLow, Some((word, 16))) => word.unary(AluOp::HalfHigh),
            (AluOp::Clz, _) => a.code.scalar(Op::Alu(op), width, operands).at_most(32),
            _ => a.code.scalar(Op::Alu(op), width, operands),
        },
    }
}

/// A cheaper form of the operation. If it commutes, a constant operand is `b`.
fn simplify<'a>(op: AluOp, a: Term<'a>, b: Term<'a>) -> Option<Term<'a>> {
    let truth = |truth: bool| a.code.constant(1, truth.into());
    Some(match (op, b.constant()) {
        (AluOp::Iadd | AluOp::Isub | AluOp::Or | AluOp::Xor | AluOp::Umax, Some(0)) => a,
        (AluOp::Isub, Some(_)) => a + -b,
        (AluOp::Shl | AluOp::Ushr | AluOp::Ishr | AluOp::Ror, Some(count)) if count % 32 == 0 => a,
        (AluOp::Ishr, _) if a.bound() < 1 << 31 => a >> b,
        (AluOp::And, Some(mask)) if ones_covering(a.bound()) & !mask == 0 => a,
        (AluOp::Umin, Some(limit)) if a.bound() <= limit => a,
        (AluOp::Imul, Some(factor)) if factor.is_power_of_two() => a << factor.ilog2(),
        (AluOp::Imul, Some(0)) => b,
        (AluOp::Imul, _) if a.bound().max(b.bound()) <= MULTIPLIER => a.umul24(b),
        (AluOp::Imul, _) if fits_signed_multiplier(a) && fits_signed_multiplier(b) => a.binary(AluOp::Imul24, b),
        (AluOp::Ult | AluOp::Ilt, Some(0)) if op == AluOp::Ult || a.bound() < 1 << 31 => truth(false),
        (AluOp::Ult, Some(limit)) if a.bound() < limit => truth(true),
        (AluOp::Ieq | AluOp::Ine, Some(other)) if a.bound() < other => truth(op == AluOp::Ine),
        (AluOp::Ule, _) if a.constant().is_some_and(|least| least > b.bound()) => truth(false),
        _ => return None,
    })
}

fn fits_signed_multiplier(word: Term<'_>) -> bool {
    word.bound() < 1 << 23
        || word.constant().is_some_and(|bits| !bits & WORD < 1 << 23)
        || word.shifted(AluOp::Ishr).is_some_and(|(_, count)| count >= 8)
}

/// Every bit that a number up to the bound can have.
fn ones_covering(bound: u64) -> u64 {
    (bound + 1).next_power_of_two() - 1
}

/// The most that the result could be if it did not wrap.
fn bound(op: AluOp, a: Term<'_>, b: Term<'_>) -> u64 {
    let count = b.constant().map(|count| count % 32);
    let (a, b) = (a.bound(), b.bound());
    match op {
        AluOp::Iadd => a + b,
        AluOp::Imul | AluOp::Umul24 => a * b,
        AluOp::And | AluOp::Umin => a.min(b),
        AluOp::Or | AluOp::Xor => ones_covering(a | b),
        AluOp::Umax | AluOp::Imax | AluOp::Imin => a.max(b),
        AluOp::Shl => a << count.unwrap_or(b.min(31)),
        AluOp::Ushr => a >> count.unwrap_or(0),
        _ => WORD,
    }
}
