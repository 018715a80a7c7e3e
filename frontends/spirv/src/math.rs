//! Functions that the IR lacks, as formulas on scalars that meet Vulkan's precision.

use crate::code::{Code, Lanes};
use core::f64::consts::{FRAC_PI_2, LN_2, LOG2_E, PI};
use qpuc_ir::{AluOp as A, Emit, Value};

fn number_like(code: &mut Code, model: Value, number: f64) -> Value {
    code.float(code.width(model), number)
}

fn subtract_from(code: &mut Code, number: f64, x: Value) -> Value {
    let number = number_like(code, x, number);
    code.fsub(number, x)
}

/// `x * scale + bias`.
pub fn affine(code: &mut Code, x: Value, scale: f64, bias: f64) -> Value {
    let scaled = code.with_float(A::Fmul, x, scale);
    code.with_float(A::Fadd, scaled, bias)
}

/// The coefficients start with the highest power's.
fn polynomial(code: &mut Code, x: Value, coefficients: &[f64]) -> Value {
    let linear = affine(code, x, coefficients[0], coefficients[1]);
    coefficients[2..].iter().fold(linear, |sum, &coefficient| {
        let product = code.fmul(sum, x);
        code.with_float(A::Fadd, product, coefficient)
    })
}

fn sign_bit(width: u8) -> u64 {
    1 << (width - 1)
}

/// Gives a magnitude that is not negative the sign of `signed`.
fn with_sign_of(code: &mut Code, magnitude: Value, signed: Value) -> Value {
    let sign = code.with_constant(A::And, signed, sign_bit(code.width(signed)));
    code.or(magnitude, sign)
}

/// Computes a formula of several steps in single precision, if its operands are halves.
pub fn in_single<const N: usize>(
    code: &mut Code,
    args: [Value; N],
    formula: impl FnOnce(&mut Code, [Value; N]) -> Value,
) -> Value {
    if code.width(args[0]) != 16 {
        return formula(code, args);
    }
    let args = args.map(|arg| code.convert(A::F2f, 32, arg));
    let result = formula(code, args);
    code.convert(A::F2f, 16, result)
}

pub fn dot(code: &mut Code, a: &[Value], b: &[Value]) -> Value {
    let first = code.fmul(a[0], b[0]);
    core::iter::zip(a, b).skip(1).fold(first, |sum, (&a, &b)| {
        let product = code.fmul(a, b);
        code.fadd(sum, product)
    })
}

/// `a * b - c * d`.
pub fn difference_of_products(code: &mut Code, [a, b]: [Value; 2], [c, d]: [Value; 2]) -> Value {
    let (first, second) = (code.fmul(a, b), code.fmul(c, d));
    code.fsub(first, second)
}

pub fn length(code: &mut Code, vector: &[Value]) -> Value {
    if let [only] = *vector {
        return code.fabs(only);
    }
    let squared = dot(code, vector, vector);
    code.alu(A::Fsqrt, &[squared])
}

pub fn remainder(code: &mut Code, rounding: A, a: Value, b: Value) -> Value {
    let quotient = code.fdiv(a, b);
    let whole = code.alu(rounding, &[quotient]);
    let multiple = code.fmul(b, whole);
    code.fsub(a, multiple)
}

pub fn clamp(code: &mut Code, [max, min]: [A; 2], [x, low, high]: [Value; 3]) -> Value {
    let raised = code.alu(max, &[x, low]);
    code.alu(min, &[raised, high])
}

fn clamp_to(code: &mut Code, x: Value, low: f64, high: f64) -> Value {
    let raised = code.with_float(A::Fmax, x, low);
    code.with_float(A::Fmin, raised, high)
}

pub fn mix(code: &mut Code, [x, y, share]: [Value; 3]) -> Value {
    let rest = subtract_from(code, 1.0, share);
    dot(code, &[x, y], &[rest, share])
}

pub fn step(code: &mut Code, [edge, x]: [Value; 2]) -> Value {
    let below = code.flt(x, edge);
    let [zero, one] = [0.0, 1.0].map(|number| number_like(code, x, number));
    code.select(below, zero, one)
}

pub fn smooth_step(code: &mut Code, [start, end, x]: [Value; 3]) -> Value {
    let (distance, span) = (code.fsub(x, start), code.fsub(end, start));
    let t = code.fdiv(distance, span);
    let t = clamp_to(code, t, 0.0, 1.0);
    let (squared, doubled) = (code.fmul(t, t), code.fadd(t, t));
    let slope = subtract_from(code, 3.0, doubled);
    code.fmul(squared, slope)
}

pub fn tan(code: &mut Code, [x]: [Value; 1]) -> Value {
    let (sine, cosine) = (code.alu(A::Fsin, &[x]), code.alu(A::Fcos, &[x]));
    code.fdiv(sine, cosine)
}

/// The angle from 0 to pi/2 whose tangent is `y / x`, where neither is negative.
fn first_quadrant_angle(code: &mut Code, y: Value, x: Value) -> Value {
    // Abramowitz and Stegun 4.4.47, for tangents up to 1: within 1.4e-4 of the angle, relatively.
    const COEFFICIENTS: [f64; 5] = [0.020_835_1, -0.085_133, 0.180_141, -0.330_299_5, 0.999_866];
    let (smaller, larger) = (code.fmin(y, x), code.fmax(y, x));
    let tangent = code.fdiv(smaller, larger);
    let squared = code.fmul(tangent, tangent);
    let ratio = polynomial(code, squared, &COEFFICIENTS);
    let angle = code.fmul(tangent, ratio);
    let (is_steep, complement) = (code.flt(x, y), subtract_from(code, FRAC_PI_2, angle));
    code.select(is_steep, complement, angle)
}

/// An angle from the positive axis, measured instead from the negative one where `x` is negative.
fn mirrored_if_negative(code: &mut Code, angle: Value, x: Value) -> Value {
    let (is_negative, supplement) = (code.with_float(A::Flt, x, 0.0), subtract_from(code, PI, angle));
    code.select(is_negative, supplement, angle)
}

pub fn atan(code: &mut Code, [x]: [Value; 1]) -> Value {
    let (magnitude, one) = (code.fabs(x), number_like(code, x, 1.0));
    let angle = first_quadrant_angle(code, magnitude, one);
    with_sign_of(code, angle, x)
}

pub fn atan2(code: &mut Code, [y, x]: [Value; 2]) -> Value {
    let (rise, run) = (code.fabs(y), code.fabs(x));
    // The result for two zeros is undefined, but shaders count on its being a number.
    let run = code.with_float(A::Fmax, run, f32::MIN_POSITIVE.into());
    let angle = first_quadrant_angle(code, rise, run);
    let angle = mirrored_if_negative(code, angle, x);
    with_sign_of(code, angle, y)
}

/// Abramowitz and Stegun 4.4.45: within 7e-5.
fn acos_of_magnitude(code: &mut Code, magnitude: Value) -> Value {
    let factor = polynomial(code, magnitude, &[-0.018_729_3, 0.074_261, -0.212_114_4, 1.570_728_8]);
    let rest = subtract_from(code, 1.0, magnitude);
    let root = code.alu(A::Fsqrt, &[rest]);
    code.fmul(root, factor)
}

pub fn acos(code: &mut Code, [x]: [Value; 1]) -> Value {
    let magnitude = code.fabs(x);
    let angle = acos_of_magnitude(code, magnitude);
    mirrored_if_negative(code, angle, x)
}

pub fn asin(code: &mut Code, [x]: [Value; 1]) -> Value {
    // Near 0 the complement of the arc cosine has too few correct digits, and the Taylor series has enough.
    const SERIES_LIMIT: f64 = 0.375;
    let magnitude = code.fabs(x);
    let complement = acos_of_magnitude(code, magnitude);
    let far = subtract_from(code, FRAC_PI_2, complement);
    let far = with_sign_of(code, far, x);
    let squared = code.fmul(x, x);
    let ratio = polynomial(code, squared, &[3.0 / 40.0, 1.0 / 6.0, 1.0]);
    let (near, is_near) = (code.fmul(x, ratio), code.with_float(A::Flt, magnitude, SERIES_LIMIT));
    code.select(is_near, near, far)
}

pub fn exp(code: &mut Code, [x]: [Value; 1]) -> Value {
    let exponent = code.with_float(A::Fmul, x, LOG2_E);
    code.alu(A::Fexp2, &[exponent])
}

pub fn log(code: &mut Code, [x]: [Value; 1]) -> Value {
    let binary = code.alu(A::Flog2, &[x]);
    code.with_float(A::Fmul, binary, LN_2)
}

/// Half the sum or the difference of `exp(x)` and `exp(-x)`.
pub fn hyperbolic(code: &mut Code, combine: A, x: Value) -> Value {
    let exponent = code.with_float(A::Fmul, x, LOG2_E);
    let negated = code.fneg(exponent);
    let terms = [exponent, negated].map(|exponent| code.alu(A::Fexp2, &[exponent]));
    let doubled = code.alu(combine, &terms);
    code.with_float(A::Fmul, doubled, 0.5)
}

/// `1 - 2 / (exp(2x) + 1)`, which is still right when the power overflows.
pub fn tanh(code: &mut Code, [x]: [Value; 1]) -> Value {
    let exponent = code.with_float(A::Fmul, x, 2.0 * LOG2_E);
    let power = code.alu(A::Fexp2, &[exponent]);
    let divisor = code.with_float(A::Fadd, power, 1.0);
    let share = code.alu(A::Frcp, &[divisor]);
    affine(code, share, -2.0, 1.0)
}

/// `log(x + sqrt(x * x + addend))`.
fn inverse_hyperbolic(code: &mut Code, x: Value, addend: f64) -> Value {
    let squared = code.fmul(x, x);
    let radicand = code.with_float(A::Fadd, squared, addend);
    let root = code.alu(A::Fsqrt, &[radicand]);
    let sum = code.fadd(x, root);
    log(code, [sum])
}

pub fn asinh(code: &mut Code, [x]: [Value; 1]) -> Value {
    let magnitude = code.fabs(x);
    let result = inverse_hyperbolic(code, magnitude, 1.0);
    with_sign_of(code, result, x)
}

pub fn acosh(code: &mut Code, [x]: [Value; 1]) -> Value {
    inverse_hyperbolic(code, x, -1.0)
}

pub fn atanh(code: &mut Code, [x]: [Value; 1]) -> Value {
    let (above, below) = (code.with_float(A::Fadd, x, 1.0), subtract_from(code, 1.0, x));
    let ratio = code.fdiv(above, below);
    let binary = code.alu(A::Flog2, &[ratio]);
    code.with_float(A::Fmul, binary, LN_2 / 2.0)
}

/// A significand from 0.5 to 1, and a 32-bit exponent.
pub fn frexp(code: &mut Code, x: Value) -> (Value, Value) {
    let width = code.width(x);
    if width == 16 {
        let single = code.convert(A::F2f, 32, x);
        let (significand, exponent) = frexp(code, single);
        return (code.convert(A::F2f, 16, significand), exponent);
    }
    let is_zero = code.with_float(A::Feq, x, 0.0);
    // Scaling makes a subnormal normal.
    let least_normal = if width == 64 { f64::MIN_POSITIVE } else { f64::from(f32::MIN_POSITIVE) };
    let magnitude = code.fabs(x);
    let is_subnormal = code.with_float(A::Flt, magnitude, least_normal);
    let scaled = code.exactly(|code| code.with_float(A::Fmul, x, (1_u64 << 54) as f64));
    let normal = code.select(is_subnormal, scaled, x);
    let (significand, exponent) = if width == 64 {
        let (low, high) = (code.alu(A::Low32, &[normal]), code.alu(A::High32, &[normal]));
        let (high, exponent) = split_exponent(code, high, 11);
        (code.alu(A::Pack64, &[low, high]), exponent)
    } else {
        split_exponent(code, normal, 8)
    };
    let unscaled = code.with_constant(A::Isub, exponent, 54);
    let exponent = code.select(is_subnormal, unscaled, exponent);
    let zero = code.word(0);
    (code.select(is_zero, x, significand), code.select(is_zero, zero, exponent))
}

/// Replaces the exponent in a float's top word by that of 0.5, and gives the difference too.
fn split_exponent(code: &mut Code, word: Value, exponent_bits: u64) -> (Value, Value) {
    let (shift, all_ones) = (31 - exponent_bits, (1 << exponent_bits) - 1);
    let of_a_half = all_ones / 2 - 1;
    let others = code.with_constant(A::And, word, !(all_ones << shift));
    let shifted = code.with_constant(A::Ushr, word, shift);
    let biased = code.with_constant(A::And, shifted, all_ones);
    (code.with_constant(A::Or, others, of_a_half << shift), code.with_constant(A::Isub, biased, of_a_half))
}

pub fn quantize_to_half(code: &mut Code, x: Value) -> Value {
    const SMALLEST_NORMAL_HALF: f64 = 1.0 / 16384.0;
    code.exactly(|code| {
        let packed = code.alu(A::PackHalves, &[x, x]);
        let (rounded, magnitude) = (code.alu(A::HalfLow, &[packed]), code.fabs(x));
        let is_tiny = code.with_float(A::Flt, magnitude, SMALLEST_NORMAL_HALF);
        let zero = code.with_constant(A::And, x, sign_bit(32));
        code.select(is_tiny, zero, rounded)
    })
}

/// Rounds to nearest, and steps back where that went away from zero.
pub fn narrow_toward_zero(code: &mut Code, width: u8, x: Value) -> Value {
    code.exactly(|code| {
        let nearest = code.resize(A::F2f, width, x);
        let widened = code.resize(A::F2f, code.width(x), nearest);
        let (before, after) = (code.fabs(x), code.fabs(widened));
        let (grew, smaller) = (code.flt(before, after), code.with_constant(A::Isub, nearest, 1));
        code.select(grew, smaller, nearest)
    })
}

/// The position of the highest set bit, or -1, in 32 bits.
pub fn highest_bit(code: &mut Code, x: Value) -> Value {
    let (top, zeros) = (code.word(u32::from(code.width(x)) - 1), code.alu(A::Clz, &[x]));
    code.isub(top, zeros)
}

pub fn lowest_bit(code: &mut Code, x: Value) -> Value {
    let negated = code.alu(A::Ineg, &[x]);
    let only_lowest = code.and(x, negated);
    highest_bit(code, only_lowest)
}

/// The highest bit that differs from the sign.
pub fn highest_signed_bit(code: &mut Code, x: Value) -> Value {
    let sign = code.with_constant(A::Ishr, x, u64::from(code.width(x)) - 1);
    let differing = code.xor(x, sign);
    highest_bit(code, differing)
}

/// A word cut into fields of this many bits, the lowest first.
pub fn fields(code: &mut Code, word: Value, bits: u32, signed: bool) -> Lanes {
    let (op, count) = (if signed { A::Ibfe } else { A::Ubfe }, code.word(bits));
    let offsets: Lanes = (0..32 / bits).map(|index| code.word(index * bits)).collect();
    offsets.iter().map(|&offset| code.alu(op, &[word, offset, count])).collect()
}

fn largest_field(bits: u32, signed: bool) -> f64 {
    f64::from((1 << (bits - u32::from(signed))) - 1)
}

/// Two or four normalised numbers in a word.
pub fn pack_normalised(code: &mut Code, lanes: &[Value], signed: bool) -> Value {
    let bits = 32 / lanes.len() as u32;
    let fields = (0..).zip(lanes).map(|(index, &lane)| {
        let clamped = clamp_to(code, lane, if signed { -1.0 } else { 0.0 }, 1.0);
        let scaled = code.with_float(A::Fmul, clamped, largest_field(bits, signed));
        let rounded = code.alu(A::Fround, &[scaled]);
        let mut field = code.alu(A::F2i, &[rounded]);
        if signed && (index + 1) * bits < 32 {
            field = code.with_constant(A::And, field, (1 << bits) - 1);
        }
        if index == 0 { field } else { code.with_constant(A::Shl, field, (index * bits).into()) }
    });
    let fields: Lanes = fields.collect();
    code.reduce(A::Or, &fields)
}

pub fn unpack_normalised(code: &mut Code, word: Value, bits: u32, signed: bool) -> Lanes {
    let numbers = fields(code, word, bits, signed).into_iter().map(|field| {
        let number = code.alu(A::I2f, &[field]);
        let scaled = code.with_float(A::Fdiv, number, largest_field(bits, signed));
        if signed { code.with_float(A::Fmax, scaled, -1.0) } else { scaled }
    });
    numbers.collect()
}

pub fn refract(code: &mut Code, incident: &[Value], normal: &[Value], eta: Value) -> Lanes {
    let cosine = dot(code, normal, incident);
    let eta = code.resize(A::F2f, code.width(cosine), eta);
    let (cosine_squared, eta_squared) = (code.fmul(cosine, cosine), code.fmul(eta, eta));
    let sine_squared = subtract_from(code, 1.0, cosine_squared);
    let bent_sine_squared = code.fmul(eta_squared, sine_squared);
    let k = subtract_from(code, 1.0, bent_sine_squared);
    let (along, root) = (code.fmul(eta, cosine), code.alu(A::Fsqrt, &[k]));
    let along = code.fadd(along, root);
    let (is_reflected, zero) = (code.with_float(A::Flt, k, 0.0), number_like(code, k, 0.0));
    let components = core::iter::zip(incident, normal).map(|(&incident, &normal)| {
        let bent = difference_of_products(code, [eta, incident], [along, normal]);
        code.select(is_reflected, zero, bent)
    });
    components.collect()
}
