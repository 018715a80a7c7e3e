//! The queue of varyings: which to declare, reading them, and interpolating away from the shading position.
//!
//! Each entry gives a term V, which is linear across the screen, and a constant C. The value is `V * W + C`, or
//! `V + C` without perspective.

use super::{Rasterised, shading_position};
use crate::family::FragmentLowering;
use crate::stage::{current_channel, machine, machine_value};
use crate::{Context, LowerError};
use alloc::{format, vec::Vec};
use core::mem::take;
use qpuc_abi::{Channel, FragmentLaunch, Interpolation, Topology, Varying};
use qpuc_ir::{
    AluOp, Barycentric, Emit, Function, IoKind, MachineOp, MachineValue, Op, Rewriter, Sampling, SystemValue, Type,
    Value, VaryingMode, table,
};

/// The four samples' positions in eighths of a pixel: x, then y, with a hexadecimal digit for each sample.
const SAMPLE_EIGHTHS: [u32; 2] = [0x5173, 0x7531];
/// How many lookups have their coordinates read ahead of the other varyings.
const URGENT_LOOKUPS: usize = 2;
const ALL_SAMPLES: u64 = 0xf;

/// What one load needs.
struct Request {
    varying: Varying,
    /// Where the shader must work out the value, if the hardware cannot.
    moved_to: Option<Sampling>,
}

/// The varyings that a shader declares.
pub(super) struct Plan {
    /// In the order they are read, and whether each is also evaluated elsewhere in the pixel.
    declared: Vec<(Varying, bool)>,
    /// The positions in that list of the clip distances and cull flags to test.
    tests: Vec<usize>,
    hardware_primitive_id: bool,
    point_coord: bool,
    /// Entries that come first although nothing wants them.
    unwanted: u8,
    multisample: bool,
    sample_shading: bool,
}

/// The loads of varyings, in the order to read them. The coordinates of the first few lookups come first, so that the
/// other varyings are read while those lookups are under way. Among them the first coordinate comes last, as writing
/// it launches the lookup.
fn loads_by_urgency(function: &Function, reverses_coordinates: bool) -> Vec<Value> {
    const NO_LOOKUP: u32 = u32::MAX;
    // Twice the position of the first urgent lookup that depends on each value, and one more if only by that coordinate.
    let mut needed_by = table(function.len(), NO_LOOKUP);
    let mut last = 0;
    for (lookup, _) in function.iter().filter(|(_, inst)| matches!(inst.op, Op::Image(_))).take(URGENT_LOOKUPS) {
        last = lookup.as_u32();
        needed_by[lookup] = 2 * last;
    }
    for value in (0..=last).rev().map(Value::from_u32) {
        let lookup = needed_by[value];
        let mut launches = !reverses_coordinates && matches!(function[value].op, Op::Vec);
        for &arg in function.args(value) {
            needed_by[arg] = needed_by[arg].min(lookup | u32::from(take(&mut launches)));
        }
    }
    let mut loads = Vec::with_capacity(32);
    loads.extend(function.values().filter(|&value| matches!(function[value].op, Op::LoadIo(_))));
    let rank = |&load: &Value| {
        let is_reversed = reverses_coordinates && needed_by[load] != NO_LOOKUP;
        (needed_by[load], if is_reversed { u32::MAX - load.as_u32() } else { load.as_u32() })
    };
    qpuc_ir::sort_by(&mut loads, |a, b| rank(a).cmp(&rank(b)));
    loads
}

impl Plan {
    pub fn new<F: FragmentLowering>(
        function: &Function,
        context: &Context<'_>,
        rasterised: Rasterised<'_>,
        launch: &mut FragmentLaunch,
    ) -> Result<Self, LowerError> {
        let reads_point_coord = function.any(|op| matches!(op, Op::System(SystemValue::PointCoord, _)));
        let loads = loads_by_urgency(function, F::REVERSES_COORDINATES);
        let mut plan = Self {
            declared: Vec::with_capacity(loads.len()),
            tests: Vec::new(),
            hardware_primitive_id: false,
            point_coord: reads_point_coord && rasterised.topology == Topology::Points,
            unwanted: F::unwanted_varyings(rasterised.topology, reads_point_coord),
            multisample: context.state.multisample,
            sample_shading: launch.sample_shading,
        };
        for load in loads {
            let inst = &function[load];
            let channel = qpuc_io::channel_of(function, load).ok_or(qpuc_io::IoError::NotFlat { line: inst.line })?;
            if channel == Channel::PrimitiveId && !rasterised.outputs.contains(&channel) {
                F::check_primitive_id().map_err(|error| error.at(inst.line))?;
                plan.hardware_primitive_id = true;
            } else {
                let Request { varying, moved_to } = plan.request(function, load, channel)?;
                F::check_interpolation(varying.interpolation).map_err(|error| error.at(inst.line))?;
                plan.declare(varying, moved_to.is_some());
            }
        }
        for plane in (0..8).filter(|_| !rasterised.is_cut) {
            if rasterised.outputs.contains(&Channel::ClipDistance(plane))
                || context.state.user_clip_planes >> plane & 1 != 0
            {
                let position = plan.declare(Varying::new(Channel::ClipDistance(plane), Interpolation::Smooth), false);
                plan.tests.push(position);
            }
            if rasterised.outputs.contains(&Channel::CullDistance(plane)) {
                let position = plan.declare(Varying::new(Channel::CullFlag(plane), F::CULL_FLAG), false);
                plan.tests.push(position);
            }
        }
        LowerError::check_limit("varying components", plan.declared.len() as u32, context.target.limits().varyings)?;
        launch.varyings = plan.declared.iter().map(|&(varying, _)| varying).collect();
        (launch.reads_primitive_id, launch.reads_point_coord) = (plan.hardware_primitive_id, plan.point_coord);
        Ok(plan)
    }

    pub fn discards(&self) -> bool {
        !self.tests.is_empty()
    }

    fn position(&self, varying: Varying) -> Option<usize> {
        self.declared.iter().position(|&(declared, _)| declared == varying)
    }

    fn declare(&mut self, varying: Varying, is_moved: bool) -> usize {
        let position = self.position(varying).unwrap_or_else(|| {
            self.declared.push((varying, false));
            self.declared.len() - 1
        });
        self.declared[position].1 |= is_moved;
        position
    }

    fn request(&self, function: &Function, load: Value, channel: Channel) -> Result<Request, LowerError> {
        let request = |interpolation, moved_to| Ok(Request { varying: Varying::new(channel, interpolation), moved_to });
        let line = function[load].line;
        let Barycentric { interpolation, sampling } = match (function[load].op, function[function.args(load)[0]].op) {
            (Op::LoadIo(io), _) if io.kind == IoKind::Input => return request(Interpolation::Flat, None),
            (_, Op::Barycentric(barycentric)) => barycentric,
            _ => return Err(LowerError::invalid(format!("a fragment shader cannot load {channel} this way")).at(line)),
        };
        let interpolation = match interpolation {
            qpuc_ir::Interpolation::Smooth => Interpolation::Smooth,
            qpuc_ir::Interpolation::NoPerspective => Interpolation::NoPerspective,
            _ => return request(Interpolation::Flat, None),
        };
        match sampling {
            Sampling::AtOffset => request(interpolation, Some(sampling)),
            // With one sample, it and the centroid are the pixel's centre.
            _ if !self.multisample => request(interpolation, None),
            Sampling::Centroid if interpolation == Interpolation::Smooth => request(Interpolation::Centroid, None),
            Sampling::Centroid | Sampling::AtSample => request(interpolation, Some(sampling)),
            _ => request(interpolation, None),
        }
    }

    /// Empties the queue.
    pub fn read(&self, builder: &mut impl Emit) -> Varyings<'_> {
        (0..self.unwanted).for_each(|_| _ = next(builder, Interpolation::Flat));
        let primitive_id = self.hardware_primitive_id.then(|| next(builder, Interpolation::Flat));
        let point_coord = self.point_coord.then(|| [(); 2].map(|()| next(builder, Interpolation::Smooth)));
        let mut read = Vec::with_capacity(self.declared.len());
        for &(varying, is_moved) in &self.declared {
            read.push(match is_moved {
                true => builder.emit(Op::Machine(MachineOp::Varying(VaryingMode::Terms)), Type::vector(32, 2), &[]),
                false => next(builder, varying.interpolation),
            });
        }
        // Derivatives are taken here, where the whole quad runs.
        let entries = Vec::from_iter(read.into_iter().map(|value| match builder.ty(value).components {
            1 => Entry::Value(value),
            _ => {
                let (v, c) = (builder.extract(value, 0), builder.extract(value, 1));
                Entry::Terms { v: Plane::through(builder, v), c }
            }
        }));
        let inverse_w = self.declared.iter().any(|&(_, is_moved)| is_moved).then(|| {
            let w = machine_value(builder, MachineValue::FragW);
            let inverse_w = builder.alu(AluOp::Frcp, &[w]);
            Plane::through(builder, inverse_w)
        });
        Varyings { plan: self, entries, primitive_id, point_coord, inverse_w }
    }
}

fn next(builder: &mut impl Emit, interpolation: Interpolation) -> Value {
    let w = match interpolation {
        Interpolation::Smooth => machine_value(builder, MachineValue::FragW),
        Interpolation::Centroid => machine_value(builder, MachineValue::CentroidW),
        Interpolation::NoPerspective => return machine(builder, MachineOp::Varying(VaryingMode::Linear), &[]),
        _ => return machine(builder, MachineOp::Varying(VaryingMode::Flat), &[]),
    };
    machine(builder, MachineOp::Varying(VaryingMode::Perspective), &[w])
}

/// Something that is linear across the screen.
#[derive(Clone, Copy)]
struct Plane {
    here: Value,
    slopes: [Value; 2],
}

impl Plane {
    fn through(builder: &mut impl Emit, here: Value) -> Self {
        Self { here, slopes: [Op::Ddx, Op::Ddy].map(|op| builder.emit(op, Type::B32, &[here])) }
    }

    fn at(self, builder: &mut impl Emit, distances: [Value; 2]) -> Value {
        self.slopes.into_iter().zip(distances).fold(self.here, |sum, (slope, distance)| {
            let change = builder.fmul(slope, distance);
            builder.fadd(sum, change)
        })
    }
}

#[derive(Clone, Copy)]
enum Entry {
    Value(Value),
    Terms { v: Plane, c: Value },
}

/// The varyings, once read.
pub(super) struct Varyings<'a> {
    plan: &'a Plan,
    entries: Vec<Entry>,
    primitive_id: Option<Value>,
    point_coord: Option<[Value; 2]>,
    inverse_w: Option<Plane>,
}

impl Varyings<'_> {
    /// The result of the current instruction, a load.
    pub fn load(&self, rewriter: &mut Rewriter<'_>, coverage: Value) -> Result<Value, LowerError> {
        let channel = current_channel(rewriter)?;
        if let (Channel::PrimitiveId, Some(id)) = (channel, self.primitive_id) {
            return Ok(id);
        }
        let Request { varying, moved_to } = self.plan.request(rewriter.old, rewriter.current, channel)?;
        let position = self.plan.position(varying).expect("the plan declares what each load requests");
        let distances = moved_to.map(|sampling| [0, 1].map(|axis| self.distance(rewriter, sampling, axis, coverage)));
        Ok(self.evaluate(rewriter, position, distances))
    }

    /// How far the current load's place is from the shading position, in pixels.
    fn distance(&self, rewriter: &mut Rewriter<'_>, sampling: Sampling, axis: u8, coverage: Value) -> Value {
        let operands = rewriter.old.args(rewriter.old.args(rewriter.current)[0]);
        let from_center = match sampling {
            Sampling::AtOffset => rewriter.moved(operands[usize::from(axis)]),
            Sampling::AtSample => sample_offset(rewriter, rewriter.moved(operands[0]), axis),
            // The centre if the pixel is covered, and otherwise the last sample that is.
            _ => {
                let (top, zeros) = (rewriter.word(31), rewriter.alu(AluOp::Clz, &[coverage]));
                let last = rewriter.isub(top, zeros);
                let (center, offset) = (rewriter.float(32, 0.0), sample_offset(rewriter, last, axis));
                let is_covered = rewriter.with_constant(AluOp::Ieq, coverage, ALL_SAMPLES);
                rewriter.select(is_covered, center, offset)
            }
        };
        if !self.plan.sample_shading {
            return from_center;
        }
        let (place, here) = (rewriter.with_float(AluOp::Fadd, from_center, 0.5), shading_position(rewriter, axis));
        rewriter.fsub(place, here)
    }

    fn evaluate(&self, builder: &mut impl Emit, position: usize, distances: Option<[Value; 2]>) -> Value {
        let (v, c) = match self.entries[position] {
            Entry::Value(value) => return value,
            Entry::Terms { v, c } => (distances.map_or(v.here, |distances| v.at(builder, distances)), c),
        };
        if self.plan.declared[position].0.interpolation == Interpolation::NoPerspective {
            return builder.fadd(v, c);
        }
        let w = match self.inverse_w.zip(distances) {
            Some((inverse_w, distances)) => {
                let inverse_w = inverse_w.at(builder, distances);
                builder.alu(AluOp::Frcp, &[inverse_w])
            }
            None => machine_value(builder, MachineValue::FragW),
        };
        let product = builder.fmul(v, w);
        builder.fadd(product, c)
    }

    /// The hardware's t runs upwards, and Vulkan's downwards. Other primitives have no point coordinate.
    pub fn point_coord(&self, builder: &mut impl Emit, axis: u8) -> Value {
        match (self.point_coord, axis) {
            (None, _) => builder.word(0),
            (Some([s, _]), 0) => s,
            (Some([_, t]), _) => {
                let one = builder.float(32, 1.0);
                builder.fsub(one, t)
            }
        }
    }

    /// A test that holds where a clip distance is negative, or where a cull distance is negative at every vertex. The cull
    /// flag is 0 at those vertices, so it is then 0 here and level; on an edge between two of them it is only 0.
    pub fn clip_and_cull(&self, builder: &mut impl Emit) -> Option<Value> {
        let mut rejected = None;
        for &position in &self.plan.tests {
            let value = self.evaluate(builder, position, None);
            let is_outside = if let Channel::CullFlag(_) = self.plan.declared[position].0.channel {
                let Plane { here, slopes } = Plane::through(builder, value);
                let [here, x, y] = [here, slopes[0], slopes[1]].map(|part| builder.fabs(part));
                let largest = [x, y].into_iter().fold(here, |largest, slope| builder.fmax(largest, slope));
                builder.with_float(AluOp::Feq, largest, 0.0)
            } else {
                builder.with_float(AluOp::Flt, value, 0.0)
            };
            rejected = Some(rejected.map_or(is_outside, |earlier| builder.or(earlier, is_outside)));
        }
        rejected
    }
}

/// A sample's distance from the pixel's centre.
fn sample_offset(builder: &mut impl Emit, sample: Value, axis: u8) -> Value {
    let (table, shift) =
        (builder.word(SAMPLE_EIGHTHS[usize::from(axis)]), builder.with_constant(AluOp::Shl, sample, 2));
    let digits = builder.ushr(table, shift);
    let digit = builder.with_constant(AluOp::And, digits, 7);
    let eighths = builder.alu(AluOp::I2f, &[digit]);
    let position = builder.with_float(AluOp::Fmul, eighths, 0.125);
    builder.with_float(AluOp::Fsub, position, 0.5)
}
