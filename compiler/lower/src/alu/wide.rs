//! 64-bit integers, as pairs of words.

use crate::term::Term;
use qpuc_ir::AluOp;

pub(super) fn lower<'a>(op: AluOp, operands: &[Term<'a>]) -> Term<'a> {
    let (a, b) = (operands[0], operands[operands.len() - 1]);
    match op {
        AluOp::Iadd => add(a, b),
        AluOp::Isub => {
            let high = a.high() - b.high();
            Term::pair(a.low() - b.low(), count_where(a.low().ult(b.low()), high, u32::MAX))
        }
        AluOp::Ineg => a.like(0) - a,
        AluOp::Iabs => a.unless(a.is_negative(), -a),
        AluOp::Imul => {
            let crossed = a.low() * b.high() + a.high() * b.low();
            Term::pair(a.low() * b.low(), multiply_high(a.low(), b.low()) + crossed)
        }
        AluOp::UmulHigh => multiply_long(a, b)[1],
        AluOp::Imin => a.ilt(b).select(a, b),
        AluOp::Imax => a.ilt(b).select(b, a),
        AluOp::Umin => a.ult(b).select(a, b),
        AluOp::Umax => a.ult(b).select(b, a),
        AluOp::Shl => shift_left(a, b),
        AluOp::Ushr | AluOp::Ishr => shift_right(op, a, b),
        AluOp::Ror => (a >> b) | (a << -b),
        AluOp::Clz => a.high().ieq(0).select(a.low().unary(op) + 32, a.high().unary(op)),
        AluOp::BitCount => a.low().unary(op) + a.high().unary(op),
        AluOp::BitReverse => Term::pair(a.high().unary(op), a.low().unary(op)),
        AluOp::Ieq | AluOp::Ine => ((a.low() ^ b.low()) | (a.high() ^ b.high())).binary(op, 0),
        AluOp::Ilt if b.is(0) => a.is_negative(),
        AluOp::Ilt | AluOp::Ile | AluOp::Ult | AluOp::Ule => {
            let low = if matches!(op, AluOp::Ilt | AluOp::Ult) { a.low().ult(b.low()) } else { a.low().ule(b.low()) };
            let high =
                a.high().binary(if matches!(op, AluOp::Ilt | AluOp::Ile) { AluOp::Ilt } else { AluOp::Ult }, b.high());
            high | (a.high().ieq(b.high()) & low)
        }
        _ => unreachable!("{op} has no 64-bit form"),
    }
}

/// Adds the step where the condition holds, which is one conditional instruction.
fn count_where<'a>(condition: Term<'a>, word: Term<'a>, step: u32) -> Term<'a> {
    if condition.is(0) { word } else { word.unless(condition, word + step) }
}

fn add<'a>(a: Term<'a>, b: Term<'a>) -> Term<'a> {
    let (low, high) = (a.low() + b.low(), a.high() + b.high());
    let may_carry = a.low().bound() + b.low().bound() > u32::MAX.into();
    Term::pair(low, if may_carry { count_where(low.ult(b.low()), high, 1) } else { high })
}

/// The high word of the product of two words, from their halves, as the QPU gives only the low word.
pub(super) fn multiply_high<'a>(a: Term<'a>, b: Term<'a>) -> Term<'a> {
    let [a_low, b_low] = [a, b].map(|word| word & 0xffff);
    let [a_high, b_high] = [a, b].map(|word| word >> 16);
    let first = a_high * b_low + ((a_low * b_low) >> 16);
    if b_high.is(0) {
        return first >> 16;
    }
    let second = a_low * b_high + (first & 0xffff);
    a_high * b_high + (first >> 16) + (second >> 16)
}

/// The 128-bit product, low half first.
pub(super) fn multiply_long<'a>(a: Term<'a>, b: Term<'a>) -> [Term<'a>; 2] {
    let product = |a: Term<'a>, b: Term<'a>| a.resize(64) * b.resize(64);
    let lowest = product(a.low(), b.low());
    let first = product(a.high(), b.low()) + lowest.high().resize(64);
    let second = product(a.low(), b.high()) + first.low().resize(64);
    let high = product(a.high(), b.high()) + first.high().resize(64) + second.high().resize(64);
    [Term::pair(lowest.low(), second.low()), high]
}

/// The bits that a shift by `count` modulo 32 pushes out of a word. `back` is the shift the other way.
fn spilled<'a>(word: Term<'a>, back: AluOp, count: Term<'a>) -> Term<'a> {
    match count.constant().map(|count| count as u32 % 32) {
        Some(0) => word.like(0),
        Some(count) => word.binary(back, 32 - count),
        // In two steps, since a shift by 32 would be one by 0.
        None => word.binary(back, 1).binary(back, !count),
    }
}

/// Whether a shift by the count, modulo 64, moves a whole word.
fn moves_word(count: Term<'_>) -> Term<'_> {
    if count.bound() < 64 { count.uge(32) } else { (count & 32).ine(0) }
}

fn shift_left<'a>(a: Term<'a>, count: Term<'a>) -> Term<'a> {
    let low = a.low() << count;
    let high = (a.high() << count) | spilled(a.low(), AluOp::Ushr, count);
    moves_word(count).select(Term::pair(low.like(0), low), Term::pair(low, high))
}

fn shift_right<'a>(op: AluOp, a: Term<'a>, count: Term<'a>) -> Term<'a> {
    let high = a.high().binary(op, count);
    let low = (a.low() >> count) | spilled(a.high(), AluOp::Shl, count);
    let fill = if op == AluOp::Ishr { a.high().ishr(31) } else { high.like(0) };
    moves_word(count).select(Term::pair(high, fill), Term::pair(low, high))
}
