//! The machine IR's analyses, on functions that are built by hand.

mod dominance;
mod liveness;
mod validate;

use qpuc_isa::v3d::{FlagTest, FlagUse, Op};
use qpuc_mir::{Block, BlockId, Dst, EntityRef, Function, GroupKind, Inst, Src, Test, Transfer, Vote, Vreg};

fn v(number: usize) -> Vreg {
    Vreg::new(number)
}

fn block(number: usize) -> BlockId {
    BlockId::new(number)
}

fn lane(result: usize) -> Inst {
    Inst::alu(Op::Eidx, Dst::Reg(v(result)), Src::None, Src::None)
}

fn add(result: usize, a: usize, b: usize) -> Inst {
    Inst::alu(Op::Add, Dst::Reg(v(result)), Src::Reg(v(a)), Src::Reg(v(b)))
}

fn is_zero(value: usize) -> Inst {
    Inst { flags: FlagUse::Push(FlagTest::Zero), ..Inst::mov(Dst::None, Src::Reg(v(value))) }
}

fn jump(target: usize, args: &[usize]) -> Transfer {
    Transfer::Jump { target: block(target), args: args.iter().map(|&arg| Src::Reg(v(arg))).collect() }
}

fn branch(any: usize, otherwise: usize) -> Transfer {
    Transfer::Branch { vote: Vote::Uniform, expected: true, any: block(any), otherwise: block(otherwise) }
}

const TEST: Test = Test { key: 0, length: 1, inverted: false };

/// From each block's phis, instructions and end. Each instruction is a group, and a push is a branch's test.
fn function(blocks: &[(&[usize], &[Inst], Transfer)]) -> Function {
    let mut function = Function { vreg_count: 10, ..Function::default() };
    for (phis, insts, transfer) in blocks {
        let mut groups = Vec::new();
        for inst in *insts {
            let is_test = inst.flags.pushes();
            let mut group = function.add_group(if is_test { GroupKind::Branch } else { GroupKind::Pure }, &[*inst]);
            group.test = is_test.then_some(TEST);
            groups.push(group);
        }
        let phis = phis.iter().map(|&phi| v(phi)).collect();
        function.blocks.push(Block { phis, groups, transfer: transfer.clone(), loop_depth: 0, runs_once: false });
    }
    function
}

/// Each arm makes a value for the phi v3.
fn diamond() -> Function {
    function(&[
        (&[], &[lane(0), is_zero(0)], branch(1, 2)),
        (&[], &[add(1, 0, 0)], jump(3, &[1])),
        (&[], &[lane(2)], jump(3, &[2])),
        (&[3], &[add(4, 3, 3)], Transfer::End),
    ])
}

/// Adds v1 to the phi v2 until the sum is zero.
fn counted_loop() -> Function {
    function(&[
        (&[], &[lane(0), lane(1)], jump(1, &[0])),
        (&[2], &[add(3, 2, 1), is_zero(3)], branch(3, 2)),
        (&[], &[], jump(1, &[3])),
        (&[], &[add(4, 2, 2)], Transfer::End),
    ])
}
