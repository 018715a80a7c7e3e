//! What can be told from a program's final code: its live registers, and its modelled cost.

mod cycles;
mod family;
mod liveness;
mod loops;
mod step;
mod v3d;
mod vc4;

use crate::{Program, Target};
use alloc::{string::String, vec::Vec};
pub use cycles::{Bound, Cycles, Loop};
use family::{BrokenRule, instruction_set};

/// The most lines that [`Program::pressure_peaks`] gives.
const PEAKS: usize = 3;

/// A source line and the most registers that are live in its instructions.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct PressurePeak {
    /// Counted from 1.
    pub line: u32,
    /// Register-file entries.
    pub registers: u32,
}

pub(crate) fn decodes(target: Target, code: &[u64]) -> bool {
    step::steps(target, code).is_some()
}

/// Gives the instructions that launch lookups those lookups' lines, so that a profile charges their waits there.
pub(crate) fn mark_lookups(target: Target, code: &[u64], lookup_lines: &[u32], lines: &mut [u32]) {
    if lookup_lines.is_empty() {
        return;
    }
    let steps = step::steps(target, code).unwrap_or_default();
    let launches = || steps.iter().enumerate().filter(|(_, step)| step.launches_lookup).map(|(index, _)| index);
    if launches().count() == lookup_lines.len() {
        launches().zip(lookup_lines).filter(|&(_, &line)| line != 0).for_each(|(index, &line)| lines[index] = line);
    }
}

/// An instruction a line.
pub(crate) fn assembly(target: Target, code: &[u64]) -> String {
    instruction_set(target).assembly(code).expect("a program's code decodes")
}

impl Program {
    /// The hardware's rules that the program breaks. With `mesa_only`, what rests on a board test alone is one too.
    #[doc(hidden)]
    pub fn broken_rules(&self, mesa_only: bool) -> Vec<BrokenRule> {
        instruction_set(self.target).broken_rules(self, mesa_only)
    }

    fn steps(&self) -> Vec<step::Step> {
        step::steps(self.target, &self.code).expect("a program's code decodes")
    }

    /// For each instruction, how many register-file entries hold a value that it or a later one may read.
    pub fn live_registers(&self) -> Vec<u32> {
        liveness::live_registers(&self.steps())
    }

    /// The few source lines with the most live registers, most first. Empty if the module names no lines.
    pub fn pressure_peaks(&self) -> Vec<PressurePeak> {
        let each = self.source_lines.iter().zip(self.live_registers()).filter(|&(&line, _)| line != 0);
        let mut peaks = Vec::from_iter(each.map(|(&line, registers)| PressurePeak { line, registers }));
        let most_first = |peak: &PressurePeak| u64::from(u32::MAX - peak.registers);
        qpuc_ir::sort_by_rank(&mut peaks, |peak| u64::from(peak.line) << 32 | most_first(peak));
        peaks.dedup_by_key(|peak| peak.line);
        qpuc_ir::sort_by_rank(&mut peaks, most_first);
        peaks.truncate(PEAKS);
        peaks
    }

    /// What one thread costs, as modelled from the code alone. The model may change between releases.
    ///
    /// A loop counts once unless its length is known, which takes [`with_trip_counts`](crate::Compiler::with_trip_counts).
    pub fn cycles(&self) -> Cycles {
        self.cycles_and_loops().0
    }

    /// The loops that are left in the code, in the order in which they start.
    pub fn loops(&self) -> Vec<Loop> {
        self.cycles_and_loops().1
    }

    fn cycles_and_loops(&self) -> (Cycles, Vec<Loop>) {
        let (steps, lengths) = (self.steps(), self.looping_ir.as_deref().map(qpuc_opt::loop_lengths));
        cycles::estimate(&steps, &loops::find(&steps, &lengths.unwrap_or_default()), self.threads)
    }
}
