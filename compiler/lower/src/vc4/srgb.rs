//! The sRGB curve, which neither the texture unit nor the tile buffer applies.

use qpuc_ir::{AluOp, Emit, Value};

const TOE_SLOPE: f64 = 12.92;
const TOE_END: f64 = 0.003_130_8;
const OFFSET: f64 = 0.055;
const GAMMA: f64 = 2.4;

pub(crate) fn decode(builder: &mut impl Emit, encoded: Value) -> Value {
    let shifted = builder.with_float(AluOp::Fadd, encoded, OFFSET);
    let base = builder.with_float(AluOp::Fmul, shifted, 1.0 / (1.0 + OFFSET));
    let curve = builder.with_float(AluOp::Fpow, base, GAMMA);
    with_toe(builder, encoded, TOE_END * TOE_SLOPE, 1.0 / TOE_SLOPE, curve)
}

pub(crate) fn encode(builder: &mut impl Emit, linear: Value) -> Value {
    let power = builder.with_float(AluOp::Fpow, linear, 1.0 / GAMMA);
    let scaled = builder.with_float(AluOp::Fmul, power, 1.0 + OFFSET);
    let curve = builder.with_float(AluOp::Fsub, scaled, OFFSET);
    with_toe(builder, linear, TOE_END, TOE_SLOPE, curve)
}

/// The curve, but for a straight line below `end`.
fn with_toe(builder: &mut impl Emit, x: Value, end: f64, slope: f64, curve: Value) -> Value {
    let (is_low, line) = (builder.with_float(AluOp::Flt, x, end), builder.with_float(AluOp::Fmul, x, slope));
    builder.select(is_low, line, curve)
}
