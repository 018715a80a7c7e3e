//! How large each float of a lowered function can be, which tells where rounding needs no guard.
//!
//! One walk in order gives every value an interval from those of its operands. Inputs, uniforms and phis may be
//! anything. The chip orders a NaN beyond the infinity of its sign, so a clamp bounds that too.

use qpuc_ir::{AluOp, Function, MachineOp, MachineValue, Marks, Op, Value, Vc4Op, table};

/// The least and the greatest that a float can be.
type Interval = [f32; 2];

const ANY: Interval = [f32::NEG_INFINITY, f32::INFINITY];
/// Half of what a signed word holds, which leaves ample room for the rounding of the intervals themselves.
const SAFE: f32 = (1 << 30) as f32;

/// The values that, as floats, are sure to fit an integer.
pub(super) fn fit_integers(function: &Function) -> Marks<Value> {
    let (mut intervals, mut fit) = (table(function.len(), ANY), Marks::new(function.len()));
    for value in function.values() {
        let [low, high] = interval(function, value, |arg| intervals[arg]);
        // This fails for a NaN, which leaves the value unbounded.
        if low <= high {
            intervals[value] = [low, high];
            if magnitude([low, high]) <= SAFE {
                fit.insert(value);
            }
        }
    }
    fit
}

fn magnitude([low, high]: Interval) -> f32 {
    high.max(-low)
}

fn interval(function: &Function, value: Value, of: impl Fn(Value) -> Interval) -> Interval {
    let (op, args) = match function[value].op {
        Op::Const(bits) => return [f32::from_bits(bits as u32); 2],
        Op::Machine(MachineOp::Vc4(op)) if Vc4Op::UNORMS.contains(&op) => return [0.0, 1.0],
        Op::Machine(MachineOp::Vc4(Vc4Op::FlipWave)) => return [-1.01, 1.01],
        Op::Alu(op) => (op, function.args(value)),
        _ => return ANY,
    };
    let (first, last) = (args[0], args[args.len() - 1]);
    let (a, b) = (of(first), of(last));
    match op {
        AluOp::Fsub if function.alu(last) == Some((AluOp::Ffloor, &[first])) => [0.0, 1.0],
        AluOp::Fadd => [a[0] + b[0], a[1] + b[1]],
        AluOp::Fsub => [a[0] - b[1], a[1] - b[0]],
        AluOp::Fmul => [-magnitude(a) * magnitude(b), magnitude(a) * magnitude(b)],
        AluOp::Fmin => [a[0].min(b[0]), a[1].min(b[1])],
        AluOp::Fmax => [a[0].max(b[0]), a[1].max(b[1])],
        AluOp::Fneg => [-a[1], -a[0]],
        AluOp::Fabs => [0.0, magnitude(a)],
        AluOp::Ffloor | AluOp::Fceil | AluOp::Ftrunc => [a[0] - 1.0, a[1] + 1.0],
        AluOp::Select => [of(args[1])[0].min(b[0]), of(args[1])[1].max(b[1])],
        AluOp::I2f if is_pixel(&function[first].op) => [0.0, 65536.0],
        _ => ANY,
    }
}

fn is_pixel(op: &Op) -> bool {
    matches!(op, Op::Machine(MachineOp::Value(MachineValue::PixelX | MachineValue::PixelY)))
}
