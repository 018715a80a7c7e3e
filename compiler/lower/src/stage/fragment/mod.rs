//! Fragment shaders: first the varyings, then the shader's own code, and last the tile buffer.

pub(crate) mod blend;
pub(crate) mod outputs;
mod varyings;

pub use outputs::tests_must_be_early;

use super::{common_system_value, machine, machine_value};
use crate::family::{FragmentLowering, per_family};
use crate::{Context, LowerError};
use outputs::Outputs;
use qpuc_abi::{Channel, FragmentLaunch, Target, Topology};
use qpuc_ir::{
    AluOp, Emit, Function, MachineOp, MachineValue, Op, Rewriter, Sampling, Shader, ShaderFlags, Step, SystemValue,
    Value, try_rewrite_where,
};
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

/// Whether [`lower_fragment`] may leave local variables, for `variables_to_ssa` to remove.
pub fn fragments_leave_locals(target: Target) -> bool {
    per_family!(target, own => own::Fragments::LEAVES_LOCALS)
}

pub fn lower_fragment(
    shader: &mut Shader,
    context: &mut Context<'_>,
    rasterised: Rasterised<'_>,
) -> Result<FragmentLaunch, LowerError> {
    per_family!(context.target, own => lower_for::<own::Fragments>(shader, context, rasterised))
}

fn lower_for<F: FragmentLowering>(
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
    F::check(&shader.main, state, launch.sample_shading)?;
    let plan = Plan::new::<F>(&shader.main, context, rasterised, &mut launch)?;
    let mut outputs = Outputs::new(shader, state);
    let mut family = F::new(shader, state, plan.discards() || outputs.drops_samples)?;
    let mut start = None;
    try_rewrite_where(&mut shader.main, super::starts_or_acts, |rewriter, inst, args| {
        let Start { varyings, coverage, clipped } = start.get_or_insert_with(|| {
            let varyings = plan.read(rewriter);
            let coverage = machine(rewriter, MachineOp::SampleMask, &[]);
            let clipped = varyings.clip_and_cull(rewriter);
            if let Some(clipped) = clipped {
                family.discard(rewriter, clipped);
            }
            family.start(rewriter, state);
            Start { varyings, coverage, clipped }
        });
        let replacement = match inst.op {
            Op::LoadIo(_) => Some(varyings.load(rewriter, *coverage)?),
            // The loads that use it look at its operands in the old function.
            Op::Barycentric(_) => return Ok(Step::Drop),
            Op::System(SystemValue::PointCoord, axis) => Some(varyings.point_coord(rewriter, axis)),
            Op::System(SystemValue::SampleMaskIn, _) if state.multisample => {
                let stated = F::pipeline_sample_mask(rewriter, context);
                Some(stated.map_or(*coverage, |stated| rewriter.and(*coverage, stated)))
            }
            Op::System(SystemValue::FragCoord, axis @ 0..=2) => Some(F::coordinate(rewriter, axis)),
            Op::System(SystemValue::SampleMaskIn, _) => Some(rewriter.with_constant(AluOp::And, *coverage, 1)),
            Op::System(system, component) => system_value(rewriter, context, system, component)?,
            Op::IsHelper => Some(is_helper(rewriter, &family)),
            Op::Image(access) => family.fetch(rewriter, &access, args),
            Op::Terminate if F::MASKS_HELPERS => None,
            Op::Demote | Op::Terminate => {
                family.discard(rewriter, args[0]);
                return Ok(Step::Drop);
            }
            Op::StoreIo(io) => {
                outputs.record(rewriter, &io, args[0], state)?;
                return Ok(Step::Drop);
            }
            Op::Return => {
                outputs.write(&family, rewriter, context, &mut launch, *clipped)?;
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

fn is_helper(builder: &mut impl Emit, family: &impl FragmentLowering) -> Value {
    let mask = machine(builder, MachineOp::SampleMask, &[]);
    let is_uncovered = builder.with_constant(AluOp::Ieq, mask, 0);
    family.is_discarded(builder).map_or(is_uncovered, |is_discarded| builder.or(is_uncovered, is_discarded))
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
    Ok(Some(match (system, component) {
        // The family has given the other three components.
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
