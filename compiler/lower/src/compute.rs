//! A compute shader's place in its dispatch, from the two payload registers; and the subgroup's, in any stage.

use crate::LowerError;
use crate::operations::Lowering;
use crate::term::Term;
use alloc::format;
use qpuc_abi::{Limits, Uniform};
use qpuc_ir::{MachineOp, MachineValue, Shader, Stage, SystemValue};

pub(crate) fn invocations(shader: &Shader) -> u64 {
    shader.workgroup_size.iter().fold(1, |product: u64, &size| product.saturating_mul(size.into()))
}

pub(crate) fn check_limits(shader: &Shader, limits: &Limits) -> Result<(), LowerError> {
    if invocations(shader) == 0 {
        let [x, y, z] = shader.workgroup_size;
        return Err(LowerError::invalid(format!("a workgroup of {x} by {y} by {z} has no invocations")));
    }
    LowerError::check_limit("invocations in a workgroup", invocations(shader), limits.workgroup_invocations)?;
    LowerError::check_limit("bytes of shared memory", shader.shared_bytes, limits.shared_bytes)
}

impl<'a> Lowering<'a> {
    fn payload(&self, register: MachineValue) -> Term<'a> {
        self.code.machine(MachineOp::Value(register), &[])
    }

    /// How many of the payload's top bits hold the local invocation index.
    fn index_bits(&self) -> u32 {
        invocations(self.shader).next_power_of_two().ilog2().max(6)
    }

    pub fn read_invocation_index(&self) -> Term<'a> {
        match invocations(self.shader) as u32 {
            1 => self.code.word(0),
            count => (self.payload(MachineValue::WorkgroupZAndIndex) >> (32 - self.index_bits())).at_most(count - 1),
        }
    }

    /// The workgroup's block of shared memory, chosen by the payload bits between its z and the index.
    pub fn find_shared_base(&self) -> Term<'a> {
        let slot = (self.payload(MachineValue::WorkgroupZAndSlot) << self.index_bits()) >> (16 + self.index_bits());
        slot * self.shader.shared_bytes.next_multiple_of(16) + self.uniform(Uniform::SharedAddress(0))
    }

    pub fn system_value(&self, system: SystemValue, axis: u8) -> Result<Term<'a>, LowerError> {
        let size = || self.shader.workgroup_size[usize::from(axis)];
        Ok(match (system, self.shader.stage) {
            (SystemValue::SubgroupSize, _) => self.code.word(16),
            (SystemValue::SubgroupInvocation, _) => self.code.lane(),
            (SystemValue::SubgroupId, Stage::Compute) => self.invocation_index >> 4,
            (SystemValue::SubgroupCount, Stage::Compute) => {
                self.code.word(invocations(self.shader).div_ceil(16) as u32)
            }
            (SystemValue::LocalInvocationIndex, Stage::Compute) => self.invocation_index,
            (SystemValue::LocalInvocationId, Stage::Compute) => self.local_id(axis),
            (SystemValue::WorkgroupId, Stage::Compute) => self.workgroup_id(axis),
            (SystemValue::GlobalInvocationId, Stage::Compute) => self.workgroup_id(axis) * size() + self.local_id(axis),
            (SystemValue::WorkgroupCount, Stage::Compute) => {
                self.uniform(Uniform::WorkgroupCount(axis)).at_most(0xffff)
            }
            (_, stage) => return Err(LowerError::invalid(format!("a {stage} shader has no {system}"))),
        })
    }

    fn local_id(&self, axis: u8) -> Term<'a> {
        let (inner, outer) = self.shader.workgroup_size.split_at(axis.into());
        self.invocation_index / inner.iter().product::<u32>() % outer[0]
    }

    fn workgroup_id(&self, axis: u8) -> Term<'a> {
        let id = match axis {
            0 => self.payload(MachineValue::WorkgroupXy) & 0xffff,
            1 => self.payload(MachineValue::WorkgroupXy) >> 16,
            _ => self.payload(MachineValue::WorkgroupZAndSlot) & 0xffff,
        };
        if self.state.dispatch_base { id + self.uniform(Uniform::WorkgroupBase(axis)) } else { id }
    }
}
