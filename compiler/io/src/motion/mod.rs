//! `move_to_vertex`: has the vertex shader do arithmetic that the fragment shader would repeat for each pixel.
//!
//! **Invariant.** A value moves only if interpolating it gives what computing it from interpolated inputs would, in
//! real numbers. That holds for anything made of uniforms and flat inputs, which comes back flat, and for a sum of
//! inputs that are interpolated alike, times factors that are the same at every vertex of the primitive.
//!
//! ```text
//! vertex                    fragment                     vertex                      fragment
//! uv = ...                  p = uv * size - 0.5    =>    uv = ...
//!                           g = 1 / sqrt(gamma)          p = uv * size - 0.5         p, interpolated
//!                                                        g = 1 / sqrt(gamma)         g, flat
//! ```
//!
//! `class.rs` finds what may move, and `choose.rs` what is worth a varying.

mod choose;
mod class;

use crate::link::{load_generic, same_resource};
use crate::passthrough::{LOCATIONS, locations_used, word_at};
use crate::{IoError, Written, channel_of, channels_written};
use alloc::{collections::BTreeMap, vec::Vec};
use arrayvec::ArrayVec;
use class::Class;
use hashbrown::HashMap;
use qpuc_abi::Channel;
use qpuc_ir::{
    Barycentric, Emit, EntityRef, Function, Interpolation, IoKind, Marks, Op, Sampling, Shader, Slot, Step, Type,
    Value, rewrite_where,
};

/// The most varyings that are added. Each holds a register from the fragment shader's start.
const MOST_ADDED: usize = 8;
/// The varyings that clip and cull distances may need.
const KEPT_FOR_DISTANCES: usize = 16;

/// What the pass must know of the GPU.
#[derive(Clone, Copy, Debug)]
pub struct Prices {
    /// How many varyings it has.
    pub varyings: u32,
    /// How many machine operations an instruction takes.
    pub operations: fn(&Function, Value) -> u32,
}

/// Both shaders are optimised, and no stage is between them. It says if it has left dead code in the fragment shader.
pub fn move_to_vertex(vertex: &mut Shader, fragment: &mut Shader, prices: Prices) -> Result<bool, IoError> {
    let inputs = fragment.main.iter().filter(|(_, inst)| matches!(inst.op, Op::LoadIo(_))).count();
    let first_free = locations_used(&vertex.main).max(locations_used(&fragment.main));
    if inputs + MOST_ADDED + KEPT_FOR_DISTANCES > prices.varyings as usize || first_free + MOST_ADDED as u32 > LOCATIONS
    {
        return Ok(false);
    }
    let written = channels_written(vertex)?;
    if written.get(&Channel::Position(3)).is_some_and(|w| w.constant.is_some()) {
        drop_perspective(&mut fragment.main);
    }
    let classes = class::classify(&fragment.main, &vertex.main, &written);
    let chosen = choose::choose(&fragment.main, &classes, prices.operations);
    if chosen.is_empty() {
        return Ok(false);
    }
    let places = compute_in_vertex(vertex, fragment, &written, &chosen, first_free as u8);
    rewrite_where(
        &mut fragment.main,
        |_, value| chosen.contains(value),
        |rewriter, _, _| {
            let (location, component) = places[&rewriter.current];
            let (kind, selector) = match classes[rewriter.current] {
                Class::Linear(at) => {
                    (IoKind::InterpolatedInput, Some(rewriter.emit(Op::Barycentric(at), Type::B32, &[])))
                }
                _ => (IoKind::Input, None),
            };
            let io = word_at((Slot::Generic(location), component), kind);
            Step::Replace(load_generic(rewriter, io, selector.as_slice(), location, component))
        },
    );
    Ok(true)
}

/// Where W is constant, perspective changes nothing, and each varying can do without its multiply.
fn drop_perspective(fragment: &mut Function) {
    for value in fragment.values() {
        if let Op::Barycentric(Barycentric { interpolation: how @ Interpolation::Smooth, sampling: Sampling::Center }) =
            &mut fragment.inst_mut(value).op
        {
            *how = Interpolation::NoPerspective;
        }
    }
}

/// Adds the chosen values to the vertex shader's outputs, and gives the location and component of each.
fn compute_in_vertex(
    vertex: &mut Shader,
    fragment: &Shader,
    written: &BTreeMap<Channel, Written>,
    chosen: &Marks<Value>,
    first_free: u8,
) -> BTreeMap<Value, (u8, u8)> {
    let (from, to) = (&fragment.main, &mut vertex.main);
    let end = to[Value::new(to.len() - 1)];
    to.truncate(to.len() - 1);
    let (mut moved, mut places) = (from.table(Value::new(0)), BTreeMap::new());
    // Each arm of the fragment shader has its own instructions for a value, but one varying serves them all.
    let (mut copies, mut outputs) = (HashMap::new(), Vec::new());
    for value in with_operands(from, chosen).iter() {
        let mut inst = from[value];
        if let Some(channel) = channel_of(from, value) {
            moved[value] = written[&channel].values[0].1;
            continue;
        }
        if let Op::Resource(id) = &mut inst.op {
            *id = same_resource(&mut vertex.resources, &fragment.resources[*id]);
        }
        let args: ArrayVec<Value, 4> = from.args(value).iter().map(|&arg| moved[arg]).collect();
        // A line of the fragment shader would name the wrong source.
        let copy = copies.entry((inst.op, inst.ty, args.clone()));
        moved[value] = *copy.or_insert_with(|| to.push(inst.op, inst.ty, &args, inst.exact, end.line));
        if chosen.contains(value) {
            let number = outputs.iter().position(|&output| output == moved[value]).unwrap_or_else(|| {
                outputs.push(moved[value]);
                outputs.len() - 1
            });
            places.insert(value, place(first_free, number));
        }
    }
    let offset = to.push(Op::Const(0), Type::B32, &[], false, end.line);
    for (number, &output) in outputs.iter().enumerate() {
        let (location, component) = place(first_free, number);
        let io = word_at((Slot::Generic(location), component), IoKind::Output);
        to.push(Op::StoreIo(io), Type::VOID, &[output, offset], false, end.line);
    }
    to.push(end.op, end.ty, &[], false, end.line);
    places
}

fn place(first_location: u8, number: usize) -> (u8, u8) {
    (first_location + (number / 4) as u8, (number % 4) as u8)
}

/// The values, and all that they are made of as far back as the inputs.
fn with_operands(function: &Function, values: &Marks<Value>) -> Marks<Value> {
    let mut all = values.clone();
    for (value, inst) in function.iter().rev() {
        if all.contains(value) && !matches!(inst.op, Op::LoadIo(_)) {
            all.extend(function.args(value).iter().copied());
        }
    }
    all
}
