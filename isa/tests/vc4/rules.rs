//! The checker. `rules.txt` has a program that breaks each rule, and sound programs that come close.

use crate::cases::Cases;
use proptest::collection::vec;
use proptest::prelude::proptest;
use proptest::sample::select;
use qpuc_isa::vc4::check::{Context, Rule, Trace, Violation, check};
use qpuc_isa::vc4::parse;

const CASES: Cases = Cases(include_str!("rules.txt"));

fn violations(options: &str, program: &str) -> Vec<String> {
    let text = program
        .replace("END", "sig_end | nop | nop")
        .replace("LAST", "sig_thread_switch | nop | nop")
        .replace("SWITCH", "sig_switch | nop | nop")
        .replace("SLOTS", "nop | nop | nop")
        .replace("CLAMP", "max r1, r0, 0 | min r1, r1, uni")
        .replace('|', "\n");
    let code = parse(&text).unwrap_or_else(|error| panic!("{program}: {error}")).instructions;
    let attribute_words = options.strip_prefix("words=").map(|count| count.parse().unwrap());
    let context = Context { bare_metal: options == "bare", attribute_words };
    check(&code, &context).iter().map(|Violation { index, rule }| format!("{rule}@{index}")).collect()
}

#[test]
fn each_program_breaks_exactly_the_rules_listed() {
    CASES.assert_found_by(violations);
}

#[test]
fn every_rule_has_a_failing_program_and_is_documented() {
    CASES.assert_cover(Rule::ALL.iter().map(|rule| rule.id()), "../docs/reference/vc4-rules.md");
}

#[test]
fn a_trace_checks_instructions_in_the_order_given() {
    let code = parse("mov ra1, r0 \n mov r0, ra1 \n nop").unwrap().instructions;
    for (order, expected) in [([0, 1, 2], vec![Rule::H1]), ([0, 2, 1], vec![])] {
        let (mut trace, mut broken) = (Trace::new(), Vec::new());
        order.into_iter().for_each(|index| trace.step(&code[index], &mut |rule| broken.push(rule)));
        assert_eq!(broken, expected);
    }
}

#[test]
fn a_program_with_more_paths_than_could_be_listed_is_checked_to_its_end() {
    let diamonds: String =
        (0..2000).map(|n| format!("branch.any_zs skip{n} | SLOTS | not r{}, ra1 | skip{n}: ", n % 4)).collect();
    assert_eq!(violations("bare", &format!("{diamonds} LAST | not ra1, r3 | END")), ["H22@10003"]);
}

/// Lines that touch every queue and kind of control flow.
const PARTS: [&str; 14] = [
    "nop",
    "sig_switch",
    "sig_end",
    "load_tmu0",
    "mov tmu0_s, r0",
    "mov tmu0_t, r0; mov tmu0_r, r0",
    "mov tlb_z, vpm_read",
    "load_imm vr_setup, 0x1a00",
    "add uniforms_addr, r0, uni",
    "branch.any_zs -56",
    "branch.all_zc 16",
    "branch -160",
    "branch 0x7fffffff",
    "branch_abs.any_cs ra1",
];

proptest! {
    #![proptest_config(crate::seeded(1000))]

    #[test]
    fn any_code_gets_a_verdict_that_points_into_it(lines in vec(select(&PARTS[..]), 1..60)) {
        let code = parse(&lines.join("\n")).unwrap().instructions;
        let context = Context { attribute_words: Some(3), ..Context::default() };
        assert!(check(&code, &context).iter().all(|violation| violation.index < code.len()));
    }
}
