//! The spelling of every operation and declaration, described once for the printer and the parser.

use super::word::{Channel, Mask, Spelled};
use crate::{
    Access, AluOp, AtomicOp, Barrier, Barycentric, Dim, Effects, Field, GeometryInfo, ImageAccess, ImageFormat,
    ImageOp, ImageType, Interpolation, IoAccess, IoKind, IoSemantics, Kind, Lookup, MachineOp, MachineValue,
    MemoryAccess, NameId, Op, Resource, ResourceId, ResourceKind, RoutineId, Sampling, Scalar, Scan, Slot, Space,
    SubgroupOp, SystemValue, TmuRegister, Type, Value, VarId, VariableIo, VaryingMode, XfbRange,
};
use cranelift_entity::EntityRef;

/// The kinds of declaration that an `@name` can refer to.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) enum Table {
    Struct,
    Variable,
    Resource,
    Routine,
}

/// Writes out each field that it is shown, or overwrites it with what it reads.
pub(super) trait Visitor {
    /// The mnemonic's next part, which chooses among an enum's variants.
    fn variant<T: Copy>(&mut self, value: &mut T, variants: &[(&'static str, T)]);

    /// The mnemonic's next part.
    fn suffix<T: Spelled>(&mut self, value: &mut T, default: Option<T>);

    /// `key=value`, or nothing.
    fn optional<T: Spelled>(&mut self, key: &'static str, value: &mut Option<T>);

    fn required<T: Spelled>(&mut self, key: &'static str, value: &mut T);

    fn flag(&mut self, key: &'static str, value: &mut bool);

    fn symbol<T: EntityRef>(&mut self, table: Table, id: &mut T);

    fn name(&mut self, name: &mut NameId);

    /// `key=value`, left out when it has its default.
    fn field<T: Spelled + Copy>(&mut self, key: &'static str, value: &mut T, default: T) {
        let mut given = Some(*value).filter(|value| *value != default);
        self.optional(key, &mut given);
        *value = given.unwrap_or(default);
    }

    fn mask(&mut self, key: &'static str, value: &mut u8, default: u8) {
        let mut mask = Mask(*value);
        self.field(key, &mut mask, Mask(default));
        *value = mask.0;
    }

    fn channel(&mut self, value: &mut u8, default: Option<u8>) {
        let mut channel = Channel(*value);
        self.suffix(&mut channel, default.map(Channel));
        *value = channel.0;
    }
}

pub(super) const FLOAT: Scalar = Scalar { kind: Kind::Float, bits: 32 };
const IMAGE: ImageType =
    ImageType { dim: Dim::D2, arrayed: false, multisampled: false, texel: Kind::Float, format: ImageFormat::Unknown };

/// Every mnemonic but those of arithmetic. The fields here are placeholders.
pub(super) fn operations() -> impl AsRef<[(&'static str, Op)]> {
    let center = Barycentric { interpolation: Interpolation::Smooth, sampling: Sampling::Center };
    let memory = MemoryAccess::new(Space::Ssbo, 4);
    let semantics =
        IoSemantics { location: Slot::Position, slots: 1, no_varying: 0, no_sysval_output: false, streams: 0 };
    let (kind, name, xfb) = (IoKind::Input, NameId::NONE, [XfbRange::default(); 4]);
    let io = IoAccess { kind, base: 0, component: 0, scalar: FLOAT, name, semantics, write_mask: 0, xfb };
    let image = ImageAccess { op: ImageOp::Sample, image: IMAGE, access: Access::empty(), relaxed: false, operands: 0 };
    [
        ("const", Op::Const(0)),
        ("undef", Op::Undef),
        ("vec", Op::Vec),
        ("extract", Op::Extract(0)),
        ("if", Op::If),
        ("else", Op::Else),
        ("block", Op::Block),
        ("loop", Op::Loop),
        ("end", Op::End),
        ("phi", Op::Phi),
        ("exit", Op::Exit(Value::new(0))),
        ("continue", Op::Continue(Value::new(0))),
        ("param", Op::Param(0)),
        ("call", Op::Call(RoutineId::new(0))),
        ("return", Op::Return),
        ("var", Op::Var(VarId::new(0))),
        ("index", Op::Index),
        ("member", Op::Member(0)),
        ("load_var", Op::LoadVar),
        ("store_var", Op::StoreVar { write_mask: 0 }),
        ("atomic_var", Op::AtomicVar(AtomicOp::Add)),
        ("interpolate_var", Op::InterpolateVar(center)),
        ("barycentric", Op::Barycentric(center)),
        ("load_io", Op::LoadIo(io)),
        ("store_io", Op::StoreIo(io)),
        ("system", Op::System(SystemValue::VertexIndex, 0)),
        ("resource", Op::Resource(ResourceId::new(0))),
        ("buffer_size", Op::BufferSize),
        ("load", Op::Load(memory)),
        ("store", Op::Store(memory)),
        ("atomic", Op::Atomic(AtomicOp::Add, memory)),
        ("image", Op::Image(image)),
        ("barrier", Op::Barrier(Barrier { workgroup: false })),
        ("ddx", Op::Ddx),
        ("ddy", Op::Ddy),
        ("subgroup", Op::Subgroup(SubgroupOp::Elect)),
        ("demote", Op::Demote),
        ("terminate", Op::Terminate),
        ("is_helper", Op::IsHelper),
        ("emit_vertex", Op::EmitVertex { stream: 0 }),
        ("end_primitive", Op::EndPrimitive { stream: 0 }),
        ("clock", Op::Clock),
        ("machine", Op::Machine(MachineOp::LoadVpm)),
    ]
}

const IMAGE_OPERATIONS: &[(&str, ImageOp)] = &[
    ("sample", ImageOp::Sample),
    ("gather", ImageOp::Gather { component: 0 }),
    ("fetch", ImageOp::Fetch),
    ("query_lod", ImageOp::QueryLod),
    ("size", ImageOp::Size),
    ("levels", ImageOp::Levels),
    ("samples", ImageOp::Samples),
    ("load", ImageOp::Load),
    ("store", ImageOp::Store),
    ("atomic", ImageOp::Atomic(AtomicOp::Add)),
];

const SUBGROUP_OPERATIONS: &[(&str, SubgroupOp)] = &[
    ("elect", SubgroupOp::Elect),
    ("any", SubgroupOp::Any),
    ("all", SubgroupOp::All),
    ("all_equal", SubgroupOp::AllEqual),
    ("all_float_equal", SubgroupOp::AllFloatEqual),
    ("ballot", SubgroupOp::Ballot),
    ("broadcast_first", SubgroupOp::BroadcastFirst),
    ("shuffle", SubgroupOp::Shuffle),
    ("quad_shuffle", SubgroupOp::QuadShuffle),
    ("combine", SubgroupOp::Combine { op: AluOp::Iadd, scan: Scan::Reduce, cluster: 16 }),
];

const MACHINE_OPERATIONS: &[(&str, MachineOp)] = &[
    ("uniform", MachineOp::Uniform(0)),
    ("value", MachineOp::Value(MachineValue::Lane)),
    ("varying", MachineOp::Varying(VaryingMode::Flat)),
    ("load_vpm", MachineOp::LoadVpm),
    ("store_vpm", MachineOp::StoreVpm),
    ("load", MachineOp::Load { bytes: 4, read_only: false }),
    ("store", MachineOp::Store { bytes: 4 }),
    ("atomic", MachineOp::Atomic(AtomicOp::Add)),
    ("lookup", MachineOp::Lookup(Lookup { registers: [TmuRegister::S; 12], effects: Effects::Guarded })),
    ("sample_mask", MachineOp::SampleMask),
    ("set_sample_mask", MachineOp::SetSampleMask),
    ("alpha_to_coverage", MachineOp::AlphaToCoverage),
    ("load_tile", MachineOp::LoadTile { config: None }),
    ("store_tile", MachineOp::StoreTile { config: None }),
    ("shuffle", MachineOp::Shuffle),
    ("rotate", MachineOp::Rotate(0)),
    ("fill_inactive", MachineOp::FillInactive),
    ("for_neighbours", MachineOp::ForNeighbours),
    ("in_array", MachineOp::InArray(0)),
    ("helpers", MachineOp::Helpers),
    ("vc4", MachineOp::Vc4(crate::Vc4Op::Read)),
];

const RESOURCE_KINDS: &[(&str, ResourceKind)] = &[
    ("uniform_buffer", ResourceKind::UniformBuffer),
    ("storage_buffer", ResourceKind::StorageBuffer),
    ("sampler", ResourceKind::Sampler),
    ("sampled_image", ResourceKind::SampledImage(IMAGE)),
    ("combined_image_sampler", ResourceKind::CombinedImageSampler(IMAGE)),
    ("storage_image", ResourceKind::StorageImage(IMAGE)),
    ("input_attachment", ResourceKind::InputAttachment { image: IMAGE, index: 0 }),
];

/// The position of the operand that a store writes.
pub(super) fn stored_operand(op: &Op) -> Option<usize> {
    match op {
        Op::StoreIo(_) | Op::Store(_) => Some(0),
        Op::StoreVar { .. } => Some(1),
        _ => None,
    }
}

/// Everything after the mnemonic's first part, but for operands. `data` is the type loaded or stored.
pub(super) fn operation(visitor: &mut impl Visitor, op: &mut Op, data: Type) {
    let written = if stored_operand(op).is_some() { (1 << data.components.min(4)) - 1 } else { 0 };
    match op {
        Op::Const(_) | Op::Undef | Op::Alu(_) | Op::Vec | Op::Index | Op::LoadVar | Op::BufferSize => {}
        Op::If | Op::Else | Op::Block | Op::Loop | Op::End | Op::Phi | Op::Exit(_) | Op::Continue(_) | Op::Return => {}
        Op::Ddx | Op::Ddy | Op::Demote | Op::Terminate | Op::IsHelper | Op::Clock => {}
        Op::Extract(component) => visitor.channel(component, None),
        Op::Param(index) | Op::Member(index) => visitor.suffix(index, None),
        Op::Call(routine) => visitor.symbol(Table::Routine, routine),
        Op::Var(variable) => visitor.symbol(Table::Variable, variable),
        Op::Resource(resource) => visitor.symbol(Table::Resource, resource),
        Op::StoreVar { write_mask } => visitor.mask("mask", write_mask, written),
        Op::AtomicVar(atomic) => visitor.suffix(atomic, None),
        Op::InterpolateVar(barycentric) | Op::Barycentric(barycentric) => {
            visitor.suffix(&mut barycentric.sampling, None);
            visitor.field("interpolation", &mut barycentric.interpolation, Interpolation::Smooth);
        }
        Op::LoadIo(io) | Op::StoreIo(io) => io_access(visitor, io, data, written),
        Op::System(value, component) => {
            visitor.suffix(value, None);
            visitor.channel(component, (value.components() == 1).then_some(0));
        }
        Op::Load(memory) | Op::Store(memory) => memory_access(visitor, memory, data, written),
        Op::Atomic(atomic, memory) => {
            visitor.suffix(atomic, None);
            memory_access(visitor, memory, data, written);
        }
        Op::Image(image) => {
            visitor.variant(&mut image.op, IMAGE_OPERATIONS);
            match &mut image.op {
                ImageOp::Gather { component } => visitor.channel(component, None),
                ImageOp::Atomic(atomic) => visitor.suffix(atomic, None),
                _ => {}
            }
            image_type(visitor, &mut image.image);
            access(visitor, &mut image.access);
            visitor.flag("relaxed", &mut image.relaxed);
        }
        Op::Barrier(barrier) => visitor.flag("workgroup", &mut barrier.workgroup),
        Op::Subgroup(subgroup) => {
            visitor.variant(subgroup, SUBGROUP_OPERATIONS);
            if let SubgroupOp::Combine { op, scan, cluster } = subgroup {
                visitor.suffix(op, None);
                visitor.suffix(scan, Some(Scan::Reduce));
                visitor.field("cluster", cluster, 16);
            }
        }
        Op::EmitVertex { stream } | Op::EndPrimitive { stream } => visitor.field("stream", stream, 0),
        Op::Machine(machine) => machine_operation(visitor, machine),
    }
}

fn machine_operation(visitor: &mut impl Visitor, op: &mut MachineOp) {
    visitor.variant(op, MACHINE_OPERATIONS);
    match op {
        MachineOp::LoadVpm | MachineOp::StoreVpm | MachineOp::Shuffle | MachineOp::FillInactive => {}
        MachineOp::ForNeighbours | MachineOp::Helpers => {}
        MachineOp::SampleMask | MachineOp::SetSampleMask | MachineOp::AlphaToCoverage => {}
        MachineOp::Uniform(index) | MachineOp::InArray(index) => visitor.suffix(index, None),
        MachineOp::Value(value) => visitor.suffix(value, None),
        MachineOp::Vc4(op) => visitor.suffix(op, None),
        MachineOp::Varying(mode) => visitor.suffix(mode, None),
        MachineOp::Load { bytes, read_only } => {
            visitor.field("bytes", bytes, 4);
            visitor.flag("read_only", read_only);
        }
        MachineOp::Store { bytes } => visitor.field("bytes", bytes, 4),
        MachineOp::Atomic(atomic) => visitor.suffix(atomic, None),
        MachineOp::Lookup(lookup) => {
            visitor.required("registers", &mut lookup.registers);
            visitor.field("effects", &mut lookup.effects, Effects::Guarded);
        }
        MachineOp::LoadTile { config } | MachineOp::StoreTile { config } => visitor.optional("config", config),
        MachineOp::Rotate(lanes) => visitor.suffix(lanes, None),
    }
}

fn io_access(visitor: &mut impl Visitor, io: &mut IoAccess, data: Type, written: u8) {
    let IoAccess { kind, base, component, scalar, name, semantics, write_mask, xfb } = io;
    let IoSemantics { location, slots, no_varying, no_sysval_output, streams } = semantics;
    visitor.suffix(kind, None);
    visitor.required("location", location);
    visitor.field("slots", slots, 1);
    visitor.field("base", base, 0);
    visitor.field("component", component, 0);
    visitor.field("type", scalar, Scalar { kind: Kind::Float, bits: data.bits });
    visitor.mask("mask", write_mask, written);
    visitor.mask("no_varying", no_varying, 0);
    visitor.flag("no_sysval_output", no_sysval_output);
    visitor.field("streams", streams, 0);
    for (key, range) in ["xfb0", "xfb1", "xfb2", "xfb3"].into_iter().zip(xfb) {
        visitor.field(key, range, XfbRange::default());
    }
    visitor.name(name);
}

fn memory_access(visitor: &mut impl Visitor, memory: &mut MemoryAccess, data: Type, written: u8) {
    let MemoryAccess { space, access: flags, write_mask, align_mul, align_offset, base, range, range_base } = memory;
    visitor.suffix(space, None);
    visitor.field("base", base, 0);
    visitor.mask("mask", write_mask, written);
    visitor.field("align_mul", align_mul, data.bits.div_ceil(8).into());
    visitor.field("align_offset", align_offset, 0);
    visitor.field("range_base", range_base, 0);
    visitor.field("range", range, u32::MAX);
    access(visitor, flags);
}

fn access(visitor: &mut impl Visitor, access: &mut Access) {
    for (key, flag) in [
        ("read_only", Access::READ_ONLY),
        ("coherent", Access::COHERENT),
        ("volatile", Access::VOLATILE),
        ("restrict", Access::RESTRICT),
        ("early", Access::EARLY),
    ] {
        let mut set = access.contains(flag);
        visitor.flag(key, &mut set);
        access.set(flag, set);
    }
}

fn image_type(visitor: &mut impl Visitor, image: &mut ImageType) {
    let ImageType { dim, arrayed, multisampled, texel, format } = image;
    visitor.suffix(dim, None);
    visitor.flag("arrayed", arrayed);
    visitor.flag("multisampled", multisampled);
    visitor.field("texel", texel, Kind::Float);
    visitor.field("format", format, ImageFormat::Unknown);
}

pub(super) fn resource(visitor: &mut impl Visitor, resource: &mut Resource) {
    let Resource { set, binding, count, kind, name: _, fields: _ } = resource;
    visitor.variant(kind, RESOURCE_KINDS);
    visitor.field("set", set, 0);
    visitor.required("binding", binding);
    visitor.field("count", count, 1);
    match kind {
        ResourceKind::UniformBuffer | ResourceKind::StorageBuffer | ResourceKind::Sampler => {}
        ResourceKind::SampledImage(image)
        | ResourceKind::CombinedImageSampler(image)
        | ResourceKind::StorageImage(image) => image_type(visitor, image),
        ResourceKind::InputAttachment { image, index } => {
            image_type(visitor, image);
            visitor.field("index", index, 0);
        }
    }
}

pub(super) fn buffer_field(visitor: &mut impl Visitor, field: &mut Field) {
    let Field { offset, scalar, rows, columns, matrix_stride, row_major, length, array_stride, name: _, initial: _ } =
        field;
    visitor.required("offset", offset);
    visitor.field("type", scalar, FLOAT);
    visitor.field("rows", rows, 1);
    visitor.field("columns", columns, 1);
    visitor.field("matrix_stride", matrix_stride, 0);
    visitor.flag("row_major", row_major);
    visitor.field("length", length, 1);
    visitor.field("array_stride", array_stride, 0);
}

pub(super) fn variable_io(visitor: &mut impl Visitor, io: &mut Option<VariableIo>) {
    let mut location = io.map(|io| io.location);
    visitor.optional("location", &mut location);
    let Some(location) = location else { return };
    let io = io.get_or_insert(VariableIo::at(location));
    visitor.field("component", &mut io.component, 0);
    visitor.field("interpolation", &mut io.interpolation, Interpolation::Smooth);
    visitor.field("sampling", &mut io.sampling, Sampling::Center);
    visitor.flag("compact", &mut io.compact);
    visitor.flag("per_vertex", &mut io.per_vertex);
    visitor.flag("per_view", &mut io.per_view);
    visitor.flag("per_primitive", &mut io.per_primitive);
    visitor.flag("invariant", &mut io.invariant);
    visitor.field("stream", &mut io.stream, 0);
    visitor.optional("xfb", &mut io.xfb);
}

pub(super) fn geometry(visitor: &mut impl Visitor, geometry: &mut GeometryInfo) {
    let GeometryInfo { input, output, max_vertices, invocations } = geometry;
    visitor.required("input", input);
    visitor.required("output", output);
    visitor.required("max_vertices", max_vertices);
    visitor.field("invocations", invocations, 1);
}
