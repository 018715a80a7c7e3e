//! The shader's settings, types, variables and descriptors.

use super::{Checked, Subject};
use crate::{
    DataType, DataTypeId, Field, Kind, Mode, Primitive, Sampling, Scalar, Shader, Slot, Stage, Type, Variable,
    VariableIo, limits,
};
use alloc::string::String;
use cranelift_entity::PrimaryMap;
use hashbrown::HashMap;

#[derive(Clone, Copy, Default)]
struct Extent {
    scalars: u64,
    depth: usize,
}

/// Gives, for each type, the first with the same structure.
pub(super) fn check(shader: &Shader) -> Result<PrimaryMap<DataTypeId, DataTypeId>, (Subject, String)> {
    settings(shader).map_err(|cause| (Subject::Shader, cause))?;
    let (mut extents, mut canonical, mut seen) = (PrimaryMap::new(), PrimaryMap::new(), HashMap::new());
    for (id, ty) in &shader.types {
        extents.push(extent(ty, &extents).map_err(|cause| (Subject::Type(id), cause))?);
        let mut key = ty.clone();
        match &mut key {
            DataType::Vector { .. } => {}
            DataType::Array { element, .. } => *element = canonical[*element],
            DataType::Struct { members } => members.iter_mut().for_each(|member| *member = canonical[*member]),
        }
        canonical.push(*seen.entry(key).or_insert(id));
    }
    let mut scalars = 0;
    for (id, variable) in &shader.variables {
        self::variable(shader, variable, &extents, &mut scalars).map_err(|cause| (Subject::Variable(id), cause))?;
    }
    for (id, resource) in &shader.resources {
        resource.fields.iter().try_for_each(field).map_err(|cause| (Subject::Resource(id), cause))?;
    }
    Ok(canonical)
}

fn settings(shader: &Shader) -> Checked {
    let invocations = shader.workgroup_size.iter().fold(1_u64, |product, &size| product.saturating_mul(size.into()));
    let limit = limits::INVOCATIONS;
    require!((1..=limit).contains(&invocations), "a workgroup has 1 to {limit} invocations, not {invocations}");
    for (name, bytes) in [
        ("shared memory", shader.shared_bytes.into()),
        ("scratch memory", shader.scratch_bytes.into()),
        ("constant data", shader.constant_data.len() as u64),
    ] {
        require!(bytes <= limits::MEMORY_BYTES, "{bytes} bytes of {name} exceed the limit of {}", limits::MEMORY_BYTES);
    }
    require!(
        shader.geometry.is_some() == (shader.stage == Stage::Geometry),
        "a geometry shader, and no other, declares `geometry`"
    );
    if let Some(geometry) = shader.geometry {
        let output = geometry.output;
        require!(
            matches!(output, Primitive::Points | Primitive::Lines | Primitive::Triangles),
            "it cannot emit {output}"
        );
        require!(geometry.invocations > 0, "a geometry shader needs an invocation");
    }
    shader.push_constants.iter().try_for_each(field)
}

fn field(field: &Field) -> Checked {
    let Field { rows, columns, .. } = field;
    let name = field.name.escape_debug();
    require!((1..=4).contains(rows) && (1..=4).contains(columns), "`{name}` has {rows} rows and {columns} columns");
    let words = u64::from(field.length) * u64::from(rows * columns * field.scalar.bits.div_ceil(32));
    let given = field.initial.len() as u64;
    require!(given == 0 || given == words, "`{name}` has {words} words, but its initial value has {given}");
    // In a buffer, a boolean takes a word.
    if field.scalar == (Scalar { kind: Kind::Bool, bits: 32 }) { Ok(()) } else { scalar(field.scalar) }
}

pub(super) fn scalar(Scalar { kind, bits }: Scalar) -> Checked {
    let exists = match kind {
        Kind::Float => matches!(bits, 16 | 32 | 64),
        Kind::Int | Kind::Uint => matches!(bits, 8 | 16 | 32 | 64),
        Kind::Bool => bits == 1,
    };
    require!(exists, "there is no {bits}-bit {kind}");
    Ok(())
}

fn extent(ty: &DataType, earlier: &PrimaryMap<DataTypeId, Extent>) -> Checked<Extent> {
    let inner = |id: &DataTypeId| earlier.get(*id).ok_or("a type may refer only to earlier ones");
    let mut extent = Extent::default();
    match ty {
        &DataType::Vector { scalar, components } => {
            self::scalar(scalar)?;
            require!((1..=4).contains(&components), "a vector has 1 to 4 components, not {components}");
            extent.scalars = components.into();
        }
        DataType::Array { element, length } => {
            require!(*length > 0, "an array has no elements");
            let (element, length) = (inner(element)?, u64::from(*length));
            extent = Extent { scalars: element.scalars * length, depth: element.depth };
        }
        DataType::Struct { members } => {
            require!(!members.is_empty(), "a struct has no members");
            for member in members {
                let member = inner(member)?;
                extent.scalars += member.scalars;
                extent.depth = extent.depth.max(member.depth);
            }
        }
    }
    extent.depth += 1;
    require!(extent.depth <= limits::TYPE_DEPTH, "types nest more than {} deep", limits::TYPE_DEPTH);
    require!(extent.scalars <= limits::SCALARS, "{} scalars exceed the limit of {}", extent.scalars, limits::SCALARS);
    Ok(extent)
}

fn variable(
    shader: &Shader,
    variable: &Variable,
    extents: &PrimaryMap<DataTypeId, Extent>,
    total: &mut u64,
) -> Checked {
    let scalars = extents.get(variable.ty).ok_or("its type does not exist")?.scalars;
    *total += scalars;
    require!(*total <= limits::SCALARS, "the variables hold more than {} scalars", limits::SCALARS);
    if !variable.initializer.is_empty() {
        require!(variable.mode == Mode::Local, "only a local has an initializer");
        let given = variable.initializer.len() as u64;
        require!(given == scalars, "its initializer has {given} scalars, and its type {scalars}");
        for (&bits, Scalar { bits: width, .. }) in variable.initializer.iter().zip(shader.scalars_of(variable.ty)) {
            require!(bits <= Type::scalar(width).mask(), "{bits:#x} in its initializer does not fit {width} bits");
        }
    }
    let is_io = matches!(variable.mode, Mode::Input | Mode::Output);
    require!(variable.io.is_some() == is_io, "inputs and outputs, and no other variables, have a location");
    variable.io.map_or(Ok(()), |io| check_interface(shader, variable.ty, &io))
}

/// Says why an input or output of this type cannot have this place, if it cannot.
pub fn check_interface(shader: &Shader, mut ty: DataTypeId, io: &VariableIo) -> Result<(), String> {
    require!(io.component < 4, "a slot has no component {}", io.component);
    require!(io.stream < 4, "there is no stream {}", io.stream);
    require!(io.sampling <= Sampling::Sample, "a variable cannot be sampled {}", io.sampling);
    require!(io.xfb.is_none_or(|xfb| xfb.buffer < 4), "there are only 4 transform feedback buffers");
    require!(!(io.per_vertex && io.per_view), "it is both per-vertex and per-view");
    if io.per_vertex || io.per_view {
        let DataType::Array { element, .. } = shader.types[ty] else {
            return Err("a per-vertex or per-view variable must be an array".into());
        };
        ty = element;
    }
    let mut count = 0;
    shader.for_each_vector(ty, &mut |scalar, components| count += 1 + u64::from(scalar.bits == 64 && components > 2));
    if io.compact {
        let is_packable = matches!(shader.types[ty], DataType::Array { element, .. }
            if matches!(shader.types[element], DataType::Vector { scalar: Scalar { bits: 32, .. }, components: 1 }));
        require!(is_packable, "a compact variable must be an array of 32-bit scalars");
        count = (count + u64::from(io.component)).div_ceil(4);
    }
    slots(io.location, count)?;
    let mut vectors = Ok(());
    shader.for_each_vector(ty, &mut |scalar, components| {
        if vectors.is_ok() {
            vectors = self::components(io.component, Type::vector(scalar.bits, components));
        }
    });
    vectors
}

pub(super) fn slots(first: Slot, count: u64) -> Checked {
    require!(count > 0, "it takes no slot");
    let last = u32::try_from(count - 1).ok().and_then(|offset| first.advanced(offset));
    require!(last.is_some(), "{count} slots from {first} do not exist");
    Ok(())
}

pub(super) fn components(first: u8, ty: Type) -> Checked {
    require!(ty.bits != 1, "an input or output cannot be a boolean");
    let fits = match ty.bits {
        64 => first == 0 || (first == 2 && ty.components < 4),
        _ => first < 4 && first + ty.components <= 4,
    };
    require!(fits, "a {ty} cannot start at component {first}");
    Ok(())
}
