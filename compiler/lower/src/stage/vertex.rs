//! Vertex shaders. A thread's inputs and outputs are rows of one VPM segment.

use super::attributes::{fetched_component, raw_format};
use super::loops::check_loops_end;
use super::rows::{Rows, load_row};
use super::unpack::{self, Field};
use super::{SECTOR_ROWS, common_system_value, current_channel};
use crate::{Context, LowerError, vc4};
use alloc::{collections::BTreeMap, format, vec::Vec};
use qpuc_abi::{Attribute, Channel, Uniform, VertexLaunch};
use qpuc_ir::{Emit, Op, Rewriter, Shader, ShaderFlags, Step, SystemValue, Value, Vc4Op, try_rewrite_where};

pub fn lower_vertex(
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
    let is_raw = !context.target.features().converts_formats;
    if is_raw && (launch.reads_base_instance || launch.reads_vertex_id) {
        return Err(vc4::refuse("the vertex or instance index", "the chip gives a shader only its attributes"));
    }
    if is_raw {
        check_loops_end(&shader.main)?;
    }
    context.symmetric_depth |= shader.flags.contains(ShaderFlags::OPENGL);
    launch.attributes = attributes;
    launch.layout = rows.layout.clone();
    let needed = attribute_row(&launch, launch.attributes.len()).max(launch.layout.rows);
    LowerError::check_limit("VPM rows for a vertex", needed, context.target.limits().vertex_rows)?;
    launch.segment_sectors = needed.div_ceil(SECTOR_ROWS);

    let mut outputs = BTreeMap::new();
    let mut raw_words = Vec::new();
    try_rewrite_where(&mut shader.main, super::starts_or_acts, |rewriter, inst, args| {
        if is_raw && raw_words.is_empty() {
            let rows = 0..attribute_row(&launch, launch.attributes.len());
            raw_words.extend(rows.map(|_| vc4::emit(rewriter, Vc4Op::Attribute, &[])));
        }
        Ok::<_, LowerError>(match inst.op {
            Op::LoadIo(_) => Step::Replace(load_attribute(rewriter, &launch, context, &raw_words)?),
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

/// `raw_words` are all the input rows, on a GPU that must read them in order.
fn load_attribute(
    rewriter: &mut Rewriter<'_>,
    launch: &VertexLaunch,
    context: &Context<'_>,
    raw_words: &[Value],
) -> Result<Value, LowerError> {
    let (channel, line) = (current_channel(rewriter)?, rewriter.builder.line);
    let missing = || LowerError::invalid(format!("a vertex shader has no input for {channel}")).at(line);
    let Channel::Generic { location, component } = channel else { return Err(missing()) };
    let component = fetched_component(context.state, location, component);
    let word = |rewriter: &mut Rewriter<'_>, word: u8| {
        let record = launch.attributes.iter().position(|attribute| attribute.location == Some(location));
        let row = attribute_row(launch, record.ok_or_else(missing)?) + u32::from(word);
        Ok(raw_words.get(row as usize).copied().unwrap_or_else(|| load_row(rewriter, row)))
    };
    let Some(format) = raw_format(context, location) else { return word(rewriter, component) };
    match Field::of(format, component)? {
        Some(field) => word(rewriter, field.word).map(|word| field.convert(rewriter, word)),
        None => Ok(unpack::absent(rewriter, format, component)),
    }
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
