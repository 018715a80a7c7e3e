//! Linking two stages, channel by channel. Both have been through `buffer_outputs` and the optimiser.
//!
//! What is known of the outputs goes forward into the reader ([`propagate_outputs`]). Once that has been optimised,
//! what it still reads goes back ([`keep_outputs`]). Packing needs no pass, as each channel that is left gets a row.

use crate::{IoError, Modes, channel_of, channels_written, io_to_scalar};
use arrayvec::ArrayVec;
use cranelift_entity::PrimaryMap;
use qpuc_abi::Channel;
use qpuc_ir::{
    Emit, Function, IoAccess, IoKind, Op, Resource, ResourceId, Rewriter, Shader, Space, Stage, Step, Value, rewrite,
};

/// Replaces each load of an output that is constant, a uniform, unwritten or a copy of another, and says if it did.
pub fn propagate_outputs(writer: &Shader, reader: &mut Shader) -> Result<bool, IoError> {
    let written = channels_written(writer)?;
    let resources = &mut reader.resources;
    Ok(rewrite(&mut reader.main, |rewriter, inst, args| {
        let Op::LoadIo(io) = inst.op else { return Step::Keep };
        let Some(channel) = channel_of(rewriter.old, rewriter.current).filter(|_| !io.kind.is_output()) else {
            return Step::Keep;
        };
        let Some(output) = written.get(&channel) else {
            let hardware_writes_it = channel == Channel::PrimitiveId && writer.stage != Stage::Geometry;
            return if hardware_writes_it { Step::Keep } else { Step::Replace(rewriter.word(0)) };
        };
        let (_, value) = output.values[0];
        if let Some(bits) = output.constant {
            return Step::Replace(rewriter.word(bits));
        }
        if output.values.iter().all(|&(_, other)| other == value) && is_uniform_load(&writer.main, value) {
            return Step::Replace(copy_value(rewriter, writer, resources, value));
        }
        match output.original {
            Channel::Generic { location, component } if output.original != channel => {
                Step::Replace(load_generic(rewriter, io, args, location, component))
            }
            _ => Step::Keep,
        }
    }))
}

/// Whether a value is read from a fixed place in the push constants or a uniform buffer, so any stage can read it.
fn is_uniform_load(function: &Function, value: Value) -> bool {
    let has_uniform_operands = || function.args(value).iter().all(|&arg| is_uniform_load(function, arg));
    let has_fixed_operands = || {
        function.args(value).iter().all(|&arg| match function[arg].op {
            Op::Resource(_) => function.constant(function.args(arg)[0]).is_some(),
            _ => function.constant(arg).is_some(),
        })
    };
    match &function[value].op {
        Op::Extract(_) => has_uniform_operands(),
        Op::Load(memory) => matches!(memory.space, Space::Ubo | Space::Push) && has_fixed_operands(),
        _ => false,
    }
}

/// Copies the few instructions that [`is_uniform_load`] accepts.
fn copy_value(
    rewriter: &mut Rewriter<'_>,
    from: &Shader,
    resources: &mut PrimaryMap<ResourceId, Resource>,
    value: Value,
) -> Value {
    let args: ArrayVec<Value, 2> =
        from.main.args(value).iter().map(|&arg| copy_value(rewriter, from, resources, arg)).collect();
    let mut op = from.main[value].op;
    if let Op::Resource(id) = &mut op {
        *id = same_resource(resources, &from.resources[*id]);
    }
    rewriter.emit(op, from.main[value].ty, &args)
}

/// A shader's own name for another stage's resource, which it gains if it has none.
pub(crate) fn same_resource(resources: &mut PrimaryMap<ResourceId, Resource>, wanted: &Resource) -> ResourceId {
    let is_same = |own: &Resource| (own.set, own.binding, own.kind) == (wanted.set, wanted.binding, wanted.kind);
    let own = resources.iter().find(|(_, own)| is_same(own) && own.count == wanted.count).map(|(id, _)| id);
    own.unwrap_or_else(|| resources.push(wanted.clone()))
}

/// The same load of another place.
pub(crate) fn load_generic(
    builder: &mut impl Emit,
    mut io: IoAccess,
    args: &[Value],
    location: u8,
    component: u8,
) -> Value {
    (io.semantics.location, io.semantics.slots, io.component) = (qpuc_ir::Slot::Generic(location), 1, component);
    let selector = args.iter().copied().take(io.kind.has_selector().into());
    let args: ArrayVec<Value, 2> = selector.chain([builder.word(0)]).collect();
    builder.emit(Op::LoadIo(io), qpuc_ir::Type::B32, &args)
}

/// Who reads an output.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Need {
    pub varying: bool,
    pub fixed_function: bool,
    /// Transform feedback, if the output is one that it captures.
    pub capture: bool,
}

/// Marks each store with who reads it, which lets `io_to_scalar` prune those that nobody does.
pub fn keep_outputs(shader: &mut Shader, need: impl Fn(Channel) -> Need) -> bool {
    for value in shader.main.values() {
        if !matches!(shader.main[value].op, Op::StoreIo(IoAccess { kind: IoKind::Output, .. })) {
            continue;
        }
        let Some(need) = channel_of(&shader.main, value).map(&need) else { continue };
        if let Op::StoreIo(io) = &mut shader.main.inst_mut(value).op {
            io.semantics.no_varying = (!need.varying).into();
            io.semantics.no_sysval_output = !need.fixed_function;
            if !need.capture {
                io.xfb = Default::default();
            }
        }
    }
    io_to_scalar(shader, Modes::OUTPUT)
}
