//! The rules about distances, which need only the last few instructions that a thread ran.

use super::Rule;
use super::single::{self, accesses_tile_buffer};
use crate::rules::Ago;
use crate::vc4::{Acc, Dest, Input, Instruction, Magic, Operand, Rotation};

/// The register of each file that the next thread's launch overwrites.
const LAUNCH_REGISTER: u8 = 14;

/// Checks the instructions of one thread in the order in which they run, against every rule that needs no
/// memory of registers or queues. Two traces are equal if the same instructions would break the same rules.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Trace {
    start: Ago,
    branch: Ago,
    switch: Ago,
    end: Ago,
    sfu: Ago,
    uniform_pointer: Ago,
    z: Ago,
    no_swap: Ago,
    previous_writes: [Option<Operand>; 2],
    after_varying: bool,
    /// For each TMU, whether a lookup has coordinates but no s yet.
    texturing: [bool; 2],
}

impl Default for Trace {
    fn default() -> Self {
        Self::new()
    }
}

impl Trace {
    /// At the start of a program.
    pub const fn new() -> Self {
        Self {
            start: Ago(0),
            branch: Ago::LONG,
            switch: Ago::LONG,
            end: Ago::LONG,
            sfu: Ago::LONG,
            uniform_pointer: Ago::LONG,
            z: Ago::LONG,
            no_swap: Ago::LONG,
            previous_writes: [None; 2],
            after_varying: false,
            texturing: [false; 2],
        }
    }

    /// Reports each rule that running `instruction` next would break, and moves past it.
    pub fn step(&mut self, instruction: &Instruction, report: &mut impl FnMut(Rule)) {
        single::check(instruction, report);
        self.advance(instruction, report);
    }

    /// Whether the thread yields after the instruction just passed.
    pub(super) fn at_switch(&self) -> bool {
        usize::from(self.switch.0) == Instruction::SWITCH_DELAY_SLOTS
    }

    /// Whether the instruction just passed was the thread's last.
    pub(super) fn has_ended(&self) -> bool {
        usize::from(self.end.0) == Instruction::SWITCH_DELAY_SLOTS
    }

    pub(super) fn advance(&mut self, now: &Instruction, report: &mut impl FnMut(Rule)) {
        let mut reads_uniform = now.reads_input(Input::Uniform);
        for (tmu, launches) in now.magic_writes().filter_map(|magic| Some((magic.tmu()?, magic.launches_lookup()))) {
            reads_uniform |= self.texturing[tmu] || !launches;
            self.texturing[tmu] = !launches;
        }
        self.check_distances(now, reads_uniform, report);

        let writes = |wanted: &[Magic]| now.magic_writes().any(|magic| wanted.contains(&magic));
        self.start.advance(false);
        self.branch.advance(now.as_branch().is_some());
        self.switch.advance(now.signal().switches());
        self.end.advance(now.signal().ends() && !self.end.next_within(2));
        self.sfu.advance(now.magic_writes().any(Magic::is_sfu));
        self.uniform_pointer.advance(writes(&[Magic::UniformPointer, Magic::UniformPointerB]));
        self.z.advance(writes(&[Magic::TlbZ]));
        self.no_swap.advance(writes(&[Magic::TmuNoSwap]));
        self.previous_writes = now.writes().map(|write| write.dest.operand().filter(|_| write.happens()));
        self.after_varying = now.reads_input(Input::Varying);

        if self.end.next_within(3) {
            self.check_ending(now, reads_uniform, report);
        }
    }

    fn check_distances(&self, now: &Instruction, reads_uniform: bool, report: &mut impl FnMut(Rule)) {
        let just_written = |operand: Operand| {
            self.previous_writes.contains(&Some(operand)) || self.after_varying && operand == Acc::R5.into()
        };
        let rotated = now.as_alu().filter(|alu| alu.rotation.is_some());
        let mut rotated_operands = rotated.into_iter().flat_map(|alu| alu.mul.sources()).map(|(operand, _)| operand);
        let writes_r4 = now.signal().writes_r4() || now.magic_writes().any(Magic::is_sfu);
        report_if! { report;
            H1 if values_read(now).any(|operand| matches!(operand, Operand::Reg(_)) && just_written(operand));
            H2 if self.sfu.next_within(2) && values_read(now).any(|operand| operand == Acc::R4.into());
            H3 if self.sfu.next_within(2) && writes_r4;
            H6 if self.uniform_pointer.next_within(2) && reads_uniform;
            H7 if rotated_operands.any(|operand| matches!(operand, Operand::Acc(_)) && just_written(operand));
            H8 if rotated.is_some_and(|alu| alu.rotation == Some(Rotation::BY_R5)) && just_written(Acc::R5.into());
            H16 if self.start.next_within(2) && accesses_tile_buffer(now);
            H17 if self.z.next_within(2) && now.reads_input(Input::SampleMask);
            H21 if self.switch.next_within(2) && now.signal().switches();
            H30 if self.branch.next_within(2) && now.as_branch().is_some();
            H31 if self.no_swap.next_within(2) && now.magic_writes().any(|magic| magic.tmu().is_some());
        }
    }

    fn check_ending(&self, now: &Instruction, reads_uniform: bool, report: &mut impl FnMut(Rule)) {
        let written = || now.writes().into_iter().filter(|write| write.happens()).map(|write| write.dest);
        let is_stream = |operand| matches!(operand, Operand::Input(input) if input == Input::Varying || input.is_vpm());
        let is_launch_register = |operand| matches!(operand, Operand::Reg(reg) if reg.index() == LAUNCH_REGISTER);
        report_if! { report;
            H11 if self.end == Ago(0) && written().any(|dest| matches!(dest, Dest::Reg(_)));
            H12 if reads_uniform || now.reads().any(is_stream) || now.magic_writes().any(Magic::is_vpm);
            H13 if values_read(now).chain(written().filter_map(Dest::operand)).any(is_launch_register);
            H14 if self.has_ended() && self.z == Ago(0);
        }
    }
}

/// The operands whose values are used: not what a port reads for no op.
pub(super) fn values_read(instruction: &Instruction) -> impl Iterator<Item = Operand> {
    let register = instruction.as_branch().and_then(|branch| branch.register).map(Operand::Reg);
    instruction.as_alu().into_iter().flat_map(|alu| alu.sources()).map(|(operand, _)| operand).chain(register)
}
