//! The graphics stages' inputs, outputs and system values, as accesses to the VPM, the varying queue and the tile
//! buffer. Each function here takes a linked shader, with one instruction for each word of its interface, and gives
//! the launch data that goes with the code.

mod attributes;
mod budget;
mod compute;
mod fragment;
mod geometry;
mod rows;
mod vertex;

pub use attributes::attribute_records;
pub use budget::fit_vpm;
pub use compute::compute_launch;
pub use fragment::{Rasterised, lower_fragment};
pub use geometry::{lower_geometry, topology_of};
pub use rows::Rows;
pub use vertex::lower_vertex;

use crate::{Context, LowerError};
use alloc::format;
use qpuc_abi::{Channel, Uniform};
use qpuc_ir::{Emit, ImageOp, MachineOp, MachineValue, Op, Rewriter, Shader, Space, SystemValue, Type, Value};

/// Rows in a sector, the unit in which the VPM is shared out.
const SECTOR_ROWS: u32 = 8;

/// Before `lower_operations`: whether a shader changes memory that outlives it.
pub fn writes_memory(shader: &Shader) -> bool {
    shader.main.any(|op| match op {
        Op::Store(memory) | Op::Atomic(_, memory) => matches!(memory.space, Space::Ssbo | Space::Global),
        Op::Image(access) => matches!(access.op, ImageOp::Store | ImageOp::Atomic(_)),
        _ => false,
    })
}

fn machine(builder: &mut impl Emit, op: MachineOp, args: &[Value]) -> Value {
    builder.emit(Op::Machine(op), Type::B32, args)
}

fn machine_value(builder: &mut impl Emit, value: MachineValue) -> Value {
    machine(builder, MachineOp::Value(value), &[])
}

/// The channel that the current instruction loads or stores.
fn current_channel(rewriter: &Rewriter<'_>) -> Result<Channel, LowerError> {
    let line = rewriter.old[rewriter.current].line;
    Ok(qpuc_io::channel_of(rewriter.old, rewriter.current).ok_or(qpuc_io::IoError::NotFlat { line })?)
}

/// A system value that is the same in every stage, or `None` for one that `lower_operations` handles.
fn common_system_value(
    rewriter: &mut Rewriter<'_>,
    context: &mut Context<'_>,
    system: SystemValue,
) -> Result<Option<Value>, LowerError> {
    match system {
        SystemValue::ViewIndex if context.state.multiview => Ok(Some(context.uniform(rewriter, Uniform::ViewIndex))),
        SystemValue::ViewIndex => Ok(Some(rewriter.word(0))),
        SystemValue::SubgroupSize | SystemValue::SubgroupInvocation => Ok(None),
        _ => {
            let error = LowerError::invalid(format!("this stage has no system value `{system}`"));
            Err(error.at(rewriter.old[rewriter.current].line))
        }
    }
}
