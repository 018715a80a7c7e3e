//! The built-in inputs that the pipeline provides, rather than an earlier stage.

use crate::code::Lanes;
use crate::error::Result;
use crate::subgroup::{self, EVERY_INVOCATION, SUBGROUP_SIZE};
use crate::translator::{Part, Translator};
use qpuc_ir::{AluOp, Emit, Op, ShaderFlags, Stage, SystemValue as V, Type, Value};
use spirv::BuiltIn as B;

/// The value, and the one stage that has it if not all do.
fn system_value(builtin: B) -> Option<(V, Option<Stage>)> {
    let (vertex, geometry) = (Some(Stage::Vertex), Some(Stage::Geometry));
    let (fragment, compute) = (Some(Stage::Fragment), Some(Stage::Compute));
    Some(match builtin {
        B::VertexIndex => (V::VertexIndex, vertex),
        B::InstanceIndex => (V::InstanceIndex, vertex),
        B::BaseVertex => (V::BaseVertex, vertex),
        B::BaseInstance => (V::BaseInstance, vertex),
        B::DrawIndex => (V::DrawIndex, vertex),
        B::ViewIndex => (V::ViewIndex, None),
        B::PrimitiveId => (V::PrimitiveId, geometry),
        B::InvocationId => (V::InvocationId, geometry),
        B::FragCoord => (V::FragCoord, fragment),
        B::PointCoord => (V::PointCoord, fragment),
        B::FrontFacing => (V::FrontFacing, fragment),
        B::SampleId => (V::SampleId, fragment),
        B::SamplePosition => (V::SamplePosition, fragment),
        B::SampleMask => (V::SampleMaskIn, fragment),
        B::LocalInvocationId => (V::LocalInvocationId, compute),
        B::LocalInvocationIndex => (V::LocalInvocationIndex, compute),
        B::GlobalInvocationId => (V::GlobalInvocationId, compute),
        B::WorkgroupId => (V::WorkgroupId, compute),
        B::NumWorkgroups => (V::WorkgroupCount, compute),
        B::SubgroupLocalInvocationId => (V::SubgroupInvocation, None),
        B::SubgroupId => (V::SubgroupId, compute),
        B::NumSubgroups => (V::SubgroupCount, compute),
        _ => return None,
    })
}

impl Translator<'_> {
    /// Puts a built-in, or one component of it, in `parts` from `start` on.
    pub fn load_system(&mut self, builtin: B, component: Option<Value>, ty: Type, start: usize) -> Result<()> {
        let known = component.and_then(|component| self.code.function().constant(component));
        let lanes = match (component, known) {
            (None, _) => (0..ty.components).map(|index| self.system(builtin, index)).collect::<Result<Lanes>>()?,
            (_, Some(index)) => [self.system(builtin, index.min(u8::MAX.into()) as u8)?].into_iter().collect(),
            (Some(index), None) => {
                let mut all: Lanes = [self.system(builtin, 0)?].into_iter().collect();
                all.extend((1..4).map_while(|index| self.system(builtin, index).ok()));
                [self.code.choose(&all, index)].into_iter().collect()
            }
        };
        for (place, lane) in (start..).zip(lanes) {
            require!(self.code.width(lane) == ty.bits, "the built-in {builtin:?} does not have {} bits", ty.bits);
            self.parts[place] = Part::Value(lane);
        }
        Ok(())
    }

    fn system(&mut self, builtin: B, component: u8) -> Result<Value> {
        let code = &mut self.code;
        if let Some((value, stage)) = system_value(builtin) {
            let this_stage = code.shader.stage;
            require!(stage.is_none_or(|stage| stage == this_stage), "a {this_stage} shader has no {builtin:?}");
            require!(component < value.components(), "the built-in {builtin:?} has no component {component}");
            let ty = if value == V::FrontFacing { Type::BOOL } else { Type::B32 };
            let given = code.emit(Op::System(value, component), ty, &[]);
            return Ok(match (value, component) {
                _ if !code.shader.flags.contains(ShaderFlags::OPENGL) => given,
                // OpenGL counts every draw's instances from 0.
                (V::InstanceIndex, _) => {
                    let first = code.emit(Op::System(V::BaseInstance, 0), ty, &[]);
                    code.alu(AluOp::Isub, &[given, first])
                }
                // It counts this from a point's top, and its first row of pixels is the bottom one.
                (V::PointCoord, 1) => {
                    let one = code.float(32, 1.0);
                    code.fsub(one, given)
                }
                _ => given,
            });
        }
        Ok(match (builtin, component) {
            (B::WorkgroupSize, 0..3) => code.word(code.shader.workgroup_size[usize::from(component)]),
            (B::SubgroupSize, 0) => code.word(SUBGROUP_SIZE),
            (B::DeviceIndex, 0) => code.word(0),
            (B::HelperInvocation, 0) if code.shader.stage == Stage::Fragment => {
                code.emit(Op::IsHelper, Type::BOOL, &[])
            }
            (B::SubgroupEqMask, 0) => subgroup::at_own_bit(code, 1),
            (B::SubgroupLtMask, 0) => subgroup::mask_below(code, 1),
            (B::SubgroupLeMask, 0) => subgroup::mask_below(code, 2),
            (B::SubgroupGeMask | B::SubgroupGtMask, 0) => {
                let others = subgroup::mask_below(code, if builtin == B::SubgroupGeMask { 1 } else { 2 });
                code.with_constant(AluOp::Xor, others, EVERY_INVOCATION)
            }
            (_, 1..4) if (B::SubgroupEqMask..=B::SubgroupLtMask).contains(&builtin) => code.word(0),
            _ => unsupported!("the built-in input {builtin:?} in a {} shader", code.shader.stage),
        })
    }
}
