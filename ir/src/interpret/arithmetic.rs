//! Arithmetic on values that may be undefined.

use crate::{AluOp, Type, evaluate, float_from_bits};
use arrayvec::ArrayVec;

/// The operands' bits, or else the result: an undefined operand need not spoil it.
pub(super) fn defined_operands(
    op: AluOp,
    width: u8,
    operands: &[Option<u64>],
) -> Result<ArrayVec<u64, 4>, Option<u64>> {
    let absorbing = |bits: u64| Some(bits).filter(|&bits| operands.contains(&Some(bits)));
    operands.iter().copied().collect::<Option<_>>().ok_or_else(|| match (op, operands) {
        (AluOp::Select, &[Some(condition), if_true, if_false]) => {
            if condition != 0 {
                if_true
            } else {
                if_false
            }
        }
        (AluOp::Select, &[None, if_true, if_false]) => if_true.filter(|_| if_true == if_false),
        (AluOp::And | AluOp::Imul | AluOp::Umin, _) => absorbing(0),
        (AluOp::Or, _) => absorbing(Type::scalar(width).mask()),
        _ => None,
    })
}

/// [`evaluate`], but `None` where the result is unspecified.
pub(super) fn specified(op: AluOp, width: u8, result_bits: u8, operands: &[u64]) -> Option<u64> {
    let truncated = || libm::trunc(float_from_bits(width, operands[0]));
    let range = || libm::scalbn(1.0, result_bits.into());
    let is_specified = match (op, operands) {
        (AluOp::Udiv | AluOp::Urem, &[_, divisor]) => divisor != 0,
        (AluOp::Idiv | AluOp::Irem | AluOp::Imod, &[dividend, divisor]) => {
            divisor != 0 && (dividend, divisor) != (1 << (width - 1), Type::scalar(width).mask())
        }
        (AluOp::Ubfe | AluOp::Ibfe | AluOp::Bfi, &[.., offset, count]) => offset + count <= width.into(),
        (AluOp::F2i, _) => (-range() / 2.0..range() / 2.0).contains(&truncated()),
        (AluOp::F2u, _) => (0.0..range()).contains(&truncated()),
        (AluOp::FsinPi, _) => float_from_bits(width, operands[0]).abs() <= 0.5,
        _ => true,
    };
    is_specified.then(|| evaluate(op, width, result_bits, operands))
}
