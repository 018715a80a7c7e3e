//! Conversions between numbers of any two widths.

use super::{double, narrow, native};
use crate::term::Term;
use qpuc_ir::AluOp;

const TWO_TO_32: f64 = 4_294_967_296.0;

pub(super) fn lower(op: AluOp, width: u8, source: Term<'_>) -> Term<'_> {
    match op {
        AluOp::U2u | AluOp::I2i => resize(op == AluOp::I2i, width, source),
        AluOp::F2f => match (source.width, width) {
            (from, to) if from == to => source,
            (16, _) => source.low().unary(AluOp::HalfLow).convert(op, width),
            (64, _) => double::narrow(source, width),
            (_, 64) => double::widen(source),
            _ => source.binary(AluOp::PackHalves, source).truncate(16),
        },
        AluOp::F2i | AluOp::F2u => to_integer(op, width, source),
        _ => to_float(op, width, source),
    }
}

fn resize(signed: bool, width: u8, source: Term<'_>) -> Term<'_> {
    if width == source.width {
        return source;
    }
    let word = match source.width {
        _ if width < source.width => source,
        32 => source,
        _ if signed => narrow::sign_extend(source),
        _ => narrow::zero_extend(source),
    };
    match width {
        64 => Term::pair(word, if signed { word.ishr(31) } else { word.like(0) }),
        _ => word.truncate(width),
    }
}

fn to_integer(op: AluOp, width: u8, float: Term<'_>) -> Term<'_> {
    let magnitude = match float.width {
        16 => return float.convert(AluOp::F2f, 32).convert(op, width),
        32 if width < 64 => return native::emit(op, &[float]).truncate(width),
        32 => float.code.exactly(|| {
            let float = if op == AluOp::F2i { float.unary(AluOp::Fabs) } else { float };
            let high = float.fmul(1.0 / TWO_TO_32).unary(AluOp::F2u);
            Term::pair(float.fsub(high.unary(AluOp::U2f).fmul(TWO_TO_32)).unary(AluOp::F2u), high)
        }),
        _ => double::integer_part(float, width.max(32)),
    };
    (if op == AluOp::F2i { magnitude.unless(float.is_negative(), -magnitude) } else { magnitude }).resize(width)
}

fn to_float(op: AluOp, width: u8, integer: Term<'_>) -> Term<'_> {
    let signed = op == AluOp::I2f;
    match (integer.width, width) {
        (8 | 16, _) => resize(signed, 32, integer).convert(op, width),
        // Every integer in a half's range is exact as a float, so this rounds only once.
        (_, 16) => integer.convert(op, 32).convert(AluOp::F2f, 16),
        (32, 32) => native::emit(op, &[integer]),
        _ if signed => double::from_unsigned(integer.unary(AluOp::Iabs), integer.top() & (1 << 31), width),
        _ => double::from_unsigned(integer, integer.code.word(0), width),
    }
}

/// An unsigned integer as a float, rounded at most twice.
pub(super) fn estimate_float(integer: Term<'_>) -> Term<'_> {
    let low = integer.low().unary(AluOp::U2f);
    if integer.high().is(0) {
        return low;
    }
    integer.code.exactly(|| integer.high().unary(AluOp::U2f).fmul(TWO_TO_32).fadd(low))
}
