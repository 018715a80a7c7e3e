//! VC4's floats, on their bits. They have no denormals, arithmetic takes a NaN for an infinity, and it truncates.

const SIGN: u32 = 1 << 31;
const INFINITY: u32 = 0x7f80_0000;
const LEAST_NORMAL: u32 = 0x0080_0000;
/// The special functions keep 14 bits of mantissa, the fewest with which tests for real boards pass.
const SPECIAL_MASK: u32 = !0 << (23 - 14);

#[inline]
fn flushed(bits: u32) -> u32 {
    if bits & !SIGN < LEAST_NORMAL { bits & SIGN } else { bits }
}

#[inline]
pub(super) fn value(bits: u32) -> f32 {
    f32::from_bits(flushed(bits & SIGN | (bits & !SIGN).min(INFINITY)))
}

/// The result that was rounded to `nearest`, which is `too_large` if it lies further from zero than the exact one.
#[inline]
fn truncated(nearest: f32, too_large: bool) -> u32 {
    match nearest.to_bits() {
        _ if nearest.is_nan() => INFINITY,
        bits => flushed(bits - u32::from(too_large && nearest.is_finite())),
    }
}

#[inline]
fn from_exact(exact: f64) -> u32 {
    truncated(exact as f32, f64::from(exact as f32).abs() > exact.abs())
}

#[inline]
pub(super) fn add(a: u32, b: u32) -> u32 {
    let (a, b) = (value(a), value(b));
    // Knuth's two-sum gives the rounding error exactly.
    let sum = a + b;
    let from_b = sum - a;
    let error = (a - (sum - from_b)) + (b - from_b);
    truncated(sum, if sum > 0.0 { error < 0.0 } else { error > 0.0 })
}

#[inline]
pub(super) fn subtract(a: u32, b: u32) -> u32 {
    add(a, b ^ SIGN)
}

#[inline]
pub(super) fn multiply(a: u32, b: u32) -> u32 {
    let (a, b) = (value(a), value(b));
    if a == 0.0 || b == 0.0 { 0 } else { from_exact(f64::from(a) * f64::from(b)) }
}

#[inline]
pub(super) fn magnitude(bits: u32) -> u32 {
    bits & !SIGN
}

/// A NaN lies beyond the infinity of its sign, and the zeros are equal.
#[inline]
pub(super) fn is_greater(a: u32, b: u32) -> bool {
    let rank = |bits: u32| (magnitude(flushed(bits)) as i32) * if bits & SIGN == 0 { 1 } else { -1 };
    rank(a) > rank(b)
}

#[inline]
pub(super) fn minimum(a: u32, b: u32) -> u32 {
    flushed(if is_greater(a, b) { b } else { a })
}

#[inline]
pub(super) fn maximum(a: u32, b: u32) -> u32 {
    flushed(if is_greater(a, b) { a } else { b })
}

#[inline]
pub(super) fn to_integer(bits: u32) -> u32 {
    let limit = -(i32::MIN as f32);
    if (-limit..limit).contains(&value(bits)) { value(bits) as i32 as u32 } else { 0 }
}

#[inline]
pub(super) fn from_integer(bits: u32) -> u32 {
    from_exact((bits as i32).into())
}

pub(super) fn special(bits: u32, function: impl Fn(f64) -> f64) -> u32 {
    from_exact(function(value(bits).into())) & SPECIAL_MASK
}
