//! The float operations that VC4 lacks, or does too coarsely.

use crate::term::Term;
use core::f64::consts::FRAC_1_PI;
use qpuc_ir::{AluOp, MachineOp, Op, Vc4Op};

/// Minimax fits, in powers of `x * x`, to `sin(pi * x) / x` and `cos(pi * x)` from -1 to 1. Both are right at 0 and at
/// the ends, and are otherwise off by less than 7e-6 and 6e-5. The sine's are multiples of 2^-21, so at the ends
/// they add up to exactly 0 however the chip rounds.
const SINE: [f64; 5] = [3.141_520_977, -5.166_294_098, 2.542_263_985, -0.581_180_573, 0.063_689_708_7];
const COSINE: [f64; 5] = [1.0, -4.933_186_935, 4.043_146_475, -1.288_298_266, 0.178_338_726];

const TWO_TO_31: f64 = 2_147_483_648.0;

/// What stands for an operation on one word that other GPUs have.
pub(crate) fn expand(op: AluOp, x: Term<'_>) -> Option<Term<'_>> {
    let build: fn(Term<'_>) -> Term<'_> = match op {
        AluOp::Frcp => reciprocal,
        AluOp::Frsqrt => reciprocal_root,
        AluOp::Fround => round,
        AluOp::FsinPi => |x| polynomial(&SINE, x).fmul(x),
        AluOp::F2u => to_unsigned,
        AluOp::U2f => from_unsigned,
        _ => return None,
    };
    Some(x.code.exactly(|| build(x)))
}

fn float(like: Term<'_>, number: f32) -> Term<'_> {
    like.like(number.to_bits().into())
}

/// The special function unit's answer, which one step of Newton's method makes good to a few units in the last place.
fn estimate(op: AluOp, x: Term<'_>) -> Term<'_> {
    x.code.plain(Op::Alu(op), 32, &[x])
}

fn reciprocal(x: Term<'_>) -> Term<'_> {
    let guess = estimate(AluOp::Frcp, x);
    guess.fmul(float(x, 2.0).fsub(x.fmul(guess)))
}

fn reciprocal_root(x: Term<'_>) -> Term<'_> {
    let guess = estimate(AluOp::Frsqrt, x);
    corrected(guess, x.fmul(guess), guess)
}

/// Newton's step for a root or its reciprocal, whichever `rough` is. The halving pairs with the subtraction. Halving the
/// radicand instead would flush the smallest floats.
fn corrected<'a>(rough: Term<'a>, root: Term<'a>, reciprocal: Term<'a>) -> Term<'a> {
    float(root, 3.0).fsub(root.fmul(reciprocal)).fmul(rough.fmul(0.5))
}

/// Zero times infinity is zero on this chip, so the root of zero needs no care.
pub(super) fn square_root(x: Term<'_>) -> Term<'_> {
    let guess = estimate(AluOp::Frsqrt, x);
    x.code.exactly(|| {
        let root = x.fmul(guess);
        corrected(root, root, guess)
    })
}

/// The whole part as an integer, and the rest, which has the same sign.
fn split(x: Term<'_>) -> (Term<'_>, Term<'_>) {
    let whole = x.unary(AluOp::F2i);
    (whole, x.fsub(whole.unary(AluOp::I2f)))
}

/// Twice the fraction reaches 1 from a half upwards. After an even number the factor is a hair less, so a tie stays.
fn round(x: Term<'_>) -> Term<'_> {
    let (whole, fraction) = split(x);
    let factor = (whole & 1) + (2_f32.to_bits() - 1);
    (whole + fraction.fmul(factor).unary(AluOp::F2i)).unary(AluOp::I2f)
}

/// Rounding goes through an integer, which the largest floats overflow. From 2^23 on they are whole already.
pub(super) fn round_at_any_size(x: Term<'_>) -> Term<'_> {
    x.unary(AluOp::Fround).unless(float(x, 8_388_608.0).fle(x.unary(AluOp::Fabs)), x)
}

/// Arithmetic takes a NaN for an infinity, so only the bits can tell.
pub(super) fn is_nan(x: Term<'_>) -> Term<'_> {
    float(x, f32::INFINITY).ilt(x & (u32::MAX >> 1))
}

fn to_unsigned(x: Term<'_>) -> Term<'_> {
    let wrapped = x.unless(float(x, TWO_TO_31 as f32).fle(x), x.fsub(2.0 * TWO_TO_31));
    // -2^31 itself is the one value out of range that the conversion may get wrong.
    wrapped.unary(AluOp::F2i).unless(x.ieq(float(x, TWO_TO_31 as f32)), 1 << 31)
}

fn from_unsigned(word: Term<'_>) -> Term<'_> {
    if word.bound() < 1 << 31 {
        return word.unary(AluOp::I2f);
    }
    (word >> 16).unary(AluOp::I2f).fmul(65536.0).fadd((word & 0xffff).unary(AluOp::I2f))
}

/// By Estrin's scheme, whose short chains keep both ALUs busy. Beyond -1 and 1 it keeps the value that it has there.
fn polynomial<'a>(&[c0, c1, c2, c3, c4]: &[f64; 5], x: Term<'a>) -> Term<'a> {
    let square = x.fmul(x).fmin(1.0);
    let fourth = square.fmul(square);
    let high = square.fmul(c3).fadd(c2).fadd(fourth.fmul(c4));
    square.fmul(c1).fadd(c0).fadd(high.fmul(fourth))
}

/// Each whole half turn changes the sign. Where their count overflows an integer, the rest is 0 or far more than 1,
/// and either gives the value at a whole half turn.
fn periodic<'a>(angle: Term<'a>, within_half_turn: fn(Term<'a>) -> Term<'a>) -> Term<'a> {
    let half_turns = angle.fmul(FRAC_1_PI);
    angle.code.exactly(|| {
        let (whole, fraction) = split(half_turns);
        angle.code.machine(MachineOp::Vc4(Vc4Op::FlipWave), &[within_half_turn(fraction), whole << 31])
    })
}

pub(super) fn sine(angle: Term<'_>) -> Term<'_> {
    periodic(angle, |x| x.unary(AluOp::FsinPi))
}

pub(super) fn cosine(angle: Term<'_>) -> Term<'_> {
    periodic(angle, |x| polynomial(&COSINE, x))
}

/// A derivative: the difference between the two lanes of a quad that are `stride` apart.
pub(super) fn difference(x: Term<'_>, stride: u8) -> Term<'_> {
    let [next, previous] = [stride, 16 - stride].map(|lanes| x.code.machine(MachineOp::Rotate(lanes), &[x]));
    (x.code.lane() & u32::from(stride)).ieq(0).select(next.fsub(x), x.fsub(previous))
}
