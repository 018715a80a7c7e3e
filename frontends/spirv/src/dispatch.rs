//! Sends each instruction of a block to the module that translates it.

use crate::binary::Instruction;
use crate::error::Result;
use crate::module::InstructionSet;
use crate::translator::Translator;
use qpuc_ir::{AluOp, Emit, Op, Stage, Type};
use spirv::{NonsemanticShaderDebuginfo100Op as DebugOp, Op as S};

// SPV_VALVE_mixed_float_dot_product is newer than the `spirv` crate.
const FDOT2_MIX_ACC32: u16 = 6916;
const FDOT2_MIX_ACC16: u16 = 6917;

impl<'m> Translator<'m> {
    /// Any instruction of a block but a call, a merge or a branch.
    pub fn instruction(&mut self, op: S, inst: Instruction<'m>) -> Result<()> {
        match op {
            S::Load => self.load_instruction(inst),
            S::Store => self.store_instruction(inst),
            S::AccessChain | S::InBoundsAccessChain => self.access_chain(inst, false),
            S::PtrAccessChain | S::InBoundsPtrAccessChain => self.access_chain(inst, true),
            S::Variable => self.local_variable(inst),
            S::Phi => {
                let variable = self.phi_variable(inst)?;
                let run = self.load(variable)?;
                self.define_run(inst, run)
            }
            S::CopyMemory => self.copy_memory(inst),
            S::ArrayLength => self.array_length(inst),
            S::PtrEqual | S::PtrNotEqual | S::PtrDiff => self.compare_pointers(op, inst),
            S::CopyObject | S::ExpectKHR => {
                let item = self.passed(inst.word(2)?)?;
                self.set(inst.word(1)?, item)
            }
            S::Undef => self.define_blank(inst, false),
            S::Nop | S::AssumeTrueKHR => Ok(()),
            S::Line | S::NoLine => {
                let line_of_call = || self.frames.last().map_or(0, |frame| frame.line);
                self.code.builder.line = if op == S::Line { inst.word(1)? } else { line_of_call() };
                Ok(())
            }
            S::ExtInst | S::ExtInstWithForwardRefsKHR => self.with_precision(inst, Self::extended),
            S::ControlBarrier | S::MemoryBarrier => self.barrier(op, inst),
            S::DPdx | S::DPdxFine | S::DPdxCoarse => self.derivative(inst, &[Op::Ddx]),
            S::DPdy | S::DPdyFine | S::DPdyCoarse => self.derivative(inst, &[Op::Ddy]),
            S::Fwidth | S::FwidthFine | S::FwidthCoarse => self.derivative(inst, &[Op::Ddx, Op::Ddy]),
            S::DemoteToHelperInvocation => {
                self.only_in(Stage::Fragment)?;
                let always = self.code.boolean(true);
                self.code.effect(Op::Demote, &[always]);
                Ok(())
            }
            S::IsHelperInvocationEXT => {
                self.only_in(Stage::Fragment)?;
                let is_helper = self.code.emit(Op::IsHelper, Type::BOOL, &[]);
                self.define(inst, &[is_helper])
            }
            S::EmitVertex | S::EmitStreamVertex => self.geometry_output(inst, |stream| Op::EmitVertex { stream }),
            S::EndPrimitive | S::EndStreamPrimitive => self.geometry_output(inst, |stream| Op::EndPrimitive { stream }),
            S::ReadClockKHR => self.clock(inst),
            S::AtomicFAddEXT | S::AtomicFMinEXT | S::AtomicFMaxEXT => self.atomic(op, inst),
            _ if within(op, S::AtomicLoad, S::AtomicXor) => self.atomic(op, inst),
            _ if within(op, S::SampledImage, S::ImageQuerySamples) => self.image_instruction(op, inst),
            S::ImageTexelPointer | S::FragmentMaskFetchAMD | S::FragmentFetchAMD => self.image_instruction(op, inst),
            _ if within(op, S::GroupAll, S::GroupSMax)
                || within(op, S::GroupNonUniformElect, S::GroupNonUniformQuadSwap)
                || within(op, S::SubgroupBallotKHR, S::SubgroupFirstInvocationKHR)
                || within(op, S::SubgroupAllKHR, S::SubgroupReadInvocationKHR)
                || within(op, S::GroupIAddNonUniformAMD, S::GroupSMaxNonUniformAMD) =>
            {
                self.subgroup_instruction(op, inst)
            }
            _ => self.with_precision(inst, |this, inst| this.pure_instruction(op, inst)),
        }
    }

    /// An instruction whose opcode the `spirv` crate lacks.
    pub fn recent_instruction(&mut self, inst: Instruction<'m>) -> Result<()> {
        match inst.opcode {
            FDOT2_MIX_ACC32 | FDOT2_MIX_ACC16 => self.with_precision(inst, Self::mixed_dot),
            _ => unsupported!("this instruction"),
        }
    }

    /// An instruction that computes a value from values alone.
    pub fn pure_instruction(&mut self, op: S, inst: Instruction<'_>) -> Result<()> {
        match op {
            S::CompositeExtract => self.extract(inst),
            S::CompositeInsert => self.insert(inst),
            S::CompositeConstruct => self.construct(inst),
            S::CompositeConstructReplicateEXT => self.replicate(inst),
            S::VectorShuffle => self.shuffle(inst),
            S::VectorExtractDynamic => self.extract_dynamic(inst),
            S::VectorInsertDynamic => self.insert_dynamic(inst),
            S::Select => self.select(inst),
            S::Bitcast => self.bitcast(inst, 2),
            S::CopyLogical => {
                let (_, run) = self.value(inst.word(2)?)?;
                self.define_run(inst, run)
            }
            S::Transpose => self.transpose(inst),
            S::VectorTimesMatrix | S::MatrixTimesVector | S::MatrixTimesMatrix | S::OuterProduct | S::Dot => {
                self.product(op, inst)
            }
            _ => self.arithmetic(op, inst),
        }
    }

    #[inline]
    fn with_precision(
        &mut self,
        inst: Instruction<'m>,
        translate: impl FnOnce(&mut Self, Instruction<'m>) -> Result<()>,
    ) -> Result<()> {
        self.code.builder.exact = inst.operands.get(1).is_some_and(|&result| self.is_exact(result));
        translate(self, inst)?;
        self.code.builder.exact = false;
        Ok(())
    }

    pub fn is_non_semantic(&self, inst: Instruction<'m>) -> bool {
        let set = || self.module.instruction_set(*inst.operands.get(2)?).ok();
        inst.is(S::ExtInst) && matches!(set(), Some(InstructionSet::DebugInfo | InstructionSet::Ignored))
    }

    fn extended(&mut self, inst: Instruction<'m>) -> Result<()> {
        match self.module.instruction_set(inst.word(2)?)? {
            InstructionSet::Glsl => self.glsl_instruction(inst),
            InstructionSet::TrinaryMinMax => self.trinary_min_max(inst),
            InstructionSet::Gcn => self.gcn_instruction(inst),
            InstructionSet::Ballot => self.ballot_instruction(inst),
            InstructionSet::ExplicitVertex => self.explicit_vertex_instruction(inst),
            InstructionSet::DebugInfo if inst.word(3)? == DebugOp::DebugLine as u32 => {
                self.code.builder.line = self.constant_word(inst.word(5)?)?;
                Ok(())
            }
            InstructionSet::DebugInfo | InstructionSet::Ignored => Ok(()),
        }
    }

    /// One difference, or the sum of the magnitudes of two.
    fn derivative(&mut self, inst: Instruction<'m>, directions: &[Op]) -> Result<()> {
        self.only_in(Stage::Fragment)?;
        let width = self.result_leaf(inst)?.0.bits;
        self.componentwise(inst, 2, &mut |code, [value]| {
            let value = code.resize(AluOp::F2f, 32, value);
            let mut result = code.emit(directions[0], Type::B32, &[value]);
            if let [_, other] = *directions {
                let other = code.emit(other, Type::B32, &[value]);
                let (across, down) = (code.fabs(result), code.fabs(other));
                result = code.fadd(across, down);
            }
            code.resize(AluOp::F2f, width, result)
        })
    }

    fn geometry_output(&mut self, inst: Instruction<'m>, op: fn(u8) -> Op) -> Result<()> {
        self.only_in(Stage::Geometry)?;
        let stream = inst.operands.first().map_or(Ok(0), |&stream| self.constant_word(stream))?;
        self.code.effect(op(crate::interface::checked_stream(stream)?), &[]);
        Ok(())
    }

    pub fn clock(&mut self, inst: Instruction<'m>) -> Result<()> {
        let time = self.code.emit(Op::Clock, Type::B64, &[]);
        self.define_recut(inst, [time].into_iter().collect())
    }
}

fn within(op: S, first: S, last: S) -> bool {
    (first..=last).contains(&op)
}
