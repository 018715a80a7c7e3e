//! AMD's four extended instruction sets.

use crate::binary::Instruction;
use crate::code::Code;
use crate::error::Result;
use crate::glsl::FIRST;
use crate::math;
use crate::subgroup::{self, SUBGROUP_SIZE};
use crate::translator::Translator;
use qpuc_ir::{AluOp as A, Emit, Sampling, SubgroupOp, Value};
use spirv::{
    SpvAmdGcnShaderOp as Gcn, SpvAmdShaderBallotOp as Ballot, SpvAmdShaderExplicitVertexParameterOp as Explicit,
    SpvAmdShaderTrinaryMinmaxOp as Trinary,
};

impl<'m> Translator<'m> {
    pub fn trinary_min_max(&mut self, inst: Instruction<'m>) -> Result<()> {
        let op = inst.choice(3, "SPV_AMD_shader_trinary_minmax instruction", Trinary::from_u32)?;
        let (min, max) = match op {
            Trinary::FMin3AMD | Trinary::FMax3AMD | Trinary::FMid3AMD => (A::Fmin, A::Fmax),
            Trinary::UMin3AMD | Trinary::UMax3AMD | Trinary::UMid3AMD => (A::Umin, A::Umax),
            Trinary::SMin3AMD | Trinary::SMax3AMD | Trinary::SMid3AMD => (A::Imin, A::Imax),
        };
        self.componentwise::<3>(inst, FIRST, &mut |code, mut args| {
            // With the constants first, two of them fold into one.
            qpuc_ir::sort_by_rank(&mut args, |&arg| code.function().constant(arg).is_none().into());
            match op {
                Trinary::FMin3AMD | Trinary::UMin3AMD | Trinary::SMin3AMD => code.reduce(min, &args),
                Trinary::FMax3AMD | Trinary::UMax3AMD | Trinary::SMax3AMD => code.reduce(max, &args),
                _ => {
                    let (low, high) = (code.alu(min, &args[..2]), code.alu(max, &args[..2]));
                    math::clamp(code, [max, min], [args[2], low, high])
                }
            }
        })
    }

    pub fn gcn_instruction(&mut self, inst: Instruction<'m>) -> Result<()> {
        let op = inst.choice(3, "SPV_AMD_gcn_shader instruction", Gcn::from_u32)?;
        if op == Gcn::TimeAMD {
            return self.clock(inst);
        }
        let [x, y, z] = self.array(inst.word(FIRST)?)?;
        let code = &mut self.code;
        let [along_x, along_y, along_z] = [x, y, z].map(|axis| code.fabs(axis));
        let larger = code.fmax(along_x, along_y);
        let (is_z, is_y) = (code.fle(larger, along_z), code.fle(along_x, along_y));
        let by_axis = |code: &mut Code, [for_x, for_y, for_z]: [Value; 3]| {
            let unless_z = code.select(is_y, for_y, for_x);
            code.select(is_z, for_z, unless_z)
        };
        let major = by_axis(code, [x, y, z]);
        if op == Gcn::CubeFaceIndexAMD {
            let positive_faces = [0.0, 2.0, 4.0].map(|face| code.float(32, face));
            let face = by_axis(code, positive_faces);
            let (is_negative, opposite) = (code.with_float(A::Flt, major, 0.0), code.with_float(A::Fadd, face, 1.0));
            let face = code.select(is_negative, opposite, face);
            return self.define(inst, &[face]);
        }
        // Dividing by the signed major axis flips a coordinate on the negative face.
        let signed = code.alu(A::Frcp, &[major]);
        let (unsigned, minus_y, minus_z) = (code.fabs(signed), code.fneg(y), code.fneg(z));
        let s = ([minus_z, x, x], [signed, unsigned, signed]);
        let t = ([minus_y, z, minus_y], [unsigned, signed, unsigned]);
        let coordinates = [s, t].map(|(minors, scales)| {
            let (minor, scale) = (by_axis(code, minors), by_axis(code, scales));
            let ratio = code.fmul(minor, scale);
            math::affine(code, ratio, 0.5, 0.5)
        });
        self.define(inst, &coordinates)
    }

    pub fn ballot_instruction(&mut self, inst: Instruction<'m>) -> Result<()> {
        let lane = subgroup::invocation(&mut self.code);
        let source = match inst.choice(3, "SPV_AMD_shader_ballot instruction", Ballot::from_u32)? {
            Ballot::SwizzleInvocationsAMD => {
                let (offsets, code) = (self.array::<4>(inst.word(FIRST + 1)?)?, &mut self.code);
                let (quad, place) = (code.with_constant(A::And, lane, !3), code.with_constant(A::And, lane, 3));
                let offset = code.choose(&offsets, place);
                code.or(quad, offset)
            }
            Ballot::SwizzleInvocationsMaskedAMD => {
                let masks = self.array::<3>(inst.word(FIRST + 1)?)?;
                let steps = [A::And, A::Or, A::Xor].into_iter().zip(masks);
                steps.fold(lane, |source, (op, mask)| self.code.alu(op, &[source, mask]))
            }
            Ballot::WriteInvocationAMD => {
                let chosen = self.index(inst.word(FIRST + 2)?)?;
                let is_chosen = self.code.ieq(lane, chosen);
                return self.componentwise(inst, FIRST, &mut |code, [old, new]| code.select(is_chosen, new, old));
            }
            Ballot::MbcntAMD => {
                let mask = self.index(inst.word(FIRST)?)?;
                let count = subgroup::count_below(&mut self.code, mask, 1);
                return self.define(inst, &[count]);
            }
        };
        // An inactive source gives zero. The ballot has no bit for one past the subgroup's end.
        let always = self.code.boolean(true);
        let active = subgroup::ballot(&mut self.code, always);
        let is_active = subgroup::bit(&mut self.code, active, source);
        let source = self.code.with_constant(A::And, source, u64::from(SUBGROUP_SIZE) - 1);
        self.componentwise(inst, FIRST, &mut |code, [value]| {
            let moved = subgroup::exchange(code, SubgroupOp::Shuffle, &[value, source]);
            let zero = code.constant(code.width(value), 0);
            code.select(is_active, moved, zero)
        })
    }

    pub fn explicit_vertex_instruction(&mut self, inst: Instruction<'m>) -> Result<()> {
        inst.choice(3, "SPV_AMD_shader_explicit_vertex_parameter instruction", Explicit::from_u32)?;
        self.interpolate(inst, Sampling::AtVertex)
    }
}
