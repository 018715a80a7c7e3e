//! What a shader reads and writes, and so what a scene must provide.

use super::contents::{self, Contents};
use qpuc_ir::interpret::Location;
use qpuc_ir::{Effects, ImageOperand, ImageType, Mode, Op, ResourceKind, Scalar, Shader, Slot, Space, SystemValue};
use std::collections::{BTreeMap, BTreeSet};

#[derive(Default)]
pub(super) struct Needs {
    /// Each 32-bit component, with the type of the scalar that it is or is part of.
    pub inputs: BTreeMap<Location, Scalar>,
    pub outputs: BTreeMap<Location, Scalar>,
    /// The types of the images that are compared with a reference.
    pub depth_images: Vec<ImageType>,
    pub contents: Contents,
    /// The sets and bindings of the storage buffers.
    pub storage: BTreeSet<(u32, u32)>,
    pub point_coord: bool,
    /// It has an instruction that could leave a result.
    pub has_results: bool,
}

impl Needs {
    pub fn of(shader: &Shader) -> Self {
        let mut needs = Self { contents: contents::infer(shader), ..Self::default() };
        let storage = shader.resources.values().filter(|resource| resource.kind == ResourceKind::StorageBuffer);
        needs.storage.extend(storage.map(|resource| (resource.set, resource.binding)));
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
                    Op::Image(access) if access.has(ImageOperand::Reference) => needs.depth_images.push(access.image),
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

    pub fn writes(&self, slot: Slot) -> bool {
        self.outputs.keys().any(|location| location.slot == slot)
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
