//! The assembler's own syntax, and its errors.

use proptest::prelude::proptest;
use qpuc_isa::v3d::Version::{V42, V71};
use qpuc_isa::v3d::{Instruction, Version, assemble};

fn round_trip(text: &str, version: Version) -> String {
    let line = |word| Instruction::decode(word, version).unwrap().display(version).to_string();
    let lines: Vec<_> = assemble(text, version).unwrap().into_iter().map(line).collect();
    lines.join(" | ").split_whitespace().collect::<Vec<_>>().join(" ")
}

#[test]
fn labels_resolve_from_after_the_delay_slots() {
    let text = "top: nop # first\n  b.anya top\nnop\nnop // slot\nnop\n\nbu end, r:unif\nnop\nnop\nnop\nnop\nend:";
    let listing = round_trip(text, V42);
    assert!(listing.contains("b.anya -40 |") && listing.contains("bu 8, r:unif"), "{listing}");
}

#[test]
fn short_forms_fill_in_the_idle_alu() {
    assert_eq!(round_trip("fmul rf1, rf2, 0.5", V71), "nop ; fmul rf1, rf2, 0x3f000000");
    assert_eq!(round_trip("add rf1, rf2, 0xffffffff", V71), "add rf1, rf2, -1 ; nop");
    assert_eq!(round_trip("ldunif; thrsw", V71), "nop ; nop ; thrsw; ldunif");
    assert_eq!(round_trip("mov r1, r0; rotate -3", V42), "nop ; mov r1, r0 ; rotate -3");
}

#[test]
fn operand_order_never_turns_an_op_into_its_twin() {
    assert_eq!(round_trip("fadd rf1, rf3, rf2", V71), "fadd rf1, rf2, rf3 ; nop");
    assert_eq!(round_trip("fmax rf1, rf2, 1.0", V71), "fmax rf1, 0x3f800000, rf2 ; nop");
    assert_eq!(round_trip("fmin r0, r1.h, r2.abs", V42), "fmin r0, r2.abs, r1.h ; nop");
    assert_eq!(round_trip("fmax r0, rf1, rf2", V42), "fmax r0, rf1, rf2 ; nop");
}

#[test]
fn a_port_hint_changes_the_word_only_if_it_fits() {
    let word = |hint: &str| assemble(&format!("sub r0, rf1, rf2{hint}"), V42).unwrap()[0];
    assert_eq!(word("") & 0xfff, 1 << 6 | 2);
    assert_eq!(word("; ports rf2, rf1") & 0xfff, 2 << 6 | 1);
    assert_eq!(word("; ports rf2, rf3"), word(""));
}

#[test]
fn text_as_people_save_it_gives_the_same_words() {
    let clean = "start:\nadd rf1, rf2, 3 ; nop\nb start\n";
    for text in [format!("\u{feff}{clean}"), clean.replace('\n', "\r\n"), clean.trim_end().replace(' ', "\t")] {
        assert_eq!(assemble(&text, V71).unwrap(), assemble(clean, V71).unwrap());
    }
}

#[test]
fn errors_give_the_line_the_column_and_the_cause() {
    for (text, expected) in [
        ("nop\n  fad rf1", "2:3: expected an op, a signal or a branch, found `fad`"),
        ("add rf1, rf2", "1:1: `add` takes 3 arguments, not 2"),
        ("add rf1, rf64, 0", "1:10: expected an operand"),
        ("add rf1, rf2, 16", "1:15: expected a small immediate"),
        ("add rf1, rf2,", "1:14: expected an operand"),
        ("add.ifc rf1, rf2, 1", "1:5: expected one condition, push or update"),
        ("fadd rf1.x, rf2, 1", "1:10: expected the pack"),
        ("add rf1, rf2.abs, 1", "1:1: `add` on the add ALU of V3D 7.1 does not take these modifiers"),
        ("nop; shl rf1, rf1, 1", "1:1: the mul ALU of V3D 7.1 has no `shl`"),
        ("not rf1, r0", "1:1: V3D 7.1 has no accumulators"),
        ("nop; nop; nop", "1:11: an instruction has at most two ops"),
        ("ldtmu", "1:1: `ldtmu` needs a destination"),
        ("thrsw; thrsw", "1:8: `thrsw` is given twice"),
        ("\u{e9}: b nowhere", "1:6: label `nowhere` is not defined"),
        ("a:\na:", "2:1: label `a` is defined twice"),
        ("rf1: nop", "1:1: `rf1` names a register"),
        ("b 4", "1:1: a branch's offset or address must be a multiple of 8"),
        ("b 8; thrsw", "1:6: a branch carries no op and no signal"),
        ("bu rf1, rf2", "1:1: a branch names one register"),
    ] {
        let error = assemble(text, V71).unwrap_err().to_string();
        assert!(error.starts_with(expected), "{text:?}: {error}");
    }
}

proptest! {
    #![proptest_config(crate::seeded(3000))]

    #[test]
    fn any_text_gives_words_or_an_error_within_it(
        text in "(add|fmul|bu?|ldtmu|rotate|ports|rf1|r0|ifa|l|-1|0x|\u{e9}|[ .,;:#\n]){0,14}"
    ) {
        if let Err(error) = assemble(&text, V42) {
            assert!(error.column <= text.lines().nth(error.line - 1).unwrap().chars().count() + 1);
        }
    }
}
