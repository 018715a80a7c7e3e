//! 8- and 16-bit integers. They are extended only for operations that would see the bits above them.

use crate::term::Term;
use qpuc_ir::{AluOp, Kind};

pub(super) fn zero_extend(narrow: Term<'_>) -> Term<'_> {
    narrow.low() & narrow.mask() as u32
}

pub(super) fn sign_extend(narrow: Term<'_>) -> Term<'_> {
    let (word, spare) = (narrow.low(), 32 - u32::from(narrow.width));
    if word.bound() <= narrow.mask() >> 1 || word.shifted(AluOp::Ishr).is_some_and(|(_, count)| count >= spare) {
        return word;
    }
    // The shift or mask that took it out of a larger word need not come first.
    let word = match word.made_by(AluOp::And) {
        Some([source, mask]) if mask.is(narrow.mask()) => source,
        _ => word,
    };
    match word.shifted(AluOp::Ushr) {
        Some((source, count)) if count <= spare => (source << (spare - count)).ishr(spare),
        _ => (word << spare).ishr(spare),
    }
}

/// The term of twice the width that has these halves, each of 8 or 16 bits.
pub(crate) fn join<'a>(low: Term<'a>, high: Term<'a>) -> Term<'a> {
    match [low, high].map(|half| half.made_by(AluOp::PackHalves)) {
        [Some([first, _]), Some([second, _])] if low.width == 16 => first.binary(AluOp::PackHalves, second),
        _ => (zero_extend(low) | (high.low() << u32::from(low.width))).truncate(2 * low.width),
    }
}

pub(super) fn lower<'a>(op: AluOp, operands: &[Term<'a>]) -> Term<'a> {
    let (a, b) = (operands[0], operands[operands.len() - 1]);
    let width = u32::from(a.width);
    let extend = if op.operands()[0] == Some(Kind::Int) { sign_extend } else { zero_extend };
    // A small negative constant is free as an operand only when it is extended.
    let addend = |term: Term<'a>| if term.constant().is_some() { sign_extend(term) } else { term.low() };
    let word = match op {
        AluOp::Ieq | AluOp::Ine => return zero_extend(a).binary(op, zero_extend(b)),
        AluOp::Ilt | AluOp::Ile | AluOp::Ult | AluOp::Ule => return extend(a).binary(op, extend(b)),
        AluOp::Clz => return extend(a).unary(op) - (32 - width),
        AluOp::BitCount => return extend(a).unary(op),
        AluOp::Iadd | AluOp::Isub => addend(a).binary(op, addend(b)),
        AluOp::Ineg => -a.low(),
        AluOp::Imul => a.low().umul24(b.low()),
        AluOp::ImulHigh | AluOp::UmulHigh => (extend(a) * extend(b)) >> width,
        AluOp::Shl => a.low() << (b & (width - 1)),
        AluOp::Ushr | AluOp::Ishr => extend(a).binary(op, b & (width - 1)),
        AluOp::Ror => join(a, a).low() >> (b & (width - 1)),
        AluOp::BitReverse => a.low().unary(op) >> (32 - width),
        AluOp::Iabs => extend(a).unary(op),
        _ => extend(a).binary(op, extend(b)),
    };
    word.truncate(a.width)
}
