//! Values that are made again.

use crate::{Code, Relief, add, alu, branch, function, jump, lane, other_value, output, reg, test, thread, v};
use qpuc_isa::v3d::{Magic, Op, Signals};
use qpuc_mir::{BlockId, Dst, EntityRef, GroupKind, Inst, Src, Transfer};
use qpuc_regalloc::Mismatch;

/// The output of the sum v2 reads v10 instead, after `code`.
fn sum_again(code: &[Code]) -> Result<(), Mismatch> {
    let selected = function(&[(&[], &[lane(0), thread(1), add(2, 0, 1), output(2)], Transfer::End)]);
    Relief::of(selected).insert(0, 3, code).rename(0, 3, 2, 10).verdict()
}

#[test]
fn a_value_may_be_copied_or_made_again_from_copies() {
    assert_eq!(sum_again(&[add(10, 0, 1)]), Ok(()));
    assert_eq!(sum_again(&[lane(11), add(10, 11, 1)]), Ok(()));
    assert_eq!(sum_again(&[alu(Op::Mov, 10, reg(2), Src::None)]), Ok(()));
}

#[test]
fn a_wrong_operand_or_operation_is_noticed() {
    assert_eq!(sum_again(&[add(10, 0, 0)]), other_value(0, 1));
    assert_eq!(sum_again(&[thread(11), add(10, 11, 1)]), other_value(11, 0));
    assert_eq!(sum_again(&[alu(Op::Sub, 10, reg(0), reg(1))]), other_value(10, 2));
    assert_eq!(sum_again(&[alu(Op::Add, 10, reg(0), Src::constant(1))]), other_value(10, 2));
}

fn counted_loop() -> Relief {
    Relief::of(function(&[
        (&[], &[lane(0)], jump(1, &[0])),
        (&[1], &[add(2, 1, 1), output(2), test(2)], branch(3, 2)),
        (&[], &[], jump(1, &[2])),
        (&[], &[], Transfer::End),
    ]))
}

#[test]
fn an_operand_from_the_first_trip_is_noticed() {
    let from = |operand| counted_loop().insert(1, 1, &[add(10, operand, operand)]).rename(1, 1, 2, 10).verdict();
    assert_eq!(from(1), Ok(()));
    assert_eq!(from(0), other_value(0, 1));
}

#[test]
fn a_change_to_what_was_selected_is_noticed() {
    let mut other_operand = counted_loop();
    other_operand.relieved.blocks[BlockId::new(2)].transfer = jump(1, &[1]);
    assert_eq!(other_operand.verdict(), other_value(1, 2));
    let mut other_way = counted_loop();
    other_way.relieved.blocks[BlockId::new(1)].transfer = branch(2, 3);
    assert_eq!(other_way.verdict(), Err(Mismatch::Changed));
    let mut other_operation = counted_loop();
    other_operation.relieved.insts[0] = thread(0).1[0];
    assert_eq!(other_operation.verdict(), Err(Mismatch::Changed));
}

fn load(result: usize) -> Code {
    let pointer = Inst::mov(Dst::Magic(Magic::Unifa), Src::constant(256));
    (GroupKind::Stream { base: 0, offset: 0 }, vec![pointer, Inst::signal(Signals::LDUNIFARF, Dst::Reg(v(result)))])
}

fn stale() -> Result<(), Mismatch> {
    Err(Mismatch::StaleLoad { found: v(10), wanted: v(1) })
}

#[test]
fn a_load_that_is_repeated_after_a_write_is_noticed() {
    let repeated_at = |position| {
        let selected = function(&[(&[], &[lane(0), output(0), load(1), output(0), output(1)], Transfer::End)]);
        Relief::of(selected).insert(0, position, &[load(10)]).rename(0, 4, 1, 10).verdict()
    };
    assert_eq!(repeated_at(3), Ok(()));
    assert_eq!(repeated_at(4), stale());
}

#[test]
fn a_load_that_is_repeated_in_a_loop_that_writes_later_is_noticed() {
    let with = |in_loop: &[Code]| {
        let selected = function(&[
            (&[], &[lane(0), load(1)], jump(1, &[])),
            (&[], &[test(1)], branch(3, 2)),
            (&[], in_loop, jump(1, &[])),
            (&[], &[output(0)], Transfer::End),
        ]);
        Relief::of(selected).insert(1, 0, &[load(10)]).rename(1, 0, 1, 10).verdict()
    };
    assert_eq!(with(&[]), Ok(()));
    assert_eq!(with(&[output(0)]), stale());
}
