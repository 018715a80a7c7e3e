//! Branches, uniforms, dispatch and barriers.

use std::sync::mpsc;

use crate::harness::{BOTH, DATA, RESULTS, Test, lanes};
use qpuc_emu::Gpu;
use qpuc_emu::Version::{V42, V71};

#[test]
fn delay_slots_run_on_every_pass_of_a_loop() {
    let text = "mov rf10, 0 | eidx rf11 | top: sub.pushn rf11, rf11, 1 | b.anyna top | add rf10, rf10, 1 | nop | nop";
    for version in BOTH {
        assert_eq!(Test::new(version).result(text, &[]), lanes(|_| 16));
    }
}

#[test]
fn a_branch_moves_the_uniform_pointer_only_if_taken() {
    for (condition, uniforms, expected) in [("anya", [4, 1, 2].as_slice(), 2), ("anyna", &[4, 1], 1)] {
        let text = format!("mov.pushz -, 0 | bu.{condition} on, r:unif | SLOTS | on: ldunifrf.rf10");
        assert_eq!(Test::new(V71).result(&text, uniforms), lanes(|_| expected));
    }
}

#[test]
fn a_call_returns_through_the_link_register() {
    let text =
        "bl callee | SLOTS | add rf10, rf10, 2 | b done | SLOTS | callee: b lri | mov rf10, 5 | nop | nop | done: nop";
    assert_eq!(Test::new(V42).result(text, &[]), lanes(|_| 7));
}

#[test]
fn unifa_reads_consecutive_words() {
    let text = "ldunifrf.unifa | SLOTS | ldunifarf.rf11 | ldunifarf.rf12 | sub rf10, rf11, rf12";
    assert_eq!(Test::new(V42).data(&[10, 3]).result(text, &[DATA]), lanes(|_| 7));
}

#[test]
fn flags_outlive_a_switch() {
    let text = "mov rf10, 1 | mov.pushz -, 0 | SWITCH | mov.ifa rf10, 2";
    assert_eq!(Test::new(V71).result(text, &[]), lanes(|_| 2));
}

#[test]
fn a_batch_may_straddle_workgroups_and_its_padding_stores_nothing() {
    for (version, ids) in [(V42, "rf0"), (V71, "rf3")] {
        let mut test = Test::new(version).groups([2, 1, 1], 6, 2);
        let found = test.result(&format!("shl rf11, {ids}, 8 | shr rf10, rf2, -6 | or rf10, rf10, rf11"), &[]);
        assert_eq!(found, lanes(|n| if n < 12 { (n / 6) << 8 | (n % 6) } else { 0 }));
    }
}

/// Each invocation stores its index, late in the higher batches, and then loads its mirror image's.
const EXCHANGE: &str = "shr rf11, rf2, -6 | mov rf12, rf11 | wait: sub.pushn rf12, rf12, 8 | SWITCH | b.anyna wait | SLOTS \
    | shl rf13, rf11, 2 | mov tmud, rf11; ldunifrf.rf14 | add tmua, rf14, rf13 | tmuwt - | MEET \
    | ldunifrf.rf15 | sub tmua, rf15, rf13 | SWITCH | ldtmu.rf10 \
    | mov tmud, rf10; ldunifrf.rf15 | add tmua, rf15, rf13 | tmuwt -";

#[test]
fn a_barrier_waits_for_the_whole_workgroup() {
    let mirrored = |meet| {
        let mut test = Test::new(V42).groups([1; 3], 64, 1);
        test.run(&EXCHANGE.replace("MEET", meet), &[DATA, DATA + 63 * 4, RESULTS]).unwrap();
        (0..64).all(|index| test.word(RESULTS + 4 * index) == Some(63 - index))
    };
    assert!(mirrored("barrierid syncb; thrsw | nop | nop"));
    assert!(!mirrored("nop"));
}

#[test]
fn threads_that_run_together_have_different_numbers() {
    let text = "tidx rf11 | shl rf11, rf11, 2 | mov tmud, 1 | ldunifrf.rf12 | add tmua, rf12, rf11 | tmuwt -";
    let mut test = Test::new(V42).groups([16, 1, 1], 16, 16);
    test.run(text, &[DATA]).unwrap();
    assert!((0..32).all(|id| test.word(DATA + 4 * id) == Some(1 - id % 2)));
}

#[test]
fn a_trace_shows_each_instruction_and_what_it_wrote() {
    let (sender, lines) = mpsc::channel();
    let gpu = Gpu::new(V71).with_trace(move |executed| sender.send(executed.to_string()).unwrap());
    Test::on(gpu).run("mov.pushz rf10, 5 | and rf11, rf20, 15", &[]).unwrap();
    let lines: Vec<_> = lines.try_iter().map(|text| text.split_whitespace().collect::<Vec<_>>().join(" ")).collect();
    assert_eq!(lines.len(), 8);
    assert_eq!(lines[0], "t0 00010000 mov.pushz rf10, 5 ; nop rf10 = 00000005 A = 00000000");
    assert!(lines[1].ends_with("rf11 = 0000000?"), "{}", lines[1]);
}
