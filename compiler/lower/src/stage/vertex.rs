//! Vertex shaders. A thread's inputs and outputs are rows of one VPM segment.

use super::rows::{Rows, load_row};
use super::{SECTOR_ROWS, common_system_value, current_channel};
use crate::family::{VertexLowering, per_family};
use crate::{Context, LowerError};
use alloc::{collections::BTreeMap, format, vec::Vec};
use qpuc_abi::{Attribute, Channel, GeometryLaunch, State, Target, Uniform, VertexLaunch};
use qpuc_ir::{Emit, Op, Rewriter, Shader, ShaderFlags, Step, SystemValue, Value, try_rewrite_where};

/// A component of an attribute, numbered as it lies in memory.
#[derive(Clone, Copy)]
pub(crate) struct AttributeRead {
    pub location: u8,
    pub component: u8,
}

impl AttributeRead {
    /// From the component that the shader names. The vertex fetcher cannot exchange red and blue itself.
    pub fn new(state: &State, location: u8, component: u8) -> Self {
        let is_swapped = state.swapped_attributes.checked_shr(location.into()).is_some_and(|bits| bits & 1 != 0);
        Self { location, component: if is_swapped && component % 2 == 0 { 2 - component } else { component } }
    }
}

/// Shares out the VPM between the vertex and geometry shaders of one pass, and records that in their launch data.
pub fn fit_vpm(
    target: Target,
    state: &State,
    vertex: Option<&mut VertexLaunch>,
    geometry: Option<&mut GeometryLaunch>,
) -> Result<(), LowerError> {
    per_family!(target, own => own::Vertices::fit_vpm(target, state, vertex, geometry))
}

pub fn lower_vertex(
    shader: &mut Shader,
    context: &mut Context<'_>,
    attributes: Vec<Attribute>,
    rows: &Rows,
) -> Result<VertexLaunch, LowerError> {
    per_family!(context.target, own => lower_for::<own::Vertices>(shader, context, attributes, rows))
}

fn lower_for<F: VertexLowering>(
    shader: &mut Shader,
    context: &mut Context<'_>,
    attributes: Vec<Attribute>,
    rows: &Rows,
) -> Result<VertexLaunch, LowerError> {
    let reads_any = shader.main.any(|op| matches!(op, Op::System(..)));
    let reads = |wanted| reads_any && shader.main.any(|op| matches!(*op, Op::System(system, _) if system == wanted));
    let mut launch = VertexLaunch::default();
    launch.reads_instance_id = reads(SystemValue::InstanceIndex);
    launch.reads_base_instance = launch.reads_instance_id || reads(SystemValue::BaseInstance);
    launch.reads_vertex_id = reads(SystemValue::VertexIndex);
    F::check(&shader.main, &launch)?;
    context.symmetric_depth |= shader.flags.contains(ShaderFlags::OPENGL);
    launch.attributes = attributes;
    launch.layout = rows.layout.clone();
    let input_rows = attribute_row(&launch, launch.attributes.len());
    let needed = input_rows.max(launch.layout.rows);
    LowerError::check_limit("VPM rows for a vertex", needed, context.target.limits().vertex_rows)?;
    launch.segment_sectors = needed.div_ceil(SECTOR_ROWS);

    let mut outputs = BTreeMap::new();
    let mut inputs = None;
    try_rewrite_where(&mut shader.main, super::starts_or_acts, |rewriter, inst, args| {
        let inputs = inputs.get_or_insert_with(|| F::start(rewriter, input_rows));
        Ok::<_, LowerError>(match inst.op {
            Op::LoadIo(_) => Step::Replace(load_attribute(rewriter, &launch, context.state, inputs)?),
            Op::System(system, _) => {
                system_value(rewriter, context, &launch, system)?.map_or(Step::Keep, Step::Replace)
            }
            Op::StoreIo(_) => {
                outputs.insert(current_channel(rewriter)?, args[0]);
                Step::Drop
            }
            Op::Return => {
                rewriter.builder.exact = true;
                rows.store(rewriter, context, &outputs, &[], None);
                Step::Keep
            }
            _ => Step::Keep,
        })
    })?;
    Ok(launch)
}

/// The first input row of an attribute record.
fn attribute_row(launch: &VertexLaunch, record: usize) -> u32 {
    let ids = [launch.reads_instance_id, launch.reads_base_instance, launch.reads_vertex_id].map(u32::from);
    ids.into_iter().chain(launch.attributes[..record].iter().map(|attribute| attribute.components.into())).sum()
}

/// The result of the current instruction, a load of an input.
fn load_attribute(
    rewriter: &mut Rewriter<'_>,
    launch: &VertexLaunch,
    state: &State,
    inputs: &impl VertexLowering,
) -> Result<Value, LowerError> {
    let (channel, line) = (current_channel(rewriter)?, rewriter.builder.line);
    let missing = || LowerError::invalid(format!("a vertex shader has no input for {channel}")).at(line);
    let Channel::Generic { location, component } = channel else { return Err(missing()) };
    let row_of = |word: u8| {
        let record = launch.attributes.iter().position(|attribute| attribute.location == Some(location));
        Ok(attribute_row(launch, record.ok_or_else(missing)?) + u32::from(word))
    };
    inputs.load(rewriter, state, AttributeRead::new(state, location, component), row_of)
}

fn system_value(
    rewriter: &mut Rewriter<'_>,
    context: &mut Context<'_>,
    launch: &VertexLaunch,
    system: SystemValue,
) -> Result<Option<Value>, LowerError> {
    let base_instance_row = launch.reads_instance_id.into();
    Ok(Some(match system {
        // The hardware counts instances from 0, but includes the base in the vertex id.
        SystemValue::InstanceIndex => {
            let (id, base) = (load_row(rewriter, 0), load_row(rewriter, base_instance_row));
            rewriter.iadd(id, base)
        }
        SystemValue::BaseInstance => load_row(rewriter, base_instance_row),
        SystemValue::VertexIndex => load_row(rewriter, attribute_row(launch, 0) - 1),
        SystemValue::BaseVertex => context.uniform(rewriter, Uniform::BaseVertex),
        SystemValue::DrawIndex => context.uniform(rewriter, Uniform::DrawIndex),
        _ => return common_system_value(rewriter, context, system),
    }))
}
