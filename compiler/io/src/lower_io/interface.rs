//! Accesses to inputs and outputs, which become a base, an offset in slots and a component.

use super::{DynamicIndices, Link, add_scaled};
use crate::layout::words;
use crate::{IoError, Layouts, gather, interface_type};
use alloc::vec::Vec;
use arrayvec::ArrayVec;
use cranelift_entity::SecondaryMap;
use qpuc_ir::{
    AluOp, Barycentric, DataType, DataTypeId, Emit, Inst, Interpolation, IoAccess, IoKind, IoSemantics, Kind, Mode,
    NameId, Op, Rewriter, Sampling, Scalar, Shader, Slot, Stage, Value, VarId, Variable, VariableIo, XfbRange,
};

/// What all the accesses to one variable share.
#[derive(Clone, Copy, Debug)]
pub(super) struct Template {
    io: VariableIo,
    is_output: bool,
    base: u16,
    slots: u8,
    name: NameId,
}

/// Checks each input and output, and numbers the slots that they occupy, in order, to give it a base.
pub(super) fn templates(
    shader: &mut Shader,
    layouts: &Layouts,
) -> Result<SecondaryMap<VarId, Option<Template>>, IoError> {
    let mut templates = SecondaryMap::<VarId, Option<Template>>::new();
    templates.resize(shader.variables.len());
    let mut occupied: [Vec<Slot>; 2] = [Vec::with_capacity(16), Vec::with_capacity(16)];
    for (id, variable) in &shader.variables {
        let Some(io) = variable.io else { continue };
        let ty = interface_type(shader, variable);
        let slots = match shader.types[ty] {
            DataType::Array { length, .. } if io.compact => length.saturating_add(io.component.into()).div_ceil(4),
            _ => layouts[ty].slots,
        };
        if slots > u8::MAX.into() || io.location.advanced(slots.saturating_sub(1)).is_none() {
            return Err(IoError::TooManySlots { name: variable.name.clone(), slots });
        }
        check_capture(variable, layouts, ty)?;
        let is_output = variable.mode == Mode::Output;
        occupied[usize::from(is_output)].extend((0..slots).filter_map(|offset| io.location.advanced(offset)));
        let mut name = NameId::NONE;
        if !variable.name.is_empty() && shader.names.len() < NameId::NONE.0.into() {
            name = NameId(shader.names.len() as u16);
            shader.names.push(variable.name.clone());
        }
        templates[id] = Some(Template { io, is_output, base: 0, slots: slots as u8, name });
    }
    for slots in &mut occupied {
        qpuc_ir::sort(slots);
        slots.dedup();
    }
    for template in templates.values_mut().flatten() {
        let slots = &occupied[usize::from(template.is_output)];
        template.base = slots.partition_point(|&slot| slot < template.io.location) as u16;
    }
    Ok(templates)
}

fn check_capture(variable: &Variable, layouts: &Layouts, ty: DataTypeId) -> Result<(), IoError> {
    let Some(place) = variable.io.and_then(|io| io.xfb) else { return Ok(()) };
    let layout = layouts[ty];
    let reason = if place.buffer >= 4 {
        "there are only 4 buffers"
    } else if layout.narrow {
        "only 32- and 64-bit values can be"
    } else if place.offset % layout.captured.align.max(4) != 0 {
        "its offset is not a multiple of its scalars' size"
    } else if place.offset.saturating_add(layout.captured.size) / 4 > u16::MAX.into() {
        "it would end more than 65535 words into a vertex"
    } else {
        return Ok(());
    };
    Err(IoError::NotCapturable { name: variable.name.clone(), reason })
}

/// How far an access chain has come.
#[derive(Clone, Copy, Debug)]
struct InterfaceOffset {
    ty: DataTypeId,
    /// The vertex, view or primitive.
    selector: Option<Value>,
    slots: u32,
    dynamic_slots: Option<Value>,
    /// In 32-bit components, which may run on into later slots.
    component: u32,
    captured_bytes: u32,
}

pub(super) struct Access<'a> {
    pub shader: &'a Shader,
    pub layouts: &'a Layouts,
    pub template: &'a Template,
    pub indices: DynamicIndices,
    pub inst: &'a Inst,
    /// Those after the pointer.
    pub operands: &'a [Value],
}

impl Access<'_> {
    /// Gives the loaded value, or nothing for a store.
    pub fn emit(&self, rewriter: &mut Rewriter<'_>, variable: &Variable, mut links: &[Link]) -> Option<Value> {
        let io = &self.template.io;
        let mut selector = None;
        if let (true, [Link::Index(outermost), rest @ ..]) = (io.per_vertex || io.per_view, links) {
            (selector, links) = (Some(*outermost), rest);
        }
        let ty = interface_type(self.shader, variable);
        let component = io.component.into();
        self.walk(
            rewriter,
            InterfaceOffset { ty, selector, slots: 0, dynamic_slots: None, component, captured_bytes: 0 },
            links,
        )
    }

    fn is_store(&self) -> bool {
        matches!(self.inst.op, Op::StoreVar { .. })
    }

    fn walk(&self, rewriter: &mut Rewriter<'_>, mut place: InterfaceOffset, links: &[Link]) -> Option<Value> {
        let mut links = links.iter();
        while let Some(&link) = links.next() {
            let (index, length) = match (&self.shader.types[place.ty], link) {
                (DataType::Struct { members }, Link::Member(member)) => {
                    let position = self.layouts.member_position(members, member);
                    place.slots += position.slots;
                    place.captured_bytes += position.captured;
                    place.ty = members[member as usize];
                    continue;
                }
                (&DataType::Array { length, .. }, Link::Index(index)) => (index, length),
                (&DataType::Vector { components, .. }, Link::Index(index)) => (index, components.into()),
                _ => unreachable!("the validator checks that a chain follows its variable's type"),
            };
            match (rewriter.function().constant(index), &self.shader.types[place.ty]) {
                (Some(index), _) if index < length.into() => place = self.element(place, index as u32),
                (Some(_), _) => return (!self.is_store()).then(|| rewriter.undef(self.inst.ty)),
                (None, _) if length == 1 => place = self.element(place, 0),
                (None, &DataType::Array { element, .. }) if self.offset_can_hold_index() => {
                    let stride = self.layouts[element].slots;
                    place.dynamic_slots = Some(add_scaled(rewriter, place.dynamic_slots, index, stride));
                    place.ty = element;
                }
                (None, _) => return self.expand(rewriter, place, index, length, links.as_slice()),
            }
        }
        self.access(rewriter, place)
    }

    fn offset_can_hold_index(&self) -> bool {
        self.indices == DynamicIndices::Keep && !self.template.io.compact && self.template.io.xfb.is_none()
    }

    fn element(&self, mut place: InterfaceOffset, index: u32) -> InterfaceOffset {
        match self.shader.types[place.ty] {
            DataType::Array { element, .. } => {
                let layout = &self.layouts[element];
                match self.template.io.compact {
                    true => place.component += index,
                    false => place.slots += index * layout.slots,
                }
                place.captured_bytes += index * layout.captured.stride();
                place.ty = element;
            }
            DataType::Vector { scalar, .. } => {
                place.component += index * u32::from(words(scalar));
                place.captured_bytes += 4 * index * u32::from(words(scalar));
            }
            DataType::Struct { .. } => unreachable!("a struct has no elements"),
        }
        place
    }

    /// Makes the access for each value that the index can have.
    fn expand(
        &self,
        rewriter: &mut Rewriter<'_>,
        place: InterfaceOffset,
        index: Value,
        length: u32,
        rest: &[Link],
    ) -> Option<Value> {
        if self.is_store() {
            for element in 0..length {
                let chosen = rewriter.with_constant(AluOp::Ieq, index, element.into());
                rewriter.when(chosen, |rewriter| _ = self.walk(rewriter, self.element(place, element), rest));
            }
            return None;
        }
        let mut parts = ArrayVec::<Value, 4>::new();
        for element in 0..length {
            let loaded = self.walk(rewriter, self.element(place, element), rest)?;
            let chosen = (element > 0).then(|| rewriter.with_constant(AluOp::Ieq, index, element.into()));
            for component in 0..self.inst.ty.components {
                let (part, position) = (rewriter.extract(loaded, component), usize::from(component));
                match chosen {
                    Some(chosen) => parts[position] = rewriter.select(chosen, part, parts[position]),
                    None => parts.push(part),
                }
            }
        }
        Some(if parts.is_empty() { rewriter.undef(self.inst.ty) } else { gather(rewriter, &parts) })
    }

    fn access(&self, rewriter: &mut Rewriter<'_>, place: InterfaceOffset) -> Option<Value> {
        let DataType::Vector { scalar, .. } = self.shader.types[place.ty] else {
            unreachable!("the validator checks that only scalars and vectors are loaded and stored")
        };
        let Template { io, base, slots, name, .. } = *self.template;
        let (kind, selector) = self.kind(rewriter, place, scalar);
        let constant = place.slots + place.component / 4;
        let offset = match place.dynamic_slots {
            Some(dynamic) if constant == 0 => dynamic,
            Some(dynamic) => rewriter.with_constant(AluOp::Iadd, dynamic, constant.into()),
            None => rewriter.word(constant),
        };
        let component = (place.component % 4) as u8;
        let semantics =
            IoSemantics { location: io.location, slots, no_varying: 0, no_sysval_output: false, streams: 0 };
        let xfb = Default::default();
        let mut access = IoAccess { kind, base, component, scalar, name, semantics, write_mask: 0, xfb };
        let mut args = ArrayVec::<Value, 3>::new();
        let Op::StoreVar { write_mask } = self.inst.op else {
            args.extend(selector.into_iter().chain([offset]));
            return Some(rewriter.emit(Op::LoadIo(access), self.inst.ty, &args));
        };
        let channels = rewriter.ty(self.operands[0]).components;
        access.write_mask = write_mask;
        access.semantics.streams = (0..channels).fold(0, |streams, _| streams << 2 | io.stream & 3);
        if let Some(capture) = io.xfb {
            let offset = ((capture.offset + place.captured_bytes) / 4) as u16;
            let length = channels * words(scalar);
            access.xfb[usize::from(component)] = XfbRange { length, buffer: capture.buffer, offset };
        }
        args.extend([self.operands[0]].into_iter().chain(selector).chain([offset]));
        rewriter.effect(Op::StoreIo(access), &args);
        None
    }

    /// The kind of instruction, and the operand that comes before its offset.
    fn kind(&self, rewriter: &mut Rewriter<'_>, place: InterfaceOffset, scalar: Scalar) -> (IoKind, Option<Value>) {
        let io = &self.template.io;
        if self.template.is_output {
            let kind = match place.selector {
                None => IoKind::Output,
                Some(_) if io.per_view => IoKind::PerViewOutput,
                Some(_) if io.per_primitive => IoKind::PerPrimitiveOutput,
                Some(_) => IoKind::PerVertexOutput,
            };
            return (kind, place.selector);
        }
        let is_fragment = self.shader.stage == Stage::Fragment;
        let (sampling, operands) = match self.inst.op {
            Op::InterpolateVar(barycentric) => (barycentric.sampling, self.operands),
            _ => (io.sampling, &[][..]),
        };
        match place.selector {
            Some(corner) if is_fragment => (IoKind::ExplicitVertexInput, Some(corner)),
            Some(vertex) => (IoKind::PerVertexInput, Some(vertex)),
            None if io.per_primitive => (IoKind::PerPrimitiveInput, None),
            None if !is_fragment || io.interpolation == Interpolation::Flat => (IoKind::Input, None),
            None if sampling == Sampling::AtVertex => (IoKind::ExplicitVertexInput, Some(operands[0])),
            None if io.interpolation == Interpolation::Explicit => {
                (IoKind::ExplicitVertexInput, Some(rewriter.word(0)))
            }
            None if scalar.kind != Kind::Float || scalar.bits == 64 => (IoKind::Input, None),
            None => {
                let barycentric = Op::Barycentric(Barycentric { interpolation: io.interpolation, sampling });
                (IoKind::InterpolatedInput, Some(rewriter.emit(barycentric, qpuc_ir::Type::B32, operands)))
            }
        }
    }
}
