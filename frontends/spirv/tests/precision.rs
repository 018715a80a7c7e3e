//! The functions that are built from others, against the host's and Vulkan's table of precision.

use crate::{Binary, run};

/// Vulkan allows the inverse trigonometric functions 4096 units in the last place.
const INVERSE: f64 = 4096.0 / (1 << 24) as f64;
/// For functions defined by a formula in exponentials and logarithms, whose error there is absolute.
const INHERITED: f64 = 2e-6;

/// The error may be `tolerance` of the result, or of `floor` if that is more.
fn assert_close(expression: &str, expected: fn(f64) -> f64, (low, high): (f32, f32), tolerance: f64, floor: f64) {
    let text = format!("void main() {{ float x = uintBitsToFloat(MINE); MINE = floatBitsToUint({expression}); }}");
    let inputs = Vec::from_iter((0..=500).map(|step| (low + (high - low) * step as f32 / 500.0).to_bits()));
    for (input, result) in inputs.iter().zip(run(&Binary::kernel(&text).translate(), &inputs)) {
        let (x, actual) = (f64::from(f32::from_bits(*input)), f64::from(f32::from_bits(result)));
        let error = (actual - expected(x)).abs();
        assert!(
            error <= tolerance * expected(x).abs().max(floor),
            "{expression} at {x} is {actual}, not {}",
            expected(x)
        );
    }
}

#[test]
fn inverse_trigonometry() {
    for range in [(-1.0, 1.0), (-1e-3, 1e-3), (0.999, 1.0)] {
        assert_close("asin(x)", f64::asin, range, INVERSE, 0.0);
        assert_close("acos(x)", f64::acos, range, INVERSE, 0.0);
    }
    for range in [(-3.0, 3.0), (-1e-3, 1e-3), (1e3, 1e30)] {
        assert_close("atan(x)", f64::atan, range, INVERSE, 0.0);
        assert_close("atan(x, -0.5)", |y| y.atan2(-0.5), range, INVERSE, 0.0);
        assert_close("atan(-2, x)", |x| (-2_f64).atan2(x), range, INVERSE, 0.0);
    }
}

#[test]
fn exponentials_and_their_kin() {
    assert_close("exp(x)", f64::exp, (-10.0, 10.0), INHERITED, 0.0);
    assert_close("log(x)", f64::ln, (0.01, 100.0), INHERITED, 1.0);
    assert_close("sinh(x)", f64::sinh, (-10.0, 10.0), INHERITED, 1.0);
    assert_close("cosh(x)", f64::cosh, (-10.0, 10.0), INHERITED, 1.0);
    assert_close("tanh(x)", f64::tanh, (-100.0, 100.0), INHERITED, 1.0);
    assert_close("asinh(x)", f64::asinh, (-50.0, 50.0), INHERITED, 1.0);
    assert_close("acosh(x)", f64::acosh, (1.0, 50.0), INHERITED, 1.0);
    assert_close("atanh(x)", f64::atanh, (-0.99, 0.99), INHERITED, 1.0);
}

#[test]
fn exact_functions() {
    let range = (-62.5, 62.5);
    assert_close("fract(x)", |x| x - x.floor(), range, 0.0, 0.0);
    assert_close("mod(x, -4)", |x| x + 4.0 * (x / -4.0).floor(), range, 0.0, 0.0);
    assert_close("roundEven(x)", f64::round_ties_even, range, 0.0, 0.0);
    assert_close("step(2, x)", |x| f64::from(x >= 2.0), range, 0.0, 0.0);
    assert_close(
        "float(findMSB(int(x)))",
        |x| (if x <= -1.0 { -x.trunc() - 1.0 } else { x.abs().trunc() }).max(0.5).log2().floor(),
        range,
        0.0,
        0.0,
    );
    assert_close(
        "float(int(packSnorm2x16(vec2(0, x / 32))) >> 16)",
        |x| ((x / 32.0).clamp(-1.0, 1.0) * 32767.0).round_ties_even(),
        range,
        0.0,
        0.0,
    );
}

#[test]
fn frexp_splits_a_subnormal() {
    let text = "void main() { int e; float m = frexp(uintBitsToFloat(MINE), e); MINE = uint(m * 4) * 1000 - e; }";
    assert_eq!(run(&Binary::kernel(text).translate(), &[0, 1, 0x300, 0x80_0000]), [0, 2148, 3139, 2125]);
}
