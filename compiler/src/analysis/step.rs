//! Instructions of any target, reduced to what the analyses need.

use crate::Target;
use alloc::{format, string::String, vec::Vec};
use qpuc_isa::{Family, v3d, vc4};

/// Sets have a bit for each register-file entry.
#[derive(Clone, Copy, Default)]
pub struct Step {
    pub reads: u64,
    /// What it writes in all lanes.
    pub overwrites: u64,
    /// What it writes so late that the next instruction stalls if it reads it.
    pub slow: u64,
    pub launches_lookup: bool,
    pub takes_result: bool,
    /// Words for each lane that it takes from the TMU or gives it to store.
    pub tmu_words: u32,
    /// On a branch's last delay slot, where control may go.
    pub jump: Option<Jump>,
}

#[derive(Clone, Copy)]
pub struct Jump {
    pub target: usize,
    pub always: bool,
}

/// A branch's target, and whether it is always taken.
type Branch = Option<(i64, bool)>;

/// `None` if a word is no instruction, or a branch leaves the code.
pub fn steps(target: Target, code: &[u64]) -> Option<Vec<Step>> {
    let decode = |(index, &word)| match target.family() {
        Family::Vc4 => Some(vc4_step(&vc4::Instruction::decode(word).ok()?, index)),
        Family::V3d(version) => Some(v3d_step(&v3d::Instruction::decode(word, version).ok()?, index, version)),
    };
    let (mut steps, branches): (Vec<_>, Vec<_>) = code.iter().enumerate().map(decode).collect::<Option<_>>()?;
    for (index, branch) in branches.into_iter().enumerate() {
        if let Some((target, always)) = branch {
            let target = usize::try_from(target).ok().filter(|&target| target < code.len())?;
            steps.get_mut(index + v3d::Branch::DELAY_SLOTS)?.jump = Some(Jump { target, always });
        }
    }
    Some(steps)
}

/// An instruction a line.
pub fn assembly(target: Target, code: &[u64]) -> String {
    let line = |&word| match target.family() {
        Family::Vc4 => Some(format!("{}\n", vc4::Instruction::decode(word).ok()?)),
        Family::V3d(version) => Some(format!("{}\n", v3d::Instruction::decode(word, version).ok()?.display(version))),
    };
    code.iter().map(line).collect::<Option<_>>().expect("a program's code decodes")
}

fn v3d_step(instruction: &v3d::Instruction, index: usize, version: v3d::Version) -> (Step, Branch) {
    use v3d::{Dest, Instruction, Magic, Operand, Peripheral, Signals};
    let alu = match instruction {
        Instruction::Alu(alu) => alu,
        Instruction::Branch(branch) => {
            let always = branch.cond == v3d::BranchCond::Always;
            return (Step::default(), branch.target_index(index).map(|target| (target, always)));
        }
    };
    let bit = |dest| if let Dest::Rf(register) = dest { 1 << register.index() } else { 0 };
    let read = |source| if let Operand::Rf(register) = source { bit(register.into()) } else { 0 };
    let takes_result = alu.signals.contains(Signals::LDTMU);
    let mut step = Step {
        reads: alu.sources().fold(0, |set, source| set | read(source)),
        overwrites: bit(alu.signal_dest),
        launches_lookup: alu.dests().into_iter().any(|dest| matches!(dest, Dest::Magic(it) if it.launches_lookup())),
        takes_result,
        tmu_words: u32::from(takes_result) + u32::from(alu.writes(Magic::Tmud)),
        ..Step::default()
    };
    if alu.signals.intersects(Signals::IMPLICIT_LOADS | Signals::LDVARY) {
        step.overwrites |= bit(version.implicit_dest());
    }
    for op in [&alu.add, &alu.mul] {
        if op.flags.cond().is_none() && op.pack == v3d::Pack::None {
            step.overwrites |= bit(op.dest);
        }
        if op.op.peripheral() == Some(Peripheral::Sfu) {
            step.slow |= bit(op.dest);
        }
    }
    (step, None)
}

fn vc4_step(instruction: &vc4::Instruction, index: usize) -> (Step, Branch) {
    use vc4::{Dest, Operand};
    let read = |source| if let Operand::Reg(register) = source { 1 << register.number() } else { 0 };
    let overwritten = |write: vc4::Write| match write {
        vc4::Write { dest: Dest::Reg(register), cond: vc4::Cond::Always, pack: vc4::Pack::None } => {
            1 << register.number()
        }
        _ => 0,
    };
    let takes_result = instruction.signal().tmu().is_some();
    let step = Step {
        reads: instruction.reads().fold(0, |set, source| set | read(source)),
        overwrites: instruction.writes().into_iter().fold(0, |set, write| set | overwritten(write)),
        launches_lookup: instruction.magic_writes().any(vc4::Magic::launches_lookup),
        takes_result,
        tmu_words: takes_result.into(),
        ..Step::default()
    };
    let target = |branch: &vc4::Branch| Some((branch.target_index(index)?, branch.cond == vc4::BranchCond::Always));
    (step, instruction.as_branch().and_then(target))
}
