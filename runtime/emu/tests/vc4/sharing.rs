//! Memory, DMA, and what programs that run together share.

use super::{assert_refused, result, run};
use crate::harness::{DATA, RESULTS, lanes};

const READ_ROW_1: &str = "load_imm vr_setup, 0x101a01 | mov r0, vpm_read";
const READ_DIRECTLY: &str = "shl r1, elem, 2 | add tmu0_s, r1, uni | load_tmu0 | mov r0, r4";

#[test]
fn a_dma_load_is_undefined_until_it_is_waited_for() {
    assert_eq!(result(&format!("LOAD | mov -, vpm_ld_wait | {READ_ROW_1}"), &[]), lanes(|lane| 100 + lane));
    assert_eq!(result(&format!("LOAD | {READ_ROW_1}"), &[]), [None; 16]);
}

#[test]
fn a_dma_store_needs_its_wait_and_an_unchanged_source() {
    let start = "load_imm vw_setup, 0x1a00 | mov vpm, 1 | load_imm vw_setup, 0x80904000 | load_imm vw_addr, 0x18000";
    assert_eq!(run(1, start, &[]), Ok([None; 16]));
    let overwritten = format!("{start} | load_imm vw_setup, 0x1a00 | mov vpm, elem | mov -, vpm_st_wait");
    assert_eq!(run(1, &overwritten, &[]), Ok(std::array::from_fn(|lane| (lane == 1).then_some(1))));
}

#[test]
fn a_column_of_the_vpm_transposes_what_dma_loaded() {
    let load = "load_imm vr_setup, 0x83001000 | load_imm vr_addr, 0x20000 | mov -, vpm_ld_wait";
    let column = result(&format!("{load} | load_imm vr_setup, 0x101202 | mov r0, vpm_read"), &[]);
    assert_eq!(column, lanes(|lane| 102 + 16 * lane));
}

#[test]
fn a_load_s_pitch_has_14_bits() {
    let load = "load_imm vr_setup, 0x90003000 | load_imm vr_setup, 0x80021000 | load_imm vr_addr, 0x1d000";
    assert_refused(run(1, &load.replace("0x90003000", "0x90004000"), &[]), "pitch of 16384 bytes");
    assert_eq!(result(&format!("{load} | mov -, vpm_ld_wait | {READ_ROW_1}"), &[]), lanes(|lane| 100 + lane));
}

#[test]
fn a_store_s_stride_is_the_gap_between_its_runs() {
    let fill = "load_imm vw_setup, 0x1a00 | add vpm, elem, 1";
    let scatter = "load_imm vw_setup, 0x84010000 | load_imm vw_addr, 0x18000 | mov -, vpm_st_wait";
    let stored = run(1, &format!("{fill} | load_imm vw_setup, 0xc0000004 | {scatter}"), &[]);
    assert_eq!(stored, Ok(lanes(|word| if word % 2 == 0 { word / 2 + 1 } else { 0 })));
    assert_refused(run(1, &format!("{fill} | {scatter}"), &[]), "rule DM1");
}

#[test]
fn a_direct_read_is_undefined_if_it_strays_or_may_be_stale() {
    assert_eq!(result(READ_DIRECTLY, &[DATA]), lanes(|lane| 100 + lane));
    assert_eq!(result(READ_DIRECTLY, &[0x4000_0000]), [None; 16]);
    assert_eq!(result(&format!("mov r0, 5 | OUTPUT | {READ_DIRECTLY}"), &[RESULTS]), [None; 16]);
}

/// Twelve programs each add 1 to row 0 twenty times, between `enter` and `leave`. QPU 0 stores the sum.
fn count_together(enter: &str, leave: &str) -> Option<u32> {
    let text = format!(
        "mov.sf -, qpu | branch.all_zc work | SLOTS | load_imm vw_setup, 0x1a00 | mov vpm, 0 {go}
        work: sem_acquire 0 | load_imm r1, 20
        top: {enter} | load_imm vr_setup, 0x101a00 | load_imm vw_setup, 0x1a00 | mov r0, vpm_read | add vpm, r0, 1
        {leave} | sub.sf r1, r1, 1 | branch.any_zc top | SLOTS
        sem_release 1 | mov.sf -, qpu | branch.all_zc end | SLOTS {join} | STORE | end: nop",
        go = "| sem_release 0".repeat(12),
        join = "| sem_acquire 1".repeat(12),
    );
    run(12, &text, &[]).unwrap()[0]
}

#[test]
fn the_mutex_prevents_a_race_that_is_lost_without_it() {
    assert_eq!(count_together("mov -, mutex_acq", "mov mutex_release, 0"), Some(240));
    assert!(count_together("nop", "nop").is_some_and(|sum| sum < 240));
}

#[test]
fn misused_locks_and_engines_are_errors() {
    assert_refused(run(3, "sem_acquire 2", &[]), "rule SM1");
    assert_refused(run(2, "mov -, mutex_acq", &[]), "rule SM1");
    assert_refused(run(1, "sem_release 2", &[]), "rule SM2");
    assert_refused(run(1, "mov mutex_release, 0", &[]), "rule SM3");
    assert_refused(run(2, "LOAD", &[]), "rule DM2");
    assert_refused(run(13, "nop", &[]), "13 programs");
}
