//! The uniform stream, and the branches that move it.

use crate::{block, branch, emitted, jump, store, test, uniform, v3d_text};
use qpuc_emit::Workload;
use qpuc_isa::v3d::Version;
use qpuc_mir::{Machine, Transfer, UniformWord};
use qpuc_regalloc::{AllocatedBlock, Bundle};

fn stream(workload: Workload, blocks: &[AllocatedBlock]) -> Vec<i32> {
    let signed = |word| if let UniformWord::Constant(bits) = word { bits as i32 } else { panic!("{word:?}") };
    emitted(&Machine::V3D71, workload, blocks).stream.into_iter().map(signed).collect()
}

fn skipping(then: &[Bundle]) -> [AllocatedBlock; 4] {
    let (head, end) = ([test(4), uniform(5, 100)], [uniform(6, 900)]);
    [block(&head, branch(1, 2)), block(then, jump(3)), block(&[], jump(3)), block(&end, Transfer::End)]
}

#[test]
fn a_branch_skips_the_words_of_the_code_that_it_skips() {
    assert_eq!(stream(Workload::Compute, &skipping(&[uniform(7, 200), uniform(8, 300)])), [100, 8, 200, 300, 900]);
}

#[test]
fn a_loop_goes_back_over_its_words_and_its_branch_s_own() {
    let blocks = [
        block(&[uniform(4, 100)], jump(1)),
        block(&[uniform(5, 200), test(5)], branch(3, 2)),
        block(&[], jump(1)),
        block(&[uniform(6, 300)], Transfer::End),
    ];
    assert_eq!(stream(Workload::Compute, &blocks), [100, 200, -8, 300]);
}

#[test]
fn only_in_a_compute_shader_does_a_branch_that_skips_no_word_take_none() {
    assert_eq!(stream(Workload::Compute, &skipping(&[store(4)])), [100, 900]);
    assert_eq!(stream(Workload::Vertices, &skipping(&[store(4)])), [100, 0, 900]);
}

#[test]
fn no_word_is_read_in_the_delay_slots_of_a_branch_that_moves_the_stream() {
    let load_position = |workload| {
        let text = v3d_text(&emitted(&Machine::V3D71, workload, &skipping(&[store(4)])), Version::V71);
        text.iter().position(|line| line.contains("ldunifrf.rf5"))
    };
    // The test is first, and the branch is the other of the next two.
    assert_eq!(load_position(Workload::Vertices), Some(1));
    assert_eq!(load_position(Workload::Compute), Some(2));
}
