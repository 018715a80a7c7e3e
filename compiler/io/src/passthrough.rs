//! A generated geometry stage, for what the GPU cannot do between a vertex and a fragment shader: choosing a layer,
//! and giving a fragment the values at each corner of its triangle.

use crate::link::load_generic;
use crate::{IoError, channels_written, place_of};
use alloc::{collections::BTreeMap, vec::Vec};
use qpuc_abi::Topology;
use qpuc_ir::{
    AluOp, Builder, Emit, Function, GeometryInfo, IoAccess, IoKind, Kind, NameId, Op, Primitive, Scalar, Shader,
    ShaderFlags, Slot, Stage, Step, SystemValue, Type, Value, rewrite,
};

/// How many numbered locations there are.
pub(crate) const LOCATIONS: u32 = 255;

/// What a word that the generated stage adds holds.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
enum Added {
    /// At every vertex, the value that an output has at this corner.
    AtCorner { place: (Slot, u8), corner: u32 },
    /// 1 at this corner and 0 at the others, which interpolates to a barycentric coordinate.
    Weight { corner: u32 },
}

fn is_corner_load(op: &Op) -> bool {
    matches!(op, Op::LoadIo(io) if io.kind == IoKind::ExplicitVertexInput || io.semantics.location == Slot::Barycentric)
}

/// Whether a fragment shader reads inputs at its triangle's corners, or the weights of those corners.
pub fn reads_corners(fragment: &Shader) -> bool {
    fragment.main.any(is_corner_load)
}

/// Whether these two shaders, after `buffer_outputs`, need [`pass_through`] between them.
pub fn needs_pass_through(vertex: &Shader, fragment: Option<&Shader>) -> bool {
    writes_layer(vertex) || fragment.is_some_and(reads_corners)
}

pub(crate) fn writes_layer(shader: &Shader) -> bool {
    shader.main.any(|op| matches!(op, Op::StoreIo(io) if io.semantics.location == Slot::Layer))
}

/// Makes a geometry shader that passes each primitive on, with flat copies of the corners that the fragment shader
/// reads, and has that shader read the copies instead.
pub fn pass_through(vertex: &Shader, fragment: Option<&mut Shader>, topology: Topology) -> Result<Shader, IoError> {
    let (input, output, corners): (_, _, &[u32]) = match topology {
        Topology::Points => (Primitive::Points, Primitive::Points, &[0]),
        Topology::Lines => (Primitive::Lines, Primitive::Lines, &[0, 1]),
        Topology::LinesAdjacency => (Primitive::LinesAdjacency, Primitive::Lines, &[1, 2]),
        Topology::TrianglesAdjacency => (Primitive::TrianglesAdjacency, Primitive::Triangles, &[0, 2, 4]),
        _ => (Primitive::Triangles, Primitive::Triangles, &[0, 1, 2]),
    };
    let functions = [Some(&vertex.main), fragment.as_deref().map(|fragment| &fragment.main)];
    let first_free = functions.into_iter().flatten().map(locations_used).max().unwrap_or(0);
    let added = fragment.map_or_else(|| Ok(BTreeMap::new()), |fragment| read_copies(&mut fragment.main, first_free))?;
    let written = channels_written(vertex)?;

    let mut builder = Builder::default();
    for (this_corner, &this_vertex) in (0..).zip(corners) {
        for output in written.values() {
            let (Op::StoreIo(io), Some(place)) = (vertex.main[output.store].op, place_of(&vertex.main, output.store))
            else {
                unreachable!("each written channel has a store at a constant place")
            };
            let value = load(&mut builder, place, this_vertex);
            store(&mut builder, IoAccess { xfb: io.xfb, ..word_at(place, IoKind::Output) }, value);
        }
        for (&what, &(location, component)) in &added {
            let value = match what {
                Added::AtCorner { place, corner } => {
                    load(&mut builder, place, corners[(corner as usize).min(corners.len() - 1)])
                }
                Added::Weight { corner } => builder.float(32, if corner == this_corner { 1.0 } else { 0.0 }),
            };
            store(&mut builder, word_at((Slot::Generic(location), component), IoKind::Output), value);
        }
        let id = builder.emit(Op::System(SystemValue::PrimitiveId, 0), Type::B32, &[]);
        store(&mut builder, word_at((Slot::PrimitiveId, 0), IoKind::Output), id);
        builder.effect(Op::EmitVertex { stream: 0 }, &[]);
    }
    builder.effect(Op::Return, &[]);
    let geometry = Some(GeometryInfo { input, output, max_vertices: corners.len() as u32, invocations: 1 });
    let flags = vertex.flags & ShaderFlags::OPENGL;
    Ok(Shader {
        geometry,
        flags,
        xfb_strides: vertex.xfb_strides,
        main: builder.function,
        ..Shader::new(Stage::Geometry)
    })
}

/// One more than the last numbered location that a function loads or stores.
pub(crate) fn locations_used(function: &Function) -> u32 {
    let places = function.values().filter_map(|value| place_of(function, value));
    places
        .map(|(slot, _)| if let Slot::Generic(location) = slot { u32::from(location) + 1 } else { 0 })
        .max()
        .unwrap_or(0)
}

/// Rewrites a fragment shader's loads, and gives the location and component of each word that they now need.
fn read_copies(function: &mut Function, first_free: u32) -> Result<BTreeMap<Added, (u8, u8)>, IoError> {
    let mut added = BTreeMap::new();
    let mut place_for = |what: Added| {
        let count = added.len() as u32;
        *added.entry(what).or_insert(((first_free + count / 4).min(LOCATIONS - 1) as u8, (count % 4) as u8))
    };
    rewrite(function, |rewriter, inst, args| {
        let (Op::LoadIo(io), Some(place)) = (inst.op, place_of(rewriter.old, rewriter.current)) else {
            return Step::Keep;
        };
        if place.0 == Slot::Barycentric {
            let (location, component) = place_for(Added::Weight { corner: place.1.into() });
            return Step::Replace(load_generic(rewriter, io, args, location, component));
        }
        if io.kind != IoKind::ExplicitVertexInput {
            return Step::Keep;
        }
        let copies = Vec::from_iter((0..3).map(|corner| {
            let (location, component) = place_for(Added::AtCorner { place, corner });
            load_generic(rewriter, IoAccess { kind: IoKind::Input, ..io }, &[], location, component)
        }));
        Step::Replace((1..).zip(&copies[1..]).fold(copies[0], |earlier, (corner, &copy)| {
            let is_chosen = rewriter.with_constant(AluOp::Ieq, args[0], corner);
            rewriter.select(is_chosen, copy, earlier)
        }))
    });
    let (needed, free) = ((added.len() as u32).div_ceil(4), LOCATIONS - first_free);
    if needed > free { Err(IoError::NoFreeLocations { needed, free }) } else { Ok(added) }
}

pub(crate) fn word_at((location, component): (Slot, u8), kind: IoKind) -> IoAccess {
    IoAccess {
        kind,
        base: 0,
        component,
        scalar: Scalar { kind: Kind::Uint, bits: 32 },
        name: NameId::NONE,
        semantics: qpuc_ir::IoSemantics { location, slots: 1, no_varying: 0, no_sysval_output: false, streams: 0 },
        write_mask: kind.is_output().into(),
        xfb: Default::default(),
    }
}

fn load(builder: &mut Builder, place: (Slot, u8), vertex: u32) -> Value {
    let args = [builder.word(vertex), builder.word(0)];
    builder.emit(Op::LoadIo(word_at(place, IoKind::PerVertexInput)), Type::B32, &args)
}

fn store(builder: &mut Builder, io: IoAccess, value: Value) {
    let offset = builder.word(0);
    builder.effect(Op::StoreIo(io), &[value, offset]);
}
