//! The allocation checker accepts what is right, and notices each fault that is planted in it.

mod recomputing;
mod registers;
mod spilling;

use qpuc_isa::v3d::{FlagTest, FlagUse, Magic, Op, Signals};
use qpuc_mir::{
    Block, BlockId, Dst, EntityRef, Function, Group, GroupKind, Inst, MemoryEffect, Src, Test, Transfer, UniformWord,
    Vote, Vreg, validate,
};
use qpuc_regalloc::{CheckError, Meaning, Mismatch, check_relief};

fn v(number: usize) -> Vreg {
    Vreg::new(number)
}

fn reg(number: usize) -> Src {
    Src::Reg(v(number))
}

type Code = (GroupKind, Vec<Inst>);

fn alu(op: Op, result: usize, a: Src, b: Src) -> Code {
    (GroupKind::Pure, vec![Inst::alu(op, Dst::Reg(v(result)), a, b)])
}

fn lane(result: usize) -> Code {
    alu(Op::Eidx, result, Src::None, Src::None)
}

fn thread(result: usize) -> Code {
    alu(Op::Tidx, result, Src::None, Src::None)
}

fn add(result: usize, a: usize, b: usize) -> Code {
    alu(Op::Add, result, reg(a), reg(b))
}

/// The shader's own write of a value, to the address that the value is.
fn output(value: usize) -> Code {
    let insts = [Magic::Tmud, Magic::Tmua].map(|magic| Inst::mov(Dst::Magic(magic), reg(value)));
    (GroupKind::Lookup(MemoryEffect::Writes), insts.to_vec())
}

fn test(value: usize) -> Code {
    (GroupKind::Branch, vec![Inst { flags: FlagUse::Push(FlagTest::Zero), ..Inst::mov(Dst::None, reg(value)) }])
}

/// The value that holds the address of the scratch memory.
const BASE: usize = 95;

fn base() -> Code {
    let steps = [
        thread(90),
        alu(Op::Umul24, 91, reg(90), Src::Word(UniformWord::ScratchBytesPerThread)),
        alu(Op::Add, 92, reg(91), Src::Word(UniformWord::ScratchAddress)),
        lane(93),
        alu(Op::Shl, 94, reg(93), Src::constant(2)),
        add(BASE, 92, 94),
    ];
    (GroupKind::Pure, steps.into_iter().flat_map(|step| step.1).collect())
}

fn launch(word: u32) -> Inst {
    let sum = Inst::alu(Op::Add, Dst::Magic(Magic::Tmuau), reg(BASE), Src::constant(64 * word));
    Inst { config: Some(UniformWord::Constant(0xffff_ff7f)), ..sum }
}

fn store(word: u32, value: usize) -> Code {
    (GroupKind::Lookup(MemoryEffect::Writes), vec![Inst::mov(Dst::Magic(Magic::Tmud), reg(value)), launch(word)])
}

fn fill(result: usize, word: u32) -> Code {
    (GroupKind::Lookup(MemoryEffect::Reads), vec![launch(word), Inst::signal(Signals::LDTMU, Dst::Reg(v(result)))])
}

fn jump(target: usize, args: &[usize]) -> Transfer {
    Transfer::Jump { target: BlockId::new(target), args: args.iter().map(|&arg| reg(arg)).collect() }
}

fn branch(any: usize, otherwise: usize) -> Transfer {
    Transfer::Branch { vote: Vote::Uniform, expected: true, any: BlockId::new(any), otherwise: BlockId::new(otherwise) }
}

fn add_group(function: &mut Function, (kind, insts): &Code) -> Group {
    let mut group = function.add_group(*kind, insts);
    group.test = (*kind == GroupKind::Branch).then_some(Test { key: 0, length: 1, inverted: false });
    group
}

/// From each block's phis, groups and end.
fn function(blocks: &[(&[usize], &[Code], Transfer)]) -> Function {
    let mut function = Function { vreg_count: 100, ..Function::default() };
    for (phis, code, transfer) in blocks {
        let groups = code.iter().map(|code| add_group(&mut function, code)).collect();
        let phis = phis.iter().map(|&phi| v(phi)).collect();
        function.blocks.push(Block { phis, groups, transfer: transfer.clone(), loop_depth: 0, runs_once: true });
    }
    assert_eq!(validate(&function), Ok(()));
    function
}

/// A selected function, and a copy of it to relieve by hand.
struct Relief {
    selected: Function,
    relieved: Function,
}

impl Relief {
    fn of(selected: Function) -> Self {
        Self { relieved: Function { scratch_words: 4, ..selected.clone() }, selected }
    }

    /// Adds groups before the one that selection put at `position`, or at the block's end.
    fn insert(mut self, block: usize, position: usize, code: &[Code]) -> Self {
        let id = BlockId::new(block);
        let added: Vec<Group> = code.iter().map(|code| add_group(&mut self.relieved, code)).collect();
        let next = self.selected.blocks[id].groups.get(position).map(Group::range);
        let groups = &mut self.relieved.blocks[id].groups;
        let at = groups.iter().position(|group| Some(group.range()) == next).unwrap_or(groups.len());
        groups.splice(at..at, added);
        self
    }

    /// Makes a selected group read `new` for `old`.
    fn rename(mut self, block: usize, position: usize, old: usize, new: usize) -> Self {
        let range = self.selected.blocks[BlockId::new(block)].groups[position].range();
        let operands = self.relieved.insts[range].iter_mut().flat_map(Inst::uses_mut);
        operands.filter(|operand| **operand == v(old)).for_each(|operand| *operand = v(new));
        self
    }

    fn drop_phis(mut self) -> Self {
        for block in self.relieved.blocks.values_mut() {
            block.phis.clear();
            if let Transfer::Jump { args, .. } = &mut block.transfer {
                args.clear();
            }
        }
        self
    }

    fn verdict(&self) -> Result<(), Mismatch> {
        check_relief(&self.selected, &self.relieved).map_err(|error| match error {
            CheckError::Meaning(wrong) => wrong.mismatch,
            other => panic!("{other}"),
        })
    }
}

fn other_value(found: usize, wanted: usize) -> Result<(), Mismatch> {
    Err(Mismatch::OtherValue { found: v(found), wanted: Meaning::Selected(v(wanted)) })
}
