//! V3D's instructions, as the analyses see them.

use super::family::{BrokenRule, InstructionSet};
use super::step::{Destination, Step};
use crate::{DescriptorWord, Launch, Program, Uniform};
use alloc::{format, string::String, vec::Vec};
use qpuc_isa::v3d::check::{Context, Fragment, check};
use qpuc_isa::v3d::{BranchCond, Dest, Instruction, Magic, Op, Operand, Pack, Peripheral, Signals, Version};

pub struct V3d(pub Version);

impl InstructionSet for V3d {
    fn steps(&self, code: &[u64]) -> Option<(Vec<Step>, Vec<Option<Destination>>)> {
        let decode = |(index, &word)| Some(step(&Instruction::decode(word, self.0).ok()?, index, self.0));
        code.iter().enumerate().map(decode).collect()
    }

    fn assembly(&self, code: &[u64]) -> Option<String> {
        code.iter()
            .map(|&word| Some(format!("{}\n", Instruction::decode(word, self.0).ok()?.display(self.0))))
            .collect()
    }

    fn broken_rules(&self, program: &Program, mesa_only: bool) -> Vec<BrokenRule> {
        let version = self.0;
        let code = Vec::from_iter(program.code.iter().flat_map(|&word| Instruction::decode(word, version)));
        let known_bits = |uniform: &Uniform| match *uniform {
            Uniform::Constant(bits) => Some(bits),
            Uniform::Descriptor(
                _,
                DescriptorWord::TextureState(low)
                | DescriptorWord::IntegerTextureState(low)
                | DescriptorWord::SamplerState(low),
            ) => Some(low.into()),
            _ => None,
        };
        let fragment = match &program.launch {
            Launch::Fragment(launch) => Some(Fragment {
                varyings: launch.varyings.len() as u32
                    + u32::from(launch.reads_primitive_id)
                    + 2 * u32::from(launch.reads_point_coord),
                writes_z: launch.writes_z,
                early_tests: program.early_fragment_tests,
                waits_on_first_switch: launch.scoreboard_on_first_switch,
            }),
            _ => None,
        };
        let context = Context {
            version,
            four_way: program.threads == 4,
            starts_in_final_section: program.starts_in_final_section,
            fragment,
            uniforms: &Vec::from_iter(program.uniforms.iter().map(known_bits)),
            mesa_only,
        };
        check(&code, &context)
            .into_iter()
            .map(|broken| (broken.index, broken.rule.id(), broken.rule.summary()))
            .collect()
    }
}

fn step(instruction: &Instruction, index: usize, version: Version) -> (Step, Option<Destination>) {
    let alu = match instruction {
        Instruction::Alu(alu) => alu,
        Instruction::Branch(branch) => {
            let (always, target) = (branch.cond == BranchCond::Always, branch.target_index(index));
            let rewinds_uniforms = branch.uniforms.is_some() && target.is_some_and(|target| target <= index as i64);
            return (Step { rewinds_uniforms, ..Step::default() }, target.map(|target| Destination { target, always }));
        }
    };
    let bit = |dest| if let Dest::Rf(register) = dest { 1 << register.index() } else { 0 };
    let read = |source| if let Operand::Rf(register) = source { bit(register.into()) } else { 0 };
    let takes_result = alu.signals.contains(Signals::LDTMU);
    let mut step = Step {
        reads: alu.sources().fold(0, |set, source| set | read(source)),
        overwrites: bit(alu.signal_dest),
        launches_lookup: alu.dests().into_iter().any(|dest| matches!(dest, Dest::Magic(it) if it.launches_lookup())),
        samples: [Magic::Tmus, Magic::Tmuscm, Magic::Tmusf, Magic::Tmuslod].into_iter().any(|it| alu.writes(it)),
        takes_result,
        sets_unifa: alu.writes(Magic::Unifa),
        tmu_words: u32::from(takes_result) + u32::from(alu.writes(Magic::Tmud)),
        ..Step::default()
    };
    if alu.signals.intersects(Signals::IMPLICIT_LOADS | Signals::LDVARY) {
        step.overwrites |= bit(version.implicit_dest());
    }
    for op in [&alu.add, &alu.mul] {
        if op.flags.cond().is_none() && op.pack == Pack::None {
            step.overwrites |= bit(op.dest);
        }
        if op.op.peripheral() == Some(Peripheral::Sfu) {
            step.slow |= bit(op.dest);
        }
        let is_special = matches!(op.op, Op::Recip | Op::Rsqrt | Op::Rsqrt2 | Op::Exp | Op::Log | Op::Sin);
        step.special_functions += u32::from(is_special || op.dest.magic().is_some_and(Magic::is_sfu));
    }
    (step, None)
}
