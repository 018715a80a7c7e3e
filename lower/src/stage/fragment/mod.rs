//! Fragment shaders: first the varyings, then the shader's own code, and last the tile buffer.

mod blend;
mod discard;
mod outputs;
mod packed;
mod tile;
mod varyings;

pub(crate) use blend::saturate;
pub use outputs::tests_must_be_early;

use super::{common_system_value, depth_as_float, machine, machine_value};
use crate::{Context, LowerError, vc4};
use discard::Discards;
use outputs::Outputs;
use qpuc_abi::{Channel, FragmentLaunch, Target, Topology, Uniform};
use qpuc_ir::{
    AluOp, Emit, Function, MachineOp, MachineValue, Op, Rewriter, Sampling, Shader, ShaderFlags, Step, SystemValue,
    Value, try_rewrite_where,
};
use tile::Fetched;
use varyings::{Plan, Varyings};

/// What a fragment shader must know of the stages before it.
#[derive(Clone, Copy, Debug)]
pub struct Rasterised<'a> {
    pub topology: Topology,
    /// The clip and cull distances to test, and the primitive id if a shader writes it.
    pub outputs: &'a [Channel],
    /// A geometry stage has clipped and culled the primitives, so no distance is tested.
    pub is_cut: bool,
}

/// May leave a local, for `variables_to_ssa` to remove.
pub fn lower_fragment(
    shader: &mut Shader,
    context: &mut Context<'_>,
    rasterised: Rasterised<'_>,
) -> Result<FragmentLaunch, LowerError> {
    if qpuc_io::reads_corners(shader) {
        let reason = "it needs a generated geometry stage, so the shader must be linked straight to a vertex shader";
        return Err(LowerError::unsupported("reading a triangle's corners or barycentric coordinates here", reason));
    }
    let state = context.state;
    let mut launch = FragmentLaunch::default();
    let names_samples = shader.flags.contains(ShaderFlags::SAMPLE_SHADING);
    launch.sample_shading =
        state.multisample && (state.sample_shading || names_samples || asks_for_samples(&shader.main));
    if !context.target.features().converts_formats && (launch.sample_shading || !state.framebuffer_fetch.is_empty()) {
        let feature = if launch.sample_shading { "sample shading" } else { "framebuffer fetch" };
        return Err(vc4::refuse(
            feature,
            "a shader runs once for a pixel, and reaches the tile buffer only as it ends",
        ));
    }
    let asks_lanes = || shader.main.iter().find(|(_, inst)| matches!(inst.op, Op::Subgroup(_)));
    if let Some((_, inst)) = (context.target == Target::Vc4).then(asks_lanes).flatten() {
        return Err(vc4::no_subgroups().at(inst.line));
    }
    let plan = Plan::new(&shader.main, context, rasterised, &mut launch)?;
    let mut outputs = Outputs::new(shader, context, plan.discards());
    let discards = outputs.discards;
    discards.leave_loops(shader);
    let mut fetched = Fetched::new(shader, state)?;
    let mut start = None;
    try_rewrite_where(&mut shader.main, super::starts_or_acts, |rewriter, inst, args| {
        let Start { varyings, coverage, clipped } = start.get_or_insert_with(|| {
            let varyings = plan.read(rewriter);
            let coverage = machine(rewriter, MachineOp::SampleMask, &[]);
            let clipped = varyings.clip_and_cull(rewriter);
            if let Some(clipped) = clipped {
                discards.discard(rewriter, clipped);
            }
            fetched.read(rewriter, state);
            Start { varyings, coverage, clipped }
        });
        let replacement = match inst.op {
            Op::LoadIo(_) => Some(varyings.load(rewriter, *coverage)?),
            // The loads that use it look at its operands in the old function.
            Op::Barycentric(_) => return Ok(Step::Drop),
            Op::System(SystemValue::PointCoord, axis) => Some(varyings.point_coord(rewriter, axis)),
            // VC4's rasteriser knows nothing of the pipeline's sample mask.
            Op::System(SystemValue::SampleMaskIn, _) if state.multisample && context.target == Target::Vc4 => {
                let stated = context.uniform(rewriter, Uniform::SampleMask);
                Some(rewriter.and(*coverage, stated))
            }
            Op::System(SystemValue::SampleMaskIn, _) if state.multisample => Some(*coverage),
            Op::System(SystemValue::SampleMaskIn, _) => Some(rewriter.with_constant(AluOp::And, *coverage, 1)),
            Op::System(system, component) => system_value(rewriter, context, system, component)?,
            Op::IsHelper => Some(discards.is_helper(rewriter)),
            Op::Image(access) => fetched.load(rewriter, &access, args),
            // The masker must know which lanes have ended and which are helpers.
            Op::Terminate if matches!(discards, Discards::SampleMask) => None,
            Op::Demote | Op::Terminate => {
                discards.discard(rewriter, args[0]);
                return Ok(Step::Drop);
            }
            Op::StoreIo(io) => {
                outputs.record(rewriter, &io, args[0], state)?;
                return Ok(Step::Drop);
            }
            Op::Return => {
                outputs.write(rewriter, context, &mut launch, *clipped)?;
                None
            }
            _ => None,
        };
        Ok::<_, LowerError>(replacement.map_or(Step::Keep, Step::Replace))
    })?;
    launch.uses_center_w = shader.main.any(|op| matches!(op, Op::Machine(MachineOp::Value(MachineValue::FragW))));
    Ok(launch)
}

/// What is read before any of the shader's own code.
struct Start<'a> {
    varyings: Varyings<'a>,
    /// The sample mask before any discard.
    coverage: Value,
    clipped: Option<Value>,
}

fn asks_for_samples(function: &Function) -> bool {
    function.any(|op| match op {
        Op::System(system, _) => matches!(system, SystemValue::SampleId | SystemValue::SamplePosition),
        Op::Barycentric(barycentric) => barycentric.sampling == Sampling::Sample,
        _ => false,
    })
}

/// Where in its pixel, from 0 to 1, the invocation is shaded.
fn shading_position(builder: &mut impl Emit, axis: u8) -> Value {
    let (exact, pixel) = match axis {
        0 => (MachineValue::FloatX, MachineValue::PixelX),
        _ => (MachineValue::FloatY, MachineValue::PixelY),
    };
    let (exact, pixel) = (machine_value(builder, exact), machine_value(builder, pixel));
    let corner = builder.alu(AluOp::I2f, &[pixel]);
    builder.fsub(exact, corner)
}

fn system_value(
    rewriter: &mut Rewriter<'_>,
    context: &mut Context<'_>,
    system: SystemValue,
    component: u8,
) -> Result<Option<Value>, LowerError> {
    let multisample = context.state.multisample;
    let is_raw = !context.target.features().converts_formats;
    Ok(Some(match (system, component) {
        (SystemValue::FragCoord, axis @ (0 | 1)) if is_raw => {
            let pixel = machine_value(rewriter, [MachineValue::PixelX, MachineValue::PixelY][usize::from(axis)]);
            let corner = rewriter.alu(AluOp::I2f, &[pixel]);
            rewriter.with_float(AluOp::Fadd, corner, 0.5)
        }
        (SystemValue::FragCoord, 2) if is_raw => {
            let steps = machine_value(rewriter, MachineValue::FragZ);
            depth_as_float(rewriter, steps)
        }
        (SystemValue::FragCoord, 0) => machine_value(rewriter, MachineValue::FloatX),
        (SystemValue::FragCoord, 1) => machine_value(rewriter, MachineValue::FloatY),
        (SystemValue::FragCoord, 2) => machine_value(rewriter, MachineValue::FragZ),
        (SystemValue::FragCoord, _) => {
            let w = machine_value(rewriter, MachineValue::FragW);
            rewriter.alu(AluOp::Frcp, &[w])
        }
        (SystemValue::FrontFacing, _) => {
            let back_facing = machine_value(rewriter, MachineValue::BackFacing);
            rewriter.with_constant(AluOp::Ieq, back_facing, 0)
        }
        (SystemValue::SampleId, _) if multisample => machine_value(rewriter, MachineValue::Sample),
        (SystemValue::SampleId, _) => rewriter.word(0),
        (SystemValue::SamplePosition, axis) if multisample => shading_position(rewriter, axis),
        (SystemValue::SamplePosition, _) => rewriter.float(32, 0.5),
        _ => return common_system_value(rewriter, context, system),
    }))
}
