//! Float rewrites that depend on bounds: clamps that cannot bite, and roundings of whole numbers.
//! Few instructions ask, so bounds are worked out on demand, from a few levels of the expression.

use super::{Folder, pattern::Fidelity};
use qpuc_ir::{AluOp, Emit, Op, Value, float_from_bits};

const LEVELS: u32 = 4;
const ANY: (f32, f32) = (f32::NEG_INFINITY, f32::INFINITY);

impl Folder {
    /// The least and greatest that a 32-bit float can be, if it is not NaN.
    fn bounds(&self, value: Value, levels: u32) -> (f32, f32) {
        let function = self.function();
        let (op, args) = match function[value].op {
            Op::Const(bits) if !f32::from_bits(bits as u32).is_nan() => {
                return (f32::from_bits(bits as u32), f32::from_bits(bits as u32));
            }
            Op::Alu(op) if levels > 0 => (op, function.args(value)),
            _ => return ANY,
        };
        let of = |position: usize| self.bounds(args[position], levels - 1);
        let both = |combine: fn(f32, f32) -> f32| {
            let (a, b) = (of(0), of(1));
            (combine(a.0, b.0), combine(a.1, b.1))
        };
        let (low, high) = match op {
            AluOp::Select => {
                let (a, b) = (of(1), of(2));
                (a.0.min(b.0), a.1.max(b.1))
            }
            AluOp::Fadd => both(|a, b| a + b),
            AluOp::Fmin => both(f32::min),
            AluOp::Fmax => both(f32::max),
            AluOp::Fsub => {
                let (a, b) = (of(0), of(1));
                (a.0 - b.1, a.1 - b.0)
            }
            AluOp::Fmul | AluOp::Fabs if op == AluOp::Fabs || args[0] == args[1] => {
                let a = of(0);
                let most = a.1.max(-a.0);
                (0.0, if op == AluOp::Fabs { most } else { most * most })
            }
            AluOp::Fmul => match (of(0), of(1)) {
                (a, b) if a.0 >= 0.0 && b.0 >= 0.0 => (a.0 * b.0, a.1 * b.1),
                _ => ANY,
            },
            AluOp::Fneg => {
                let a = of(0);
                (-a.1, -a.0)
            }
            // Shaders count on a clamp to make 0 of a negative number's root or power, which is NaN.
            AluOp::Fsqrt | AluOp::Frsqrt | AluOp::Fpow if of(0).0 >= 0.0 => (0.0, f32::INFINITY),
            AluOp::Fexp2 if self.base_of(args[0]).is_none_or(|base| self.bounds(base, levels - 1).0 >= 0.0) => {
                (0.0, f32::INFINITY)
            }
            AluOp::I2f | AluOp::U2f if self.ty(args[0]).bits == 32 => {
                let range = self.range(args[0]);
                let (low, high) = if op == AluOp::I2f { range.signed() } else { range.unsigned() };
                (low as f32, high as f32)
            }
            _ => ANY,
        };
        if low.is_nan() || high.is_nan() { ANY } else { (low, high) }
    }

    /// For `log2(base) * power`, as lowering makes of `pow`: the base.
    fn base_of(&self, exponent: Value) -> Option<Value> {
        let function = self.function();
        let (AluOp::Fmul, factors) = function.alu(exponent)? else { return None };
        let logarithm = factors.iter().find(|&&factor| function[factor].op == Op::Alu(AluOp::Flog2))?;
        Some(function.args(*logarithm)[0])
    }

    fn is_whole(&self, value: Value, levels: u32) -> bool {
        let function = self.function();
        match function[value].op {
            Op::Const(bits) => float_from_bits(function[value].ty.bits, bits) % 1.0 == 0.0,
            Op::Alu(AluOp::Ffloor | AluOp::Fceil | AluOp::Ftrunc | AluOp::Fround | AluOp::I2f | AluOp::U2f) => true,
            Op::Alu(
                AluOp::Fadd | AluOp::Fsub | AluOp::Fmul | AluOp::Fmin | AluOp::Fmax | AluOp::Fneg | AluOp::Fabs,
            ) => levels > 0 && function.args(value).iter().all(|&arg| self.is_whole(arg, levels - 1)),
            _ => false,
        }
    }

    #[inline(always)]
    pub(super) fn fold_float(&mut self, op: AluOp, args: &[Value]) -> Option<Value> {
        let a = args[0];
        if matches!(op, AluOp::Ffloor | AluOp::Fceil | AluOp::Ftrunc | AluOp::Fround) {
            return self.is_whole(a, LEVELS).then_some(a);
        }
        if self.fidelity() == Fidelity::Exact || self.ty(a).bits != 32 {
            return None;
        }
        match op {
            AluOp::Fabs => (self.bounds(a, LEVELS).0 >= 0.0).then_some(a),
            AluOp::Fmin | AluOp::Fmax => {
                let limit = self.function().constant(args[1]).map(|bits| f32::from_bits(bits as u32))?;
                let (low, high) = self.bounds(a, LEVELS);
                let idle = if op == AluOp::Fmin { high <= limit } else { low >= limit };
                idle.then_some(a)
            }
            _ => None,
        }
    }
}
