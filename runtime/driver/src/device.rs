//! What the driver needs of a GPU, which is what a kernel offers: memory, and a queue for jobs.

use crate::Error;
use qpuc_packets::job::Submit;
use qpuc_packets::table::Version;
use std::ops::Range;
use std::ptr::NonNull;

/// The unit in which a device's memory is handed out.
pub const PAGE_BYTES: u32 = 4096;

/// What a device has done.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Counters {
    /// QPU instructions executed.
    pub issued: u64,
    /// Clock cycles, as modelled.
    pub cycles: u64,
}

/// A program that is in a device's memory, with its uniform stream.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct LoadedProgram {
    /// The addresses of its code.
    pub code: Range<u32>,
    /// The addresses of its uniform stream.
    pub uniforms: Range<u32>,
    /// The numbers of the stream's words that point into an image or a buffer.
    pub pointers: Vec<usize>,
}

/// A job, with what a kernel must be told about it.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Submission {
    /// What the GPU is to do.
    pub job: Submit,
    /// Shaders' stores are to reach memory when the job ends.
    pub flush_cache: bool,
    /// VC4's kernel must check each program, and fix the addresses in its uniforms.
    pub programs: Vec<LoadedProgram>,
}

impl From<Submit> for Submission {
    fn from(job: Submit) -> Self {
        Self { job, flush_cache: true, programs: Vec::new() }
    }
}

/// A GPU. Addresses are the GPU's, and each read or write stays inside one allocation.
/// Only [`Self::submit`] waits for a job that another thread is running.
pub trait Device: Send + Sync {
    /// The chip.
    fn version(&self) -> Version;

    /// How many QPUs it has.
    fn qpus(&self) -> u32;

    /// The most memory that can be allocated at once.
    fn memory_bytes(&self) -> u64;

    /// Gives the page-aligned address of this many zeros. The size is a multiple of [`PAGE_BYTES`], and not 0.
    fn allocate(&self, size: u32) -> Result<u32, Error>;

    /// Gives back the allocation that starts at this address.
    fn free(&self, address: u32) -> Result<(), Error>;

    /// Where the host sees the allocation that starts at this address, until it is freed.
    fn map(&self, address: u32) -> Result<NonNull<u8>, Error>;

    /// Whether one allocation holds all these bytes. A device that cannot tell says yes.
    fn holds(&self, _address: u32, _size: u32) -> bool {
        true
    }

    /// Copies bytes to its memory.
    fn write(&self, address: u32, bytes: &[u8]) -> Result<(), Error>;

    /// Copies bytes from its memory.
    fn read(&self, address: u32, bytes: &mut [u8]) -> Result<(), Error>;

    /// Runs a job to its end, with every allocation resident.
    fn submit(&self, submission: &Submission) -> Result<(), Error>;

    /// Its clock, in nanoseconds.
    fn timestamp(&self) -> u64;

    /// Reads, for each byte, which bits hold a value that the hardware would not promise. Only an emulator knows of any.
    fn read_undefined(&self, _address: u32, masks: &mut [u8]) -> Result<(), Error> {
        masks.fill(0);
        Ok(())
    }

    /// Says that nothing may rely on what this memory holds now.
    fn discard(&self, _address: u32, _size: u32) -> Result<(), Error> {
        Ok(())
    }

    /// Since it was opened. Zeros, if it does not count.
    fn counters(&self) -> Counters {
        Counters::default()
    }

    /// Itself, if it is the emulator.
    #[cfg(feature = "emulator")]
    fn as_emulator(&self) -> Option<&crate::Emulator> {
        None
    }
}
