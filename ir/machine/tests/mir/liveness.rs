use crate::{add, block, counted_loop, diamond, function, jump, lane, v};
use qpuc_isa::v3d::Rf;
use qpuc_mir::{Function, Liveness, Transfer};

/// What is live into and out of each block.
fn live(function: &Function) -> Vec<String> {
    let Liveness { live_in, live_out } = Liveness::of_groups(function);
    let names = |values: &[qpuc_mir::Vreg]| values.iter().map(ToString::to_string).collect::<Vec<_>>().join(" ");
    function.blocks.keys().map(|id| format!("{}|{}", names(&live_in[id]), names(&live_out[id]))).collect()
}

#[test]
fn a_phi_s_operand_is_live_only_on_its_own_edge() {
    assert_eq!(live(&diamond()), ["|v0", "v0|v1", "|v2", "|"]);
}

#[test]
fn a_value_that_a_loop_reads_is_live_all_round_it() {
    assert_eq!(live(&counted_loop()), ["|v0 v1", "v1|v1 v2 v3", "v1 v3|v1 v3", "v2|"]);
    let liveness = Liveness::of_groups(&counted_loop());
    assert!(liveness.is_live_out(block(2), v(1)) && !liveness.is_live_out(block(2), v(2)));
}

#[test]
fn only_the_payload_that_is_read_is_live_at_the_start() {
    let payload = vec![(v(1), Rf::from_field(1)), (v(0), Rf::from_field(2)), (v(5), Rf::from_field(3))];
    let one_block = function(&[(&[], &[add(2, 1, 0)], Transfer::End)]);
    assert_eq!(live(&Function { payload: payload.clone(), ..one_block }), ["v0 v1|"]);
    let two_blocks = function(&[(&[], &[], jump(1, &[])), (&[], &[add(2, 1, 0)], Transfer::End)]);
    assert_eq!(live(&Function { payload, ..two_blocks }), ["v0 v1|v0 v1", "v0 v1|"]);
}

#[test]
fn the_block_after_an_endless_loop_counts_as_following_it() {
    let endless =
        function(&[(&[], &[lane(0)], jump(1, &[])), (&[], &[], jump(1, &[])), (&[], &[add(1, 0, 0)], Transfer::End)]);
    assert_eq!(live(&endless), ["|v0", "v0|v0", "v0|"]);
}
