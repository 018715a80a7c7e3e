//! A module's resources, fields and inputs by name, in types that stay the same when the IR's change.

use crate::Binding;
use alloc::{string::String, vec::Vec};
use core::mem::take;
use qpuc_ir::{Dim, Kind, Mode, Scalar, Shader, Slot};
use serde::{Deserialize, Serialize};

/// Beyond any block that GLSL can declare, so that only a damaged offset is held to it.
const MAX_INITIAL_BYTES: u64 = 64 << 20;

/// How a scalar's bits are read.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
#[serde(rename_all = "snake_case")]
pub enum NumberKind {
    /// Floating point.
    Float,
    /// A signed integer.
    Int,
    /// An unsigned integer.
    Uint,
    /// False if 0, and otherwise true.
    Bool,
}

/// The type of a scalar.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Number {
    /// How its bits are read.
    pub kind: NumberKind,
    /// The width in bits.
    pub bits: u8,
}

/// A scalar, vector or matrix in a buffer or the push constants, or an array of them.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Field {
    /// As the source spells it.
    pub name: String,
    /// In bytes, as are the strides.
    pub offset: u32,
    /// The type of its scalars.
    pub number: Number,
    /// A vector's components, or a matrix's rows.
    pub rows: u8,
    /// 1 unless it is a matrix.
    pub columns: u8,
    /// From one column to the next, or one row if it is row-major.
    pub matrix_stride: u32,
    /// A row's scalars are adjacent, rather than a column's.
    pub row_major: bool,
    /// 1 if it is not an array, 0 if the buffer's size decides.
    pub length: u32,
    /// From one element to the next.
    pub array_stride: u32,
    /// What an OpenGL uniform holds until it is set, by element, column and row; empty if the source gives nothing. A
    /// scalar takes a word, or two with the low one first.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub initial: Vec<u32>,
}

impl Field {
    /// Each byte of the initial value, with its offset in the buffer.
    fn initial_bytes(&self) -> impl Iterator<Item = (u64, u8)> {
        let [size, rows, columns] = [self.number.bits / 8, self.rows, self.columns].map(|n| u64::from(n.max(1)));
        let stride = u64::from(self.matrix_stride);
        let (down, across) = if self.row_major && columns > 1 { (stride, size) } else { (size, stride) };
        (0..).zip(self.initial.chunks(size.div_ceil(4) as usize)).flat_map(move |(index, words)| {
            let element = u64::from(self.offset) + index / (rows * columns) * u64::from(self.array_stride);
            let start = element + index / rows % columns * across + index % rows * down;
            (start..start + size).zip(words.iter().flat_map(|word| word.to_le_bytes()))
        })
    }
}

/// As `VkDescriptorType`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
#[serde(rename_all = "snake_case")]
pub enum ResourceKind {
    /// A `uniform` block.
    UniformBuffer,
    /// A `buffer` block.
    StorageBuffer,
    /// A `sampler`.
    Sampler,
    /// A `texture2D` or the like.
    SampledImage,
    /// A `sampler2D` or the like.
    CombinedImageSampler,
    /// An `image2D` or the like.
    StorageImage,
    /// A `samplerBuffer`.
    UniformTexelBuffer,
    /// An `imageBuffer`.
    StorageTexelBuffer,
    /// A `subpassInput`.
    InputAttachment,
}

/// A descriptor binding.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Resource {
    /// As the source spells it; empty if the module has no names.
    pub name: String,
    /// Where it is bound.
    pub binding: Binding,
    /// Its descriptors; 0 if the driver decides.
    pub count: u32,
    /// Their type.
    pub kind: ResourceKind,
    /// A buffer's contents.
    pub fields: Vec<Field>,
}

impl Resource {
    /// The field of this name.
    pub fn field(&self, name: &str) -> Option<&Field> {
        self.fields.iter().find(|field| field.name == name)
    }

    /// The buffer's bytes before anything is set, as far as the last [initial value](Field::initial). The rest are zeros.
    pub fn initial_contents(&self) -> Vec<u8> {
        let mut contents = Vec::new();
        let bytes = self.fields.iter().flat_map(Field::initial_bytes);
        for (offset, byte) in bytes.filter(|&(offset, _)| offset < MAX_INITIAL_BYTES) {
            contents.resize(contents.len().max(offset as usize + 1), 0);
            contents[offset as usize] = byte;
        }
        contents
    }
}

/// An input variable with a `Location`.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Input {
    /// As the source spells it; empty if the module has no names.
    pub name: String,
    /// The first location that the input takes.
    pub location: u8,
    /// How many locations it takes.
    pub locations: u32,
    /// The first component that it takes in each location.
    pub component: u8,
    /// The components of its first vector.
    pub components: u8,
    /// Their type.
    pub number: Number,
}

#[derive(Debug, Default, PartialEq)]
pub(crate) struct Reflection {
    pub resources: Vec<Resource>,
    pub push_constants: Vec<Field>,
    pub inputs: Vec<Input>,
}

impl Reflection {
    /// Moves the fields out of the shader, since no pass reads them and its variants need no copy.
    pub fn take_from(shader: &mut Shader) -> Self {
        Self {
            resources: shader.resources.values_mut().map(resource).collect(),
            push_constants: take(&mut shader.push_constants).into_iter().map(field).collect(),
            inputs: inputs(shader).collect(),
        }
    }
}

fn number(Scalar { kind, bits }: Scalar) -> Number {
    let kind = match kind {
        Kind::Float => NumberKind::Float,
        Kind::Int => NumberKind::Int,
        Kind::Uint => NumberKind::Uint,
        Kind::Bool => NumberKind::Bool,
    };
    Number { kind, bits }
}

fn field(field: qpuc_ir::Field) -> Field {
    let qpuc_ir::Field { name, offset, scalar, rows, columns, matrix_stride, row_major, length, array_stride, initial } =
        field;
    Field {
        name,
        offset,
        number: number(scalar),
        rows,
        columns,
        matrix_stride,
        row_major,
        length,
        array_stride,
        initial,
    }
}

fn resource(resource: &mut qpuc_ir::Resource) -> Resource {
    use qpuc_ir::ResourceKind as Ir;
    let kind = match resource.kind {
        Ir::UniformBuffer => ResourceKind::UniformBuffer,
        Ir::StorageBuffer => ResourceKind::StorageBuffer,
        Ir::Sampler => ResourceKind::Sampler,
        Ir::SampledImage(image) | Ir::CombinedImageSampler(image) if image.dim == Dim::Buffer => {
            ResourceKind::UniformTexelBuffer
        }
        Ir::StorageImage(image) if image.dim == Dim::Buffer => ResourceKind::StorageTexelBuffer,
        Ir::SampledImage(_) => ResourceKind::SampledImage,
        Ir::CombinedImageSampler(_) => ResourceKind::CombinedImageSampler,
        Ir::StorageImage(_) => ResourceKind::StorageImage,
        Ir::InputAttachment { .. } => ResourceKind::InputAttachment,
    };
    Resource {
        name: resource.name.clone(),
        binding: Binding { set: resource.set, binding: resource.binding },
        count: resource.count,
        kind,
        fields: take(&mut resource.fields).into_iter().map(field).collect(),
    }
}

fn inputs(shader: &Shader) -> impl Iterator<Item = Input> {
    let layouts = qpuc_io::Layouts::of(shader);
    shader.variables.values().filter(|variable| variable.mode == Mode::Input).filter_map(move |variable| {
        let io = variable.io?;
        let Slot::Generic(location) = io.location else { return None };
        let layout = layouts[qpuc_io::interface_type(shader, variable)];
        let (scalar, components) = layout.first_vector?;
        let name = variable.name.clone();
        Some(Input {
            name,
            location,
            locations: layout.slots,
            component: io.component,
            components,
            number: number(scalar),
        })
    })
}
