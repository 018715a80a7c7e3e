//! VC4's decoded instructions.

use arrayvec::ArrayVec;
use qpuc_isa::vc4::check::Trace;
use qpuc_isa::vc4::{Dest, Input, Instruction, Magic, Operand, Reg, Signal};

use super::Site;
use crate::error::Result;
use crate::memory::Memory;
use crate::rules::Rules;

pub(crate) type Code = super::Code<Node, Trace>;

/// An instruction, with what running it needs to know.
pub(crate) struct Node {
    pub instruction: Instruction,
    pub address: u32,
    /// The inputs that its two ports read.
    pub inputs: ArrayVec<Input, 2>,
    pub unpacks_to_float: bool,
    /// Whether it uses a register that a threaded shader lacks.
    pub uses_upper_half: bool,
    pub accesses_tile: bool,
}

impl Node {
    pub fn new(memory: &Memory, rules: &mut Rules, site: Site, trace: &mut Trace) -> Result<Self> {
        let instruction = site.decode(memory, Instruction::decode)?;
        let (mut broken, mut inputs) = (Vec::new(), ArrayVec::new());
        trace.step(&instruction, &mut |rule| broken.push(rule));
        let warnings = rules.warnings.len();
        let checked = broken.iter().try_for_each(|rule| rules.broke(rule.id(), rule.summary()));
        rules.locate(checked, warnings, |error| site.locate(error, &instruction.to_string()))?;
        for operand in instruction.reads() {
            match operand {
                Operand::Input(input) if input != Input::Nothing && !inputs.contains(&input) => inputs.push(input),
                _ => {}
            }
        }
        let written = instruction.writes().into_iter().filter(|write| write.happens()).map(|write| write.dest);
        let mut used = instruction.reads().chain(written.filter_map(Dest::operand));
        let signal = instruction.signal();
        Ok(Self {
            instruction,
            address: site.address,
            inputs,
            unpacks_to_float: instruction.as_alu().is_some_and(|alu| alu.unpacks_to_float()),
            uses_upper_half: used.any(|it| matches!(it, Operand::Reg(reg) if reg.index() >= Reg::PER_FILE_THREADED)),
            accesses_tile: signal.loads_tlb()
                || signal == Signal::WaitScoreboard
                || instruction.magic_writes().any(|magic| magic.is_tlb() && magic != Magic::TlbStencil),
        })
    }
}
