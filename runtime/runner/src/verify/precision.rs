//! The errors that Vulkan allows, applied at random to one run of the reference.

use super::chip::Chip;
use fastrand::Rng;
use qpuc_ir::interpret::Arithmetic;
use qpuc_ir::{AluOp, Kind, float_from_bits, float_to_bits};

pub(super) struct Rounding {
    /// Without one, every result is correctly rounded.
    rng: Option<Rng>,
    seed: u64,
    /// The share of each bound that this run uses. Real errors are mostly small, and only small ones keep a chain of
    /// dependent lookups near the path that a GPU takes.
    reach: f64,
    chip: Chip,
    /// The shader's own arithmetic is left alone.
    is_exact: bool,
    /// Every sum and product errs toward zero, so that the errors add up as a truncating chip's do.
    is_biased: bool,
}

/// Whether a number has so few digits that regrouping the arithmetic around it would not round either.
fn is_short(width: u8, number: f64) -> bool {
    (number / ulp(width, number)) as i64 % (1 << (width / 4)) == 0
}

/// The distance between floats of this width near a number.
pub(super) fn ulp(width: u8, number: f64) -> f64 {
    let (fraction_bits, least_exponent) = match width {
        16 => (10, -14),
        32 => (23, -126),
        _ => (52, -1022),
    };
    let exponent = (number.to_bits() >> 52 & 0x7ff) as i32 - 1023;
    2_f64.powi(exponent.max(least_exponent)) * 2_f64.powi(-fraction_bits)
}

impl Rounding {
    pub fn nearest() -> Self {
        Self { rng: None, seed: 0, reach: 0.0, chip: Chip::default(), is_exact: true, is_biased: false }
    }

    pub fn perturbed(seed: u64, chip: Chip, is_exact: bool) -> Self {
        let mut rng = Rng::with_seed(seed);
        let reach = if seed % 8 < 4 { 1.0 } else { 0.5_f64.powi(rng.i32(1..10)) };
        Self { rng: Some(rng), seed, reach, chip, is_exact, is_biased: chip.truncates && seed.is_multiple_of(4) }
    }

    /// A number within the bound of this one, as often at either end as between.
    pub fn within(&mut self, number: f64, bound: f64) -> f64 {
        self.rng.as_mut().map_or(number, |rng| number + self.reach * bound * (4.0 * rng.f64() - 2.0).clamp(-1.0, 1.0))
    }

    /// Gradients may come from any row and column of a quad, or from each invocation's own.
    pub fn gradient_origin(&self) -> Option<usize> {
        Some((self.seed % 5) as usize).filter(|&corner| corner < 4 && self.rng.is_some())
    }

    /// Either neighbour of a number that the width cannot hold.
    pub fn narrowed(&mut self, width: u8, number: f64) -> u64 {
        let nearest = float_to_bits(width, number);
        let is_exact = float_from_bits(width, nearest) == number;
        if is_exact { nearest } else { float_to_bits(width, self.within(number, ulp(width, number) / 2.0)) }
    }

    /// Equal operands give equal results throughout a run, as they do on a GPU.
    pub fn arithmetic(&self, arithmetic: Arithmetic<'_>) -> Option<u64> {
        let mix = |hash: u64, &bits: &u64| (hash.rotate_left(23) ^ bits).wrapping_mul(0x9e37_79b9_7f4a_7c15);
        let rng = |_| Rng::with_seed(arithmetic.operands.iter().fold(mix(self.seed, &(arithmetic.op as u64)), mix));
        Self { rng: self.rng.as_ref().map(rng), ..*self }.moved(arithmetic)
    }

    fn moved(&mut self, arithmetic: Arithmetic<'_>) -> Option<u64> {
        let Arithmetic { op, exact, operand_bits, operands, result_bits: width, result } = arithmetic;
        if op.result() != Some(Kind::Float) && op != AluOp::PackHalves {
            return Some(result);
        }
        let [a, b] = [0, operands.len().min(2) - 1].map(|position| float_from_bits(operand_bits, operands[position]));
        if op == AluOp::PackHalves {
            return (!a.is_nan() && !b.is_nan()).then(|| self.narrowed(16, a) | self.narrowed(16, b) << 16);
        }
        let number = float_from_bits(width, result);
        // An implementation may assume that there are no NaNs, and GLSL leaves these poles undefined.
        let is_defined = match op {
            AluOp::Frcp | AluOp::Frsqrt | AluOp::Flog2 => a != 0.0,
            AluOp::Fdiv => b != 0.0,
            AluOp::Fpow => a > 0.0 || (a == 0.0 && b > 0.0),
            AluOp::Fmin | AluOp::Fmax => !a.is_nan() && !b.is_nan(),
            _ => true,
        };
        if !is_defined || number.is_nan() {
            return None;
        }
        let Some(rng) = self.rng.as_mut().filter(|_| number.is_finite() && !self.is_exact) else { return Some(result) };
        let (unit, special) = (ulp(width, number), self.chip.special_error);
        let is_long = !is_short(width, number);
        let bound = match op {
            AluOp::F2f => return Some(self.narrowed(width, a)),
            AluOp::Fadd | AluOp::Fsub | AluOp::Fmul | AluOp::Ffma if exact && !self.chip.truncates => 0.0,
            // Reassociation moves a sum's rounding to where its terms are largest.
            AluOp::Fadd if is_long || number - a != b || number - b != a => {
                ulp(width, a.abs().max(b.abs()).max(number.abs()))
            }
            AluOp::Fsub if is_long || a - number != b || number + b != a => {
                ulp(width, a.abs().max(b.abs()).max(number.abs()))
            }
            // `x * (1 - t) + y * t` may become `x + t * (y - x)`, which rounds even where `1 - t` does not.
            AluOp::Fsub if a == 1.0 && b != 0.0 && rng.bool() => ulp(width, 1.0),
            AluOp::Fmul if is_long || a.mul_add(b, -number) != 0.0 => unit,
            AluOp::Ffma => unit,
            AluOp::Fsin | AluOp::Fcos | AluOp::FsinPi => {
                // Vulkan's bound stops at pi. Beyond it, reducing the angle is allowed the error of a multiplication.
                2_f64.powi(if width == 16 { -7 } else { -11 }) + 2.0 * ulp(width, a)
            }
            AluOp::Flog2 => log2_error(width, a) + special * number.abs(),
            _ if number == 0.0 => 0.0,
            AluOp::Fdiv | AluOp::Frcp => 2.5 * unit,
            AluOp::Frsqrt => 2.0 * unit,
            AluOp::Fsqrt => 4.5 * unit,
            AluOp::Fexp2 => (3.0 + 2.0 * a.abs()) * unit + special * number,
            AluOp::Fpow => {
                let exponent = b * a.log2();
                let exponent_error = b.abs() * log2_error(width, a) + ulp(width, exponent) + special * exponent.abs();
                (3.0 + 2.0 * exponent.abs()) * unit + number * (exponent_error + special)
            }
            _ => 0.0,
        };
        if self.is_biased && bound != 0.0 && matches!(op, AluOp::Fadd | AluOp::Fsub | AluOp::Fmul) {
            return Some(float_to_bits(width, number - (unit * rng.f64()).copysign(number)));
        }
        let keeps_sign = exact || op == AluOp::Fabs;
        if number == 0.0 && bound == 0.0 && !keeps_sign && rng.bool() {
            return Some(result ^ 1 << (width - 1));
        }
        Some(if bound == 0.0 { result } else { float_to_bits(width, self.within(number, bound)) })
    }
}

fn log2_error(width: u8, number: f64) -> f64 {
    match (0.5..=2.0).contains(&number) {
        true => 2_f64.powi(if width == 16 { -7 } else { -21 }),
        false => 3.0 * ulp(width, number.log2()),
    }
}
