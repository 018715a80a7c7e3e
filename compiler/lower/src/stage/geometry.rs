//! Geometry shaders. Each lane's output is a word that counts its vertices, a word for each vertex that it may emit,
//! and then those vertices' rows.

use super::cut::Cutter;
use super::rows::{Rows, load_row, output_word};
use super::{SECTOR_ROWS, common_system_value, current_channel, local, machine, machine_value};
use crate::{Context, LowerError};
use alloc::{collections::BTreeMap, vec::Vec};
use qpuc_abi::{Channel, GeometryLaunch, Output, OutputSource, Topology, Uniform};
use qpuc_ir::{
    AluOp, Emit, MachineOp, MachineValue, Op, Primitive, Rewriter, Shader, Step, SystemValue, Type, Value, VarId,
    try_rewrite,
};

pub fn topology_of(primitive: Primitive) -> Topology {
    match primitive {
        Primitive::Points => Topology::Points,
        Primitive::Lines => Topology::Lines,
        Primitive::LinesAdjacency => Topology::LinesAdjacency,
        Primitive::Triangles => Topology::Triangles,
        Primitive::TrianglesAdjacency => Topology::TrianglesAdjacency,
    }
}

/// Leaves locals, for `variables_to_ssa` to remove. The segment's size is for 16 lanes until `fit_vpm` narrows it.
pub fn lower_geometry(
    shader: &mut Shader,
    context: &mut Context<'_>,
    rows: &Rows,
) -> Result<GeometryLaunch, LowerError> {
    let mut info =
        shader.geometry.ok_or_else(|| LowerError::invalid("a geometry shader must declare its primitives"))?;
    let cutter = rows.cut.as_ref().map(|cut| Cutter::new(shader, cut, info.output));
    info.max_vertices = cutter.as_ref().map_or(info.max_vertices, |cutter| cutter.most_vertices(info.max_vertices));
    let limits = context.target.limits();
    LowerError::check_limit("geometry shader invocations", info.invocations, limits.geometry_invocations)?;
    LowerError::check_limit("VPM rows for a vertex", rows.layout.rows, limits.vertex_rows)?;
    let output_rows = 1 + u64::from(info.max_vertices) * u64::from(1 + rows.layout.rows);
    let one_lane_rows = 16 * SECTOR_ROWS * limits.geometry_sectors;
    LowerError::check_limit("VPM rows for a geometry shader's output", output_rows, one_lane_rows)?;

    let inputs = qpuc_io::channels_read(shader);
    let mut launch =
        GeometryLaunch::new(topology_of(info.input), topology_of(info.output), info.invocations, info.max_vertices);
    launch.reads_primitive_id = shader.main.any(|op| matches!(op, Op::System(SystemValue::PrimitiveId, _)));
    launch.inputs = (0..).zip(&inputs).map(|(row, &channel)| Output::new(channel, OutputSource::Row(row))).collect();
    launch.clips = cutter.as_ref().is_some_and(|cutter| cutter.planes() != 0);
    launch.layout = rows.layout.clone();
    launch.segment_sectors = (output_rows as u32).div_ceil(SECTOR_ROWS);

    let mut emitter = Emitter {
        rows,
        max_vertices: info.max_vertices,
        emitted: local(shader, Type::B32, 0),
        starts_primitive: local(shader, Type::B32, 1),
        outputs: BTreeMap::new(),
    };
    let mut primitive_id = None;
    try_rewrite(&mut shader.main, |rewriter, inst, args| {
        // It arrives in the row where the count of vertices will go.
        if launch.reads_primitive_id && primitive_id.is_none() {
            primitive_id = Some(load_row(rewriter, 0));
        }
        let replacement = match inst.op {
            Op::System(SystemValue::PrimitiveId, _) => primitive_id,
            Op::System(SystemValue::InvocationId, _) => Some(machine_value(rewriter, MachineValue::Invocation)),
            Op::System(system, _) => common_system_value(rewriter, context, system)?,
            Op::LoadIo(io) if io.kind.has_selector() => {
                let channel = current_channel(rewriter)?;
                let row = rewriter.word(inputs.partition_point(|&earlier| earlier < channel) as u32);
                Some(machine(rewriter, MachineOp::LoadVpm, &[row, args[0]]))
            }
            Op::LoadIo(_) => return Err(LowerError::invalid("a geometry shader's input needs a vertex").at(inst.line)),
            Op::StoreIo(_) => {
                let channel = current_channel(rewriter)?;
                launch.writes_layer |= channel == Channel::Layer;
                emitter.outputs.insert(channel, args[0]);
                return Ok(Step::Drop);
            }
            Op::EmitVertex { stream: 0 } => {
                match &cutter {
                    Some(cutter) => emitter.emit_remains(rewriter, context, cutter),
                    None => emitter.emit_vertex(rewriter, context, &[]),
                }
                emitter.outputs.clear();
                return Ok(Step::Drop);
            }
            Op::EndPrimitive { stream: 0 } => {
                cutter.iter().for_each(|cutter| cutter.end_strip(rewriter));
                emitter.end_primitive(rewriter);
                return Ok(Step::Drop);
            }
            Op::EmitVertex { .. } | Op::EndPrimitive { .. } => {
                let reason = "how a vertex's header names its stream is not known";
                return Err(LowerError::unsupported("a geometry stream other than 0", reason).at(inst.line));
            }
            Op::Return => {
                emitter.finish(rewriter);
                None
            }
            _ => None,
        };
        Ok(replacement.map_or(Step::Keep, Step::Replace))
    })?;
    Ok(launch)
}

pub(super) fn load(rewriter: &mut Rewriter<'_>, local: VarId) -> Value {
    let pointer = rewriter.emit(Op::Var(local), Type::B32, &[]);
    rewriter.emit(Op::LoadVar, Type::B32, &[pointer])
}

pub(super) fn store(rewriter: &mut Rewriter<'_>, local: VarId, value: Value) {
    let pointer = rewriter.emit(Op::Var(local), Type::B32, &[]);
    rewriter.effect(Op::StoreVar { write_mask: 1 }, &[pointer, value]);
}

struct Emitter<'a> {
    rows: &'a Rows,
    max_vertices: u32,
    emitted: VarId,
    /// Bit 0 of the next vertex's word.
    starts_primitive: VarId,
    /// What has been stored for the next vertex.
    outputs: BTreeMap<Channel, Value>,
}

impl Emitter<'_> {
    /// Emits what is left of the primitive that the next vertex completes, as a strip of its own.
    fn emit_remains(&mut self, rewriter: &mut Rewriter<'_>, context: &mut Context<'_>, cutter: &Cutter<'_>) {
        rewriter.builder.exact = true;
        let words = Vec::from_iter(cutter.channels().map(|it| output_word(rewriter, context, &self.outputs, it)));
        let remains = cutter.add_vertex(rewriter, &words);
        let (corners, added) = remains.strip.split_at(cutter.corners);
        self.end_primitive(rewriter);
        let mut emit = |rewriter: &mut Rewriter<'_>, points: &[Vec<Value>]| {
            for point in points {
                let (position, varyings) = cutter.evaluate(rewriter, &remains, point);
                self.outputs.extend((0..4).map(Channel::Position).zip(position));
                self.emit_vertex(rewriter, context, &varyings);
            }
        };
        rewriter.when(remains.exists, |rewriter| {
            emit(rewriter, corners);
            rewriter.when(remains.is_cut, |rewriter| emit(rewriter, added));
        });
    }

    fn emit_vertex(&self, rewriter: &mut Rewriter<'_>, context: &mut Context<'_>, varyings: &[Value]) {
        let vertex_rows = u64::from(self.rows.layout.rows);
        let emitted = load(rewriter, self.emitted);
        // A vertex beyond the declared maximum would land in another thread's segment.
        let fits = rewriter.with_constant(AluOp::Ult, emitted, self.max_vertices.into());
        rewriter.builder.exact = true;
        rewriter.when(fits, |rewriter| {
            let earlier_rows = rewriter.with_constant(AluOp::Umul24, emitted, vertex_rows);
            let first = rewriter.with_constant(AluOp::Iadd, earlier_rows, u64::from(self.max_vertices) + 1);
            self.rows.store(rewriter, context, &self.outputs, varyings, Some(first));

            let starts_primitive = load(rewriter, self.starts_primitive);
            let mut word = rewriter.with_constant(AluOp::Or, starts_primitive, vertex_rows << 8);
            if let Some(layer) = self.layer(rewriter, context) {
                let bits = rewriter.with_constant(AluOp::Shl, layer, 16);
                word = rewriter.or(word, bits);
            }
            let next = rewriter.with_constant(AluOp::Iadd, emitted, 1);
            rewriter.effect(Op::Machine(MachineOp::StoreVpm), &[next, word]);
            store(rewriter, self.emitted, next);
        });
        let zero = rewriter.word(0);
        store(rewriter, self.starts_primitive, zero);
    }

    /// The binner would write out of bounds for a layer beyond the framebuffer, so that becomes layer 0.
    fn layer(&self, rewriter: &mut Rewriter<'_>, context: &mut Context<'_>) -> Option<Value> {
        let layer = *self.outputs.get(&Channel::Layer).filter(|&&layer| rewriter.function()[layer].op != Op::Undef)?;
        let (layers, zero) = (context.uniform(rewriter, Uniform::FramebufferLayers), rewriter.word(0));
        let exists = rewriter.ult(layer, layers);
        Some(rewriter.select(exists, layer, zero))
    }

    fn end_primitive(&self, rewriter: &mut Rewriter<'_>) {
        let one = rewriter.word(1);
        store(rewriter, self.starts_primitive, one);
    }

    fn finish(&self, rewriter: &mut Rewriter<'_>) {
        let emitted = load(rewriter, self.emitted);
        let count = rewriter.with_constant(AluOp::Shl, emitted, 16);
        let args = [rewriter.word(0), rewriter.with_constant(AluOp::Or, count, u64::from(self.max_vertices) + 1)];
        rewriter.effect(Op::Machine(MachineOp::StoreVpm), &args);
    }
}
