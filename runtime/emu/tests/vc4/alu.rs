//! One QPU's ops, modifiers, flags and branches.

use super::{assert_refused, result, run};
use crate::harness::lanes;

const INFINITY: u32 = 0x7f80_0000;
const NAN: u32 = 0x7fc0_0000;
const ONE: u32 = 0x3f80_0000;

fn binary(op: &str, a: u32, b: u32) -> Option<u32> {
    result(&format!("mov r1, uni | mov r2, uni | {op} r0, r1, r2"), &[a, b])[0]
}

#[test]
fn floats_truncate_and_have_no_denormals_or_nans() {
    let tiny = 2f32.powi(-30).to_bits();
    let cases = [
        ("fsub", ONE, tiny, ONE - 1),
        ("fadd", ONE, 0x33ff_ffff, ONE),
        ("fadd", 1, 2, 0),
        ("fadd", NAN, ONE, INFINITY),
        ("fmul", 0x3fff_ffff, 0x3fc0_0000, 0x403f_ffff),
        ("fmul", 0x8000_0000, INFINITY, 0),
        ("fmul", 0x0080_0000, 0x3f00_0000, 0),
        ("fmax", NAN, INFINITY, NAN),
        ("fmin", NAN, ONE, ONE),
        ("fmaxabs", 0xc000_0000, ONE, 0x4000_0000),
        ("itof", 0x7fff_ffff, 0, 0x4eff_ffff),
        ("ftoi", (-2.75f32).to_bits(), 0, -2i32 as u32),
        ("ftoi", 3e9f32.to_bits(), 0, 0),
    ];
    for (op, a, b, expected) in cases {
        assert_eq!(binary(op, a, b), Some(expected), "{op} {a:#x}, {b:#x}");
    }
}

#[test]
fn integer_and_byte_ops() {
    let cases = [
        ("mul24", 0x0100_0003, 0x00ff_ffff, 0x02ff_fffd),
        ("asr", 0x8000_0000, 33, 0xc000_0000),
        ("min", !0, 1, !0),
        ("v8muld", 0xff80_4000, 0x8080_ffff, 0x8040_4000),
        ("v8adds", 0xf010_0001, 0x2020_0001, 0xff30_0002),
        ("v8subs", 0x1030_0001, 0x2020_0001, 0x0010_0000),
    ];
    for (op, a, b, expected) in cases {
        assert_eq!(binary(op, a, b), Some(expected), "{op} {a:#x}, {b:#x}");
    }
}

#[test]
fn special_functions_are_coarse_and_ignore_signs_as_boards_do() {
    let of = |unit, x: f32| {
        f32::from_bits(result(&format!("mov {unit}, uni | nop | nop | mov r0, r4"), &[x.to_bits()])[0].unwrap())
    };
    assert!((1e-6..1e-4).contains(&(1.0 - 3.0 * of("sfu_recip", 3.0))));
    assert_eq!([of("sfu_recipsqrt", -4.0), of("sfu_log", -8.0), of("sfu_exp", 3.0)], [0.5, 3.0, 8.0]);
}

#[test]
fn an_unpack_follows_the_op_and_a_pack_keeps_the_other_bits() {
    let of = |text, word| result(&format!("mov ra0, uni | nop | {text}"), &[word])[0];
    assert_eq!(of("mov r0, ra0.16b", 0xbc00_0000), Some(0xffff_bc00));
    assert_eq!(of("fmul r0, ra0.16b, 1.0", 0xbc00_0000), Some((-1f32).to_bits()));
    assert_eq!(of("fmax r0, ra0.8b, ra0.8b", 0xff00), Some(ONE));
    assert_eq!(of("add ra0.8c.sat, ra0, ra0 | nop | mov r0, ra0", 0x1234), Some(0x00ff_1234));
    assert_eq!(of("mov r0, ra0 | fmul r0.8b, 0.5, 0.5", 0x1111_1111), Some(0x1111_4011));
    assert_eq!(of("fmul r0.8b, 0.5, 0.5", 0), None);
}

#[test]
fn flags_change_only_where_the_condition_holds() {
    let text = "mov r0, 0 | sub.sf -, elem, 8 | and.ns.sf -, elem, 1 | mov.zs r0, 1";
    assert_eq!(result(text, &[]), lanes(|lane| u32::from(lane == 8 || lane < 8 && lane % 2 == 0)));
    assert_eq!(result("mov r0, 0 | sub.sf -, elem, 3 | mov.cs r0, 1", &[]), lanes(|lane| u32::from(lane < 3)));
}

#[test]
fn a_conditional_flag_write_can_decide_an_undefined_flag() {
    let of = |update| result(&format!("mov r0, 0 | mov.sf -, r3 | {update} | mov.zs r0, 1"), &[])[0];
    assert_eq!(["mov.zs.sf -, 1", "mov.zc.sf -, 0", "mov.zs.sf -, 0"].map(of), [Some(0), Some(1), None]);
}

#[test]
fn only_the_mul_alu_s_nop_spoils_its_destination() {
    assert_eq!(result("mov r0, 5 | nop r0, r0, r0", &[]), [Some(5); 16]);
    assert_eq!(result("mov r0, 5 | nop; nop r0, r0, r0", &[]), [None; 16]);
}

#[test]
fn lanes_rotate_and_spread() {
    assert_eq!(result("mov r1, elem | nop | nop; mov r0, r1+3", &[]), lanes(|lane| (lane + 13) % 16));
    assert_eq!(result("mov r5, elem | mov r0, r5", &[]), lanes(|lane| lane & !3));
    assert_eq!(result("add r5rep, elem, 7 | mov r0, r5", &[]), lanes(|_| 7));
}

#[test]
fn a_loop_runs_its_delay_slots_until_no_lane_goes_on() {
    let text = "mov r0, 0 | mov r1, elem | top: sub.sf r1, r1, 1 | branch.any_nc top | add r0, r0, 1 | nop | nop";
    assert_eq!(result(text, &[]), lanes(|_| 16));
    let call =
        "branch routine, ra1 | SLOTS | branch done | SLOTS | routine: mov r0, 9 | branch_abs ra1 | SLOTS | done: nop";
    assert_eq!(result(call, &[]), lanes(|_| 9));
}

#[test]
fn broken_rules_and_undefined_decisions_are_errors() {
    let cases = [
        ("mov ra1, 1 | mov r0, ra1", "rule H1"),
        ("mov.sf -, r2 | branch.any_zs end | SLOTS | end: nop", "an undefined value decides a branch"),
        ("load_tmu0", "rule H26"),
        ("mov tmu0_s, 0", "rule H26"),
        ("mov tmu1_s, 0 | mov tmu1_s, 0 | mov tmu1_s, 0 | mov tmu1_s, 0 | mov tmu1_s, 0", "rule H25"),
        ("mov r0, vpm_read", "rule H32"),
        ("load_imm vr_setup, 0x201a00 | mov r0, vpm_read", "rule H32"),
        ("sig_switch | SLOTS", "rule TH1"),
        ("top: nop | branch top | SLOTS", "still running"),
    ];
    for (text, cause) in cases {
        assert_refused(run(1, text, &[]), cause);
    }
}
