//! Says where the cycle model's clocks went. It only watches, so a job takes the same cycles with it and without.
//!
//! The invariant: **each clock of a QPU is charged to exactly one instruction, unless the QPU has no thread.** An
//! instruction is charged its own slots. A wait is charged to the lookup that is waited for, and not to the instruction
//! that happens to wait:
//!
//! ```text
//! mov tmua, rf1 ; thrsw      4 clocks, and the 52 for which the QPU then had no thread ready
//! nop                        4
//! nop                        4
//! ldtmu.rf2                  4
//! ```
//!
//! A thread keeps a [`Ledger`] as it runs and as it is played, which is settled in the [`Books`] when it ends.

mod books;
mod lanes;
mod ledger;
mod pixels;
mod sample;
mod usage;

use std::collections::BTreeMap;
use std::ops::AddAssign;

pub(crate) use self::books::Books;
pub(crate) use self::lanes::Vote;
pub(crate) use self::ledger::Ledger;
pub use self::pixels::PixelCosts;
pub(crate) use self::sample::Role;
pub use self::sample::Sample;
pub(crate) use self::usage::Usage;

/// Time, by what it was spent on.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Split {
    /// Instructions that compute, move or branch.
    pub arithmetic: u64,
    /// Instructions that feed or read the TMU, and waits for lookups that the cache answers.
    pub lookups: u64,
    /// Idle instructions, and waits for special functions, for code, for uniforms and at barriers.
    pub stalls: u64,
    /// Waits for accesses that miss the cache.
    pub memory: u64,
}

impl Split {
    pub fn parts(self) -> [u64; 4] {
        [self.arithmetic, self.lookups, self.stalls, self.memory]
    }

    pub fn total(self) -> u64 {
        self.parts().iter().sum()
    }

    #[must_use]
    pub fn map(self, change: impl FnMut(u64) -> u64) -> Self {
        let [arithmetic, lookups, stalls, memory] = self.parts().map(change);
        Self { arithmetic, lookups, stalls, memory }
    }
}

impl AddAssign for Split {
    fn add_assign(&mut self, other: Self) {
        self.arithmetic += other.arithmetic;
        self.lookups += other.lookups;
        self.stalls += other.stalls;
        self.memory += other.memory;
    }
}

/// What an instruction has cost, or several together.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Cost {
    /// How often a thread ran it.
    pub issued: u64,
    /// The lanes that were active, summed over those runs.
    pub lanes: u64,
    pub time: Split,
}

impl AddAssign for Cost {
    fn add_assign(&mut self, other: Self) {
        self.issued += other.issued;
        self.lanes += other.lanes;
        self.time += other.time;
    }
}

/// The fragment threads of the jobs.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
#[non_exhaustive]
pub struct Fragments {
    /// All that the rasteriser made.
    pub threads: u64,
    /// Those that were timed, which is all unless there is a [`Sample`]. The other fields count only these.
    pub timed: u64,
    /// Their clocks. Every instruction's own slots count as arithmetic here.
    pub time: Split,
    /// The part of those in which the first few waited for code, as later ones need not.
    pub warm_up_clocks: u64,
    /// The sum of the squares of each one's clocks.
    pub squares: f64,
    /// The cache lines that they read from memory, and wrote to it.
    pub lines_read: u64,
    pub lines_written: u64,
}

impl AddAssign for Fragments {
    fn add_assign(&mut self, other: Self) {
        self.threads += other.threads;
        self.timed += other.timed;
        self.time += other.time;
        self.warm_up_clocks += other.warm_up_clocks;
        self.squares += other.squares;
        self.lines_read += other.lines_read;
        self.lines_written += other.lines_written;
    }
}

/// Where the QPUs' time went. It is in clocks of one QPU, so a cycle in which eight are busy counts eight times.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Profile {
    /// By address.
    pub instructions: BTreeMap<u32, Cost>,
    /// By the address of the fragment shader.
    pub pixels: BTreeMap<u32, PixelCosts>,
    pub fragments: Fragments,
}
