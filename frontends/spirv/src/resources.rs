//! Descriptors and push constants.

use crate::binary::Id;
use crate::error::Result;
use crate::image::Descriptor;
use crate::limits;
use crate::pointer::{Address, Base, Pointer, Referent};
use crate::translator::{Part, Translator};
use crate::types::{MatrixLayout, Shape, TypeId, access_flag};
use alloc::{format, string::String, vec::Vec};
use qpuc_ir::{Access, AluOp, Dim, Emit, Field, Op, Resource, ResourceKind, Space, Type, Value};
use spirv::{Decoration, StorageClass};

impl Translator<'_> {
    pub fn push_constants(&mut self, id: Id, ty: TypeId) -> Result<Pointer> {
        self.code.shader.push_constants = self.fields(ty, id);
        Ok(Pointer { ty, place: Referent::Memory(Address::new(Space::Push, Base::Start, Access::empty())) })
    }

    pub fn resource(&mut self, id: Id, ty: TypeId, class: StorageClass) -> Result<Pointer> {
        let (element, module) = (self.types.innermost(ty), self.module);
        let type_id = self.types[element].id;
        let kind = match (class, self.types[element].shape) {
            (StorageClass::UniformConstant, Shape::Sampler) => ResourceKind::Sampler,
            (StorageClass::UniformConstant, Shape::SampledImage(image)) => ResourceKind::CombinedImageSampler(image),
            (StorageClass::UniformConstant, Shape::Image { image, .. }) if image.dim == Dim::Subpass => {
                let index = module.decoration(id, Decoration::InputAttachmentIndex).unwrap_or(0);
                ResourceKind::InputAttachment { image, index }
            }
            (StorageClass::UniformConstant, Shape::Image { image, storage: true }) => ResourceKind::StorageImage(image),
            (StorageClass::UniformConstant, Shape::Image { image, .. }) => ResourceKind::SampledImage(image),
            (StorageClass::UniformConstant, _) => unsupported!("a uniform outside a block"),
            (StorageClass::Uniform, Shape::Struct { .. }) if !module.has(type_id, Decoration::BufferBlock) => {
                ResourceKind::UniformBuffer
            }
            (_, Shape::Struct { .. }) => ResourceKind::StorageBuffer,
            _ => malformed!("a buffer's type must be a struct"),
        };
        let [set, binding] =
            [Decoration::DescriptorSet, Decoration::Binding].map(|d| module.decoration(id, d).unwrap_or(0));
        let count = self.descriptor_count(ty);
        // Several variables may view one binding, as different types.
        let resources = &self.code.shader.resources;
        let same = resources
            .iter()
            .find(|(_, old)| (old.set, old.binding, old.count, old.kind) == (set, binding, count, kind));
        let resource = match same {
            Some((resource, _)) => resource,
            None => {
                self.charge(self.handles.len())?;
                let name = Some(module.name(id).decode()).filter(|name| !name.is_empty());
                let name = name.unwrap_or_else(|| module.name(type_id).decode());
                let fields = self.fields(element, id);
                self.charge(fields.len())?;
                self.handles.push(None);
                self.code.shader.resources.push(Resource { name, set, binding, count, kind, fields })
            }
        };
        let access = module.notes(id).map(|note| access_flag(note.decoration)).collect::<Access>();
        Ok(self.descriptor_pointer(id, Descriptor { resource, index: None, access }, ty))
    }

    /// 0 if the driver decides.
    fn descriptor_count(&self, ty: TypeId) -> u32 {
        match self.types[ty].shape {
            Shape::Array { element, length, .. } => length.saturating_mul(self.descriptor_count(element)),
            _ => 1,
        }
    }

    fn descriptor_pointer(&self, variable: Id, descriptor: Descriptor, ty: TypeId) -> Pointer {
        let Shape::Struct { .. } = self.types[ty].shape else {
            return Pointer { ty, place: Referent::Descriptor { variable, descriptor } };
        };
        let is_uniform = self.code.shader.resources[descriptor.resource].kind == ResourceKind::UniformBuffer;
        let space = if is_uniform { Space::Ubo } else { Space::Ssbo };
        Pointer {
            ty,
            place: Referent::Memory(Address::new(space, Base::Buffer { variable, descriptor }, descriptor.access)),
        }
    }

    /// Arrays of arrays of descriptors are numbered as one array.
    pub fn descriptor_element(
        &mut self,
        variable: Id,
        descriptor: Descriptor,
        array: TypeId,
        element: TypeId,
        index: Part,
    ) -> Pointer {
        let mut index = self.materialise(index);
        if let Some(outer) = descriptor.index {
            let before = self.code.with_constant(AluOp::Imul, outer, self.types.length(array).into());
            index = self.code.iadd(before, index);
        }
        self.descriptor_pointer(variable, Descriptor { index: Some(index), ..descriptor }, element)
    }

    pub fn handle(&mut self, Descriptor { resource, index, .. }: Descriptor) -> Value {
        if let Some(index) = index {
            return self.code.emit(Op::Resource(resource), Type::B32, &[index]);
        }
        let recent = self.handles[resource].filter(|&handle| self.code.is_visible(handle));
        recent.unwrap_or_else(|| {
            let first = self.code.word(0);
            *self.handles[resource].insert(self.code.emit(Op::Resource(resource), Type::B32, &[first]))
        })
    }

    /// A block's named members. Those of a module stripped of names cannot be asked for, and are left out.
    fn fields(&self, block: TypeId, variable: Id) -> Vec<Field> {
        let has_initial_values = !self.module.initial_values.is_empty()
            && self.module.name(self.types[block].id).is("gl_DefaultUniformBlock");
        let mut walk = FieldWalk { translator: self, fields: Vec::new(), visits: 0, has_initial_values, initial: &[] };
        match self.types.members(block) {
            _ if !self.options.reflect => {}
            // WGSL's variables come wrapped in a block of one nameless member.
            [only] if only.name.is("") => match self.types[only.ty].shape {
                // naga makes a matrix of two rows into a structure of its columns.
                Shape::Struct { .. } if self.module.name(self.types[only.ty].id).starts_with("std140_mat") => {
                    walk.members(only.ty, &(self.module.name(variable).decode() + "_"), only.offset)
                }
                Shape::Struct { .. } => walk.members(only.ty, "", only.offset),
                _ if self.module.name(variable).is("") => {}
                _ => walk.visit(only.ty, self.module.name(variable).decode(), only.offset, only.matrix),
            },
            _ => walk.members(block, "", 0),
        }
        walk.fields
    }
}

struct FieldWalk<'a, 'm> {
    translator: &'a Translator<'m>,
    fields: Vec<Field>,
    visits: usize,
    has_initial_values: bool,
    /// What is left of the initial value of the block's member that is being visited.
    initial: &'a [u32],
}

impl FieldWalk<'_, '_> {
    fn members(&mut self, ty: TypeId, prefix: &str, offset: u32) {
        for member in self.translator.types.members(ty).iter().filter(|member| !member.name.is("")) {
            let mut name = member.name.decode();
            if self.has_initial_values && prefix.is_empty() {
                self.initial = self.translator.module.initial_values.get(&name).map_or(&[], Vec::as_slice);
            }
            name.insert_str(0, prefix);
            self.visit(member.ty, name, offset.wrapping_add(member.offset), member.matrix);
        }
    }

    fn visit(&mut self, ty: TypeId, name: String, offset: u32, matrix: MatrixLayout) {
        let types = &self.translator.types;
        self.visits += 1;
        if self.visits > limits::FIELDS {
            return;
        }
        let (element, length, array_stride) = match types[ty].shape {
            Shape::Struct { .. } => return self.members(ty, &format!("{name}."), offset),
            Shape::Array { element, length, stride } => (element, length, stride),
            _ => (ty, 1, 0),
        };
        let (column, columns) = match types[element].shape {
            Shape::Matrix { column, length } => (column, length as u8),
            _ => (element, 1),
        };
        if let Some((scalar, rows)) = types[column].leaf {
            let MatrixLayout { stride: matrix_stride, row_major } = matrix;
            let words = (length as usize).saturating_mul(usize::from(rows * columns * scalar.bits.div_ceil(32)));
            let (initial, rest) = self.initial.split_at_checked(words).unwrap_or_default();
            self.initial = rest;
            let initial = initial.to_vec();
            let field =
                Field { name, offset, scalar, rows, columns, matrix_stride, row_major, length, array_stride, initial };
            return self.fields.push(field);
        }
        // Of a runtime array of structs, only the first is described.
        for index in 0..length.max(1) {
            if self.visits > limits::FIELDS || element == ty {
                return;
            }
            self.visit(
                element,
                format!("{name}[{index}]"),
                offset.wrapping_add(index.wrapping_mul(array_stride)),
                matrix,
            );
        }
    }
}
