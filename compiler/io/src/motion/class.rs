//! How each value of a fragment shader varies across a primitive.

use crate::{Written, channel_of};
use alloc::{collections::BTreeMap, vec::Vec};
use qpuc_abi::Channel;
use qpuc_ir::{
    AluOp, Barycentric, Effects, Function, ImageOp, Interpolation, IoKind, Marks, Op, PrimaryMap, Sampling, Space,
    SystemValue, Value,
};

/// A constant factor below this does not make a varying overflow.
const MODERATE: f32 = 1e12;

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Class {
    /// The same throughout the draw.
    Uniform,
    /// The same at each vertex of the primitive.
    Shared,
    /// What it is at the provoking vertex.
    Flat,
    /// Interpolated from what it is at the vertices.
    Linear(Barycentric),
    /// Anything else, which only the fragment shader can compute.
    Pixel,
}

pub(super) type Classes = PrimaryMap<Value, Class>;

impl Class {
    fn is_same_at_each_vertex(self) -> bool {
        matches!(self, Self::Uniform | Self::Shared)
    }

    /// The class of any function of two values.
    fn join(self, other: Self) -> Self {
        match (self, other) {
            (Self::Linear(_) | Self::Pixel, _) | (_, Self::Linear(_) | Self::Pixel) => Self::Pixel,
            (Self::Flat, _) | (_, Self::Flat) => Self::Flat,
            (Self::Shared, _) | (_, Self::Shared) => Self::Shared,
            (Self::Uniform, Self::Uniform) => Self::Uniform,
        }
    }
}

pub(super) fn classify(fragment: &Function, vertex: &Function, written: &BTreeMap<Channel, Written>) -> Classes {
    let (shared, ramps, skippable) = (same_at_each_vertex(vertex), ramps(fragment), skippable_loads(fragment));
    let mut classes = fragment.table(Class::Pixel);
    for (value, inst) in fragment.iter() {
        let args = fragment.args(value);
        let is_fixed = |&arg: &Value| matches!(fragment[arg].op, Op::Const(_) | Op::Resource(_));
        let has_fixed_place = || args.iter().all(|arg| is_fixed(arg) && classes[*arg] == Class::Uniform);
        classes[value] = match &inst.op {
            Op::Const(_) => Class::Uniform,
            Op::Alu(op) if !inst.exact && matches!(inst.ty.bits, 1 | 32) => match of_arithmetic(*op, args, &classes) {
                Class::Linear(_) if ramps.contains(value) && may_overflow(fragment, value) => Class::Pixel,
                class => class,
            },
            Op::Extract(_) => classes[args[0]],
            Op::Resource(_) if has_fixed_place() => Class::Uniform,
            Op::Image(image) if image.op == ImageOp::Size && has_fixed_place() => Class::Uniform,
            Op::Load(memory)
                if (memory.space == Space::Push || memory.space == Space::Ubo && !skippable.contains(value))
                    && inst.op.effects() == Effects::Guarded
                    && inst.ty.bits == 32
                    && has_fixed_place() =>
            {
                Class::Uniform
            }
            Op::LoadIo(io) => {
                let channel = channel_of(fragment, value).filter(|channel| matches!(channel, Channel::Generic { .. }));
                let output = channel.and_then(|channel| written.get(&channel));
                let is_shared = output.map(|output| shared.contains(output.values[0].1));
                is_shared.map_or(Class::Pixel, |is_shared| of_input(io.kind, &fragment[args[0]].op, is_shared))
            }
            _ => Class::Pixel,
        };
    }
    classes
}

/// An input that is read at a sample stays as it is, since that read asks for the shader to run for each sample.
fn of_input(kind: IoKind, selector: &Op, is_shared: bool) -> Class {
    let class = match (kind, selector) {
        (IoKind::Input, _) => Class::Flat,
        (IoKind::InterpolatedInput, &Op::Barycentric(at))
            if matches!(at.interpolation, Interpolation::Smooth | Interpolation::NoPerspective)
                && matches!(at.sampling, Sampling::Center | Sampling::Centroid) =>
        {
            Class::Linear(at)
        }
        _ => return Class::Pixel,
    };
    if is_shared { Class::Shared } else { class }
}

fn of_arithmetic(op: AluOp, args: &[Value], classes: &Classes) -> Class {
    let (first, last) = (classes[args[0]], classes[args[args.len() - 1]]);
    match (op, first, last) {
        (AluOp::Fadd | AluOp::Fsub | AluOp::Fneg, Class::Linear(_), _) if first == last => first,
        (AluOp::Fadd | AluOp::Fsub | AluOp::Fmul, Class::Linear(at), other)
        | (AluOp::Fadd | AluOp::Fsub | AluOp::Fmul, other, Class::Linear(at))
            if other.is_same_at_each_vertex() =>
        {
            Class::Linear(at)
        }
        _ => args.iter().fold(Class::Uniform, |class, &arg| class.join(classes[arg])),
    }
}

/// The loads that a branch may go round. A buffer need not be long enough for those, or even be bound.
fn skippable_loads(fragment: &Function) -> Marks<Value> {
    // `skipped` is the outermost open construct whose remainder may not run.
    let (mut loads, mut open, mut skipped) = (Marks::new(fragment.len()), Vec::new(), None);
    for (value, inst) in fragment.iter() {
        match inst.op {
            Op::If | Op::Block | Op::Loop => {
                open.push(value);
                skipped = skipped.or((inst.op == Op::If).then_some(value));
            }
            Op::Exit(target) | Op::Continue(target) => skipped = Some(target.min(skipped.unwrap_or(target))),
            Op::End => {
                let closed = open.pop();
                skipped = skipped.filter(|&opener| Some(opener) != closed);
            }
            Op::Load(_) => loads.set(value, skipped.is_some()),
            _ => {}
        }
    }
    loads
}

/// The values that lead to a clamp, a comparison or the like, which makes a number of an infinity.
///
/// `clamp((x - edge) / width, 0, 1)` is a sharp step when the width is 0. But between infinite vertices there is only NaN.
fn ramps(fragment: &Function) -> Marks<Value> {
    use AluOp::{
        Fabs, Fadd, Fexp2, Ffloor, Fle, Flt, Fmax, Fmin, Fmul, Fneg, Frcp, Frsqrt, Fsign, Fsqrt, Fsub, Select,
    };
    let mut ramps = Marks::new(fragment.len());
    for value in fragment.values().rev() {
        match fragment.alu(value) {
            // The fraction of an infinity is NaN in any case, and so is an infinite vector once normalised.
            Some((Fsub, &[_, whole])) if fragment[whole].op == Op::Alu(Ffloor) => {}
            Some((Fmul, args)) if args.iter().any(|&arg| fragment[arg].op == Op::Alu(Frsqrt)) => {}
            Some((Fadd | Fsub | Fmul | Fneg | Fabs | Fsqrt | Select, args)) if ramps.contains(value) => {
                ramps.extend(args.iter().copied());
            }
            Some((Fmin | Fmax | Flt | Fle | Fsign | Fexp2 | Frcp, args)) => ramps.extend(args.iter().copied()),
            _ => {}
        }
    }
    ramps
}

/// Whether it is a product by a factor that may be huge or infinite.
fn may_overflow(function: &Function, value: Value) -> bool {
    let Some((AluOp::Fmul, args)) = function.alu(value) else { return false };
    let mut constants = args.iter().filter_map(|&arg| function.constant(arg));
    !constants.any(|bits| (-MODERATE..MODERATE).contains(&f32::from_bits(bits as u32)))
}

/// The values of a vertex shader that depend on the draw and the instance, but not on the vertex.
fn same_at_each_vertex(vertex: &Function) -> Marks<Value> {
    use SystemValue::{BaseInstance, BaseVertex, DrawIndex, InstanceIndex, ViewIndex};
    let mut shared = Marks::new(vertex.len());
    for (value, inst) in vertex.iter() {
        let follows_operands = match inst.op {
            Op::System(system, _) => {
                matches!(system, InstanceIndex | BaseInstance | BaseVertex | DrawIndex | ViewIndex)
            }
            Op::Load(_) | Op::Image(_) => inst.op.effects() == Effects::Guarded,
            Op::Const(_) | Op::Alu(_) | Op::Vec | Op::Extract(_) | Op::Resource(_) => true,
            _ => false,
        };
        if follows_operands && vertex.args(value).iter().all(|&arg| shared.contains(arg)) {
            shared.insert(value);
        }
    }
    shared
}
