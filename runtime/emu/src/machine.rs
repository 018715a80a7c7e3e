//! The state that all units share during a submit.

use std::collections::HashMap;
use std::sync::Arc;

use qpuc_isa::v3d;
use qpuc_packets::table::Version;

use crate::cycles::{Cache, Chip, Scheduler};
use crate::draw::CornerHook;
use crate::error::{Error, Result};
use crate::memory::Memory;
use crate::qpu::{Code, Pause, Thread};
use crate::rules::Rules;
use crate::stage::{Payload, Shader, Stage};
use crate::tmu::{Setup, SetupKey};
use crate::trace::{Executed, Hook};
use crate::vc4;
use crate::vector::{Lanes, Word};

pub(crate) struct Machine {
    pub version: Version,
    pub chip: Chip,
    pub memory: Memory,
    pub rules: Rules,
    pub trace: Option<Hook>,
    pub corner_hook: Option<CornerHook>,
    pub code: Code,
    pub vc4_code: vc4::Code,
    pub textures: HashMap<SetupKey, Arc<Setup>>,
    pub cache: Cache,
    pub scheduler: Scheduler,
    pub budget: u64,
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
            code: Code::default(),
            vc4_code: vc4::Code::default(),
            textures: HashMap::new(),
            cache: Cache::new(chip),
            scheduler: Scheduler::new(chip),
            budget,
            issued: 0,
            steps: 0,
            threads: 0,
        }
    }

    pub fn isa_version(&self) -> v3d::Version {
        self.version.pick(&[v3d::Version::V42, v3d::Version::V71])
    }

    /// Forgets what the caches held, as the kernel has the hardware do before each submit.
    pub fn begin_submit(&mut self) {
        (self.steps, self.threads, self.code, self.vc4_code) = Default::default();
        self.textures.clear();
        self.cache.invalidate();
        self.memory.forget_shader_stores();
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

    /// Makes a thread. Any [`Self::thread_capacity`] threads in a row have different numbers.
    pub fn start(&mut self, shader: Shader, payload: Payload, masks: Lanes) -> Result<Box<Thread>> {
        let slot = self.next_slot(self.thread_capacity(shader));
        let (qpu, thread) = (slot % self.chip.qpus, slot / self.chip.qpus);
        let id = 4 * qpu + if shader.four_way { thread } else { 2 * thread };
        Thread::new(self.isa_version(), shader, payload, masks, id)
    }

    /// Runs one thread to its end. `masks` holds each lane's sample mask, which is 0 in an empty or helper lane.
    /// Returns the masks as the thread left them.
    pub fn run(&mut self, shader: Shader, payload: Payload, masks: Lanes, stage: &mut dyn Stage) -> Result<Lanes> {
        let mut thread = self.start(shader, payload, masks)?;
        // Outside compute, a barrier waits for no other thread.
        while thread.resume(self, stage)? != Pause::Ended {}
        self.scheduler.start(std::iter::once(thread.timeline));
        Ok(thread.masks)
    }

    /// A word as the uniform cache gives it.
    #[inline]
    pub fn load_uniform(&mut self, address: u32) -> Result<Word> {
        if !address.is_multiple_of(4) {
            return Err(Error::rule("UN4", format!("the uniform address {address:#010x} is not a multiple of 4")));
        }
        let word = self.memory.load(address, 4)?;
        match self.memory.before_shader_stores(address) {
            Some(stale) if stale != word.bits => {
                self.rules.broke("UN5", "this uniform is stale, since the same job has stored to it")?;
                Ok(Word::new(stale))
            }
            _ => Ok(word),
        }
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

    /// Tells the cycle model that what follows waits for every thread so far, as rendering waits for binning.
    pub fn wait_for_threads(&mut self) {
        self.scheduler.drain();
    }
}
