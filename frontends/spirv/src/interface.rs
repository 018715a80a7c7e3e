//! Inputs and outputs. Each member of a block becomes a variable when it is first used.

use crate::binary::{Id, Instruction};
use crate::error::Result;
use crate::glsl::FIRST;
use crate::limits;
use crate::module::Note;
use crate::pointer::{Pointer, Referent};
use crate::translator::{Item, Run, Translator};
use crate::types::{Shape, TypeId};
use crate::variables::{LinkId, Step};
use alloc::{string::String, vec::Vec};
use arrayvec::ArrayVec;
use qpuc_ir::{
    Barycentric, DataType, DataTypeId, Emit, Interpolation, Kind, Mode, Op, Sampling, ShaderFlags, Slot, Stage, Type,
    Value, VariableIo, XfbPlace,
};
use spirv::{BuiltIn, Decoration, StorageClass};

/// What the decorations say.
#[derive(Clone, Copy, Default)]
struct Qualifiers {
    builtin: Option<u32>,
    location: Option<u32>,
    component: u32,
    index: u32,
    interpolation: Option<Interpolation>,
    sampling: Option<Sampling>,
    /// A fragment input with an element for each corner of the triangle.
    per_corner: bool,
    invariant: bool,
    stream: u32,
    xfb_buffer: Option<u32>,
    xfb_offset: Option<u32>,
    xfb_stride: Option<u32>,
}

impl Qualifiers {
    fn add(&mut self, note: Note<'_>) {
        match note.decoration {
            Some(Decoration::BuiltIn) => self.builtin = Some(note.number()),
            Some(Decoration::Location) => self.location = Some(note.number()),
            Some(Decoration::Component) => self.component = note.number(),
            Some(Decoration::Index) => self.index = note.number(),
            Some(Decoration::Flat) => self.interpolation = Some(Interpolation::Flat),
            Some(Decoration::NoPerspective) => _ = self.interpolation.get_or_insert(Interpolation::NoPerspective),
            Some(Decoration::ExplicitInterpAMD) => self.interpolation = Some(Interpolation::Explicit),
            Some(Decoration::PerVertexKHR) => {
                (self.interpolation, self.per_corner) = (Some(Interpolation::Explicit), true)
            }
            Some(Decoration::Centroid) => self.sampling = Some(Sampling::Centroid),
            Some(Decoration::Sample) => self.sampling = Some(Sampling::Sample),
            Some(Decoration::Invariant) => self.invariant = true,
            Some(Decoration::Stream) => self.stream = note.number(),
            Some(Decoration::XfbBuffer) => self.xfb_buffer = Some(note.number()),
            Some(Decoration::Offset) => self.xfb_offset = Some(note.number()),
            Some(Decoration::XfbStride) => self.xfb_stride = Some(note.number()),
            _ => {}
        }
    }
}

/// An interface block. An array of blocks becomes an array for each member.
pub struct Block {
    mode: Mode,
    /// With its arrays.
    ty: TypeId,
    members: Vec<(Qualifiers, Option<LinkId>)>,
}

/// How a barycentric built-in is interpolated, and where if its name says, as only AMD's do.
fn barycentric(builtin: BuiltIn) -> Option<(Interpolation, Option<Sampling>)> {
    use Interpolation::{NoPerspective, Smooth};
    Some(match builtin {
        BuiltIn::BaryCoordKHR => (Smooth, None),
        BuiltIn::BaryCoordNoPerspKHR => (NoPerspective, None),
        BuiltIn::BaryCoordSmoothAMD => (Smooth, Some(Sampling::Center)),
        BuiltIn::BaryCoordSmoothCentroidAMD => (Smooth, Some(Sampling::Centroid)),
        BuiltIn::BaryCoordSmoothSampleAMD => (Smooth, Some(Sampling::Sample)),
        BuiltIn::BaryCoordNoPerspAMD => (NoPerspective, Some(Sampling::Center)),
        BuiltIn::BaryCoordNoPerspCentroidAMD => (NoPerspective, Some(Sampling::Centroid)),
        BuiltIn::BaryCoordNoPerspSampleAMD => (NoPerspective, Some(Sampling::Sample)),
        _ => return None,
    })
}

pub fn checked_stream(stream: u32) -> Result<u8> {
    if stream >= 4 {
        too_large!("stream {stream} is past the last, 3");
    }
    Ok(stream as u8)
}

impl<'m> Translator<'m> {
    /// Declares the numbered outputs even if they are never written, since the next stage may name them.
    pub fn declare_outputs(&mut self, interface: &[Id]) -> Result<()> {
        if !matches!(self.stage(), Stage::Vertex | Stage::Geometry) {
            return Ok(());
        }
        for &id in interface {
            let Item::Global(offset) = self.item(id) else { continue };
            let is_output =
                Instruction::at(self.module.words, offset as usize)?.word(2)? == StorageClass::Output as u32;
            if !is_output || (self.module.has(id, Decoration::BuiltIn) && !self.captures_outputs) {
                continue;
            }
            if let Referent::Block { block, .. } = self.pointer(id)?.place {
                for member in 0..self.blocks[block as usize].members.len() {
                    let qualifiers = self.blocks[block as usize].members[member].0;
                    if qualifiers.builtin.is_none() || qualifiers.xfb_offset.is_some() {
                        self.member_variable(block, member as u32)?;
                    }
                }
            }
        }
        Ok(())
    }

    pub fn interface_variable(&mut self, id: Id, ty: TypeId, class: StorageClass) -> Result<Pointer> {
        let mode = if class == StorageClass::Input { Mode::Input } else { Mode::Output };
        let mut qualifiers = Qualifiers::default();
        self.module.notes(id).for_each(|note| qualifiers.add(note));
        self.check_size(ty, limits::SCALARS)?;
        if self.types.holds_empty_struct(ty) {
            unsupported!("an input or output that holds an empty struct");
        }
        let element = self.types.innermost(ty);
        // A struct whose members say how they are interpolated takes the same locations as a block would.
        let interpolates = |note: Note<'_>| {
            use Decoration::{Centroid, Flat, NoPerspective, Sample};
            matches!(note.decoration, Some(Flat | NoPerspective | Centroid | Sample))
        };
        let is_block = self.module.has(self.types[element].id, Decoration::Block)
            || self.module.member_notes(self.types[ty].id).any(interpolates);
        if matches!(self.types[element].shape, Shape::Struct { .. }) && is_block {
            self.declare_block(mode, ty, qualifiers)?;
            let block = self.blocks.len() as u32 - 1;
            return Ok(Pointer { ty, place: Referent::Block { block, indices: Run::default() } });
        }
        let place = match qualifiers.builtin.and_then(BuiltIn::from_u32) {
            Some(builtin) if self.builtin_slot(builtin, mode).is_none() && mode == Mode::Input => {
                Referent::System { builtin, component: None }
            }
            _ => {
                let data = self.data_type(ty)?;
                Referent::Variable(self.declare_io(self.module.name(id).decode(), mode, data, qualifiers)?)
            }
        };
        Ok(Pointer { ty, place })
    }

    fn is_per_vertex(&self, mode: Mode) -> bool {
        self.stage() == Stage::Geometry && mode == Mode::Input
    }

    fn declare_block(&mut self, mode: Mode, ty: TypeId, shared: Qualifiers) -> Result<()> {
        let block = self.types.innermost(ty);
        let inherited = Qualifiers { location: None, xfb_offset: None, ..shared };
        let mut members = alloc::vec![(inherited, None); self.types.length(block) as usize];
        self.charge(members.len())?;
        for note in self.module.member_notes(self.types[block].id) {
            self.charge(1)?;
            if let Some(member) = note.member.and_then(|member| members.get_mut(member as usize)) {
                member.0.add(note);
            }
        }
        let is_per_vertex = self.is_per_vertex(mode) || members.iter().any(|member| member.0.per_corner);
        let one_vertex = if is_per_vertex && ty != block { self.types.part(ty, 0)?.0 } else { ty };
        let copies = self.types[one_vertex].scalars / self.types[block].scalars;
        let mut next = shared.location;
        for ((qualifiers, _), member) in members.iter_mut().zip(self.types.members(block)) {
            if copies > 1 && qualifiers.xfb_offset.is_some() {
                unsupported!("transform feedback from an array of blocks");
            }
            qualifiers.location = qualifiers.location.or(next);
            next = qualifiers
                .location
                .map(|first| first.saturating_add(copies.saturating_mul(self.types[member.ty].slots)));
        }
        self.blocks.push(Block { mode, ty, members });
        Ok(())
    }

    /// A member's type inside the arrays that its block is in.
    fn member_type(&mut self, ty: TypeId, member: u32) -> Result<DataTypeId> {
        let Shape::Array { element, length, .. } = self.types[ty].shape else {
            return self.data_type(self.types.part(ty, member)?.0);
        };
        let element = self.member_type(element, member)?;
        Ok(self.code.shader.types.push(DataType::Array { element, length }))
    }

    fn member_variable(&mut self, block: u32, member: u32) -> Result<LinkId> {
        let Block { mode, ty, ref members } = self.blocks[block as usize];
        let (qualifiers, declared) = members[member as usize];
        if let Some(link) = declared {
            return Ok(link);
        }
        let name = self.types.members(self.types.innermost(ty))[member as usize].name.decode();
        let data = self.member_type(ty, member)?;
        let link = self.declare_io(name, mode, data, qualifiers)?;
        Ok(*self.blocks[block as usize].members[member as usize].1.insert(link))
    }

    pub fn block_member(&mut self, block: u32, indices: Run, member: u32) -> Result<Pointer> {
        let Block { mode, ty, ref members } = self.blocks[block as usize];
        let (ty, _) = self.types.part(self.types.innermost(ty), member)?;
        let builtin = members[member as usize].0.builtin.and_then(BuiltIn::from_u32);
        if let Some(builtin) = builtin.filter(|&it| mode == Mode::Input && self.builtin_slot(it, mode).is_none()) {
            return Ok(Pointer { ty, place: Referent::System { builtin, component: None } });
        }
        let root = self.member_variable(block, member)?;
        let link = indices.range().fold(root, |link, place| self.link(link, Step::Element(self.parts[place])));
        Ok(Pointer { ty, place: Referent::Variable(link) })
    }

    /// For a built-in that passes between stages.
    fn builtin_slot(&self, builtin: BuiltIn, mode: Mode) -> Option<Slot> {
        let is_fragment = self.stage() == Stage::Fragment;
        let before_fragments = !is_fragment && (mode == Mode::Output || self.is_per_vertex(mode));
        let (to_fragments, from_fragments) =
            (is_fragment != (mode == Mode::Output), is_fragment && mode == Mode::Output);
        Some(match builtin {
            BuiltIn::Position if before_fragments => Slot::Position,
            BuiltIn::PointSize if before_fragments => Slot::PointSize,
            BuiltIn::ClipDistance if before_fragments || to_fragments => Slot::ClipDistance(0),
            BuiltIn::CullDistance if before_fragments || to_fragments => Slot::CullDistance(0),
            BuiltIn::Layer if to_fragments => Slot::Layer,
            BuiltIn::ViewportIndex if to_fragments => Slot::Viewport,
            BuiltIn::PrimitiveId if to_fragments => Slot::PrimitiveId,
            _ if is_fragment && mode == Mode::Input && barycentric(builtin).is_some() => Slot::Barycentric,
            BuiltIn::FragDepth if from_fragments => Slot::Depth,
            BuiltIn::FragStencilRefEXT if from_fragments => Slot::Stencil,
            BuiltIn::SampleMask if from_fragments => Slot::SampleMask,
            _ => return None,
        })
    }

    fn slot(&self, name: &str, mode: Mode, qualifiers: Qualifiers) -> Result<Slot> {
        if let Some(number) = qualifiers.builtin {
            let Some(builtin) = BuiltIn::from_u32(number) else { unsupported!("built-in {number}") };
            let slot = self.builtin_slot(builtin, mode);
            return slot
                .ok_or_else(|| fault!(Unsupported, "the built-in {mode} {builtin:?} in a {} shader", self.stage()));
        }
        let Some(location) = qualifiers.location else { malformed!("the {mode} {name:?} has no location") };
        if location >= limits::LOCATIONS {
            too_large!("the {mode} {name:?} is at location {location}; the last is {}", limits::LOCATIONS - 1);
        }
        Ok(match (self.stage(), mode, qualifiers.index) {
            (Stage::Fragment, Mode::Output, 0) => Slot::Color(location as u8),
            (Stage::Fragment, Mode::Output, 1) if location == 0 => Slot::SecondColor,
            (Stage::Fragment, Mode::Output, index) => unsupported!("blend source {index} at location {location}"),
            _ => Slot::Generic(location as u8),
        })
    }

    fn declare_io(&mut self, name: String, mode: Mode, ty: DataTypeId, mut qualifiers: Qualifiers) -> Result<LinkId> {
        require!(self.stage() != Stage::Compute, "a compute shader cannot have the {mode} {name:?}");
        let location = self.slot(&name, mode, qualifiers)?;
        if let Some((interpolation, sampling)) = qualifiers.builtin.and_then(BuiltIn::from_u32).and_then(barycentric) {
            // AMD's two components are the weights of the second and third corners.
            qualifiers.component = sampling.is_some().into();
            (qualifiers.interpolation, qualifiers.sampling) = (Some(interpolation), sampling.or(qualifiers.sampling));
        }
        if (self.stage(), mode, qualifiers.sampling) == (Stage::Fragment, Mode::Input, Some(Sampling::Sample)) {
            self.code.shader.flags |= ShaderFlags::SAMPLE_SHADING;
        }
        let is_integer = matches!(location, Slot::Layer | Slot::Viewport | Slot::PrimitiveId);
        let unqualified = if is_integer { Interpolation::Flat } else { Interpolation::Smooth };
        let mut io = VariableIo {
            component: qualifiers.component.min(4) as u8,
            interpolation: qualifiers.interpolation.unwrap_or(unqualified),
            sampling: qualifiers.sampling.unwrap_or(Sampling::Center),
            compact: matches!(location, Slot::ClipDistance(_) | Slot::CullDistance(_)),
            per_vertex: self.is_per_vertex(mode) || qualifiers.per_corner,
            invariant: qualifiers.invariant,
            stream: checked_stream(qualifiers.stream)?,
            ..VariableIo::at(location)
        };
        if let Some(buffer) = qualifiers.xfb_buffer.filter(|_| self.captures_outputs && mode == Mode::Output) {
            let Some(stride) = self.code.shader.xfb_strides.get_mut(buffer as usize) else {
                too_large!("transform feedback buffer {buffer} is past the last, 3");
            };
            *stride = qualifiers.xfb_stride.unwrap_or(*stride);
            io.xfb = qualifiers.xfb_offset.map(|offset| XfbPlace { buffer: buffer as u8, offset });
        }
        if let Err(cause) = qpuc_ir::check_interface(&self.code.shader, ty, &io) {
            malformed!("the {mode} {name:?}: {cause}");
        }
        let variable = self.code.variable(name, mode, ty);
        self.code.shader.variables[variable].io = Some(io);
        Ok(self.root(variable))
    }

    /// Reads an input somewhere else in the pixel, or at a vertex.
    pub fn interpolate(&mut self, inst: Instruction<'m>, sampling: Sampling) -> Result<()> {
        self.only_in(Stage::Fragment)?;
        let pointer = self.pointer(inst.word(FIRST)?)?;
        let (Referent::Variable(link), Some((scalar, count))) = (pointer.place, self.types[pointer.ty].leaf) else {
            malformed!("its operand does not point to a scalar or vector input");
        };
        let last = self.last_step(link);
        let io = self.code.shader.variables[last.variable].io.filter(|_| self.mode(link) == Mode::Input);
        let Some(VariableIo { interpolation, .. }) = io else { malformed!("its operand does not point to an input") };
        require!(scalar.kind == Kind::Float || sampling == Sampling::AtVertex, "its input is not a float");
        // One component is taken from the whole vector, as its index may vary.
        let (link, count, component) = match last.step {
            Step::Component(index, count) => (last.parent, count, Some(self.materialise(index))),
            _ => (link, count, None),
        };
        let mut args: ArrayVec<Value, 3> = [self.chain(link)].into_iter().collect();
        match sampling {
            Sampling::AtOffset => {
                let offset = self.array::<2>(inst.word(FIRST + 1)?)?;
                args.extend(offset.map(|axis| self.code.resize(qpuc_ir::AluOp::F2f, 32, axis)));
            }
            Sampling::AtSample | Sampling::AtVertex => args.push(self.index(inst.word(FIRST + 1)?)?),
            _ => {}
        }
        let op = Op::InterpolateVar(Barycentric { interpolation, sampling });
        let vector = self.code.emit(op, Type::vector(scalar.bits, count), &args);
        let lanes: crate::code::Lanes = (0..count).map(|index| self.code.extract(vector, index)).collect();
        match component {
            Some(index) => {
                let chosen = self.code.choose(&lanes, index);
                self.define(inst, &[chosen])
            }
            None => self.define(inst, &lanes),
        }
    }
}
