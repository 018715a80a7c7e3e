//! Decodes instructions and checks the rules on their order, once for each path that reaches them.

use std::collections::HashMap;

use qpuc_isa::v3d::check::Trace;
use qpuc_isa::v3d::{Instruction, Version};

use super::Thread;
use super::registers::{RegisterSet, read_by};
use crate::error::{Error, Result};
use crate::machine::Machine;
use crate::stage::Shader;

pub(super) type NodeId = usize;

/// An instruction, as reached in one state of the rule checker.
pub(super) struct Node {
    pub instruction: Instruction,
    pub reads: RegisterSet,
    pub address: u32,
    after: Trace,
    /// The two nodes that last followed it, with their addresses: a branch goes one of two ways.
    successors: [Option<(u32, NodeId)>; 2],
}

/// The code that the current submit has run.
#[derive(Default)]
pub(crate) struct Code {
    nodes: Vec<Node>,
    known: HashMap<(u32, Trace), NodeId>,
}

impl Code {
    #[inline]
    pub(super) fn node(&self, id: NodeId) -> &Node {
        &self.nodes[id]
    }

    /// The thread's next instruction.
    #[inline]
    pub(super) fn fetch(&mut self, machine: &mut Machine, thread: &Thread) -> Result<NodeId> {
        match thread.node.map(|last| self.nodes[last].successors) {
            Some([Some((address, id)), _] | [_, Some((address, id))]) if address == thread.address => Ok(id),
            _ => self.follow_new_path(machine, thread),
        }
    }

    fn follow_new_path(&mut self, machine: &mut Machine, thread: &Thread) -> Result<NodeId> {
        let Thread { address, shader, .. } = *thread;
        let before = match thread.node {
            Some(last) => self.nodes[last].after,
            None => Trace::new(machine.isa_version(), shader.four_way, shader.starts_in_final_section),
        };
        let id = match self.known.get(&(address, before)) {
            Some(&id) => id,
            None => {
                self.nodes.push(Node::new(machine, shader, address, before)?);
                *self.known.entry((address, before)).or_insert(self.nodes.len() - 1)
            }
        };
        if let Some(last) = thread.node {
            let successors = &mut self.nodes[last].successors;
            *successors = [Some((address, id)), successors[0]];
        }
        Ok(id)
    }
}

impl Node {
    fn new(machine: &mut Machine, shader: Shader, address: u32, mut trace: Trace) -> Result<Self> {
        let (version, mut bytes) = (machine.isa_version(), [0; Instruction::BYTES]);
        machine.memory.read(address, &mut bytes).map_err(|error| located(error, shader, address, "fetch".into()))?;
        let word = u64::from_le_bytes(bytes);
        let instruction = Instruction::decode(word, version).map_err(|error| {
            located(Error::rule("ENC1", error.to_string()), shader, address, format!("{word:#018x}"))
        })?;
        let mut broken = Vec::new();
        trace.step(&instruction, &mut |rule| broken.push(rule));
        let node = Self { instruction, reads: read_by(&instruction), address, after: trace, successors: [None; 2] };
        for rule in broken {
            machine.rules.broke(rule.id(), rule.summary()).map_err(|error| node.locate(error, version, shader))?;
        }
        Ok(node)
    }

    pub fn locate(&self, error: Error, version: Version, shader: Shader) -> Error {
        located(error, shader, self.address, self.instruction.display(version).to_string())
    }

    pub fn sets_flags(&self) -> bool {
        self.instruction.as_alu().is_some_and(|alu| alu.add.flags.sets_flags() || alu.mul.flags.sets_flags())
    }
}

fn located(error: Error, shader: Shader, address: u32, text: String) -> Error {
    let index = address.wrapping_sub(shader.code) as i32 / Instruction::BYTES as i32;
    Error::Instruction {
        cause: Box::new(error),
        address,
        index,
        text: text.split_whitespace().collect::<Vec<_>>().join(" "),
    }
}
