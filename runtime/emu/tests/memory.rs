//! General access through the TMU.

use crate::harness::{BOTH, DATA, Test, lanes};
use qpuc_emu::Version::{V42, V71};

fn config(operation: u32, kind: u32) -> u32 {
    0xffff_ff80 | operation << 3 | kind
}

#[test]
fn narrow_loads_extend_and_narrow_stores_spare_their_neighbours() {
    for (kind, expected) in [(5, 0x84), (6, 0x8384), (0, 0xffff_ff84), (1, 0xffff_8384), (7, 0x8182_8384)] {
        let mut test = Test::new(V71).data(&[0x8182_8384]);
        let found = test.result("ldunifrf.rf11 | mov tmuau, rf11 | SWITCH | ldtmu.rf10", &[DATA, config(15, kind)]);
        assert_eq!(found, lanes(|_| expected));
    }
    let mut test = Test::new(V71).data(&[0x1111_1111]);
    test.run("ldunifrf.rf11 | mov tmud, -1 | mov tmuau, rf11 | tmuwt -", &[DATA + 1, config(15, 5)]).unwrap();
    assert_eq!(test.word(DATA), Some(0x1111_ff11));
}

#[test]
fn a_vector_wraps_within_16_bytes_on_4_2_alone() {
    let text = "ldunifrf.rf11 | mov tmuau, rf11 | SWITCH | ldtmu.rf11 | ldtmu.rf10";
    let second = |version| Test::new(version).data(&[1, 2, 3, 4, 5]).result(text, &[DATA + 12, config(15, 2)]);
    assert_eq!((second(V42), second(V71)), (lanes(|_| 1), lanes(|_| 5)));
}

#[test]
fn atomics_take_the_lanes_in_order() {
    let finals = [(0, 125), (1, -115), (2, 15), (4, 0), (5, 15), (6, 0), (7, 15), (8, 0), (9, 15), (10, 5)];
    let cases = BOTH.into_iter().flat_map(|version| finals.map(|case| (version, case)));
    // Subtraction is refused on 4.2, where no board has tried it.
    for (version, (operation, expected)) in cases.filter(|&(version, (operation, _))| (version, operation) != (V42, 1))
    {
        let mut test = Test::new(version).data(&[5]);
        let text = "ldunifrf.rf11 | eidx tmud | mov tmuau, rf11 | SWITCH | ldtmu.rf10";
        assert_eq!(test.result(text, &[DATA, config(operation, 7)])[0], Some(5));
        assert_eq!(test.word(DATA), Some(expected as u32), "operation {operation}");
    }
}

#[test]
fn only_one_lane_wins_a_compare_and_exchange() {
    let text = "ldunifrf.rf11 | mov tmud, 5 | mov tmud, 9 | mov tmuau, rf11 | SWITCH | ldtmu.rf10";
    let found = Test::new(V42).data(&[5]).result(text, &[DATA, config(3, 2)]);
    assert_eq!(found, lanes(|n| if n == 0 { 5 } else { 9 }));
}

#[test]
fn one_config_word_serves_several_lookups() {
    let text =
        "ldunifrf.rf11 | mov tmuau, rf11 | mov tmua, rf11 | SWITCH | ldtmu.rf12 | ldtmu.rf13 | sub rf10, rf13, rf12";
    assert_eq!(Test::new(V42).data(&[0x1234_5678]).result(text, &[DATA, 0xffff_fefd]), lanes(|_| 0x5600));
}
