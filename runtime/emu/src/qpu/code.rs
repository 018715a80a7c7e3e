//! V3D's decoded instructions.

use qpuc_isa::v3d::check::Trace;
use qpuc_isa::v3d::{Instruction, Version};

use super::Thread;
use super::registers::{RegisterSet, read_by};
use crate::code::{NodeId, Site};
use crate::error::{Error, Result};
use crate::machine::Machine;
use crate::stage::Shader;

pub(crate) type Code = crate::code::Code<Node, Trace>;

pub(crate) struct Node {
    pub(super) instruction: Instruction,
    pub(super) reads: RegisterSet,
    pub(super) address: u32,
}

/// The thread's next instruction.
#[inline]
pub(super) fn fetch(code: &mut Code, machine: &mut Machine, thread: &Thread) -> Result<NodeId> {
    let Thread { node, address, shader, .. } = *thread;
    if let Some(id) = code.successor(node, address) {
        return Ok(id);
    }
    let first = Trace::new(machine.isa_version(), shader.four_way, shader.starts_in_final_section);
    code.follow((node, first), address, |trace| Node::new(machine, shader, address, trace))
}

impl Node {
    fn new(machine: &mut Machine, shader: Shader, address: u32, trace: &mut Trace) -> Result<Self> {
        let (version, site) = (machine.isa_version(), Site { address, start: shader.code });
        let instruction = site.decode(&machine.memory, |word| Instruction::decode(word, version))?;
        let mut broken = Vec::new();
        trace.step(&instruction, &mut |rule| broken.push(rule));
        let node = Self { instruction, reads: read_by(&instruction), address };
        for rule in broken {
            machine.rules.broke(rule.id(), rule.summary()).map_err(|error| node.locate(error, version, shader))?;
        }
        Ok(node)
    }

    pub(super) fn locate(&self, error: Error, version: Version, shader: Shader) -> Error {
        Site { address: self.address, start: shader.code }.locate(error, &self.instruction.display(version).to_string())
    }

    pub(super) fn sets_flags(&self) -> bool {
        self.instruction.as_alu().is_some_and(|alu| alu.add.flags.sets_flags() || alu.mul.flags.sets_flags())
    }
}
