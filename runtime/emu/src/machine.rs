//! The state that all units share during a submit.

use std::collections::HashMap;
use std::sync::Arc;

use qpuc_isa::Family;
use qpuc_isa::v3d;
use qpuc_packets::table::Version;
use rustc_hash::FxBuildHasher;

use crate::code;
use crate::code::v3d::Programs;
use crate::code::v3d::registers::RegisterFile;
use crate::cycles::{Cache, Chip, Scheduler};
use crate::error::{Error, Result};
use crate::memory::Memory;
use crate::rules::Rules;
use crate::sampling::setup::{Setup, SetupKey};
use crate::sampling::source::CachedMemory;
use crate::stage::Shader;
use crate::trace::{CornerHook, Executed, Hook};
use crate::vector::TrackedWord;

pub(crate) struct Machine {
    pub version: Version,
    pub chip: Chip,
    pub memory: Memory,
    pub rules: Rules,
    pub trace: Option<Hook>,
    pub corner_hook: Option<CornerHook>,
    pub progress: Option<Box<dyn FnMut(u64) + Send>>,
    pub v3d_code: Programs,
    /// Those of V3D threads that have ended, with every register undefined again.
    pub spare_registers: Vec<Box<RegisterFile>>,
    pub vc4_code: code::vc4::Code,
    pub textures: HashMap<SetupKey, Arc<Setup>, FxBuildHasher>,
    pub cache: Cache,
    pub scheduler: Scheduler,
    pub budget: u64,
    /// Whether the steps count afresh whenever a thread ends.
    pub budget_renews: bool,
    pub issued: u64,
    /// The steps taken and the threads started in this submit.
    steps: u64,
    threads: u64,
}

impl Machine {
    pub fn new(version: Version, budget: u64) -> Self {
        let chip = Chip::of(version);
        Self {
            version,
            chip,
            memory: Memory::default(),
            rules: Rules::default(),
            trace: None,
            corner_hook: None,
            progress: None,
            v3d_code: Default::default(),
            spare_registers: Vec::new(),
            vc4_code: Default::default(),
            textures: HashMap::default(),
            cache: Cache::new(chip),
            scheduler: Scheduler::new(chip),
            budget,
            budget_renews: false,
            issued: 0,
            steps: 0,
            threads: 0,
        }
    }

    #[inline]
    pub fn isa_version(&self) -> v3d::Version {
        match self.version.family() {
            Family::V3d(version) => version,
            Family::Vc4 => unreachable!("a VC4 refuses the submits that start V3D threads"),
        }
    }

    /// Forgets what the caches held, as the kernel has the hardware do before each submit.
    pub fn begin_submit(&mut self) {
        (self.steps, self.threads, self.vc4_code) = Default::default();
        self.v3d_code.begin_submit();
        self.textures.clear();
        self.cache.invalidate();
        self.scheduler.invalidate();
        self.memory.begin_submit();
    }

    /// Lends the decoded code apart from the rest, since a thread reads the one while it changes the other.
    pub fn with_programs<T>(&mut self, run: impl FnOnce(&mut Self, &mut Programs) -> Result<T>) -> Result<T> {
        let mut programs = std::mem::take(&mut self.v3d_code);
        let outcome = run(self, &mut programs);
        self.v3d_code = programs;
        outcome
    }

    /// How many threads of this shader the QPUs hold at once.
    pub fn thread_capacity(&self, shader: Shader) -> u32 {
        self.chip.qpus * if shader.four_way { 4 } else { 2 }
    }

    /// Deals out the numbers below `slots` to the threads of a submit, in turn.
    pub fn next_slot(&mut self, slots: u32) -> u32 {
        self.threads += 1;
        ((self.threads - 1) % u64::from(slots)) as u32
    }

    /// A word as the uniform cache gives it.
    #[inline(always)]
    pub fn load_uniform(&mut self, address: u32) -> Result<TrackedWord> {
        if !address.is_multiple_of(4) {
            return Err(Error::rule("UN4", format!("the uniform address {address:#010x} is not a multiple of 4")));
        }
        let (word, before) = self.memory.load_with_stale(address)?;
        if before == word.bits {
            return Ok(word);
        }
        self.rules.broke("UN5", "this uniform is stale, since the same job has stored to it")?;
        Ok(TrackedWord::new(before))
    }

    pub fn cached_memory(&mut self) -> CachedMemory<'_> {
        CachedMemory { memory: &self.memory, cache: &mut self.cache }
    }

    pub fn report(&mut self, executed: &Executed) {
        if let Some(trace) = &mut self.trace {
            trace(executed);
        }
    }

    /// Counts an instruction, or a fixed-function unit's work such as a packet, so that no job runs for ever.
    #[inline]
    pub fn step(&mut self, steps: u64) -> Result {
        self.steps += steps;
        if self.steps > self.budget { Err(Error::OutOfSteps { budget: self.budget }) } else { Ok(()) }
    }

    #[inline]
    pub fn steps_left(&self) -> u64 {
        self.budget.saturating_sub(self.steps)
    }

    pub fn thread_ended(&mut self) {
        if let Some(progress) = &mut self.progress {
            progress(self.issued);
        }
        if self.budget_renews {
            self.steps = 0;
        }
    }

    /// Tells the cycle model that what follows waits for every thread so far, as rendering waits for binning.
    pub fn wait_for_threads(&mut self) {
        self.scheduler.drain();
    }
}
