//! Access chains, and the accesses made through them.

use super::control::Subgroup;
use super::execute::Run;
use super::interface::{Cell, site};
use super::lanes::{Lanes, lanes};
use super::memory::{Address, Area};
use super::races::Touch;
use super::{Fault, Region, Site};
use crate::{Barycentric, DataType, DataTypeId, Mode, Op, Stage, Value, VarId};

/// The room that each scalar of a shared variable has.
pub(super) const VARIABLE_BYTES: usize = 8;

/// A pointer's bits are its place in the run's list of targets, and the index of its first scalar in the variable.
/// One that is out of bounds is undefined.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) struct Target {
    variable: VarId,
    /// For a pointer to a component, its vector's.
    ty: DataTypeId,
}

impl Run<'_> {
    pub(super) fn access_chain(&mut self, subgroup: &Subgroup<'_>, op: Op, args: &[Value]) -> Lanes {
        let (program, targets) = (self.program, &mut self.interface.targets);
        if let Op::Var(variable) = op {
            return Lanes::splat(targets.intern(Target { variable, ty: program.shader.variables[variable].ty }) << 32);
        }
        // A chain has the same variable and type in every lane.
        let parent = subgroup.scalar(args[0]);
        let Some(pointer) = lanes(subgroup.active).find_map(|lane| parent.get(lane)) else { return Lanes::UNDEFINED };
        let whole = targets.get(pointer >> 32);
        let (ty, start, length, stride) = match (&program.shader.types[whole.ty], op) {
            (DataType::Struct { members }, Op::Member(index)) => {
                (members[index as usize], program.member_starts[whole.ty][index as usize], 1, 0)
            }
            (&DataType::Array { element, length }, _) => (element, 0, length, program.scalar_counts[element]),
            _ => (whole.ty, 0, program.scalar_counts[whole.ty], 1),
        };
        let target = targets.intern(Target { ty, ..whole });
        Lanes::from_fn(subgroup.active, |lane| {
            let index = args.get(1).map_or(Some(0), |&index| subgroup.scalar(index).get(lane))? as u32;
            let scalar = parent.get(lane)? as u32 + start;
            (index < length).then(|| target << 32 | u64::from(scalar + index * stride))
        })
    }

    pub(super) fn variable_access(&mut self, subgroup: &mut Subgroup<'_>, value: Value) -> Result<(), Fault> {
        let code = subgroup.function.code;
        let (op, args) = (code[value].op, code.args(value));
        let (data, mask) = if let Op::StoreVar { write_mask } = op { (args[1], write_mask) } else { (value, u8::MAX) };
        let (ty, is_store) = (code[data].ty, data != value);
        subgroup.clear(value);
        for lane in lanes(subgroup.active) {
            let Some(pointer) = subgroup.scalar(args[0]).get(lane) else {
                if !is_store && subgroup.helpers >> lane & 1 != 0 {
                    continue;
                }
                return Err(Fault::OutOfBounds("an index".into()));
            };
            let id = self.interface.targets.get(pointer >> 32).variable;
            let (variable, storage) = (&self.program.shader.variables[id], &self.program.storage[id]);
            for component in (0..ty.components).filter(|component| mask >> component & 1 != 0) {
                let scalar = storage.first + pointer as u32 as usize + usize::from(component);
                let held = subgroup.component(data, component).get(lane);
                let loaded = match (variable.mode, variable.io) {
                    (Mode::Local, _) if is_store => {
                        subgroup.locals[scalar].set(lane, held);
                        continue;
                    }
                    (Mode::Local, _) => subgroup.locals[scalar].get(lane),
                    (Mode::Shared, _) => {
                        let (offset, size) = ((scalar * VARIABLE_BYTES) as u64, ty.bits.div_ceil(8).into());
                        let address = Address { area: Area::SharedVariables, offset, size };
                        if let Op::AtomicVar(atomic) = op {
                            self.atomic(subgroup, lane, value, atomic, address)?;
                            continue;
                        }
                        let touch = if is_store { Touch::Write { changes: true } } else { Touch::Read };
                        self.memory.access(address, Some(&self.actor(subgroup, lane)), touch, |_| held)?
                    }
                    (_, None) => {
                        let (offset, size) = (storage.placed[scalar].byte, if ty.bits == 1 { 4 } else { ty.bits / 8 });
                        let address = Address { area: Area::Launch(Region::Uniform), offset, size: size.into() };
                        let loaded = self.memory.access(address, None, Touch::Read, |old| old)?;
                        loaded.map(|bits| if ty.bits == 1 { (bits != 0).into() } else { bits })
                    }
                    (mode, Some(io)) => {
                        let placed = storage.placed[scalar];
                        let cell = Cell { slot: io.location, position: placed.position, bits: ty.bits };
                        if is_store {
                            let capture = io.xfb.map(|xfb| (xfb.buffer, placed.byte));
                            self.write_output(subgroup, lane, cell, placed.selector, (io.stream, capture), held)?;
                            continue;
                        } else if mode == Mode::Output {
                            self.read_output(subgroup, lane, cell, placed.selector)?
                        } else {
                            let (interpolation, is_fragment) =
                                (io.interpolation, self.program.shader.stage == Stage::Fragment);
                            let site = match (op, placed.selector) {
                                (Op::InterpolateVar(Barycentric { sampling, .. }), _) => {
                                    site(subgroup, lane, Barycentric { interpolation, sampling }, &args[1..])
                                }
                                (_, Some(vertex)) => Some(Site::Vertex(vertex)),
                                _ if !is_fragment || io.per_primitive => Some(Site::Only),
                                _ => site(subgroup, lane, Barycentric { interpolation, sampling: io.sampling }, &[]),
                            };
                            self.read_input(subgroup, lane, cell, site)?
                        }
                    }
                };
                if !is_store {
                    subgroup.component_mut(value, component).set(lane, loaded);
                }
            }
        }
        Ok(())
    }
}
