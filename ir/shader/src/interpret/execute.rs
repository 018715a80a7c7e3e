//! Running workgroups, one instruction of one subgroup at a time.

use super::control::Subgroup;
use super::interface::Interface;
use super::lanes::{Lanes, Mask, lanes};
use super::layout::Program;
use super::memory::{Area, Memory};
use super::races::Actor;
use super::variables::VARIABLE_BYTES;
use super::{Bytes, Descriptor, Environment, Fault, LANES, Launch, Outcome, Region, Results, Stopped};
use crate::{Barrier, Op, ResourceId, Stage, SystemValue, Value};
use alloc::format;
use bitvec::vec::BitVec;
use cranelift_entity::EntityRef;

pub(super) struct Run<'a> {
    pub program: &'a Program<'a>,
    pub environment: &'a mut dyn Environment,
    pub memory: Memory,
    pub interface: Interface,
    /// The current instruction has put an undefined value in an output or a buffer.
    pub stored_undefined: bool,
    launch: &'a Launch,
    /// Invocations in a workgroup.
    size: u32,
    workgroup_id: [u32; 3],
    /// Workgroups that have ended.
    workgroups: u32,
    time: u32,
    barrier_time: u32,
    outcome: Outcome,
}

impl<'a> Run<'a> {
    pub fn new(program: &'a Program<'a>, launch: &'a Launch, environment: &'a mut dyn Environment, size: u32) -> Self {
        let mut memory = Memory::default();
        launch.memory.iter().for_each(|(&region, bytes)| memory.provide(Area::Launch(region), bytes.clone()));
        memory.provide(Area::Constant, Bytes::new(&program.shader.constant_data));
        let reached = BitVec::repeat(false, program.functions.iter().map(|function| function.code.len()).sum());
        let results = Results::default();
        Self {
            program,
            environment,
            memory,
            interface: Interface::default(),
            stored_undefined: false,
            launch,
            size,
            workgroup_id: [0; 3],
            workgroups: 0,
            time: 0,
            barrier_time: 0,
            outcome: Outcome { results, undefined_store: None, order_dependent: false, steps: 0, reached },
        }
    }

    pub fn finish(mut self) -> Outcome {
        self.outcome.order_dependent = self.memory.order_dependent;
        self.outcome.results.memory = self.memory.into_regions();
        self.outcome
    }

    pub fn workgroup(&mut self, id: [u32; 3], subgroups: &mut [Subgroup<'a>]) -> Result<(), Stopped> {
        let shader = self.program.shader;
        self.workgroup_id = id;
        self.interface.start(shader.stage, self.size);
        self.memory.provide(Area::Shared, Bytes::undefined(shader.shared_bytes as usize));
        self.memory.provide(Area::SharedVariables, Bytes::undefined(self.program.shared_scalars * VARIABLE_BYTES));
        for invocation in (0..self.size).filter(|_| shader.scratch_bytes > 0) {
            self.memory.provide(Area::Scratch(invocation), Bytes::undefined(shader.scratch_bytes as usize));
        }
        for (index, subgroup) in (0..).zip(&mut *subgroups) {
            let first = index * LANES as u32;
            let present = Mask::MAX >> (LANES as u32).saturating_sub(self.size - first);
            let is_helper =
                |&lane: &usize| shader.stage == Stage::Fragment && self.environment.is_helper(first + lane as u32);
            subgroup.start(index, present, lanes(present).filter(is_helper).map(|lane| 1 << lane).sum());
        }
        loop {
            subgroups.iter_mut().try_for_each(|subgroup| self.run_to_barrier(subgroup))?;
            let Some((waiting, next)) = subgroups.iter().find_map(|subgroup| Some((subgroup, subgroup.next?))) else {
                break;
            };
            if !subgroups.iter().all(|other| other.is_with(waiting) && other.active == other.present) {
                return Err(self.program.stopped(
                    waiting.function.index,
                    Value::new(next - 1),
                    self.outcome.steps,
                    Fault::DivergentBarrier,
                ));
            }
            self.time += 1;
            self.barrier_time = self.time;
        }
        let discarded = subgroups.iter().flat_map(|subgroup| {
            lanes(subgroup.present).map(|lane| (subgroup.helpers | subgroup.terminated) >> lane & 1 != 0)
        });
        self.interface.finish(shader, discarded.collect(), &mut self.outcome.results);
        self.workgroups += 1;
        Ok(())
    }

    fn run_to_barrier(&mut self, subgroup: &mut Subgroup<'a>) -> Result<(), Stopped> {
        while let Some(position) = subgroup.next {
            let (function, value, program) = (subgroup.function, Value::new(position), self.program);
            let steps = self.outcome.steps;
            let stopped = |fault| program.stopped(function.index, value, steps, fault);
            self.outcome.steps += 1;
            if self.outcome.steps > self.launch.max_steps {
                return Err(stopped(Fault::NoEnd(self.launch.max_steps)));
            }
            self.outcome.reached.set(function.first_instruction + position, true);
            subgroup.next = Some(position + 1);
            if matches!(function.code[value].op, Op::Barrier(Barrier { workgroup: true })) {
                break;
            }
            self.instruction(subgroup, value).map_err(stopped)?;
            if core::mem::take(&mut self.stored_undefined) {
                self.outcome.undefined_store.get_or_insert_with(|| stopped(Fault::Undefined("a result")));
            }
        }
        Ok(())
    }

    fn instruction(&mut self, subgroup: &mut Subgroup<'a>, value: Value) -> Result<(), Fault> {
        let code = subgroup.function.code;
        let (inst, args, active) = (&code[value], code.args(value), subgroup.active);
        let result = match inst.op {
            Op::Const(bits) => Lanes::splat(bits),
            Op::Alu(op) => self.alu(subgroup, op, inst, args),
            Op::Extract(component) => *subgroup.component(args[0], component),
            Op::Var(_) | Op::Index | Op::Member(_) => self.access_chain(subgroup, inst.op, args),
            Op::Barycentric(barycentric) => self.barycentric(subgroup, barycentric, args),
            Op::System(system, component) => {
                Lanes::from_fn(active, |lane| self.system_value(subgroup, lane, system, component).map(u64::from))
            }
            Op::Resource(id) => {
                Lanes::from_fn(active, |lane| Some(u64::from(id.as_u32()) << 32 | subgroup.scalar(args[0]).get(lane)?))
            }
            Op::BufferSize => Lanes::from_fn(active, |lane| {
                let buffer = Region::Buffer(self.descriptor(subgroup, args[0], lane).ok()?);
                Some(self.memory.size(Area::Launch(buffer)) as u64)
            }),
            Op::Ddx | Op::Ddy => self.derivative(subgroup, inst, subgroup.scalar(args[0]), inst.op == Op::Ddy),
            Op::Subgroup(op) => self.across_subgroup(subgroup, inst, op, args),
            Op::IsHelper => Lanes::from_fn(active, |lane| Some((subgroup.helpers >> lane & 1).into())),
            Op::Clock => {
                self.memory.order_dependent = true;
                Lanes::splat(self.outcome.steps)
            }
            _ => return self.statement(subgroup, value),
        };
        *subgroup.component_mut(value, 0) = result;
        Ok(())
    }

    /// An instruction whose result, if it has one, need not be a scalar.
    fn statement(&mut self, subgroup: &mut Subgroup<'a>, value: Value) -> Result<(), Fault> {
        let code = subgroup.function.code;
        let args = code.args(value);
        match &code[value].op {
            Op::Undef => subgroup.clear(value),
            Op::Vec => {
                (0..).zip(args).for_each(|(index, &arg)| *subgroup.component_mut(value, index) = *subgroup.scalar(arg))
            }
            Op::LoadVar | Op::StoreVar { .. } | Op::AtomicVar(_) | Op::InterpolateVar(_) => {
                self.variable_access(subgroup, value)?;
            }
            Op::LoadIo(io) | Op::StoreIo(io) => self.io_access(subgroup, value, io)?,
            Op::Load(access) | Op::Store(access) | Op::Atomic(_, access) => {
                self.memory_access(subgroup, value, access)?
            }
            Op::Image(access) => self.image(subgroup, value, access)?,
            // The subgroup is in lockstep, so any barrier orders its own accesses.
            Op::Barrier(_) => {
                self.time += 1;
                subgroup.barrier_time = self.time;
            }
            Op::Demote => subgroup.helpers |= subgroup.condition(args[0])?,
            Op::Terminate => {
                subgroup.terminated |= subgroup.condition(args[0])?;
                subgroup.go_on_with(subgroup.active & !subgroup.terminated);
            }
            &Op::EmitVertex { stream } => {
                let shader = self.program.shader;
                lanes(subgroup.active)
                    .try_for_each(|lane| self.interface.emit(shader, subgroup.local_index(lane), stream))?;
            }
            &Op::EndPrimitive { stream } => {
                lanes(subgroup.active)
                    .for_each(|lane| self.interface.end_primitive(subgroup.local_index(lane), stream));
            }
            _ => subgroup.control(value)?,
        }
        Ok(())
    }

    /// A lane's number in the whole launch.
    pub(super) fn invocation(&self, subgroup: &Subgroup<'_>, lane: usize) -> u32 {
        self.workgroups.wrapping_mul(self.size).wrapping_add(subgroup.local_index(lane))
    }

    pub(super) fn actor(&self, subgroup: &Subgroup<'_>, lane: usize) -> Actor {
        let path = [self.workgroups, subgroup.index, lane as u32];
        Actor { path, now: self.time, barriers: [self.barrier_time, subgroup.barrier_time] }
    }

    pub(super) fn descriptor(&self, subgroup: &Subgroup<'_>, handle: Value, lane: usize) -> Result<Descriptor, Fault> {
        let handle = subgroup.scalar(handle).get(lane).ok_or(Fault::Undefined("a descriptor's index"))?;
        let (resource, element) =
            (&self.program.shader.resources[ResourceId::from_u32((handle >> 32) as u32)], handle as u32);
        if resource.count != 0 && element >= resource.count {
            return Err(Fault::OutOfBounds(format!(
                "element {element} of binding {}:{}",
                resource.set, resource.binding
            )));
        }
        Ok(Descriptor { set: resource.set, binding: resource.binding, element })
    }

    fn system_value(&mut self, subgroup: &Subgroup<'_>, lane: usize, value: SystemValue, component: u8) -> Option<u32> {
        let (shader, index, axis) = (self.program.shader, subgroup.local_index(lane), usize::from(component));
        let local = || index / shader.workgroup_size[..axis].iter().product::<u32>() % shader.workgroup_size[axis];
        Some(match value {
            SystemValue::LocalInvocationId => local(),
            SystemValue::LocalInvocationIndex => index,
            SystemValue::GlobalInvocationId => {
                self.workgroup_id[axis].wrapping_mul(shader.workgroup_size[axis]).wrapping_add(local())
            }
            SystemValue::WorkgroupId => self.workgroup_id[axis],
            SystemValue::WorkgroupCount => self.launch.workgroups[axis],
            SystemValue::SubgroupSize => LANES as u32,
            SystemValue::SubgroupInvocation => lane as u32,
            SystemValue::SubgroupId => subgroup.index,
            SystemValue::SubgroupCount => self.size.div_ceil(LANES as u32),
            SystemValue::InvocationId => index % shader.geometry.map_or(self.size, |geometry| geometry.invocations),
            _ => {
                let bits = self.environment.system_value(self.invocation(subgroup, lane), value, component)?;
                if value == SystemValue::FrontFacing { (bits != 0).into() } else { bits }
            }
        })
    }
}
