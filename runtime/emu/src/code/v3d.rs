//! V3D's decoded instructions.

use qpuc_isa::v3d::check::Trace;
use qpuc_isa::v3d::{Instruction, Version};

use super::Site;
use super::registers::{RegisterSet, read_by};
use crate::error::{Error, Result};
use crate::memory::Memory;
use crate::rules::Rules;
use crate::stage::Shader;

pub(crate) type Code = super::Code<Node, Trace>;

pub(crate) struct Node {
    pub instruction: Instruction,
    pub reads: RegisterSet,
    pub address: u32,
}

impl Node {
    pub fn new(
        memory: &Memory,
        rules: &mut Rules,
        version: Version,
        shader: Shader,
        address: u32,
        trace: &mut Trace,
    ) -> Result<Self> {
        let site = Site { address, start: shader.code };
        let instruction = site.decode(memory, |word| Instruction::decode(word, version))?;
        let mut broken = Vec::new();
        trace.step(&instruction, &mut |rule| broken.push(rule));
        let node = Self { instruction, reads: read_by(&instruction), address };
        for rule in broken {
            rules.broke(rule.id(), rule.summary()).map_err(|error| node.locate(error, version, shader))?;
        }
        Ok(node)
    }

    pub fn locate(&self, error: Error, version: Version, shader: Shader) -> Error {
        Site { address: self.address, start: shader.code }.locate(error, &self.instruction.display(version).to_string())
    }

    pub fn sets_flags(&self) -> bool {
        self.instruction.as_alu().is_some_and(|alu| alu.add.flags.sets_flags() || alu.mul.flags.sets_flags())
    }
}
