//! A thread's registers, accumulators and flags under one numbering, so that a set of them is one integer.

use qpuc_isa::v3d::{Acc, AluInstruction, AluOp, BranchCond, Dest, FlagUse, Instruction, Op, Operand, Rf};

/// One bit for each register, accumulator and flag.
pub(super) type RegisterSet = u128;

const FIRST_ACCUMULATOR: usize = Rf::COUNT as usize;
/// The registers and accumulators.
pub(super) const REGISTERS: usize = FIRST_ACCUMULATOR + Acc::ALL.len();
pub(super) const ACCUMULATORS: RegisterSet = (1 << REGISTERS) - (1 << FIRST_ACCUMULATOR);
pub(super) const FLAG_A: RegisterSet = 1 << REGISTERS;
pub(super) const FLAG_B: RegisterSet = FLAG_A << 1;

pub(super) fn accumulator(acc: Acc) -> usize {
    FIRST_ACCUMULATOR + usize::from(acc.index())
}

/// The number of a destination that holds what is written to it.
#[inline]
pub(super) fn number(dest: Dest) -> Option<usize> {
    match dest {
        Dest::Rf(rf) => Some(rf.index().into()),
        Dest::Acc(acc) => Some(accumulator(acc)),
        Dest::Discard | Dest::Magic(_) => None,
    }
}

/// Whether the op gives zero whatever its operands hold, which is how assembly programs clear a register.
#[inline]
pub(super) fn cancels_itself(op: &AluOp) -> bool {
    matches!(op.op, Op::Xor | Op::Sub) && op.operands[0] == op.operands[1]
}

/// Everything that the instruction's outcome depends on.
pub(super) fn read_by(instruction: &Instruction) -> RegisterSet {
    match instruction {
        Instruction::Alu(AluInstruction { add, mul, .. }) => read_by_op(add) | read_by_op(mul),
        Instruction::Branch(branch) if branch.cond == BranchCond::Always => 0,
        Instruction::Branch(_) => FLAG_A,
    }
}

fn read_by_op(op: &AluOp) -> RegisterSet {
    let operands = op.sources().iter().filter(|_| !cancels_itself(op)).map(|operand| match *operand {
        Operand::Rf(rf) => 1 << rf.index(),
        Operand::Acc(acc) => 1 << accumulator(acc),
        Operand::Imm(_) => 0,
    });
    let flags = match op.flags {
        FlagUse::If(cond) if cond.reads_b() => FLAG_B,
        FlagUse::If(_) | FlagUse::Update(..) => FLAG_A,
        FlagUse::None | FlagUse::Push(_) => 0,
    };
    let by_op = [(op.op.reads_flag_a(), FLAG_A), (op.op.reads_flag_b(), FLAG_B)];
    operands.chain(by_op.into_iter().filter_map(|(read, flag)| read.then_some(flag))).fold(flags, |all, one| all | one)
}
