//! Division of small 32-bit integers by constants, as multiplication by a scaled reciprocal (Granlund and Montgomery,
//! 1994). The hardware has no high product, so a dividend whose product does not fit a word is left to lowering.

use super::Folder;
use qpuc_ir::{AluOp, Emit, Value};

/// A multiplier and a shift for which `n * multiplier >> shift` is `n / divisor` within one word, for `n` up to `most`.
fn reciprocal(divisor: u64, most: u64) -> Option<(u64, u64)> {
    let candidates = (0..32).map(|shift| ((1u64 << shift).div_ceil(divisor), shift));
    let mut fitting = candidates.take_while(|&(multiplier, _)| multiplier * most <= u32::MAX.into());
    fitting.find(|&(multiplier, shift)| (multiplier * divisor - (1 << shift)) * most < 1 << shift)
}

impl Folder {
    pub(super) fn fold_division(&mut self, op: AluOp, a: Value, b: Value) -> Option<Value> {
        let (x, y) = (self.range(a), self.range(b));
        if !matches!(op, AluOp::Udiv | AluOp::Urem) {
            let unsigned = if op == AluOp::Idiv { AluOp::Udiv } else { AluOp::Urem };
            return (x.is_natural() && y.is_natural()).then(|| self.alu(unsigned, &[a, b]));
        }
        let (divisor, most) = (y.constant().filter(|&divisor| divisor != 0)?, x.unsigned().1 as u64);
        if most < divisor.into() {
            return Some(if op == AluOp::Udiv { self.word(0) } else { a });
        }
        let (multiplier, shift) = reciprocal(divisor.into(), most)?;
        let product = self.with_constant(AluOp::Imul, a, multiplier);
        let quotient = self.with_constant(AluOp::Ushr, product, shift);
        if op == AluOp::Udiv {
            return Some(quotient);
        }
        let multiple = self.imul(quotient, b);
        Some(self.isub(a, multiple))
    }
}
