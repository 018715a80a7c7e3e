//! SPIR-V's types, with their layouts in memory and in a run of scalars.

use crate::binary::{Id, Instruction, Text};
use crate::error::Result;
use crate::translator::{Item, Translator};
use crate::{image, limits};
use alloc::vec::Vec;
use core::ops::Index;
use qpuc_ir::{Access, DataType, DataTypeId, ImageType, Kind, Scalar};
use spirv::{Decoration, Op, StorageClass};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct TypeId(u32);

#[derive(Clone, Copy)]
pub enum Shape {
    /// Void, or a function.
    Nothing,
    Scalar(Scalar),
    Vector {
        component: TypeId,
        length: u32,
    },
    Matrix {
        column: TypeId,
        length: u32,
    },
    /// The length is 0 for a runtime array.
    Array {
        element: TypeId,
        length: u32,
        stride: u32,
    },
    Struct {
        first: u32,
        length: u32,
    },
    /// The pointee may be declared later.
    Pointer {
        class: StorageClass,
        pointee: Id,
    },
    Image {
        image: ImageType,
        storage: bool,
    },
    Sampler,
    SampledImage(ImageType),
}

/// How a matrix, or an array of them, lies in memory. A stride of 0 packs the columns.
#[derive(Clone, Copy, Default)]
pub struct MatrixLayout {
    pub stride: u32,
    pub row_major: bool,
}

#[derive(Clone, Copy)]
pub struct Member<'m> {
    pub ty: TypeId,
    pub name: Text<'m>,
    /// Where it starts in the struct's run.
    pub first_scalar: u32,
    pub offset: u32,
    pub matrix: MatrixLayout,
    pub access: Access,
}

#[derive(Clone, Copy)]
pub struct TypeInfo {
    pub id: Id,
    pub shape: Shape,
    /// For what one load can move (a scalar, a vector or a pointer that is a value): its components.
    pub leaf: Option<(Scalar, u8)>,
    /// The length of its run; `u32::MAX` if no value can have the type.
    pub scalars: u32,
    pub bytes: u32,
    pub align: u32,
    /// The interface locations that it takes.
    pub slots: u32,
    depth: u8,
    data: Option<DataTypeId>,
}

impl TypeInfo {
    /// From one to the next, where no decoration says.
    pub fn stride(&self) -> u32 {
        aligned(self.bytes, self.align)
    }
}

pub struct Types<'m> {
    infos: Vec<TypeInfo>,
    members: Vec<Member<'m>>,
    /// Shared memory holds blocks, so decorations give its layout.
    pub has_shared_blocks: bool,
}

impl Index<TypeId> for Types<'_> {
    type Output = TypeInfo;

    #[inline]
    fn index(&self, ty: TypeId) -> &TypeInfo {
        &self.infos[ty.0 as usize]
    }
}

/// A boolean takes a word in memory.
pub fn scalar_bytes(scalar: Scalar) -> u32 {
    if scalar.kind == Kind::Bool { 4 } else { u32::from(scalar.bits / 8) }
}

/// The access flag that a decoration stands for, if any.
pub fn access_flag(decoration: Option<Decoration>) -> Access {
    match decoration {
        Some(Decoration::NonWritable) => Access::READ_ONLY,
        Some(Decoration::Coherent) => Access::COHERENT,
        Some(Decoration::Volatile) => Access::VOLATILE,
        Some(Decoration::Restrict) => Access::RESTRICT,
        _ => Access::empty(),
    }
}

impl<'m> Types<'m> {
    pub fn new() -> Self {
        Self { infos: Vec::with_capacity(48), members: Vec::with_capacity(32), has_shared_blocks: false }
    }

    /// Empty for anything but a struct.
    pub fn members(&self, ty: TypeId) -> &[Member<'m>] {
        match self[ty].shape {
            Shape::Struct { first, length } => &self.members[first as usize..][..length as usize],
            _ => &[],
        }
    }

    /// How many members, elements, columns or components it has.
    pub fn length(&self, ty: TypeId) -> u32 {
        match self[ty].shape {
            Shape::Vector { length, .. }
            | Shape::Matrix { length, .. }
            | Shape::Array { length, .. }
            | Shape::Struct { length, .. } => length,
            _ => 0,
        }
    }

    /// The type of one of those, and where it starts in the whole's run.
    pub fn part(&self, ty: TypeId, index: u32) -> Result<(TypeId, u32)> {
        let (id, length) = (self[ty].id, self.length(ty));
        require!(index < length, "index {index} is outside the type %{id}, which has {length} parts");
        Ok(match self[ty].shape {
            Shape::Vector { component: part, .. }
            | Shape::Matrix { column: part, .. }
            | Shape::Array { element: part, .. } => (part, index.saturating_mul(self[part].scalars)),
            _ => {
                let member = &self.members(ty)[index as usize];
                (member.ty, member.first_scalar)
            }
        })
    }

    /// What is left when every level of array is taken off.
    pub fn innermost(&self, ty: TypeId) -> TypeId {
        match self[ty].shape {
            Shape::Array { element, .. } => self.innermost(element),
            _ => ty,
        }
    }

    pub fn is_empty_struct(&self, ty: TypeId) -> bool {
        matches!(self[ty].shape, Shape::Struct { length: 0, .. })
    }

    pub fn holds_empty_struct(&self, ty: TypeId) -> bool {
        let ty = self.innermost(ty);
        self.is_empty_struct(ty) || self.members(ty).iter().any(|member| self.holds_empty_struct(member.ty))
    }

    /// A matrix's size depends on the layout that its member gives it.
    fn member_bytes(&self, member: &Member<'_>) -> u32 {
        let MatrixLayout { stride, row_major } = member.matrix;
        match self[member.ty].shape {
            Shape::Matrix { column, length } if stride != 0 => {
                stride.saturating_mul(if row_major { self.length(column) } else { length })
            }
            _ => self[member.ty].bytes,
        }
    }

    fn describe(&self, id: Id, shape: Shape) -> TypeInfo {
        let opaque =
            TypeInfo { id, shape, leaf: None, scalars: u32::MAX, bytes: 0, align: 1, slots: 0, depth: 0, data: None };
        let leaf = |scalar: Scalar, count: u32| {
            let (align, leaf) = (scalar_bytes(scalar), Some((scalar, count as u8)));
            TypeInfo {
                leaf,
                scalars: count,
                bytes: count * align,
                align,
                slots: (count * align).div_ceil(16),
                ..opaque
            }
        };
        let repeated = |part: &TypeInfo, length: u32, stride: u32| TypeInfo {
            scalars: if length == 0 { u32::MAX } else { part.scalars.saturating_mul(length) },
            bytes: stride.saturating_mul(length),
            align: part.align,
            slots: part.slots.saturating_mul(length),
            depth: part.depth + 1,
            ..opaque
        };
        let unsigned = |bits| Scalar { kind: Kind::Uint, bits };
        match shape {
            Shape::Scalar(scalar) => leaf(scalar, 1),
            Shape::Vector { component, length } => self[component].leaf.map_or(opaque, |part| leaf(part.0, length)),
            Shape::Matrix { column, length } => repeated(&self[column], length, self[column].bytes),
            Shape::Array { element, length, stride } => repeated(&self[element], length, stride),
            // No run is empty, so this has a word that nothing reads and that takes no room in a buffer.
            Shape::Struct { length: 0, .. } => TypeInfo { scalars: 1, ..opaque },
            Shape::Struct { first, .. } => {
                self.members[first as usize..].iter().fold(TypeInfo { scalars: 0, ..opaque }, |whole, member| {
                    let part = &self[member.ty];
                    TypeInfo {
                        scalars: whole.scalars.saturating_add(part.scalars),
                        bytes: whole.bytes.max(member.offset.saturating_add(self.member_bytes(member))),
                        align: whole.align.max(part.align),
                        slots: whole.slots.saturating_add(part.slots),
                        depth: whole.depth.max(part.depth + 1),
                        ..whole
                    }
                })
            }
            // See `variable_pointers` for what these scalars hold.
            Shape::Pointer { class: StorageClass::PhysicalStorageBuffer, .. } => leaf(unsigned(64), 1),
            Shape::Pointer { class: StorageClass::StorageBuffer, .. } => leaf(unsigned(32), 3),
            Shape::Pointer { class: StorageClass::Workgroup, .. } => leaf(unsigned(32), 1),
            _ => opaque,
        }
    }
}

fn aligned(offset: u32, align: u32) -> u32 {
    offset.checked_next_multiple_of(align).unwrap_or(u32::MAX)
}

impl<'m> Translator<'m> {
    pub fn declare_type(&mut self, op: Op, inst: Instruction<'m>) -> Result<()> {
        let id = inst.word(0)?;
        let shape = self.shape(op, inst)?;
        let info = self.types.describe(id, shape);
        if let Shape::Pointer { class: StorageClass::Workgroup, pointee } = shape {
            let block = self.type_of(pointee).map(|ty| self.types[self.types.innermost(ty)].id);
            self.types.has_shared_blocks |= block.is_ok_and(|block| self.module.has(block, Decoration::Block));
        }
        if info.depth > limits::TYPE_DEPTH {
            too_large!("types nest deeper than the limit of {}", limits::TYPE_DEPTH);
        }
        match (self.item(id), shape) {
            (Item::Undefined, _) => {
                self.types.infos.push(info);
                self.set(id, Item::Type(TypeId(self.types.infos.len() as u32 - 1)))
            }
            (Item::Type(ty), Shape::Pointer { class, .. }) if matches!(self.types[ty].shape, Shape::Pointer { class: promised, pointee: 0 } if promised == class) =>
            {
                self.types.infos[ty.0 as usize] = info;
                Ok(())
            }
            _ => malformed!("%{id} is defined twice"),
        }
    }

    fn shape(&mut self, op: Op, inst: Instruction<'m>) -> Result<Shape> {
        let class = || inst.choice(1, "storage class", StorageClass::from_u32);
        Ok(match op {
            Op::TypeVoid | Op::TypeFunction => Shape::Nothing,
            Op::TypeBool => Shape::Scalar(Scalar { kind: Kind::Bool, bits: 1 }),
            Op::TypeInt => match (inst.word(1)?, inst.word(2)?) {
                (bits @ (8 | 16 | 32 | 64), signed) => {
                    Shape::Scalar(Scalar { kind: if signed == 0 { Kind::Uint } else { Kind::Int }, bits: bits as u8 })
                }
                (bits, _) => unsupported!("a {bits}-bit integer"),
            },
            Op::TypeFloat => match (inst.word(1)?, inst.rest(2)) {
                (bits @ (16 | 32 | 64), []) => Shape::Scalar(Scalar { kind: Kind::Float, bits: bits as u8 }),
                (bits, []) => unsupported!("a {bits}-bit float"),
                _ => unsupported!("a float encoding other than IEEE 754's"),
            },
            Op::TypeVector | Op::TypeMatrix => {
                let (part, length) = (self.type_of(inst.word(1)?)?, inst.word(2)?);
                require!((2..=4).contains(&length), "a vector or matrix has 2 to 4 parts, not {length}");
                match (op, self.types[part].shape) {
                    (Op::TypeVector, Shape::Scalar(_)) => Shape::Vector { component: part, length },
                    (Op::TypeMatrix, Shape::Vector { .. }) => Shape::Matrix { column: part, length },
                    _ => malformed!("%{} cannot be its part", inst.word(1)?),
                }
            }
            Op::TypeArray | Op::TypeRuntimeArray => {
                let element = self.type_of(inst.word(1)?)?;
                let length = if op == Op::TypeArray { self.constant_word(inst.word(2)?)? } else { 0 };
                require!(op != Op::TypeArray || length as i32 > 0, "an array cannot have {} elements", length as i32);
                let packed = self.types[element].stride();
                let stride = self.module.decoration(inst.word(0)?, Decoration::ArrayStride).unwrap_or(packed);
                Shape::Array { element, length, stride }
            }
            Op::TypeStruct => self.struct_shape(inst)?,
            Op::TypePointer => Shape::Pointer { class: class()?, pointee: inst.word(2)? },
            Op::TypeForwardPointer => Shape::Pointer { class: class()?, pointee: 0 },
            Op::TypeImage => {
                let texel = self.type_of(inst.word(1)?)?;
                let Shape::Scalar(texel) = self.types[texel].shape else { malformed!("its texel is not a scalar") };
                Shape::Image { image: image::image_type(inst, texel)?, storage: inst.word(6)? == 2 }
            }
            Op::TypeSampler => Shape::Sampler,
            Op::TypeSampledImage => match self.types[self.type_of(inst.word(1)?)?].shape {
                Shape::Image { image, .. } => Shape::SampledImage(image),
                _ => malformed!("%{} is not an image type", inst.word(1)?),
            },
            _ => unsupported!("this type"),
        })
    }

    fn struct_shape(&mut self, inst: Instruction<'m>) -> Result<Shape> {
        let first = self.types.members.len();
        let (mut first_scalar, mut end) = (0_u32, 0_u32);
        for &id in inst.rest(1) {
            let ty = self.type_of(id)?;
            let TypeInfo { scalars, bytes, align, .. } = self.types[ty];
            let (offset, name, matrix) = (aligned(end, align), Text::default(), MatrixLayout::default());
            self.types.members.push(Member { ty, name, first_scalar, offset, matrix, access: Access::empty() });
            (first_scalar, end) = (first_scalar.saturating_add(scalars), offset.saturating_add(bytes));
        }
        let members = &mut self.types.members[first..];
        for note in self.module.member_notes(inst.word(0)?) {
            let Some(member) = note.member.and_then(|index| members.get_mut(index as usize)) else { continue };
            match note.decoration {
                None => member.name = note.text(),
                Some(Decoration::Offset) => member.offset = note.number(),
                Some(Decoration::MatrixStride) => member.matrix.stride = note.number(),
                Some(Decoration::RowMajor) => member.matrix.row_major = true,
                other => member.access |= access_flag(other),
            }
        }
        Ok(Shape::Struct { first: first as u32, length: members.len() as u32 })
    }

    /// The IR's form of a variable's type.
    pub fn data_type(&mut self, ty: TypeId) -> Result<DataTypeId> {
        let info = self.types[ty];
        if let Some(data) = info.data {
            return Ok(data);
        }
        let data = match (info.leaf, info.shape) {
            (Some((scalar, components)), _) => self.code.vector_type(scalar, components),
            (_, Shape::Matrix { column: element, length } | Shape::Array { element, length: length @ 1.., .. }) => {
                let element = self.data_type(element)?;
                self.code.shader.types.push(DataType::Array { element, length })
            }
            (_, Shape::Struct { length: 0, .. }) => self.code.vector_type(Scalar { kind: Kind::Uint, bits: 32 }, 1),
            (_, Shape::Struct { length, .. }) => {
                let members = (0..length).map(|index| self.data_type(self.types.part(ty, index)?.0));
                let members = members.collect::<Result<_>>()?;
                self.code.shader.types.push(DataType::Struct { members })
            }
            _ => unsupported!("a variable that holds the type %{}", info.id),
        };
        self.types.infos[ty.0 as usize].data = Some(data);
        Ok(data)
    }
}
