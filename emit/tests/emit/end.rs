//! The thread end.

use crate::{add, block, emitted, store, uniform, v3d_text, v3d71, vc4_text};
use qpuc_emit::Workload;
use qpuc_isa::v3d::Version;
use qpuc_mir::{Machine, Transfer};

#[test]
fn the_end_overlaps_the_last_instructions() {
    assert_eq!(
        v3d71(&[block(&[add(5, 4), store(5), add(6, 4), store(6)], Transfer::End)]),
        ["add rf5, rf4, rf4", "mov tmud, rf5 ; thrsw", "add rf6, rf4, rf4", "mov tmud, rf6"]
    );
}

#[test]
fn the_end_avoids_the_next_thread_s_payload() {
    assert_eq!(
        v3d71(&[block(&[store(3), store(4)], Transfer::End)]),
        ["mov tmud, rf3", "mov tmud, rf4 ; thrsw", "nop", "nop"]
    );
}

#[test]
fn no_uniform_is_read_after_the_last_switch() {
    assert_eq!(
        v3d71(&[block(&[store(4), uniform(5, 100), store(5)], Transfer::End)]),
        ["mov tmud, rf4", "nop ; thrsw; ldunifrf.rf5", "mov tmud, rf5", "nop"]
    );
}

#[test]
fn on_4_2_the_end_writes_no_register() {
    let code = emitted(&Machine::V3D42, Workload::Compute, &[block(&[store(4), add(5, 4)], Transfer::End)]);
    assert_eq!(v3d_text(&code, Version::V42), ["or tmud, rf4, rf4", "add rf5, rf4, rf4", "nop ; thrsw", "nop", "nop"]);
}

#[test]
fn on_vc4_only_a_fragment_shader_unlocks_the_scoreboard() {
    let blocks = [block(&[add(5, 4)], Transfer::End)];
    assert_eq!(vc4_text(Workload::Vertices, &blocks), ["add rb2, ra2, ra2", "sig_end nop", "nop", "nop"]);
    assert_eq!(
        vc4_text(Workload::Fragments, &blocks),
        ["add rb2, ra2, ra2", "sig_end nop", "nop", "sig_unlock_score nop"]
    );
}
