//! Ops, modifiers and flags, against values worked out from their definitions.

use crate::harness::{BOTH, Test, lanes};
use qpuc_emu::Version::{self, V42, V71};

const fn f(value: f32) -> u32 {
    value.to_bits()
}

const NAN: u32 = 0x7fc0_0000;
const MINUS_ONE: u32 = !0;

/// Each text finds its operands in rf11 and rf12, and leaves the expected value in rf10.
fn check(version: Version, cases: &[(&str, u32, u32, u32)]) {
    let mut test = Test::new(version);
    for &(text, a, b, expected) in cases {
        let found = test.result(&format!("ldunifrf.rf11 | ldunifrf.rf12 | {text}"), &[a, b]);
        assert_eq!(found, [Some(expected); 16], "{version:?} {text} of {a:#x}, {b:#x}");
    }
}

#[test]
fn integer_ops() {
    let cases = [
        ("add rf10, rf11, rf12", MINUS_ONE, 3, 2),
        ("sub rf10, rf11, rf12", 1, 2, MINUS_ONE),
        ("min rf10, rf11, rf12", MINUS_ONE, 1, MINUS_ONE),
        ("max rf10, rf11, rf12", MINUS_ONE, 1, 1),
        ("umin rf10, rf11, rf12", MINUS_ONE, 1, 1),
        ("umax rf10, rf11, rf12", MINUS_ONE, 1, MINUS_ONE),
        ("shl rf10, rf11, rf12", 3, 33, 6),
        ("shr rf10, rf11, -1", 0x8000_0000, 0, 1),
        ("asr rf10, rf11, rf12", 0x8000_0000, 4, 0xf800_0000),
        ("ror rf10, rf11, rf12", 0x12, 4, 0x2000_0001),
        ("and rf10, rf11, rf12", 0b1100, 0b1010, 0b1000),
        ("or rf10, rf11, rf12", 0b1100, 0b1010, 0b1110),
        ("xor rf10, rf11, rf12", 0b1100, 0b1010, 0b0110),
        ("not rf10, rf11", 1, 0, 0xffff_fffe),
        ("neg rf10, rf11", 1, 0, MINUS_ONE),
        ("clz rf10, rf11", 0, 0, 32),
        ("vadd rf10, rf11, rf12", 0x0001_ffff, 0x0001_0002, 0x0002_0001),
        ("vsub rf10, rf11, rf12", 0x0003_0000, 0x0001_0001, 0x0002_ffff),
        ("umul24 rf10, rf11, rf12", 0xff00_0003, 5, 15),
        ("smul24 rf10, rf11, rf12", 0x00ff_ffff, 5, -5i32 as u32),
        (
            "multop -, rf11, rf12 | nop | umul24 rf10, rf11, rf12",
            0x1234_5678,
            0x9abc_def1,
            0x1234_5678u32.wrapping_mul(0x9abc_def1),
        ),
    ];
    BOTH.into_iter().for_each(|version| check(version, &cases));
}

#[test]
fn float_ops() {
    let cases = [
        ("fadd rf10, rf11, rf12", f(16_777_216.0), f(1.0), f(16_777_216.0)),
        ("fsub rf10, rf11, rf12.abs", f(1.0), f(-3.0), f(-2.0)),
        ("fsub rf10, rf11, rf12", f(f32::INFINITY), f(f32::INFINITY), NAN),
        ("fmul rf10, rf11, 0.5", 2, 0, 1),
        ("fmin rf10, rf11, rf12", NAN, f(2.0), f(2.0)),
        ("fmin rf10, rf11, rf12", f(0.0), f(-0.0), f(-0.0)),
        ("fmax rf10, rf11, rf12", f(-1.0), f(2.0), f(2.0)),
        ("fround rf10, rf11", f(2.5), 0, f(2.0)),
        ("ftrunc rf10, rf11", f(-2.7), 0, f(-2.0)),
        ("ffloor rf10, rf11", f(-2.2), 0, f(-3.0)),
        ("fceil rf10, rf11", f(2.2), 0, f(3.0)),
        ("ftoin rf10, rf11", f(3.5), 0, 4),
        ("ftoiz rf10, rf11", f(-1.9), 0, MINUS_ONE),
        ("ftouz rf10, rf11", f(-1.9), 0, 0),
        ("ftoc rf10, rf11", f(0.5), 0, 0b11),
        ("itof rf10, rf11", MINUS_ONE, 0, f(-1.0)),
        ("utof rf10, rf11", MINUS_ONE, 0, f(4_294_967_296.0)),
        ("recip rf10, rf11", f(4.0), 0, f(0.25)),
        ("rsqrt rf10, rf11", f(16.0), 0, f(0.25)),
        ("exp rf10, rf11", f(3.0), 0, f(8.0)),
        ("exp rf10, rf11", f(-140.0), 0, 0),
        ("log rf10, rf11", f(8.0), 0, f(3.0)),
        ("sin rf10, rf11", f(0.75), 0, f(1.0)),
    ];
    BOTH.into_iter().for_each(|version| check(version, &cases));
}

#[test]
fn half_floats() {
    let cases = [
        ("vfpack rf10, rf11, rf12", f(1.0), f(-2.0), 0xc000_3c00),
        ("fadd rf10, rf11.l, rf11.h", 0x4000_3c00, 0, f(3.0)),
        ("fadd rf10.l, rf11, rf11 | fmov rf10.h, rf12", f(0.5), f(-2.0), 0xc000_3c00),
        ("vfmul rf10, rf11.swp, rf12", 0x4000_3c00, 0x4200_4200, 0x4200_4600),
        ("vfmin rf10, rf11.hh, rf12", 0x4000_3c00, 0x3c00_4200, 0x3c00_4000),
        ("vfmax rf10, rf11.ff, rf12", f(2.0), 0x3c00_4200, 0x4000_4200),
    ];
    BOTH.into_iter().for_each(|version| check(version, &cases));
}

#[test]
fn the_packing_ops_and_modifiers_of_7_1() {
    check(
        V71,
        &[
            ("fmov rf10, rf11.sat", f(1.5), 0, f(1.0)),
            ("fmov rf10, rf11.nsat", f(-1.5), 0, f(-1.0)),
            ("fmov rf10, rf11.max0", f(-1.5), 0, 0),
            ("mov rf10, rf11.uh", 0x8001_0002, 0, 0x8001),
            ("mov rf10, rf11.ih", 0x8001_0002, 0, 0xffff_8001),
            ("vpack rf10, rf11, rf12", 0x1111_2222, 0x3333_4444, 0x4444_2222),
            ("v8pack rf10, rf11, rf12", 0xaa02_bb01, 0xcc04_dd03, 0x0403_0201),
            ("v10pack rf10, rf11, rf12", 0xfc02_fc01, 0xfffe_fc03, 1 | 2 << 10 | 3 << 20 | 2 << 30),
            ("v11fpack rf10, rf11, rf12", 0xbc00_3c18, 0x4000, 0x3c2 | 0x200 << 22),
            ("ftounorm16 rf10, rf11", f(2.0), 0, 0xffff),
            ("ftosnorm16 rf10, rf11 | mov rf10, rf10.ul", f(-1.0), 0, 0x8001),
            ("vftounorm8 rf10, rf11", 0x3c00_3400, 0, 0x00ff_0040),
            ("vftosnorm8 rf10, rf11 | v8pack rf10, rf10, 0", 0xbc00_3c00, 0, 0x817f),
            ("vftounorm10lo rf10, rf11", 0x3c00_3400, 0, 0x03ff_0100),
            ("vftounorm10hi rf10, rf11", 0x3c00_3c00, 0, 0x0003_03ff),
            ("funpackunormlo rf10, rf11", 0xffff, 0, f(1.0)),
            ("funpacksnormhi rf10, rf11", 0x8000_0000, 0, f(-1.0)),
            ("setnnmode_su | v8dot rf10, rf11, rf12", 0x0000_02ff, 0x0000_03ff, (6 - 255) as u32),
        ],
    );
}

#[test]
fn flag_tests() {
    let cases = [
        ("sub.pushc -, rf11, rf12", 1, MINUS_ONE, true),
        ("add.pushc -, rf11, rf12", 1, MINUS_ONE, true),
        ("add.pushc -, rf11, rf12", 0, MINUS_ONE, false),
        ("min.pushc -, rf11, rf12", 1, MINUS_ONE, true),
        ("xor.pushn -, rf11, rf12", 1, MINUS_ONE, true),
        ("fcmp.pushz -, rf11, rf12", f(-0.0), 0, true),
        ("fcmp.pushz -, rf11, rf12", f(f32::INFINITY), f(f32::INFINITY), true),
        ("fcmp.pushc -, rf11, rf12", NAN, 0, false),
        ("fcmp.pushn -, rf11, rf12", f(1.0), f(2.0), true),
        ("mov.pushz -, rf11 | mov.andz -, rf12", 0, 1, false),
        ("mov.pushz -, rf11 | mov.andnz -, rf12", 0, 1, true),
        ("mov.pushz -, rf11 | mov.nornz -, rf12", 1, 0, true),
        ("mov.pushz -, rf11 | mov.norz -, rf12", 1, 0, false),
    ];
    for (version, (text, a, b, set)) in BOTH.into_iter().flat_map(|version| cases.map(|case| (version, case))) {
        check(version, &[(&format!("{text} | vfla rf10"), a, b, if set { 0x1_0001 } else { 0 })]);
    }
}

#[test]
fn a_push_keeps_the_old_flag_and_a_condition_sees_it() {
    let cases = [
        ("mov.pushz -, rf11 | mov.pushz -, rf12 | mov rf10, 1 | mov.ifb rf10, 2", 0, 1, 2),
        ("mov rf10, 1 | mov.pushz -, rf11 | or.pushz -, rf12, rf12; mov.ifa rf10, rf11", 0, 1, 0),
        ("mov.pushz -, rf11 | flapush rf10, rf12", 0, 1, 0b111),
        ("or rf11, rf12, rf12; mov rf10, rf11", 5, 6, 5),
    ];
    BOTH.into_iter().for_each(|version| check(version, &cases));
}

#[test]
fn derivatives_stay_within_a_quad() {
    for version in BOTH {
        let squares = "eidx rf11 | umul24 rf11, rf11, rf11 | itof rf11, rf11";
        let of = |op| Test::new(version).result(&format!("{squares} | {op} rf10, rf11 | ftoiz rf10, rf10"), &[]);
        assert_eq!(of("fdx"), lanes(|n| (n | 1).pow(2) - (n & !1).pow(2)));
        assert_eq!(of("fdy"), lanes(|n| (n | 2).pow(2) - (n & !2).pow(2)));
    }
}

#[test]
fn cross_lane_ops_of_7_1() {
    let of = |text: &str| Test::new(V71).result(&format!("eidx rf11 | {text}"), &[]);
    assert_eq!(of("rot rf10, rf11, 3"), lanes(|n| (n + 3) % 16));
    assert_eq!(of("rotq rf10, rf11, -1"), lanes(|n| n & !3 | ((n + 3) % 4)));
    assert_eq!(of("not rf12, rf11 | shuffle rf10, rf11, rf12"), lanes(|n| 15 - n));
    assert_eq!(of("and rf12, rf11, 1 | ballot rf10, rf12"), lanes(|_| 0xaaaa));
    assert_eq!(of("alleq rf10, rf11"), lanes(|_| 0));
    assert_eq!(of("mov quad, rf11 | mov rf10, rf0"), lanes(|n| n & !3));
    let from_lane_5 = "mov rf10, 0 | sub.pushn -, rf11, 5";
    assert_eq!(of(&format!("{from_lane_5} | bcastf.ifna rf10, rf11")), lanes(|n| if n < 5 { 0 } else { 5 }));
    assert_eq!(of(&format!("{from_lane_5} | flnafirst rf10 | and rf10, rf10, 1")), lanes(|n| (n == 5).into()));
}

#[test]
fn rotation_broadcasts_and_special_writes_of_4_2() {
    let of = |text| Test::new(V42).result(&format!("eidx r0 | eidx rf11 | nop | {text}"), &[]);
    assert_eq!(of("mov rf10, r0; rotate 3"), lanes(|n| (n + 13) % 16));
    assert_eq!(of("mov rf10, rf11; rotate 1"), lanes(|n| n & !3 | ((n + 3) % 4)));
    assert_eq!(of("mov r5, r0 | mov rf10, r5"), lanes(|n| n & !3));
    assert_eq!(of("add r5rep, r0, 7 | mov rf10, r5"), lanes(|_| 7));
    assert_eq!(of("mov recip, 4.0 | nop | mov rf10, r4"), lanes(|_| f(0.25)));
}
