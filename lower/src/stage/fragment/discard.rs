//! Discarding a fragment, whose lane goes on as a helper.

use crate::stage::{local, machine};
use qpuc_abi::Target;
use qpuc_ir::{AluOp, Emit, MachineOp, Op, Shader, Type, Value, VarId};

/// Where it is recorded that a fragment is discarded.
#[derive(Clone, Copy)]
pub(super) enum Discards {
    /// In the sample mask, so the hardware drops its writes.
    SampleMask,
    /// In a local that is 1 until then, and that is a condition on the writes.
    Local(VarId),
    Never,
}

impl Discards {
    pub fn new(shader: &mut Shader, target: Target, may_discard: bool) -> Self {
        match (target.features().converts_formats, may_discard) {
            (true, _) => Self::SampleMask,
            (false, true) => Self::Local(local(shader, Type::BOOL, 1)),
            (false, false) => Self::Never,
        }
    }

    pub fn discard(self, builder: &mut impl Emit, condition: Value) {
        if let Self::Local(variable) = self {
            let (before, spared) = (self.kept(builder), builder.not(condition));
            let args = [builder.emit(Op::Var(variable), Type::B32, &[]), builder.and(before, spared)];
            builder.effect(Op::StoreVar { write_mask: 1 }, &args);
        } else {
            let none = builder.word(0);
            builder.effect(Op::Machine(MachineOp::SetSampleMask), &[condition, none]);
        }
    }

    /// False where the fragment is discarded and the hardware does not know it.
    pub fn kept(self, builder: &mut impl Emit) -> Value {
        let Self::Local(variable) = self else { return builder.boolean(true) };
        let pointer = builder.emit(Op::Var(variable), Type::B32, &[]);
        builder.emit(Op::LoadVar, Type::BOOL, &[pointer])
    }

    pub fn is_helper(self, builder: &mut impl Emit) -> Value {
        let mask = machine(builder, MachineOp::SampleMask, &[]);
        let is_uncovered = builder.with_constant(AluOp::Ieq, mask, 0);
        if let Self::Local(_) = self {
            let kept = self.kept(builder);
            let is_discarded = builder.not(kept);
            return builder.or(is_uncovered, is_discarded);
        }
        is_uncovered
    }
}
