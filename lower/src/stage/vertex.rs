//! Vertex shaders. A thread's inputs and outputs are rows of one VPM segment.

use super::attributes::fetched_component;
use super::rows::{Rows, load_row};
use super::{SECTOR_ROWS, common_system_value, current_channel};
use crate::{Context, LowerError};
use alloc::{collections::BTreeMap, format, vec::Vec};
use qpuc_abi::{Attribute, Channel, State, Uniform, VertexLaunch};
use qpuc_ir::{Emit, Op, Rewriter, Shader, Step, SystemValue, Value, try_rewrite};

pub fn lower_vertex(
    shader: &mut Shader,
    context: &mut Context<'_>,
    attributes: Vec<Attribute>,
    rows: &Rows,
) -> Result<VertexLaunch, LowerError> {
    let reads = |wanted| shader.main.any(|op| matches!(*op, Op::System(system, _) if system == wanted));
    let mut launch = VertexLaunch::default();
    launch.reads_instance_id = reads(SystemValue::InstanceIndex);
    launch.reads_base_instance = launch.reads_instance_id || reads(SystemValue::BaseInstance);
    launch.reads_vertex_id = reads(SystemValue::VertexIndex);
    launch.attributes = attributes;
    launch.layout = rows.layout.clone();
    let needed = attribute_row(&launch, launch.attributes.len()).max(launch.layout.rows);
    LowerError::check_limit("VPM rows for a vertex", needed, context.target.limits().vertex_rows)?;
    launch.segment_sectors = needed.div_ceil(SECTOR_ROWS);

    let mut outputs = BTreeMap::new();
    try_rewrite(&mut shader.main, |rewriter, inst, args| {
        Ok::<_, LowerError>(match inst.op {
            Op::LoadIo(_) => Step::Replace(load_attribute(rewriter, &launch, context.state)?),
            Op::System(system, _) => {
                system_value(rewriter, context, &launch, system)?.map_or(Step::Keep, Step::Replace)
            }
            Op::StoreIo(_) => {
                outputs.insert(current_channel(rewriter)?, args[0]);
                Step::Drop
            }
            Op::Return => {
                rewriter.builder.exact = true;
                rows.store(rewriter, context, &outputs, None);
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

fn load_attribute(rewriter: &mut Rewriter<'_>, launch: &VertexLaunch, state: &State) -> Result<Value, LowerError> {
    let channel = current_channel(rewriter)?;
    if let Channel::Generic { location, component } = channel {
        if let Some(record) = launch.attributes.iter().position(|attribute| attribute.location == Some(location)) {
            let row = attribute_row(launch, record) + u32::from(fetched_component(state, location, component));
            return Ok(load_row(rewriter, row));
        }
    }
    Err(LowerError::invalid(format!("a vertex shader has no input for {channel}")).at(rewriter.builder.line))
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
