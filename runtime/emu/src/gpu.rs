//! The GPU as the kernel sees it: memory to map, and work to submit.

use qpuc_isa::Family;
use qpuc_packets::job::Submit;
use qpuc_packets::table::Version;

use crate::code::v3d::Programs;
use crate::compute;
use crate::cycles::profile::{Profile, Sample};
use crate::draw;
use crate::error::Error;
use crate::machine::Machine;
use crate::memory::Pages;
use crate::trace::Executed;
use crate::vc4;

/// What the GPU has done since it was made.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Counters {
    /// QPU instructions executed.
    pub issued: u64,
    /// Clock cycles, as modelled.
    pub cycles: u64,
}

/// An emulated GPU.
pub struct Gpu {
    machine: Machine,
}

impl Gpu {
    /// The steps that one submit may take, unless [`Self::with_step_budget`] says otherwise.
    pub const DEFAULT_STEP_BUDGET: u64 = 100_000_000;

    /// A strict GPU with nothing mapped.
    pub fn new(version: Version) -> Self {
        Self { machine: Machine::new(version, Self::DEFAULT_STEP_BUDGET) }
    }

    /// Limits each submit to this many steps. A step is an instruction, or a packet of a control list.
    #[must_use]
    pub fn with_step_budget(mut self, steps: u64) -> Self {
        (self.machine.budget, self.machine.budget_renews) = (steps, false);
        self
    }

    /// In place of a budget for each submit, fails only after this many steps in which no thread ends, as the kernel
    /// resets only a GPU that makes no progress.
    #[must_use]
    pub fn with_watchdog(mut self, steps: u64) -> Self {
        (self.machine.budget, self.machine.budget_renews) = (steps, true);
        self
    }

    /// If lenient, only warns of the rules that programs written for real boards are known to break.
    #[must_use]
    pub fn with_leniency(mut self, lenient: bool) -> Self {
        self.machine.rules.lenient = lenient;
        self.machine.v3d_code = Programs::default();
        self
    }

    /// Calls `hook` after each instruction.
    #[must_use]
    pub fn with_trace(mut self, hook: impl FnMut(&Executed<'_>) + Send + 'static) -> Self {
        self.machine.trace = Some(Box::new(hook));
        self.machine.v3d_code = Programs::default();
        self
    }

    /// Calls `hook` whenever a thread ends, with the instructions executed so far.
    #[must_use]
    pub fn with_progress(mut self, hook: impl FnMut(u64) + Send + 'static) -> Self {
        self.machine.progress = Some(Box::new(hook));
        self
    }

    /// Runs the rendering variants on every primitive as it is binned, and calls `hook` for each corner from either
    /// variant: with whether it is the rendering one, and the VPM rows, which are `None` where undefined.
    #[doc(hidden)]
    #[must_use]
    pub fn with_corner_hook(mut self, hook: impl FnMut(bool, Vec<Option<u32>>) + Send + 'static) -> Self {
        self.machine.corner_hook = Some(Box::new(hook));
        self
    }

    pub fn version(&self) -> Version {
        self.machine.version
    }

    /// The number of QPUs.
    pub fn qpus(&self) -> u32 {
        self.machine.chip.qpus
    }

    /// The clock rate of a board with this chip, which turns modelled cycles into time.
    pub fn megahertz(&self) -> u32 {
        self.machine.chip.megahertz
    }

    /// Makes zero-filled memory appear. The address and size are multiples of 4096. At most 3 GiB is mapped at once.
    pub fn map(&mut self, address: u32, size: u32) -> Result<(), Error> {
        self.machine.memory.map(address, size)
    }

    /// Makes memory that the host holds too appear at a multiple of 4096.
    pub fn map_pages(&mut self, address: u32, pages: Pages) -> Result<(), Error> {
        self.machine.memory.map_pages(address, &pages)
    }

    pub fn unmap(&mut self, address: u32, size: u32) -> Result<(), Error> {
        self.machine.memory.unmap(address, size)
    }

    pub fn write(&mut self, address: u32, bytes: &[u8]) -> Result<(), Error> {
        self.machine.memory.write(address, bytes)
    }

    /// Reads memory, defined or not. Whoever checks a result should also ask [`Self::read_undefined`].
    pub fn read(&self, address: u32, bytes: &mut [u8]) -> Result<(), Error> {
        self.machine.memory.read(address, bytes)
    }

    /// Reads, for each byte of memory, the mask of the bits that the hardware would not promise.
    pub fn read_undefined(&self, address: u32, masks: &mut [u8]) -> Result<(), Error> {
        self.machine.memory.read_undefined(address, masks)
    }

    pub(crate) fn check_mapped(&self, address: u32, size: u32) -> Result<(), Error> {
        self.machine.memory.check_mapped(address, size as usize)
    }

    /// Makes memory undefined, as shared and scratch memory are when a shader starts.
    pub fn poison(&mut self, address: u32, size: u32) -> Result<(), Error> {
        self.machine.memory.poison(address, size as usize)
    }

    /// Runs a piece of work to its end.
    pub fn submit(&mut self, submit: &Submit) -> Result<(), Error> {
        self.machine.begin_submit();
        let machine = &mut self.machine;
        let result = match (submit, machine.version.family()) {
            (Submit::Csd(csd), Family::V3d(_)) => compute::dispatch(machine, csd),
            (Submit::Cl(cl), Family::V3d(_)) => draw::run_lists(machine, cl),
            (Submit::Tfu(tfu), Family::V3d(_)) => draw::format_texture(machine, tfu),
            (Submit::Cl(cl), Family::Vc4) => draw::run_own_lists(machine, cl),
            (Submit::Frame(frame), Family::Vc4) => draw::run_frame(machine, frame),
            (Submit::Programs(programs), Family::Vc4) => vc4::run_programs(machine, programs),
            _ => Err(Error::invalid("this kind of submit is for another GPU")),
        };
        self.machine.wait_for_threads();
        self.machine.scheduler.books.iter_mut().for_each(|books| books.close_submit());
        result
    }

    /// Keeps a profile of the submits from now on. With a `sample`, they run only some of their fragment threads.
    pub fn start_profile(&mut self, sample: Option<Sample>) {
        self.machine.scheduler.books.get_or_insert_default().sample = sample;
    }

    /// That of the submits since the last call, if one is being kept.
    pub fn take_profile(&mut self) -> Option<Profile> {
        self.machine.scheduler.books.as_mut().map(|books| books.take())
    }

    pub fn counters(&self) -> Counters {
        Counters { issued: self.machine.issued, cycles: self.machine.scheduler.now() }
    }

    /// The first breach of each rule that a lenient GPU has let pass.
    pub fn warnings(&self) -> &[Error] {
        &self.machine.rules.warnings
    }
}
