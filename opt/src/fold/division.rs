//! Division of 32-bit integers by constants, as multiplication by a scaled reciprocal (Granlund and Montgomery, 1994).
//! The hardware has no high product, so the dividend's range is used to stay within one word where it can be.

use super::Folder;
use qpuc_ir::{AluOp, Emit, Value};

/// The least `shift` from `least` on, with its multiplier, for which `n * multiplier >> shift` is `n / divisor` for
/// every `n` up to `most`.
fn reciprocal(divisor: u32, most: u64, least: u32) -> (u64, u32) {
    let divisor = u128::from(divisor);
    let multiplier = |shift: u32| (1u128 << shift).div_ceil(divisor);
    let is_close = |&shift: &u32| (multiplier(shift) * divisor - (1 << shift)) * u128::from(most) < 1 << shift;
    let shift = (least..64).find(is_close).unwrap_or(64);
    (multiplier(shift) as u64, shift)
}

impl Folder {
    pub(super) fn fold_division(&mut self, op: AluOp, a: Value, b: Value) -> Option<Value> {
        let (x, y) = (self.range(a), self.range(b));
        match op {
            AluOp::Idiv if x.is_natural() && y.is_natural() => return Some(self.alu(AluOp::Udiv, &[a, b])),
            AluOp::Irem | AluOp::Imod if x.is_natural() && y.is_natural() => {
                return Some(self.alu(AluOp::Urem, &[a, b]));
            }
            _ => {}
        }
        let divisor = y.constant().filter(|&divisor| divisor != 0)?;
        match op {
            AluOp::Udiv => Some(self.divide_unsigned(a, divisor)),
            AluOp::Idiv => Some(self.divide_signed(a, divisor as i32)),
            AluOp::Urem | AluOp::Irem => {
                let quotient = self.alu(if op == AluOp::Urem { AluOp::Udiv } else { AluOp::Idiv }, &[a, b]);
                let multiple = self.imul(quotient, b);
                let remainder = self.isub(a, multiple);
                let most = if op == AluOp::Urem { divisor } else { (divisor as i32).unsigned_abs() } - 1;
                let least = if op == AluOp::Urem { 0 } else { -i64::from(most) };
                self.narrow(remainder, super::Range::new(least, most.into(), u32::MAX));
                Some(remainder)
            }
            AluOp::Imod if divisor as i32 > 0 => {
                let remainder = self.alu(AluOp::Irem, &[a, b]);
                let wrapped = self.iadd(remainder, b);
                Some(self.alu(AluOp::Umin, &[remainder, wrapped]))
            }
            _ => None,
        }
    }

    fn divide_unsigned(&mut self, dividend: Value, divisor: u32) -> Value {
        let most = self.range(dividend).unsigned().1 as u64;
        let (multiplier, shift) = reciprocal(divisor, most, 0);
        if most < divisor.into() {
            return self.word(0);
        }
        if shift < 32 && most.checked_mul(multiplier).is_some_and(|product| product <= u32::MAX.into()) {
            let product = self.with_constant(AluOp::Imul, dividend, multiplier);
            return self.with_constant(AluOp::Ushr, product, shift.into());
        }
        let (multiplier, shift) = reciprocal(divisor, most, 32);
        if multiplier <= u32::MAX.into() {
            let high = self.with_constant(AluOp::UmulHigh, dividend, multiplier);
            return self.with_constant(AluOp::Ushr, high, (shift - 32).into());
        }
        if divisor % 2 == 0 {
            let zeros = divisor.trailing_zeros();
            let reduced = self.with_constant(AluOp::Ushr, dividend, zeros.into());
            return self.with_constant(AluOp::Udiv, reduced, (divisor >> zeros).into());
        }
        // The multiplier's 33rd bit adds the dividend itself, in halves so that the sum cannot overflow.
        let high = self.with_constant(AluOp::UmulHigh, dividend, multiplier);
        let rest = self.isub(dividend, high);
        let half = self.with_constant(AluOp::Ushr, rest, 1);
        let sum = self.iadd(half, high);
        self.with_constant(AluOp::Ushr, sum, (shift - 33).into())
    }

    fn divide_signed(&mut self, dividend: Value, divisor: i32) -> Value {
        let (magnitude, range) = (divisor.unsigned_abs(), self.range(dividend));
        let sign = self.with_constant(AluOp::Ishr, dividend, 31);
        let quotient = if magnitude.is_power_of_two() {
            let bias = self.with_constant(AluOp::And, sign, (magnitude - 1).into());
            let biased = self.iadd(dividend, bias);
            self.with_constant(AluOp::Ishr, biased, magnitude.trailing_zeros().into())
        } else {
            let negated = self.alu(AluOp::Ineg, &[dividend]);
            let absolute = self.alu(AluOp::Imax, &[dividend, negated]);
            let most = range.signed().1.max(-range.signed().0);
            self.narrow(absolute, super::Range::up_to(most));
            let quotient = self.divide_unsigned(absolute, magnitude);
            let flipped = self.xor(quotient, sign);
            self.isub(flipped, sign)
        };
        if divisor < 0 { self.alu(AluOp::Ineg, &[quotient]) } else { quotient }
    }
}
