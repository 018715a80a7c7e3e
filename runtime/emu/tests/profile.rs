//! A profile accounts for the cycle model's clocks, and changes none.

use crate::harness::{BOTH, CODE, DATA, Test};
use qpuc_emu::Cost;
use qpuc_emu::Version::V42;

/// Each instruction's cost, and the job's cycles.
fn profiled(mut test: Test, text: &str, uniforms: &[u32]) -> (Vec<Cost>, u64) {
    test.gpu.start_profile(None);
    test.run(text, uniforms).unwrap();
    let profile = test.gpu.take_profile().unwrap();
    assert_eq!(profile.instructions.keys().next(), Some(&CODE));
    assert_eq!(profile.instructions.values().map(|cost| cost.issued).sum::<u64>(), test.gpu.counters().issued);
    (profile.instructions.into_values().collect(), test.gpu.counters().cycles)
}

fn clocks(costs: &[Cost]) -> u64 {
    costs.iter().map(|cost| cost.time.total()).sum()
}

const EVERY_WAIT: &str = "ldunifrf.rf11 | recip rf10, 1.0 | mov rf12, rf10 | mov unifa, rf11 | SLOTS | ldunifarf.rf10 \
    | eidx rf12 | shl rf12, rf12, 8 | add tmua, rf11, rf12 | SWITCH | ldtmu.rf10 | mov tmua, rf11 | SLOTS | ldtmu.rf10 \
    | mov tmud, rf10 | add tmua, rf11, rf12 | tmuwt -";

#[test]
fn a_lone_thread_is_charged_every_cycle() {
    for version in BOTH {
        let (costs, cycles) = profiled(Test::new(version), EVERY_WAIT, &[DATA]);
        assert_eq!(clocks(&costs), cycles);
    }
}

#[test]
fn busy_qpus_are_charged_nearly_all_their_clocks_and_take_as_long_as_without_a_profile() {
    let many = || Test::new(V42).groups([2000, 1, 1], 16, 1);
    let text = EVERY_WAIT.split(" | mov tmud").next().unwrap();
    let (costs, cycles) = profiled(many(), text, &[DATA]);
    assert!((8 * cycles * 99 / 100..=8 * cycles).contains(&clocks(&costs)), "{} of {cycles}", clocks(&costs));
    let mut plain = many();
    plain.run(text, &[DATA]).unwrap();
    assert_eq!(plain.gpu.counters().cycles, cycles);
}

#[test]
fn a_wait_is_charged_to_the_lookup_as_memory_only_if_that_misses() {
    let load = "mov tmua, rf11 | SWITCH | ldtmu.rf10";
    let (costs, _) = profiled(Test::new(V42), &format!("ldunifrf.rf11 | {load} | {load}"), &[DATA]);
    let [miss, hit, read] = [1, 6, 10].map(|index| costs[index].time);
    assert!(miss.memory > 80 && miss.lookups == 4, "{miss:?}");
    // Its own slot, and a wait of 44 clocks less three more slots and the fetch of a line of code.
    assert_eq!((hit.lookups, hit.memory), (4 + 44 - 12 - 20, 0));
    assert_eq!((read.lookups, read.memory), (4, 0));
}

#[test]
fn the_lanes_that_vote_for_code_are_the_active_ones_in_it() {
    let skipping = "eidx rf10 | sub.pushn -, rf10, 3 | b.allna skip | SLOTS | mov rf11, 1 | skip: mov rf11, 2";
    let (costs, _) = profiled(Test::new(V42), skipping, &[]);
    assert_eq!([5, 6, 7].map(|index| costs[index].lanes), [16, 3, 16]);
    // Lane n goes round n + 1 times.
    let looping = "eidx rf10 | top: nop | sub.pushn rf10, rf10, 1 | b.anyna top | SLOTS | mov rf11, 2";
    let (costs, _) = profiled(Test::new(V42), looping, &[]);
    assert_eq!([1, 7].map(|index| (costs[index].issued, costs[index].lanes)), [(16, (1..=16).sum()), (1, 16)]);
}
