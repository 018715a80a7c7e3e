//! Arithmetic on values that may be undefined.

use super::Arithmetic;
use super::control::Subgroup;
use super::execute::Run;
use super::lanes::{Lanes, lanes};
use crate::{AluOp, Inst, Kind, Type, Value, evaluate, float_from_bits};

impl Run<'_> {
    pub(super) fn alu(&mut self, subgroup: &Subgroup<'_>, op: AluOp, inst: &Inst, args: &[Value]) -> Lanes {
        let width = subgroup.function.code[args[usize::from(op == AluOp::Select)]].ty.bits;
        let operands = [0, 1, 2, 3].map(|position| subgroup.scalar(args[position.min(args.len() - 1)]));
        let [a, b, c, d] = operands;
        let defined = subgroup.active & a.defined & b.defined & c.defined & d.defined;
        let (mut result, mut last) = (Lanes::UNDEFINED, None);
        for lane in lanes(defined) {
            let bits = [a.bits[lane], b.bits[lane], c.bits[lane], d.bits[lane]];
            // Equal operands give equal results, whatever the rounding, so uniform values stay uniform.
            let value = match last {
                Some((before, value)) if before == bits => value,
                _ => self.defined_arithmetic(op, inst, width, &bits[..args.len()]),
            };
            last = Some((bits, value));
            result.set(lane, value);
        }
        for lane in lanes(subgroup.active & !defined) {
            result.set(lane, unspoilt(op, width, &operands.map(|operand| operand.get(lane))[..args.len()]));
        }
        result
    }

    pub(super) fn binary(&mut self, op: AluOp, inst: &Inst, width: u8, operands: [Option<u64>; 2]) -> Option<u64> {
        match operands {
            [Some(a), Some(b)] => self.defined_arithmetic(op, inst, width, &[a, b]),
            _ => unspoilt(op, width, &operands),
        }
    }

    #[inline]
    fn defined_arithmetic(&mut self, op: AluOp, inst: &Inst, width: u8, operands: &[u64]) -> Option<u64> {
        let (exact, result_bits) = (inst.exact, inst.ty.bits);
        let result = specified(op, width, result_bits, operands)?;
        if op.operands()[0] != Some(Kind::Float) {
            return Some(result);
        }
        self.environment.round(Arithmetic { op, exact, operand_bits: width, operands, result_bits, result })
    }
}

/// The result, if the undefined operands have no bearing on it.
fn unspoilt(op: AluOp, width: u8, operands: &[Option<u64>]) -> Option<u64> {
    let absorbing = |bits: u64| Some(bits).filter(|&bits| operands.contains(&Some(bits)));
    match (op, operands) {
        (AluOp::Select, &[Some(0), _, if_false]) => if_false,
        (AluOp::Select, &[Some(_), if_true, _]) => if_true,
        (AluOp::Select, &[None, if_true, if_false]) => if_true.filter(|_| if_true == if_false),
        (AluOp::And | AluOp::Imul | AluOp::Umin, _) => absorbing(0),
        (AluOp::Or, _) => absorbing(Type::scalar(width).mask()),
        _ => None,
    }
}

/// [`evaluate`], but `None` where the result is unspecified.
#[inline]
fn specified(op: AluOp, width: u8, result_bits: u8, operands: &[u64]) -> Option<u64> {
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
