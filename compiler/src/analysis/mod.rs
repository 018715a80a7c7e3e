//! What can be told from a program's final code: its live registers, and its modelled cost.

mod cycles;
mod family;
mod liveness;
mod step;
mod v3d;
mod vc4;

use crate::{Program, Target};
use alloc::{string::String, vec::Vec};
pub use cycles::{Bound, Cycles};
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
    pub fn cycles(&self) -> Cycles {
        cycles::estimate(&self.steps(), self.threads)
    }
}
