//! What is built from the chip's few operations, with and without the features that rest on board tests.

use super::{cover, pixel, plain_vertex};
use crate::scene::fragment;
use qpuc_compiler::State;
use qpuc_driver::Format;

/// Gives `check` each pair of operands with the word that the expression makes of them. They are `a` and `b` as
/// integers, `i` and `j` as signed ones, and `x` and `y` as floats.
fn evaluate(expression: &str, operands: &[[u32; 2]], check: impl Fn([u32; 2], u32) -> bool) {
    let main = format!(
        "int i = int(a), j = int(b); float x = uintBitsToFloat(a), y = uintBitsToFloat(b);
        colour = unpackUnorm4x8(uint({expression}));"
    );
    let declarations = "#extension GL_ARB_gpu_shader_int64 : enable
        #extension GL_EXT_shader_explicit_arithmetic_types_float16 : enable
        layout(push_constant) uniform Operands { uint a, b; };";
    let modules = [plain_vertex(), fragment(declarations, &main)];
    for board_tested in [true, false] {
        let Some(mut scene) = pixel() else { return };
        let image = scene.attach(Format::RGBA8, 1);
        let pipeline = scene.link(State::default().with_board_tested_features(board_tested), &modules);
        for &pair in operands {
            scene.bindings.push(0, pair.map(u32::to_le_bytes).as_flattened()).unwrap();
            cover(&mut scene, &pipeline, &[]);
            let word = u32::from_le_bytes(scene.texels(&image)[0]);
            assert!(check(pair, word), "{expression} of {pair:#x?} is {word:#x}, with board tests {board_tested}");
        }
    }
}

fn pairs(words: &[u32]) -> Vec<[u32; 2]> {
    words.iter().flat_map(|&a| words.iter().map(move |&b| [a, b])).collect()
}

#[test]
fn integers_have_all_32_bits() {
    type Case = (&'static str, fn(u32, u32) -> u32);
    let cases: [Case; 11] = [
        ("a * b", u32::wrapping_mul),
        ("i * -1000", |a, _| a.wrapping_mul(-1000_i32 as u32)),
        ("a / b", |a, b| a / b),
        ("a % b", |a, b| a % b),
        ("i / j", |a, b| (a as i32).wrapping_div(b as i32) as u32),
        ("min(a, b)", u32::min),
        ("max(a, b) ^ 5u", |a, b| a.max(b) ^ 5),
        ("a < b", |a, b| (a < b).into()),
        ("i <= j", |a, b| (a as i32 <= b as i32).into()),
        ("a >= b && i < j || a == 7u", |a, b| (a >= b && (a as i32) < b as i32 || a == 7).into()),
        ("i < 0 && b != 1u && i > j", |a, b| ((a as i32) < 0 && b != 1 && a as i32 > b as i32).into()),
    ];
    let operands = pairs(&[1, 7, 0x00ff_ffff, 0x1234_5678, 0x7fff_ffff, 0x8000_0001, 0xffff_fffe]);
    for (expression, expected) in cases {
        evaluate(expression, &operands, |[a, b], word| word == expected(a, b));
    }
}

#[test]
fn wide_integers_have_their_top_bit() {
    let floats = [5e9_f32, 9_223_372_036_854_775_808.0, 1.8e19].map(|x| [x.to_bits(), 0]);
    evaluate("uint64_t(x) >> 32", &floats, |[x, _], word| u64::from(word) == f32::from_bits(x) as u64 >> 32);
    evaluate("packUint2x32(uvec2(a)) / b", &pairs(&[1, 3, u32::MAX]), |[a, b], word| {
        word == (u64::from(a) * 0x1_0000_0001 / u64::from(b)) as u32
    });
}

/// Checks a function of `x` to within `absolute + relative * |result|`.
fn check_function(expression: &str, function: fn(f32) -> f32, numbers: &[f32], [absolute, relative]: [f32; 2]) {
    let operands = Vec::from_iter(numbers.iter().map(|number| [number.to_bits(), 0]));
    evaluate(&format!("floatBitsToUint({expression})"), &operands, |[x, _], word| {
        let expected = function(f32::from_bits(x));
        (f32::from_bits(word) - expected).abs() <= absolute + relative * expected.abs()
    });
}

#[test]
fn rounding_is_exact() {
    let small = [0.0, 0.25, 0.5, 0.500_000_06, 1.5, 2.5, 7.0, 4_194_305.5, 2e9].map(|x| [x, -x]);
    let all =
        [small.as_flattened(), &[8_388_607.5, -8_388_607.5, 8_388_609.0, 2_147_483_648.0, 3e9, -3e9, -1e30]].concat();
    check_function("floor(x)", f32::floor, &all, [0.0; 2]);
    check_function("fract(x * 0.5)", |x| x * 0.5 - (x * 0.5).floor(), &all, [1e-7, 0.0]);
    check_function("fract(x)", |x| x - x.floor(), &all, [1e-7, 0.0]);
    check_function("mod(x, 2)", |x| x.rem_euclid(2.0), &all, [2e-7, 0.0]);
    check_function("floor(max(x, 1))", |x| x.max(1.0).floor(), &all, [0.0; 2]);
    check_function("floor(clamp(x, -1, 1) * 4e9)", |x| x.signum() * 4e9, &[3.0, -3.0], [0.0; 2]);
    check_function("floor(clamp(x, -9, 9))", |x| x.clamp(-9.0, 9.0).floor(), &all, [0.0; 2]);
    check_function("ceil(x)", f32::ceil, &all, [0.0; 2]);
    check_function("trunc(x)", f32::trunc, &all, [0.0; 2]);
    check_function("roundEven(x)", f32::round_ties_even, &all, [0.0; 2]);
    check_function("float(uint(x))", f32::trunc, &[0.0, 9.75, 2_147_483_648.0, 4e9], [0.0; 2]);
}

#[test]
fn a_huge_angle_has_a_sine_and_a_cosine() {
    check_function("sin(x) * sin(x) + cos(x) * cos(x)", |_| 1.0, &[6e7, 7e9, -7e9, 1e20, -3e38], [1e-3, 0.0]);
    check_function("fract(sin(x) * 43758.5)", |_| 0.0, &[7e9, -1e20], [0.0; 2]);
}

#[test]
fn an_infinite_half_rounds_to_itself() {
    for function in ["trunc", "floor", "ceil", "roundEven"] {
        evaluate(&format!("packFloat2x16({function}(unpackFloat2x16(a)))"), &[[0xfc00_7c00, 0]], |[a, _], word| {
            word == a
        });
    }
}

#[test]
fn neither_zero_has_a_fraction() {
    for expression in ["fract(x + y)", "fract(x - y)", "fract(x * y - x)"] {
        evaluate(&format!("floatBitsToUint({expression})"), &pairs(&[0, 1 << 31]), |_, word| word << 1 == 0);
    }
}

#[test]
fn special_functions_are_as_good_as_the_page_says() {
    let positive = [f32::MIN_POSITIVE, 2e-38, 1e-20, 0.001, 0.7, 1.0, 3.0, 1234.5, 1e25];
    check_function("1 / x", f32::recip, &positive, [0.0, 1e-6]);
    check_function("inversesqrt(x)", |x| x.sqrt().recip(), &positive, [0.0, 1e-6]);
    check_function("sqrt(x)", f32::sqrt, &[&positive[..], &[0.0]].concat(), [0.0, 1e-6]);
    let angles = Vec::from_iter((-30..30).map(|step| step as f32 * 0.23));
    check_function("sin(x)", f32::sin, &angles, [1e-5, 0.0]);
    check_function("cos(x)", f32::cos, &angles, [6e-5, 0.0]);
    check_function("sin(x)", f32::sin, &[0.0, 1e-6], [0.0, 1e-4]);
    check_function("cos(x)", f32::cos, &[0.0], [0.0; 2]);
}

#[test]
fn floats_compare_as_numbers_and_keep_their_bits() {
    let operands = pairs(&[0.0, -0.0, 1.0, -2.5, 3e38, 2e-38, 2.1e-38, f32::INFINITY].map(f32::to_bits));
    let compared = |[a, b]: [u32; 2]| [a, b].map(f32::from_bits);
    evaluate("x == y", &operands, |pair, word| word == u32::from(compared(pair)[0] == compared(pair)[1]));
    evaluate("x < y", &operands, |pair, word| word == u32::from(compared(pair)[0] < compared(pair)[1]));
    evaluate("x != 0.0", &operands, |pair, word| word == u32::from(compared(pair)[0] != 0.0));
    let odd = [1, 0x8000_0000, f32::INFINITY.to_bits(), f32::NAN.to_bits()].map(|bits| [bits, 0]);
    evaluate("isnan(x)", &odd, |[a, _], word| word == u32::from(f32::from_bits(a).is_nan()));
    evaluate("floatBitsToUint(-x)", &odd, |[a, _], word| word == a ^ 1 << 31);
}
