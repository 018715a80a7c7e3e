//! Each test plants faults in a valid function.

use crate::{TEST, add, block, branch, counted_loop, diamond, function, is_zero, jump, lane, v};
use qpuc_isa::v3d::{Cond, FlagUse, Magic, Op, Signals};
use qpuc_mir::{Action, Cause, Dst, Function, GroupKind, Inst, MemoryEffect, Src, Test, Transfer, validate};

fn cause(mut function: Function, plant: impl FnOnce(&mut Function)) -> Cause {
    assert_eq!(validate(&function), Ok(()));
    plant(&mut function);
    validate(&function).unwrap_err().cause
}

/// Gives the diamond's block another end.
fn ending(id: usize, transfer: Transfer) -> Cause {
    cause(diamond(), |function| function.blocks[block(id)].transfer = transfer)
}

/// Adds a group to the diamond's last block.
fn with_group(kind: GroupKind, test: Option<Test>, insts: &[Inst]) -> Result<(), Cause> {
    let mut function = diamond();
    let mut group = function.add_group(kind, insts);
    group.test = test;
    function.blocks[block(3)].groups.push(group);
    validate(&function).map_err(|invalid| invalid.cause)
}

fn write(magic: Magic) -> Inst {
    Inst::mov(Dst::Magic(magic), Src::Reg(v(0)))
}

#[test]
fn an_error_names_the_block_the_instruction_and_the_cause() {
    let mut function = diamond();
    *function.insts.last_mut().unwrap() = add(4, 3, 1);
    let expected =
        format!("block3, instruction 0 (`{}`): v1 is defined in block1, which some path to here avoids", add(4, 3, 1));
    assert_eq!(validate(&function).unwrap_err().to_string(), expected);
}

#[test]
fn each_value_has_one_definition_that_dominates_its_uses() {
    let last_is = |inst| cause(diamond(), |function| *function.insts.last_mut().unwrap() = inst);
    assert_eq!(last_is(lane(1)), Cause::Redefined(v(1), block(1)));
    assert_eq!(last_is(lane(3)), Cause::Redefined(v(3), block(3)));
    assert_eq!(last_is(lane(10)), Cause::UnknownValue(v(10)));
    assert_eq!(last_is(add(4, 4, 0)), Cause::Undefined(v(4)));
    assert_eq!(ending(2, jump(3, &[1])), Cause::NotDominated(v(1), block(1)));
    // The loop's sum does not exist yet on the way in.
    let entering = cause(counted_loop(), |function| function.blocks[block(0)].transfer = jump(1, &[3]));
    assert_eq!(entering, Cause::Undefined(v(3)));
}

#[test]
fn edges_match_their_targets() {
    assert_eq!(ending(1, jump(3, &[])), Cause::OperandCount { args: 0, phis: 1 });
    assert_eq!(
        ending(1, Transfer::Jump { target: block(3), args: vec![Src::constant(1)] }),
        Cause::OperandNotInRegister
    );
    assert_eq!(ending(1, jump(0, &[])), Cause::BadTarget(block(0)));
    assert_eq!(ending(1, jump(4, &[])), Cause::BadTarget(block(4)));
    assert_eq!(ending(1, jump(2, &[])), Cause::SharedBranchTarget(block(2)));
    assert_eq!(ending(0, branch(1, 3)), Cause::SharedBranchTarget(block(3)));
    assert_eq!(ending(1, Transfer::End), Cause::MisplacedEnd);
    assert_eq!(ending(3, jump(3, &[4])), Cause::MisplacedEnd);
    assert_eq!(cause(diamond(), |function| function.blocks[block(0)].phis.push(v(9))), Cause::PhiAtStart);
}

#[test]
fn a_loop_has_one_way_in() {
    let two_ways_in = function(&[
        (&[], &[lane(0), is_zero(0)], branch(1, 2)),
        (&[], &[], jump(3, &[])),
        (&[], &[], jump(4, &[])),
        (&[], &[], jump(4, &[])),
        (&[], &[], jump(3, &[])),
        (&[], &[], Transfer::End),
    ]);
    assert_eq!(validate(&two_ways_in).unwrap_err().cause, Cause::Irreducible(block(3)));
}

#[test]
fn a_branch_s_test_comes_last() {
    let in_first_block =
        |plant: fn(&mut Vec<_>)| cause(diamond(), |function| plant(&mut function.blocks[block(0)].groups));
    assert_eq!(in_first_block(|groups| groups.reverse()), Cause::MisplacedBranchTest);
    assert_eq!(in_first_block(|groups| groups.truncate(1)), Cause::MisplacedBranchTest);
    assert_eq!(in_first_block(Vec::clear), Cause::MisplacedBranchTest);
    assert_eq!(in_first_block(|groups| groups.insert(0, groups[0])), Cause::BadRange);
    assert_eq!(with_group(GroupKind::Branch, Some(TEST), &[is_zero(0)]), Err(Cause::MisplacedBranchTest));
}

#[test]
fn only_a_test_sets_the_flags_that_its_group_reads() {
    let select = Inst { flags: FlagUse::If(Cond::IfA), prior: Src::Reg(v(3)), ..add(5, 0, 0) };
    let pure = |test, insts: &[Inst]| with_group(GroupKind::Pure, test, insts);
    assert_eq!(pure(Some(TEST), &[is_zero(0), select]), Ok(()));
    assert_eq!(pure(None, &[select]), Err(Cause::ReadsUntestedFlags));
    assert_eq!(pure(None, &[is_zero(0)]), Err(Cause::SetsFlags));
    assert_eq!(pure(Some(TEST), &[lane(6), select]), Err(Cause::BadTest));
    let defining = [lane(6), is_zero(6), select];
    assert_eq!(pure(Some(Test { key: 1, length: 2, ..TEST }), &defining), Ok(()));
    // The diamond's branch has this key too.
    assert_eq!(pure(Some(Test { length: 2, ..TEST }), &defining), Err(Cause::SkippableDefinition));
    assert_eq!(pure(Some(Test { length: 2, ..TEST }), &[is_zero(0), is_zero(3), select]), Err(Cause::BadTest));
    assert_eq!(pure(Some(Test { length: 3, ..TEST }), &[is_zero(0), select]), Err(Cause::BadTest));
    assert_eq!(pure(Some(TEST), &[is_zero(0), Inst { dst: Dst::None, ..select }]), Err(Cause::PriorWithoutResult));
}

#[test]
fn an_effect_cannot_hide_in_a_pure_group() {
    let signal = |signal| Inst::signal(signal, Dst::Reg(v(5)));
    let action = |action| Inst::new(action, Dst::None);
    let signals = [Signals::LDTMU, Signals::LDUNIFARF, Signals::LDTLB].map(signal);
    let actions = [Action::Varying(None), Action::Switch { last: false }, Action::Alu(Op::Setmsf)].map(action);
    for inst in signals.into_iter().chain(actions).chain([write(Magic::Tmua), write(Magic::Tlb)]) {
        assert_eq!(with_group(GroupKind::Pure, None, &[inst]), Err(Cause::WrongGroup(GroupKind::Pure)), "{inst}");
    }
}

#[test]
fn each_kind_of_group_has_its_shape() {
    let signal = |signal| Inst::signal(signal, Dst::Reg(v(5)));
    let op = |op| Inst::new(Action::Alu(op), Dst::None);
    let (result, load, varying) = (signal(Signals::LDTMU), signal(Signals::LDUNIFARF), Action::Varying(None));
    let cases: [(GroupKind, &[Inst], &[Inst]); 10] = [
        (GroupKind::Pure, &[lane(5)], &[]),
        (GroupKind::Lookup(MemoryEffect::Reads), &[write(Magic::Tmua), result], &[result]),
        (GroupKind::Lookup(MemoryEffect::Reads), &[write(Magic::Tmua)], &[write(Magic::Tmua), result, lane(6)]),
        (GroupKind::Stream { base: 0, offset: 0 }, &[write(Magic::Unifa), load], &[load]),
        (GroupKind::Varying, &[Inst::new(varying, Dst::None)], &[Inst::new(varying, Dst::None); 2]),
        (GroupKind::VpmLoad { row: 0 }, &[op(Op::LdvpmvIn)], &[lane(5)]),
        (GroupKind::VpmStore { row: None }, &[op(Op::Stvpmv)], &[op(Op::Stvpmv); 2]),
        (GroupKind::VpmWait, &[op(Op::Vpmwt)], &[]),
        (GroupKind::Barrier, &[], &[write(Magic::Tmua)]),
        (GroupKind::Tile, &[write(Magic::Tlb); 2], &[write(Magic::Tlb), write(Magic::Tmua)]),
    ];
    for (kind, right, wrong) in cases {
        assert_eq!(with_group(kind, None, right), Ok(()), "{kind:?}");
        assert!(matches!(with_group(kind, None, wrong), Err(Cause::BadShape(..))), "{kind:?}");
    }
}
