//! Which word of the interface an instruction names, and what a shader stores to each.

use crate::IoError;
use alloc::{collections::BTreeMap, vec::Vec};
use qpuc_abi::Channel;
use qpuc_ir::{Function, Op, Shader, Slot, Stage, Value, XfbRange};

/// The slot and component of an instruction that loads or stores one word at a constant offset.
pub fn place_of(function: &Function, value: Value) -> Option<(Slot, u8)> {
    let (inst, args) = (&function[value], function.args(value));
    let (io, ty) = match &inst.op {
        Op::LoadIo(io) => (io, inst.ty),
        Op::StoreIo(io) => (io, function[args[0]].ty),
        _ => return None,
    };
    let offset = function.constant(*args.last()?).filter(|_| ty == qpuc_ir::Type::B32)?;
    Some((io.semantics.location.advanced(offset as u32)?, io.component))
}

/// The same as a channel, if it is one that can pass between stages on a GPU.
pub fn channel_of(function: &Function, value: Value) -> Option<Channel> {
    let (slot, component) = place_of(function, value)?;
    Some(match slot {
        Slot::Position => Channel::Position(component),
        Slot::PointSize => Channel::PointSize,
        Slot::ClipDistance(slot) => Channel::ClipDistance(4 * slot + component),
        Slot::CullDistance(slot) => Channel::CullDistance(4 * slot + component),
        Slot::Layer => Channel::Layer,
        Slot::Viewport => Channel::Viewport,
        Slot::PrimitiveId => Channel::PrimitiveId,
        Slot::Generic(location) => Channel::Generic { location, component },
        _ => return None,
    })
}

/// The channels that a shader loads from the stage before, or as attributes, in order.
pub fn channels_read(shader: &Shader) -> Vec<Channel> {
    let loads = shader.main.iter().filter(|(_, inst)| matches!(&inst.op, Op::LoadIo(io) if !io.kind.is_output()));
    let mut channels = Vec::with_capacity(32);
    channels.extend(loads.filter_map(|(value, _)| channel_of(&shader.main, value)));
    qpuc_ir::sort(&mut channels);
    channels.dedup();
    channels
}

/// What a shader stores to one channel.
#[derive(Clone, Debug)]
pub struct Written {
    /// One of the stores.
    pub store: Value,
    /// Each value, with the number of `emit_vertex` instructions that come before its store.
    pub values: Vec<(u32, Value)>,
    /// Its bits, if they are the same for every vertex.
    pub constant: Option<u32>,
    /// The first channel that always has the same value: often this one.
    pub original: Channel,
    pub captured: Option<XfbRange>,
}

/// The outputs of a vertex or geometry shader, after `buffer_outputs`. A store of an undefined value counts as none.
pub fn channels_written(shader: &Shader) -> Result<BTreeMap<Channel, Written>, IoError> {
    let function = &shader.main;
    let mut written = BTreeMap::<Channel, Written>::new();
    let (mut depth, mut vertex, mut awaits_emit) = (0, 0, false);
    for (store, inst) in function.iter() {
        let not_flat = || IoError::NotFlat { line: inst.line };
        match &inst.op {
            Op::If | Op::Block | Op::Loop | Op::Else | Op::End if awaits_emit => return Err(not_flat()),
            Op::If | Op::Block | Op::Loop => depth += 1,
            Op::End => depth -= 1,
            Op::EmitVertex { .. } => (vertex, awaits_emit) = (vertex + 1, false),
            Op::StoreIo(io) => {
                awaits_emit = shader.stage == Stage::Geometry;
                let channel = channel_of(function, store).filter(|_| awaits_emit || depth == 0).ok_or_else(not_flat)?;
                let value = function.args(store)[0];
                let captured = Some(io.xfb[usize::from(io.component)]).filter(|range| range.length != 0);
                if function[value].op != Op::Undef || captured.is_some() {
                    let new = Written { store, values: Vec::new(), constant: None, original: channel, captured };
                    written.entry(channel).or_insert(new).values.push((vertex, value));
                }
            }
            _ => {}
        }
    }
    let mut originals = BTreeMap::new();
    for (&channel, Written { values, constant, original, .. }) in &mut written {
        let first = function.constant(values[0].1);
        *constant = first
            .filter(|_| values.iter().all(|&(_, value)| function.constant(value) == first))
            .map(|bits| bits as u32);
        if matches!(channel, Channel::Generic { .. }) {
            *original = *originals.entry(&*values).or_insert(channel);
        }
    }
    Ok(written)
}
