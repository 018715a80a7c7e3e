//! VC4's instructions, as the analyses see them.

use super::family::{BrokenRule, InstructionSet};
use super::step::{Destination, Step};
use crate::{Launch, Program};
use alloc::{format, string::String, vec::Vec};
use qpuc_isa::vc4::check::{Context, check};
use qpuc_isa::vc4::{Branch, BranchCond, Cond, Dest, Instruction, Magic, Operand, Pack, Write};

pub struct Vc4;

impl InstructionSet for Vc4 {
    fn steps(&self, code: &[u64]) -> Option<(Vec<Step>, Vec<Option<Destination>>)> {
        let mut has_coordinate = false;
        let decode = |(index, &word)| Some(step(&Instruction::decode(word).ok()?, index, &mut has_coordinate));
        code.iter().enumerate().map(decode).collect()
    }

    fn assembly(&self, code: &[u64]) -> Option<String> {
        code.iter().map(|&word| Some(format!("{}\n", Instruction::decode(word).ok()?))).collect()
    }

    fn broken_rules(&self, program: &Program, _mesa_only: bool) -> Vec<BrokenRule> {
        let code = Vec::from_iter(program.code.iter().flat_map(|&word| Instruction::decode(word)));
        let attribute_words = match &program.launch {
            Launch::Vertex(launch) => Some(launch.attributes.iter().map(|it| u32::from(it.components)).sum()),
            _ => None,
        };
        let broken =
            check(&code, &Context { bare_metal: matches!(program.launch, Launch::Compute(_)), attribute_words });
        broken.into_iter().map(|broken| (broken.index, broken.rule.id(), broken.rule.summary())).collect()
    }
}

/// A lookup samples a texture if it `has_coordinate` t, and otherwise reads an address.
fn step(instruction: &Instruction, index: usize, has_coordinate: &mut bool) -> (Step, Option<Destination>) {
    let read = |source| if let Operand::Reg(register) = source { 1 << register.number() } else { 0 };
    let overwritten = |write: Write| match write {
        Write { dest: Dest::Reg(register), cond: Cond::Always, pack: Pack::None } => 1 << register.number(),
        _ => 0,
    };
    let takes_result = instruction.signal().tmu().is_some();
    let launches_lookup = instruction.magic_writes().any(Magic::launches_lookup);
    *has_coordinate |= instruction.magic_writes().any(|magic| matches!(magic, Magic::Tmu0T | Magic::Tmu1T));
    let step = Step {
        reads: instruction.reads().fold(0, |set, source| set | read(source)),
        overwrites: instruction.writes().into_iter().fold(0, |set, write| set | overwritten(write)),
        launches_lookup,
        samples: launches_lookup && core::mem::take(has_coordinate),
        special_functions: instruction.magic_writes().filter(|magic| magic.is_sfu()).count() as u32,
        takes_result,
        tmu_words: takes_result.into(),
        ..Step::default()
    };
    let target = |branch: &Branch| {
        Some(Destination { target: branch.target_index(index)?, always: branch.cond == BranchCond::Always })
    };
    (step, instruction.as_branch().and_then(target))
}
