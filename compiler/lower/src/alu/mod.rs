//! Arithmetic of every width, in terms of the 32-bit operations that a QPU has.
//!
//! An expansion is written with any operations on [`Term`]s, and each of those comes back through [`lower`]: doubles
//! are made of 64-bit integers, and those of words.

mod bits;
mod convert;
mod divide;
mod double;
mod float;
mod narrow;
mod native;
mod wide;

pub(crate) use narrow::join;

use crate::term::Term;
use arrayvec::ArrayVec;
use qpuc_ir::{AluOp, Kind, ResultWidth, evaluate};

/// Emits an operation whose result has this width.
pub(crate) fn lower<'a>(op: AluOp, width: u8, operands: &[Term<'a>]) -> Term<'a> {
    let a = operands[0];
    if let (AluOp::Select, &[_, if_true, if_false]) = (op, operands) {
        return if_true.zip_words(if_false, |if_true, if_false| native::select(a, if_true, if_false));
    }
    if operands.iter().all(|operand| operand.constant().is_some()) {
        let bits: ArrayVec<u64, 4> = operands.iter().filter_map(|operand| operand.constant()).collect();
        return a.code.constant(width, evaluate(op, a.width, width, &bits));
    }
    match op {
        AluOp::Mov => a,
        AluOp::Pack64 => Term::pair(a, operands[1]),
        AluOp::Low32 => a.low(),
        AluOp::High32 => a.high(),
        AluOp::And | AluOp::Or | AluOp::Xor => a.zip_words(operands[1], |a, b| native::emit(op, &[a, b])),
        AluOp::Not => a.map_words(|a| native::emit(op, &[a])),
        AluOp::Ubfe => bits::extract(a, operands[1], operands[2]),
        AluOp::Ibfe => bits::extract_signed(a, operands[1], operands[2]),
        AluOp::Bfi => bits::insert(a, operands[1], operands[2], operands[3]),
        AluOp::Ffma => double::fused_multiply_add(a, operands[1], operands[2]),
        _ if op.result_width() == ResultWidth::Chosen => convert::lower(op, width, a),
        _ if op.operands()[0] == Some(Kind::Float) => match a.width {
            16 => float::lower_half(op, operands),
            32 => float::lower(op, operands),
            _ => double::lower(op, operands),
        },
        _ if matches!(a.width, 8 | 16) => narrow::lower(op, operands),
        AluOp::Udiv | AluOp::Urem | AluOp::Idiv | AluOp::Irem | AluOp::Imod => divide::lower(op, a, operands[1]),
        AluOp::ImulHigh => {
            let (b, sign) = (operands[1], u32::from(a.width) - 1);
            a.binary(AluOp::UmulHigh, b) - (a.ishr(sign) & b) - (b.ishr(sign) & a)
        }
        _ if a.width == 64 => wide::lower(op, operands),
        AluOp::Iabs if a.bound() < 1 << 31 => a,
        AluOp::Iabs => a.imax(-a),
        AluOp::UmulHigh => wide::multiply_high(a, operands[1]),
        AluOp::BitCount => bits::count(a),
        AluOp::BitReverse => bits::reverse(a),
        _ => native::emit(op, operands),
    }
}
