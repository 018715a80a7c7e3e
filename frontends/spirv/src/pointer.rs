//! Pointers, which exist only during translation: an access chain becomes IR when something is read or written.

use crate::binary::{Id, Instruction};
use crate::error::Result;
use crate::image::Descriptor;
use crate::translator::{Item, Part, Run, Translator};
use crate::types::{MatrixLayout, Shape, TypeId};
use crate::variables::{LinkId, Step};
use qpuc_ir::{Access, AluOp, Emit, Space, Value};
use spirv::{BuiltIn, Decoration, StorageClass};

/// What a driver promises of where a buffer starts.
pub const BUFFER_ALIGNMENT: u32 = 16;

#[derive(Clone, Copy)]
pub struct Pointer {
    /// What it points to.
    pub ty: TypeId,
    pub place: Referent,
}

#[derive(Clone, Copy)]
pub enum Referent {
    Variable(LinkId),
    /// An interface block, or an array of them, with the indices so far. Each member is a variable.
    Block {
        block: u32,
        indices: Run,
    },
    /// A built-in input that the pipeline provides, or one component of it.
    System {
        builtin: BuiltIn,
        component: Option<Value>,
    },
    /// An image, a sampler, or an array of descriptors, which `variable` declares.
    Descriptor {
        variable: Id,
        descriptor: Descriptor,
    },
    Memory(Address),
    /// For an atomic: a storage image, and the ids of the coordinate and the sample.
    Texel {
        image: Descriptor,
        coordinate: Id,
        sample: Id,
    },
}

/// What an offset is from.
#[derive(Clone, Copy)]
pub enum Base {
    /// The start of shared memory or of the push constants.
    Start,
    Buffer {
        variable: Id,
        descriptor: Descriptor,
    },
    /// A storage buffer whose variable's id is known only when the shader runs.
    AnyBuffer {
        variable: Value,
        index: Value,
    },
    /// A device address. The GPU has 32 address bits, so the high word is only carried along.
    Device {
        high: Value,
    },
}

#[derive(Clone, Copy)]
pub struct Address {
    pub space: Space,
    pub base: Base,
    pub access: Access,
    /// The part of the offset that varies, and the power of two that it is a multiple of.
    pub dynamic: Option<Value>,
    pub align: u32,
    pub constant: u32,
    /// Of the matrix that it points to or into.
    pub matrix: MatrixLayout,
}

impl Address {
    pub fn new(space: Space, base: Base, access: Access) -> Self {
        Self {
            space,
            base,
            access,
            dynamic: None,
            align: BUFFER_ALIGNMENT,
            constant: 0,
            matrix: MatrixLayout::default(),
        }
    }
}

impl<'m> Translator<'m> {
    #[inline]
    pub fn pointer(&mut self, id: Id) -> Result<Pointer> {
        if let Item::Pointer(_, pointer) = self.item(id) { Ok(pointer) } else { self.unusual_pointer(id) }
    }

    /// A global variable on its first use, or a value that serves as a pointer.
    #[inline(never)]
    fn unusual_pointer(&mut self, id: Id) -> Result<Pointer> {
        let Item::Global(offset) = self.item(id) else { return self.value_as_pointer(id) };
        let user = core::mem::replace(&mut self.offset, offset as usize);
        let inst = Instruction::at(self.module.words, offset as usize)?;
        let pointer = self.global(inst)?;
        self.define_pointer(inst, pointer)?;
        self.offset = user;
        Ok(pointer)
    }

    pub fn define_pointer(&mut self, inst: Instruction<'_>, pointer: Pointer) -> Result<()> {
        self.set(inst.word(1)?, Item::Pointer(self.result_type(inst)?, pointer))
    }

    /// The type of an id that [`Self::pointer`] has accepted.
    pub fn pointer_type(&mut self, id: Id) -> Result<TypeId> {
        if let Item::Pointer(ty, _) = self.item(id) { Ok(ty) } else { Ok(self.value(id)?.0) }
    }

    /// What a pointer type points to.
    pub fn pointee(&self, ty: TypeId) -> Result<(StorageClass, TypeId)> {
        match self.types[ty].shape {
            Shape::Pointer { class, pointee } => Ok((class, self.type_of(pointee)?)),
            _ => malformed!("%{} is not a pointer type", self.types[ty].id),
        }
    }

    /// Declares a global variable, on its first use.
    fn global(&mut self, inst: Instruction<'m>) -> Result<Pointer> {
        let (id, (class, ty)) = (inst.word(1)?, self.pointee(self.result_type(inst)?)?);
        match class {
            StorageClass::Private => self.private_variable(id, ty, inst.rest(3).first().copied()),
            StorageClass::Workgroup => self.shared_variable(id, ty),
            StorageClass::Input | StorageClass::Output => self.interface_variable(id, ty, class),
            StorageClass::PushConstant => self.push_constants(id, ty),
            StorageClass::Uniform | StorageClass::StorageBuffer | StorageClass::UniformConstant => {
                self.resource(id, ty, class)
            }
            _ => unsupported!("a global variable in the storage class {class:?}"),
        }
    }

    /// With `steps`, the first index moves the pointer itself along the array that it is in.
    pub fn access_chain(&mut self, inst: Instruction<'m>, steps: bool) -> Result<()> {
        let mut pointer = self.pointer(inst.word(2)?)?;
        if steps {
            let index = self.chain_index(inst.word(3)?)?;
            let stride = self.pointer_stride(inst.word(2)?)?;
            match &mut pointer.place {
                Referent::Memory(address) => self.advance(address, index, stride),
                _ if index == Part::word(0) => {}
                _ => unsupported!("stepping a pointer that is not into a buffer or shared memory"),
            }
        }
        for &index in inst.rest(3 + usize::from(steps)) {
            let index = self.chain_index(index)?;
            pointer = self.element(pointer, index)?;
        }
        self.define_pointer(inst, pointer)
    }

    /// The bytes between the things that a pointer steps over.
    pub fn pointer_stride(&mut self, id: Id) -> Result<u32> {
        let (pointer, ty) = (self.pointer(id)?, self.pointer_type(id)?);
        let is_laid_out = matches!(pointer.place, Referent::Memory(address) if self.has_layout(address.space));
        let given = self.module.decoration(self.types[ty].id, Decoration::ArrayStride).filter(|_| is_laid_out);
        Ok(given.unwrap_or(self.types[pointer.ty].stride()))
    }

    /// Whether strides are the module's to give. Without that, they mean nothing, and arrays and matrices are packed.
    fn has_layout(&self, space: Space) -> bool {
        space != Space::Shared || self.types.has_shared_blocks
    }

    /// A 32-bit constant or value. Indices are signed.
    #[inline]
    fn chain_index(&mut self, id: Id) -> Result<Part> {
        let part = self.part(id)?;
        if let Some(bits) = self.part_constant(part) {
            return Ok(Part::word(qpuc_ir::sign_extend(self.part_width(part), bits) as u32));
        }
        let index = self.materialise(part);
        Ok(Part::Value(self.code.resize(AluOp::I2i, 32, index)))
    }

    /// Points to a member, element, column or component.
    pub fn element(&mut self, pointer: Pointer, index: Part) -> Result<Pointer> {
        let shape = self.types[pointer.ty].shape;
        let (ty, member) = match (shape, index) {
            (Shape::Array { element: ty, .. } | Shape::Matrix { column: ty, .. }, _)
            | (Shape::Vector { component: ty, .. }, _) => (ty, None),
            (Shape::Struct { .. }, Part::Constant { bits, .. }) => {
                (self.types.part(pointer.ty, bits as u32)?.0, Some(bits as u32))
            }
            (Shape::Struct { .. }, _) => malformed!("the index of a struct's member must be a constant"),
            _ => malformed!("it indexes the type %{}, which has no parts", self.types[pointer.ty].id),
        };
        let place = match (pointer.place, member) {
            (Referent::Variable(parent), Some(member)) => Referent::Variable(self.link(parent, Step::Member(member))),
            (Referent::Variable(parent), None) => {
                let last = self.types.length(pointer.ty) - 1;
                // Going out of bounds is undefined, and later passes are spared it.
                let index =
                    if let Part::Constant { bits, .. } = index { Part::word(last.min(bits as u32)) } else { index };
                let is_vector = matches!(shape, Shape::Vector { .. });
                let step = if is_vector { Step::Component(index, last as u8 + 1) } else { Step::Element(index) };
                Referent::Variable(self.link(parent, step))
            }
            (Referent::Block { block, indices }, Some(member)) => return self.block_member(block, indices, member),
            (Referent::Block { block, indices }, None) => {
                let start = self.parts.len();
                self.parts.extend_from_within(indices.range());
                self.parts.push(index);
                Referent::Block { block, indices: self.run_from(start) }
            }
            (Referent::System { builtin, .. }, _) => {
                Referent::System { builtin, component: Some(self.materialise(index)) }
            }
            (Referent::Descriptor { variable, descriptor }, _) => {
                return Ok(self.descriptor_element(variable, descriptor, pointer.ty, ty, index));
            }
            (Referent::Memory(mut address), Some(member)) => {
                let member = &self.types.members(pointer.ty)[member as usize];
                address.constant = address.constant.wrapping_add(member.offset);
                address.access |= member.access;
                if self.has_layout(address.space) {
                    address.matrix = member.matrix;
                }
                Referent::Memory(address)
            }
            (Referent::Memory(mut address), None) => {
                let stride = self.stride(shape, ty, &address);
                self.advance(&mut address, index, stride);
                Referent::Memory(address)
            }
            (Referent::Texel { .. }, _) => malformed!("it indexes a texel"),
        };
        Ok(Pointer { ty, place })
    }

    /// The bytes from one part of an array, matrix or vector to the next.
    fn stride(&self, whole: Shape, part: TypeId, address: &Address) -> u32 {
        let matrix = address.matrix;
        match (whole, matrix.row_major) {
            (Shape::Array { stride, .. }, _) if self.has_layout(address.space) => stride,
            (Shape::Array { .. }, _) => self.types[part].stride(),
            (Shape::Matrix { .. }, true) => self.types[part].align,
            (Shape::Matrix { .. }, false) | (Shape::Vector { .. }, true) if matrix.stride != 0 => matrix.stride,
            _ => self.types[part].bytes,
        }
    }

    fn advance(&mut self, address: &mut Address, index: Part, stride: u32) {
        if let Part::Constant { bits, .. } = index {
            address.constant = address.constant.wrapping_add((bits as u32).wrapping_mul(stride));
            return;
        }
        let index = self.materialise(index);
        let bytes = match stride {
            1 => index,
            _ if stride.is_power_of_two() => self.code.with_constant(AluOp::Shl, index, stride.ilog2().into()),
            _ => self.code.with_constant(AluOp::Imul, index, stride.into()),
        };
        address.dynamic = Some(address.dynamic.map_or(bytes, |before| self.code.iadd(before, bytes)));
        address.align = 1 << (address.align | stride).trailing_zeros();
    }
}
