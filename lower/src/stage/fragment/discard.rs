//! Discarding a fragment, whose lane goes on as a helper.

use crate::stage::{local, machine};
use alloc::vec::Vec;
use qpuc_abi::Target;
use qpuc_ir::{AluOp, Emit, EntityRef, MachineOp, Op, Shader, Step, SubgroupOp, Type, Value, VarId, rewrite};
use qpuc_opt::{Divergence, Structure};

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

    /// A loop may be endless for the fragments that were terminated before it, and branches here listen to every lane.
    /// So those lanes leave each loop as it starts, or if its lanes stay together, the thread does once it has no others.
    pub fn leave_loops(self, shader: &mut Shader) {
        let function = &shader.main;
        let first_end = function.values().find(|&value| function[value].op == Op::Terminate);
        let Some(first_end) =
            first_end.filter(|_| matches!(self, Self::Local(_)) && function.any(|op| *op == Op::Loop))
        else {
            return;
        };
        let (structure, divergence) = (Structure::of(function), Divergence::of(function, |_| None));
        // A lane that is demoted or clipped goes on as a helper, so the terminated ones need a local of their own.
        let terminations = Self::Local(local(shader, Type::BOOL, 1));
        let mut starting = None;
        rewrite(&mut shader.main, |rewriter, inst, args| {
            if let Some(opener) = starting.take_if(|_| inst.op != Op::Phi) {
                let mut stays = terminations.kept(rewriter);
                if !divergence.lanes_part(opener) {
                    stays = rewriter.emit(Op::Subgroup(SubgroupOp::Any), Type::BOOL, &[stays]);
                }
                let (old, leaves) = (rewriter.old, rewriter.not(stays));
                let results = old.phis_after(structure.at(opener).end);
                let zeros: Vec<Value> = results.map(|phi| rewriter.constant(old[phi].ty.bits, 0)).collect();
                let test = rewriter.effect(Op::If, &[leaves]);
                rewriter.effect(Op::Exit(rewriter.moved(opener)), &zeros);
                rewriter.effect(Op::Else, &[]);
                rewriter.effect(Op::Exit(test), &[]);
                rewriter.effect(Op::End, &[]);
            }
            if inst.op == Op::Terminate {
                terminations.discard(rewriter, args[0]);
            }
            if inst.op == Op::Loop && structure.at(rewriter.current).end.index() > first_end.index() {
                starting = Some(rewriter.current);
            }
            Step::Keep
        });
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
