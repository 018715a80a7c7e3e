//! The checker. `rules.txt` has a program that breaks each rule, and sound programs that come close.

use crate::cases::Cases;
use proptest::collection::vec;
use proptest::prelude::{any, proptest};
use proptest::sample::select;
use qpuc_isa::v3d::check::{Context, Fragment, Rule, Trace, Violation, check};
use qpuc_isa::v3d::{Version, parse};

const CASES: Cases = Cases(include_str!("rules.txt"));

/// Every rule that a case's program breaks, with where. `rules.txt` describes the notation.
fn violations(options: &str, program: &str) -> Vec<String> {
    let has = |option: &str| options.split_whitespace().any(|word| word == option);
    let numbers = |prefix: &'static str| {
        options
            .split_whitespace()
            .filter_map(move |word| word.strip_prefix(prefix))
            .map(|hex| u32::from_str_radix(hex, 16).ok())
    };
    let version = if has("71") { Version::V71 } else { Version::V42 };
    let text = program
        .replace("EXIT", "LAST | END")
        .replace("LAST", "thrsw | thrsw | nop")
        .replace("SWITCH", "thrsw | nop | nop")
        .replace("END", "thrsw | nop | nop")
        .replace("SLOTS", "nop | nop | nop")
        .replace('|', "\n");
    let code = parse(&text, version).unwrap_or_else(|error| panic!("{program}: {error}")).instructions;
    let fragment = numbers("varyings=").flatten().next().map(|varyings| Fragment {
        varyings,
        writes_z: has("z"),
        early_tests: has("early"),
        waits_on_first_switch: has("first"),
    });
    let uniforms: Vec<_> = numbers("u=").collect();
    let (four_way, starts_in_final_section, mesa_only) = (has("4way"), has("final"), has("mesa"));
    let context = Context { version, four_way, starts_in_final_section, fragment, uniforms: &uniforms, mesa_only };
    check(&code, &context).iter().map(|Violation { index, rule }| format!("{rule}@{index}")).collect()
}

#[test]
fn each_program_breaks_exactly_the_rules_listed() {
    CASES.assert_found_by(violations);
}

#[test]
fn every_rule_has_a_failing_program_and_is_documented() {
    CASES.assert_cover(Rule::ALL.iter().map(|rule| rule.id()), "../docs/reference/hardware-rules.md");
}

#[test]
fn a_trace_checks_instructions_in_the_order_given() {
    let code = parse("ldvary.rf1 \n ldunif \n nop", Version::V71).unwrap().instructions;
    for (order, expected) in [([0, 1, 2], vec![Rule::Va2]), ([0, 2, 1], vec![])] {
        let (mut trace, mut broken) = (Trace::new(Version::V71, false, false), Vec::new());
        for index in order {
            trace.step(&code[index], &mut |rule| broken.push(rule));
        }
        assert_eq!(broken, expected);
    }
}

#[test]
fn a_program_with_more_paths_than_could_be_listed_is_checked_to_its_end() {
    let diamonds: String =
        (0..2000).map(|n| format!("b.anya skip{n} | SLOTS | not r{}, rf1 | skip{n}: ", n % 5)).collect();
    assert_eq!(violations("", &format!("{diamonds} LAST | not rf1, r3 | END")), ["TS5@10003"]);
}

/// Lines that touch every queue and kind of control flow.
const PARTS: [&str; 16] = [
    "nop",
    "thrsw",
    "ldtmu.rf1",
    "mov tmuau, rf1",
    "mov tmud, rf1",
    "mov tmus, rf1; wrtmuc",
    "mov tlbu, rf1",
    "ldtlb.rf1",
    "ldvary.rf1; ldunif",
    "multop -, rf1, rf1",
    "b.anya -56",
    "bu.anya 16, r:unif",
    "b.alla -160",
    "bl 40",
    "b lri",
    "b.a0 rf1",
];

proptest! {
    #![proptest_config(crate::seeded(1000))]

    #[test]
    fn any_code_gets_a_verdict_that_points_into_it(
        lines in vec(select(&PARTS[..]), 1..60),
        uniforms in vec(any::<Option<u32>>(), 0..30),
        version in select(Version::ALL),
    ) {
        let code = parse(&lines.join("\n"), version).unwrap().instructions;
        let fragment = Some(Fragment { varyings: 3, ..Fragment::default() });
        let context = Context { uniforms: &uniforms, fragment, ..Context::for_code(version, &code) };
        assert!(check(&code, &context).iter().all(|violation| violation.index < code.len()));
    }
}
