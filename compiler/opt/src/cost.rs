//! Rough costs in machine operations, for the passes that trade one kind of work for another.

use qpuc_ir::{AluOp, Effects, Function, MachineOp, Op, Space, Value};

/// What a branch and its delay slots take.
pub const BRANCH: u32 = 4;

pub fn cost(function: &Function, value: Value) -> u32 {
    let inst = &function[value];
    let words = u32::from(inst.ty.components.max(1));
    match inst.op {
        Op::Alu(op) if inst.ty.bits == 64 => 8 * alu_cost(op),
        Op::Alu(op) => alu_cost(op),
        Op::Const(_) | Op::Undef | Op::Vec | Op::Extract(_) | Op::Phi | Op::Resource(_) | Op::Barycentric(_) => 0,
        Op::Var(_) | Op::Index | Op::Member(_) | Op::Else | Op::End | Op::Block | Op::Exit(_) | Op::Return => 0,
        Op::If | Op::Loop | Op::Continue(_) => BRANCH,
        Op::Load(memory) if memory.space == Space::Push && has_fixed_address(function, value) => words,
        Op::Load(_) | Op::Machine(MachineOp::Load { .. }) if has_fixed_address(function, value) => 1 + words,
        Op::Load(_) | Op::Store(_) | Op::Atomic(..) | Op::Barrier(_) => 4 + words,
        Op::Machine(MachineOp::Load { .. } | MachineOp::Store { .. } | MachineOp::Atomic(_)) => 3 + words,
        Op::Image(_) | Op::Machine(MachineOp::Lookup(_)) => 6 + words,
        Op::Machine(MachineOp::Vc4(qpuc_ir::Vc4Op::Read)) => 7,
        Op::Subgroup(_) => 4,
        _ => 1,
    }
}

fn alu_cost(op: AluOp) -> u32 {
    match op {
        AluOp::Mov | AluOp::Fabs | AluOp::Not | AluOp::HalfLow | AluOp::HalfHigh => 0,
        AluOp::Imul | AluOp::Iabs | AluOp::Ffma | AluOp::Frcp | AluOp::Frsqrt | AluOp::Fexp2 | AluOp::Flog2 => 2,
        AluOp::Fdiv | AluOp::Fsqrt | AluOp::Fsign | AluOp::Ubfe | AluOp::Ibfe => 4,
        AluOp::Fpow | AluOp::Fsin | AluOp::Fcos | AluOp::Bfi | AluOp::Fldexp => 6,
        AluOp::ImulHigh | AluOp::UmulHigh | AluOp::BitCount | AluOp::BitReverse => 12,
        AluOp::Idiv | AluOp::Udiv | AluOp::Irem | AluOp::Imod | AluOp::Urem => 25,
        _ => 1,
    }
}

/// Whether a value is settled before the shader runs.
pub fn is_fixed(op: &Op) -> bool {
    matches!(op, Op::Const(_) | Op::Machine(MachineOp::Uniform(_)))
}

/// Whether a load reads constant memory at a place that no data decides.
pub fn has_fixed_address(function: &Function, load: Value) -> bool {
    let is_settled = |&operand: &Value| match function[operand].op {
        Op::Resource(_) => function.constant(function.args(operand)[0]).is_some(),
        ref op => is_fixed(op),
    };
    function[load].op.effects() == Effects::Guarded && function.args(load).iter().all(is_settled)
}

/// Whether an instruction may run where it did not before. Uniform buffers and push constants are there to be read
/// whether or not the code gets as far as reading them.
#[inline]
pub fn can_speculate(function: &Function, value: Value) -> bool {
    match function[value].op {
        Op::Load(memory) => {
            memory.space != Space::Ssbo && memory.space != Space::Global && has_fixed_address(function, value)
        }
        Op::Machine(MachineOp::LoadVpm) => has_fixed_address(function, value),
        ref op => op.effects() == Effects::Pure,
    }
}
