//! Discarding a fragment. The hardware is not told: a local variable records it, and is a condition on the writes.

use crate::stage::local;
use alloc::vec::Vec;
use qpuc_ir::{Emit, Op, Shader, Step, SubgroupOp, Type, Value, VarId, rewrite};
use qpuc_opt::{Divergence, Structure};

/// A local boolean that is true until the fragment is discarded.
#[derive(Clone, Copy)]
pub(super) struct Kept(VarId);

impl Kept {
    pub fn new(shader: &mut Shader) -> Self {
        let kept = Self(local(shader, Type::BOOL, 1));
        Self::leave_loops(shader);
        kept
    }

    pub fn read(self, builder: &mut impl Emit) -> Value {
        let pointer = builder.emit(Op::Var(self.0), Type::B32, &[]);
        builder.emit(Op::LoadVar, Type::BOOL, &[pointer])
    }

    pub fn clear_if(self, builder: &mut impl Emit, condition: Value) {
        let (before, spared) = (self.read(builder), builder.not(condition));
        let args = [builder.emit(Op::Var(self.0), Type::B32, &[]), builder.and(before, spared)];
        builder.effect(Op::StoreVar { write_mask: 1 }, &args);
    }

    /// A loop may be endless for the fragments that were terminated before it, and branches here listen to every lane.
    /// So those lanes leave each loop as it starts, or if its lanes stay together, the thread does once it has no others.
    fn leave_loops(shader: &mut Shader) {
        let function = &shader.main;
        let first_end = function.values().find(|&value| function[value].op == Op::Terminate);
        let Some(first_end) = first_end.filter(|_| function.any(|op| *op == Op::Loop)) else {
            return;
        };
        let (structure, divergence) = (Structure::of(function), Divergence::of(function, |_| None));
        let mut starting = None;
        // A lane that is demoted or clipped goes on as a helper, so the terminated ones need a local of their own.
        let running = Self(local(shader, Type::BOOL, 1));
        rewrite(&mut shader.main, |rewriter, inst, args| {
            if let Some(opener) = starting.take_if(|_| inst.op != Op::Phi) {
                let mut stays = running.read(rewriter);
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
                running.clear_if(rewriter, args[0]);
            }
            if inst.op == Op::Loop && structure.at(rewriter.current).end > first_end {
                starting = Some(rewriter.current);
            }
            Step::Keep
        });
    }
}
