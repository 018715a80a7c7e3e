//! Where the copies for phis go.

use crate::{add, block, branch, copy, jump, store, test, v3d71};
use qpuc_mir::Transfer;
use qpuc_regalloc::{AllocatedBlock, Bundle, Move};

/// The instructions before the thread end.
fn with_moves(bundles: &[Bundle], moves: &[Move]) -> Vec<String> {
    let mut text =
        v3d71(&[AllocatedBlock { moves: moves.to_vec(), ..block(bundles, jump(1)) }, block(&[], Transfer::End)]);
    text.truncate(text.len() - 3);
    text
}

#[test]
fn a_copy_takes_the_first_idle_alu_after_its_source_is_written() {
    assert_eq!(
        with_moves(&[add(5, 4), add(6, 4), add(7, 4)], &[copy(8, 5)]),
        ["add rf5, rf4, rf4", "add rf6, rf4, rf4 ; mov rf8, rf5", "add rf7, rf4, rf4"]
    );
}

#[test]
fn a_copy_may_join_the_last_read_of_its_destination_but_not_pass_it() {
    assert_eq!(
        with_moves(&[add(5, 4), add(6, 8), add(7, 4)], &[copy(8, 9)]),
        ["add rf5, rf4, rf4", "add rf6, rf8, rf8 ; mov rf8, rf9", "add rf7, rf4, rf4"]
    );
}

#[test]
fn a_swap_waits_for_the_block_s_own_work_and_keeps_its_order() {
    assert_eq!(
        with_moves(&[add(7, 4)], &[copy(0, 5), copy(5, 6), copy(6, 0)]),
        ["add rf7, rf4, rf4", "mov rf5, rf6 ; mov rf0, rf5", "nop ; mov rf6, rf0"]
    );
}

#[test]
fn an_edge_s_copy_is_made_before_the_branch_only_if_the_other_edge_does_not_mind() {
    let with_live = |live_in| {
        let then = AllocatedBlock { live_in, ..block(&[store(4)], jump(3)) };
        let edge = AllocatedBlock { moves: vec![copy(5, 6)], ..block(&[], jump(3)) };
        v3d71(&[block(&[test(4)], branch(1, 2)), then, edge, block(&[], Transfer::End)])
    };
    assert_eq!(
        [with_live(1 << 4).remove(0), with_live(1 << 4 | 1 << 5).remove(0)],
        ["add.pushz -, rf4, rf4 ; mov rf5, rf6", "add.pushz -, rf4, rf4"]
    );
}
