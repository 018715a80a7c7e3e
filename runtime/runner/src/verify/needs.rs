//! What a shader reads and writes, and so what a scene must provide.

use super::chip::{Chip, words_format};
use super::compare::OutputList;
use super::contents::{self, Contents};
use super::picture::declared_format;
use qpuc_compiler::Target;
use qpuc_driver::Numeric;
use qpuc_ir::interpret::{Descriptor, Location, Region};
use qpuc_ir::{Effects, Kind, Mode, Op, Resource, ResourceKind, Scalar, Shader, Slot, Space, SystemValue};
use std::collections::{BTreeMap, BTreeSet};

#[derive(Default)]
pub(super) struct Needs {
    pub chip: Chip,
    /// Each 32-bit component, with the type of the scalar that it is or is part of.
    pub inputs: BTreeMap<Location, Scalar>,
    pub outputs: BTreeMap<Location, Scalar>,
    pub contents: Contents,
    /// The sets and bindings of the storage buffers.
    pub storage: BTreeSet<(u32, u32)>,
    /// The same for storage images that may hold floats, and the floats' width.
    float_images: BTreeSet<(u32, u32, u8)>,
    pub point_coord: bool,
    /// It has an instruction that could leave a result.
    pub has_results: bool,
}

impl Needs {
    pub fn of(shader: &Shader, target: Target) -> Self {
        let mut needs = Self { chip: Chip::of(target), contents: contents::infer(shader), ..Self::default() };
        let storage = shader.resources.values().filter(|resource| resource.kind == ResourceKind::StorageBuffer);
        needs.storage.extend(storage.map(|resource| (resource.set, resource.binding)));
        for resource in shader.resources.values() {
            let ResourceKind::StorageImage(image) = resource.kind else { continue };
            let format = declared_format(image.format).unwrap_or(words_format(image.texel));
            let width = (format.numeric() == Numeric::Sfloat).then_some(format.widths()[0] as u8);
            needs.float_images.extend(width.map(|width| (resource.set, resource.binding, width)));
        }
        for variable in shader.variables.values() {
            let Some(io) = variable.io else { continue };
            let mut slot = 0;
            shader.for_each_vector(shader.interface_type(variable), &mut |scalar, components| {
                let position = u32::from(io.component) + slot * if io.compact { 1 } else { 4 };
                slot += needs.add(variable.mode == Mode::Output, io.location, position, scalar, components);
            });
        }
        for function in shader.routines.values().chain([&shader.main]) {
            for (value, inst) in function.iter() {
                match inst.op {
                    Op::LoadIo(io) | Op::StoreIo(io) => {
                        let data = if matches!(inst.op, Op::StoreIo(_)) { function.args(value)[0] } else { value };
                        for slot in 0..u32::from(io.semantics.slots) {
                            let (position, components) =
                                (4 * slot + u32::from(io.component), function[data].ty.components);
                            needs.add(io.kind.is_output(), io.semantics.location, position, io.scalar, components);
                        }
                    }
                    Op::System(SystemValue::PointCoord, _) => needs.point_coord = true,
                    _ => {}
                }
                needs.has_results |= match inst.op {
                    Op::Store(memory) | Op::Atomic(_, memory) => memory.space == Space::Ssbo,
                    Op::Image(_) => inst.op.effects() == Effects::Writes,
                    Op::Var(id) => shader.variables[id].mode == Mode::Output,
                    op => matches!(op, Op::StoreIo(_)),
                };
            }
        }
        needs
    }

    /// The emulated V3D cannot give wide depths to a shader that reads at half precision, but it can compare with halves.
    pub fn holds_depths(&self, resource: &Resource) -> bool {
        let (Contents { compared_images, read_images, .. }, place) =
            (&self.contents, &(resource.set, resource.binding));
        compared_images.contains(place) && (self.chip.is_narrow || !read_images.contains(place))
    }

    pub fn writes(&self, slot: Slot) -> bool {
        self.outputs.keys().any(|location| location.slot == slot)
    }

    /// Whether floats of this width are known to be written there.
    pub fn has_floats(&self, place: OutputList, width: u8) -> bool {
        match place {
            OutputList::Buffer(Descriptor { set, binding, .. }) => {
                self.contents.stored_floats.get(&Region::buffer(set, binding)).is_some_and(|all| all.contains(&width))
            }
            OutputList::Pixel(location) if self.chip.is_narrow && location.slot != Slot::Depth => false,
            OutputList::Vertex(_, location) | OutputList::Pixel(location) => {
                width == 32 && self.outputs.get(&location).is_none_or(|scalar| scalar.kind == Kind::Float)
            }
            OutputList::Image(Descriptor { set, binding, .. }) => self.float_images.contains(&(set, binding, width)),
            OutputList::Screen(..) => width == 32,
            OutputList::Corners(_) => false,
        }
    }

    /// Gives the slots that the vector takes.
    fn add(&mut self, is_output: bool, first: Slot, position: u32, scalar: Scalar, components: u8) -> u32 {
        let words = u32::from(components * scalar.bits.div_ceil(32));
        for position in position..position + words {
            let Some(slot) = first.advanced(position / 4) else { continue };
            let side = if is_output { &mut self.outputs } else { &mut self.inputs };
            side.insert(Location::new(slot, position as u8 % 4), scalar);
        }
        words.div_ceil(4)
    }
}
