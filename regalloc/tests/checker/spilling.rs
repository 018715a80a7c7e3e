//! Values that pass through scratch memory.

use crate::{
    BASE, Code, Relief, add, base, branch, fill, function, jump, lane, other_value, output, reg, store, test, thread, v,
};
use qpuc_isa::v3d::Magic;
use qpuc_mir::{BlockId, Dst, EntityRef, Machine, Transfer, Watch};
use qpuc_regalloc::{CheckError, Meaning, Mismatch, allocate, check, check_relief};

/// The output of v0 reads v10 instead, after `code`.
fn straight(code: &[Code]) -> Relief {
    let selected = function(&[(&[], &[lane(0), thread(1), output(1), output(0)], Transfer::End)]);
    Relief::of(selected).insert(0, 0, &[base()]).insert(0, 3, code).rename(0, 3, 0, 10)
}

fn never_stored(word: u32, wanted: usize) -> Result<(), Mismatch> {
    Err(Mismatch::NeverStored { word, wanted: Meaning::Selected(v(wanted)) })
}

#[test]
fn a_fill_from_the_wrong_word_is_noticed() {
    assert_eq!(straight(&[store(0, 0), store(1, 1), fill(10, 0)]).verdict(), Ok(()));
    let wrong = straight(&[store(0, 0), store(1, 1), fill(10, 1)]);
    assert_eq!(wrong.verdict(), other_value(1, 0));
    let message = check_relief(&wrong.selected, &wrong.relieved).unwrap_err().to_string();
    assert!(message.starts_with("block0, instruction 16 (") && message.contains("v1 being v0"), "{message}");
}

#[test]
fn a_store_that_is_missing_or_late_is_noticed() {
    assert_eq!(straight(&[fill(10, 0)]).verdict(), never_stored(0, 0));
    assert_eq!(straight(&[fill(10, 0), store(0, 0)]).verdict(), never_stored(0, 0));
}

#[test]
fn an_overwritten_store_is_noticed() {
    assert_eq!(straight(&[store(0, 1), store(0, 0), fill(10, 0)]).verdict(), Ok(()));
    assert_eq!(straight(&[store(0, 0), store(0, 1), fill(10, 0)]).verdict(), other_value(1, 0));
}

#[test]
fn a_spill_outside_its_memory_is_noticed() {
    assert_eq!(straight(&[store(4, 0), fill(10, 4)]).verdict(), Err(Mismatch::ForeignWord(4)));
    let mut over_an_array = straight(&[store(0, 0), fill(10, 0)]);
    over_an_array.selected.scratch_words = 1;
    assert_eq!(over_an_array.verdict(), Err(Mismatch::ForeignWord(0)));

    let mut from_elsewhere = fill(10, 0);
    from_elsewhere.1[0].srcs[0] = reg(BASE - 1);
    let wrong_base = Mismatch::OtherValue { found: v(BASE - 1), wanted: Meaning::ScratchBase };
    assert_eq!(straight(&[store(0, 0), from_elsewhere]).verdict(), Err(wrong_base));
    assert_eq!(straight(&[store(0, 0), output(1), fill(10, 0)]).verdict(), Err(Mismatch::AddedEffect));
}

#[test]
fn a_store_on_only_one_path_is_noticed() {
    let selected = function(&[
        (&[], &[lane(0), test(0)], branch(1, 2)),
        (&[], &[], jump(3, &[])),
        (&[], &[], jump(3, &[])),
        (&[], &[output(0)], Transfer::End),
    ]);
    let relief = Relief::of(selected).insert(0, 0, &[base()]).insert(3, 0, &[fill(10, 0)]).rename(3, 0, 0, 10);
    let relief = relief.insert(1, 0, &[store(0, 0)]);
    assert_eq!(relief.verdict(), never_stored(0, 0));
    assert_eq!(relief.insert(2, 0, &[store(0, 0)]).verdict(), Ok(()));
}

/// The phi v1 lives in word 0. It starts as v0 and goes on as v2, and is read both before and after v2 is made.
fn phi_in_memory() -> Relief {
    let selected = function(&[
        (&[], &[lane(0)], jump(1, &[0])),
        (&[1], &[add(2, 1, 1), output(1), test(2)], branch(3, 2)),
        (&[], &[], jump(1, &[2])),
        (&[], &[], Transfer::End),
    ]);
    let relief = Relief::of(selected).drop_phis().insert(0, 0, &[base()]);
    relief.insert(1, 0, &[fill(10, 0)]).rename(1, 0, 1, 10).insert(1, 1, &[fill(11, 0)]).rename(1, 1, 1, 11)
}

#[test]
fn a_phi_in_memory_needs_the_right_store_on_each_edge() {
    let with = |before: &[Code], round: &[Code]| phi_in_memory().insert(0, 1, before).insert(2, 0, round).verdict();
    assert_eq!(with(&[store(0, 0)], &[store(0, 2)]), Ok(()));
    assert_eq!(with(&[], &[store(0, 2)]), never_stored(0, 0));
    assert_eq!(with(&[store(0, 0)], &[store(0, 0)]), other_value(0, 2));
    // The word keeps the first trip's value.
    assert_eq!(with(&[store(0, 0)], &[]), other_value(0, 2));
    assert_eq!(with(&[store(0, 0)], &[store(1, 2)]), other_value(0, 2));
}

#[test]
fn a_word_that_two_live_values_share_is_noticed() {
    let relief = phi_in_memory().insert(0, 1, &[store(0, 0)]);
    // v2 is stored while the phi still has a read to come.
    let relief = relief.insert(1, 1, &[store(0, 2), fill(12, 0)]).rename(1, 1, 11, 12);
    assert_eq!(relief.verdict(), other_value(2, 1));
}

#[test]
fn a_store_that_a_later_trip_sees_is_noticed() {
    let selected = function(&[
        (&[], &[lane(0), thread(1)], jump(1, &[])),
        (&[], &[output(0), test(1)], branch(3, 2)),
        (&[], &[], jump(1, &[])),
        (&[], &[], Transfer::End),
    ]);
    let relief = Relief::of(selected).insert(0, 1, &[base(), store(0, 0)]);
    let relief = relief.insert(1, 0, &[fill(10, 0)]).rename(1, 0, 0, 10).insert(3, 0, &[store(0, 1)]);
    assert_eq!(relief.verdict(), Ok(()));
    assert_eq!(relief.insert(2, 0, &[store(0, 1)]).verdict(), other_value(1, 0));
}

#[test]
fn a_fill_that_is_scheduled_before_its_store_is_noticed() {
    for machine in [Machine::V3D42, Machine::V3D71] {
        let Relief { selected, relieved } = straight(&[store(1, 0), fill(10, 1)]);
        let mut allocation = allocate(relieved.clone(), &machine, Watch::OFF, true).unwrap();
        assert_eq!(check(&selected, &relieved, &allocation, &machine), Ok(()));
        let bundles = &mut allocation.blocks[BlockId::new(0)].bundles;
        let is_launch = |at: &usize| bundles[*at].each_operation().any(|op| op.dst == Dst::Magic(Magic::Tmuau));
        let [store, fill] = (0..bundles.len()).filter(is_launch).collect::<Vec<_>>()[..] else { panic!() };
        let is_data = |at: &usize| bundles[*at].each_operation().any(|op| op.dst == Dst::Magic(Magic::Tmud));
        let data = (0..=store).rfind(is_data).unwrap();
        bundles[data..=fill].rotate_right(1);
        let expected = CheckError::ScratchOrder { block: BlockId::new(0), word: 1 };
        assert_eq!(check(&selected, &relieved, &allocation, &machine), Err(expected));
    }
}
