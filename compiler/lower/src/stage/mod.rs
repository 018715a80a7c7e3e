//! The graphics stages' inputs, outputs and system values, as accesses to the VPM, the varying queue and the tile
//! buffer. Each function here takes a linked shader, with one instruction for each word of its interface, and gives
//! the launch data that goes with the code.

mod attributes;
mod compute;
mod cut;
pub(crate) mod fragment;
mod geometry;
pub(crate) mod rows;
pub(crate) mod vertex;

pub use attributes::attribute_records;
pub use compute::compute_launch;
pub use fragment::{Rasterised, fragments_leave_locals, lower_fragment, tests_must_be_early};
pub use geometry::{lower_geometry, topology_of};
pub use rows::Rows;
pub use vertex::{fit_vpm, lower_vertex};

use crate::{Context, LowerError};
use alloc::{format, string::String, vec};
use qpuc_abi::{Channel, Uniform};
use qpuc_ir::{
    DataType, Emit, ImageOp, Kind, MachineOp, MachineValue, Mode, Op, Rewriter, Scalar, Shader, Space, SystemValue,
    Type, Value, VarId, Variable,
};

/// Rows in a sector, the unit in which the VPM is shared out.
pub(crate) const SECTOR_ROWS: u32 = 8;

/// Before `lower_operations`: whether a shader changes memory that outlives it.
pub fn writes_memory(shader: &Shader) -> bool {
    shader.main.any(|op| match op {
        Op::Store(memory) | Op::Atomic(_, memory) => matches!(memory.space, Space::Ssbo | Space::Global),
        Op::Image(access) => matches!(access.op, ImageOp::Store | ImageOp::Atomic(_)),
        _ => false,
    })
}

/// A new variable, which holds a boolean or a word.
pub(crate) fn local(shader: &mut Shader, ty: Type, initial: u64) -> VarId {
    let scalar = Scalar { kind: if ty == Type::BOOL { Kind::Bool } else { Kind::Uint }, bits: ty.bits };
    let ty = shader.types.push(DataType::Vector { scalar, components: 1 });
    shader.variables.push(Variable { name: String::new(), mode: Mode::Local, ty, io: None, initializer: vec![initial] })
}

pub(crate) fn machine(builder: &mut impl Emit, op: MachineOp, args: &[Value]) -> Value {
    builder.emit(Op::Machine(op), Type::B32, args)
}

pub(crate) fn machine_value(builder: &mut impl Emit, value: MachineValue) -> Value {
    machine(builder, MachineOp::Value(value), &[])
}

/// The channel that the current instruction loads or stores.
fn current_channel(rewriter: &Rewriter<'_>) -> Result<Channel, LowerError> {
    let line = rewriter.old[rewriter.current].line;
    qpuc_io::channel_of(rewriter.old, rewriter.current).ok_or_else(|| qpuc_io::IoError::NotFlat { line }.into())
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

/// What a stage's lowering must see: the first instruction, for what goes ahead of it, and all but arithmetic.
#[inline]
fn starts_or_acts(function: &qpuc_ir::Function, value: qpuc_ir::Value) -> bool {
    value.as_u32() == 0 || !function[value].op.is_arithmetic()
}
