//! The assembler's own syntax, and its errors.

use proptest::prelude::proptest;
use qpuc_isa::vc4::{Instruction, assemble};

fn round_trip(text: &str) -> String {
    let line = |word| Instruction::decode(word).unwrap().to_string();
    assemble(text).unwrap().into_iter().map(line).collect::<Vec<_>>().join(" | ").replace("nop nop, r0, r0", "nop")
}

#[test]
fn short_forms_give_the_full_ones() {
    for (short, full) in [
        ("sig_end", "sig_end nop ; nop"),
        ("fmul ra1, rb2, uni; load_tmu0", "load_tmu0 nop ; fmul ra1, rb2, uni"),
        ("ftoi.zs.sf -, 0.00390625", "sig_small_imm ftoi.sf.zs nop, 0.003906, 0.003906 ; nop"),
        ("or r0, r1, r1; v8min r1, r0+2, r0", "sig_small_imm mov r0, r1 ; mov r1, r0+2"),
        ("load_imm ra1.16a.nc, 1.5", "load_imm ra1.16a.nc, nop, 0x3fc00000 (1.500000)"),
        ("sem_acquire 3", "semaphore nop, nop, 0x00000013"),
        ("branch_abs ra4, rb1", "branch_abs 0+ra4, rb1, nop"),
        ("top: nop\nbranch.any_zc top", "nop ; nop | branch.any_zc -40"),
    ] {
        assert_eq!(round_trip(short), full);
    }
}

#[test]
fn an_input_takes_whichever_port_is_free() {
    let ports = |text: &str| assemble(text).unwrap()[0] >> 12 & 0xfff;
    assert_eq!(ports("add r0, uni, rb1"), 32 << 6 | 1);
    assert_eq!(ports("add r0, uni, ra1"), 1 << 6 | 32);
    assert_eq!(ports("add r0, uni, vary; fmul r1, uni, r0"), 32 << 6 | 35);
}

#[test]
fn errors_give_the_line_the_column_and_the_cause() {
    for (text, expected) in [
        ("nop\n  fad r0", "2:3: expected an op, a signal, a load immediate or a branch, found `fad`"),
        ("add r0, r1", "1:1: `add` takes 3 arguments, not 2"),
        ("add r0, ra32, 0", "1:9: expected an operand"),
        ("add r0, r1, 16", "1:13: expected a small immediate"),
        ("add r0, ra1, ra2", "1:1: file a has one read port"),
        ("add r0, rb1, 1", "1:1: file b has one read port"),
        ("add r0, uni, vary; mov r1, ra1", "1:1: an instruction has two read ports"),
        ("mov ra1, r0; mov ra2, r0", "1:1: both ALUs need the write port of file a"),
        ("mov r4, r0", "1:1: r4 cannot be written"),
        ("mov r0, rb1.8a", "1:1: only r4 and the file a read"),
        ("add r0, ra1.8a, ra1", "1:1: an instruction has one unpack"),
        ("mov rb1.16a, r0", "1:1: this pack works only on a write to file a"),
        ("mov r0, ra1.8a; mov r1.8a, r0", "1:1: a unorm pack goes only with an unpack of r4"),
        ("sig_end add r0, r1, 1", "1:1: a small immediate or rotation leaves no room for `sig_end`"),
        ("sig_end; load_tmu0", "1:10: an instruction has one signal"),
        ("sig_small_imm nop", "1:1: the instruction has no small immediate"),
        ("mov r0, r1; mov.sf r1, r0", "1:17: the flags come from the add op"),
        ("mov r0, r1+1", "1:9: an instruction has one rotation"),
        ("nop; shl r0, r0, r0", "1:1: the mul ALU has no `shl`"),
        ("load_imm.zs r0, 1", "1:10: expected `sf`; a condition goes after the destination"),
        ("sem_release 16", "1:13: expected 0 to 15"),
        ("branch nowhere", "1:8: label `nowhere` is not defined"),
        ("branch 8+rb1", "1:1: a branch adds only a register of file a"),
        ("ra1: nop", "1:1: `ra1` names a register"),
    ] {
        let error = assemble(text).unwrap_err().to_string();
        assert!(error.starts_with(expected), "{text:?}: {error}");
    }
}

proptest! {
    #![proptest_config(crate::seeded(3000))]

    #[test]
    fn any_text_gives_words_or_an_error_within_it(
        text in "(mov|fmul|branch|load_imm|sig_end|read_a|ra1|r|r0|zs|8a|-1|0x|\u{e9}|[ .,;:#+(\n]){0,14}"
    ) {
        if let Err(error) = assemble(&text) {
            assert!(error.column <= text.lines().nth(error.line - 1).unwrap().chars().count() + 1);
        }
    }
}
