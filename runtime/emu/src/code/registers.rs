//! A V3D thread's registers and accumulators under one numbering, so that a set of them is one integer.

use qpuc_isa::v3d::{Acc, AluOp, Dest, Instruction, Op, Operand, Rf};

/// One bit for each register and accumulator.
pub(crate) type RegisterSet = u128;

const FIRST_ACCUMULATOR: usize = Rf::COUNT as usize;
/// The registers and accumulators.
pub(crate) const REGISTERS: usize = FIRST_ACCUMULATOR + Acc::ALL.len();
pub(crate) const ACCUMULATORS: RegisterSet = (1 << REGISTERS) - (1 << FIRST_ACCUMULATOR);
/// A switch loses flag B as it does an accumulator, so the sets have a bit for it too.
pub(crate) const FLAG_B: RegisterSet = 1 << REGISTERS;

pub(crate) fn members(mut set: RegisterSet) -> impl Iterator<Item = usize> {
    std::iter::from_fn(move || {
        let lowest = std::num::NonZero::new(set)?.trailing_zeros();
        set &= set - 1;
        Some(lowest as usize)
    })
}

pub(crate) fn accumulator(acc: Acc) -> usize {
    FIRST_ACCUMULATOR + usize::from(acc.index())
}

/// The number of a destination that holds what is written to it.
#[inline]
pub(crate) fn number(dest: Dest) -> Option<usize> {
    match dest {
        Dest::Rf(rf) => Some(rf.index().into()),
        Dest::Acc(acc) => Some(accumulator(acc)),
        Dest::Discard | Dest::Magic(_) => None,
    }
}

/// Whether the op gives zero whatever its operands hold, which is how assembly programs clear a register.
#[inline]
pub(crate) fn cancels_itself(op: &AluOp) -> bool {
    matches!(op.op, Op::Xor | Op::Sub) && op.operands[0] == op.operands[1]
}

/// The registers and accumulators that the instruction's results depend on, and flag B.
pub(crate) fn read_by(instruction: &Instruction) -> RegisterSet {
    let ops = instruction.as_alu().into_iter().flat_map(|alu| [&alu.add, &alu.mul]);
    let flag = if ops.clone().any(AluOp::reads_flag_b) { FLAG_B } else { 0 };
    ops.filter(|op| !cancels_itself(op)).flat_map(AluOp::sources).fold(flag, |set, operand| match *operand {
        Operand::Rf(rf) => set | 1 << rf.index(),
        Operand::Acc(acc) => set | 1 << accumulator(acc),
        Operand::Imm(_) => set,
    })
}
