//! A shader's resources, fields and inputs by name, as plain structs.

use crate::error::{Error, QPUC_UNSUPPORTED};
use crate::memory::Growing;
use crate::options::{QPUC_NUMBER_FLOAT, QPUC_NUMBER_SINT, QPUC_NUMBER_UINT};
use qpuc_compiler::{self as compiler, NumberKind, ResourceKind};
use std::ffi::c_char;

/// Only for fields: false if 0, and otherwise true.
pub const QPUC_NUMBER_BOOL: u32 = 10;

/// These have the numbers of VkDescriptorType.
pub const QPUC_RESOURCE_SAMPLER: u32 = 0;
pub const QPUC_RESOURCE_COMBINED_IMAGE_SAMPLER: u32 = 1;
pub const QPUC_RESOURCE_SAMPLED_IMAGE: u32 = 2;
pub const QPUC_RESOURCE_STORAGE_IMAGE: u32 = 3;
pub const QPUC_RESOURCE_UNIFORM_TEXEL_BUFFER: u32 = 4;
pub const QPUC_RESOURCE_STORAGE_TEXEL_BUFFER: u32 = 5;
pub const QPUC_RESOURCE_UNIFORM_BUFFER: u32 = 6;
pub const QPUC_RESOURCE_STORAGE_BUFFER: u32 = 7;
pub const QPUC_RESOURCE_INPUT_ATTACHMENT: u32 = 10;

/// A scalar, vector or matrix in a buffer or the push constants, or an array of them.
#[repr(C)]
pub struct Field {
    pub name: *const c_char,
    /// What an OpenGL uniform holds until it is set, by element, column and row. There may be no words.
    pub initial: *const u32,
    pub initial_words: usize,
    /// In bytes, as are the strides.
    pub offset: u32,
    /// The QPUC_NUMBER_* of its scalars, and their width.
    pub number: u32,
    pub bits: u32,
    /// A vector's components, or a matrix's rows.
    pub rows: u32,
    pub columns: u32,
    /// From one column to the next, or one row if `row_major` is not 0.
    pub matrix_stride: u32,
    pub row_major: u32,
    /// 1 if it is not an array, and 0 if the buffer's size decides.
    pub length: u32,
    pub array_stride: u32,
}

/// A descriptor binding.
#[repr(C)]
pub struct Resource {
    pub name: *const c_char,
    /// A buffer's contents.
    pub fields: *const Field,
    pub field_count: usize,
    pub set: u32,
    pub binding: u32,
    /// Its descriptors; 0 if the driver decides.
    pub count: u32,
    /// A QPUC_RESOURCE_*.
    pub kind: u32,
}

/// An input variable that has a location.
#[repr(C)]
pub struct InputVariable {
    pub name: *const c_char,
    /// The first that it takes, and how many.
    pub location: u32,
    pub locations: u32,
    /// The first that it takes in each location, and how many its first vector has.
    pub component: u32,
    pub components: u32,
    /// The QPUC_NUMBER_* of its scalars, and their width.
    pub number: u32,
    pub bits: u32,
}

/// What a shader declares. A name is in UTF-8, and is "" if the module has none.
#[repr(C)]
#[derive(Clone, Copy)]
pub struct Reflection {
    pub size: usize,
    pub resources: *const Resource,
    pub resource_count: usize,
    pub push_constants: *const Field,
    pub push_constant_count: usize,
    pub inputs: *const InputVariable,
    pub input_count: usize,
}

// SAFETY: it has only sizes and pointers.
unsafe impl Growing for Reflection {}

/// What a [`Reflection`] points to. A vector's elements stay where they are when it moves.
#[derive(Default)]
pub(crate) struct Reflected {
    names: Vec<Vec<u8>>,
    blocks: Vec<Vec<Field>>,
    resources: Vec<Resource>,
    push_constants: Vec<Field>,
    inputs: Vec<InputVariable>,
}

impl Reflected {
    /// It must not outlive the program, which keeps the initial values.
    pub fn of(program: &compiler::Program) -> Result<Self, Error> {
        let mut all = Self::default();
        all.push_constants = all.fields(program.push_constants())?;
        for resource in program.resources() {
            let (name, fields) = (all.name(&resource.name), all.fields(&resource.fields)?);
            all.resources.push(Resource {
                name,
                fields: fields.as_ptr(),
                field_count: fields.len(),
                set: resource.binding.set,
                binding: resource.binding.binding,
                count: resource.count,
                kind: kind(resource.kind)?,
            });
            all.blocks.push(fields);
        }
        for input in program.inputs() {
            let name = all.name(&input.name);
            all.inputs.push(InputVariable {
                name,
                location: input.location.into(),
                locations: input.locations,
                component: input.component.into(),
                components: input.components.into(),
                number: number(input.number.kind)?,
                bits: input.number.bits.into(),
            });
        }
        Ok(all)
    }

    pub fn view(&self) -> Reflection {
        Reflection {
            size: 0,
            resources: self.resources.as_ptr(),
            resource_count: self.resources.len(),
            push_constants: self.push_constants.as_ptr(),
            push_constant_count: self.push_constants.len(),
            inputs: self.inputs.as_ptr(),
            input_count: self.inputs.len(),
        }
    }

    fn name(&mut self, name: &str) -> *const c_char {
        let ended = [name.as_bytes(), b"\0"].concat();
        let start = ended.as_ptr().cast();
        self.names.push(ended);
        start
    }

    fn fields(&mut self, fields: &[compiler::Field]) -> Result<Vec<Field>, Error> {
        let plain = |field: &compiler::Field| {
            Ok(Field {
                name: self.name(&field.name),
                initial: field.initial.as_ptr(),
                initial_words: field.initial.len(),
                offset: field.offset,
                number: number(field.number.kind)?,
                bits: field.number.bits.into(),
                rows: field.rows.into(),
                columns: field.columns.into(),
                matrix_stride: field.matrix_stride,
                row_major: field.row_major.into(),
                length: field.length,
                array_stride: field.array_stride,
            })
        };
        fields.iter().map(plain).collect()
    }
}

fn number(kind: NumberKind) -> Result<u32, Error> {
    Ok(match kind {
        NumberKind::Float => QPUC_NUMBER_FLOAT,
        NumberKind::Int => QPUC_NUMBER_SINT,
        NumberKind::Uint => QPUC_NUMBER_UINT,
        NumberKind::Bool => QPUC_NUMBER_BOOL,
        _ => return Err(Error::new(QPUC_UNSUPPORTED, format!("C has no name for {kind:?}"))),
    })
}

fn kind(kind: ResourceKind) -> Result<u32, Error> {
    Ok(match kind {
        ResourceKind::Sampler => QPUC_RESOURCE_SAMPLER,
        ResourceKind::CombinedImageSampler => QPUC_RESOURCE_COMBINED_IMAGE_SAMPLER,
        ResourceKind::SampledImage => QPUC_RESOURCE_SAMPLED_IMAGE,
        ResourceKind::StorageImage => QPUC_RESOURCE_STORAGE_IMAGE,
        ResourceKind::UniformTexelBuffer => QPUC_RESOURCE_UNIFORM_TEXEL_BUFFER,
        ResourceKind::StorageTexelBuffer => QPUC_RESOURCE_STORAGE_TEXEL_BUFFER,
        ResourceKind::UniformBuffer => QPUC_RESOURCE_UNIFORM_BUFFER,
        ResourceKind::StorageBuffer => QPUC_RESOURCE_STORAGE_BUFFER,
        ResourceKind::InputAttachment => QPUC_RESOURCE_INPUT_ATTACHMENT,
        _ => return Err(Error::new(QPUC_UNSUPPORTED, format!("C has no name for {kind:?}"))),
    })
}
