//! What the driver needs of a GPU, which is what a kernel offers: memory, and a queue for jobs.

use crate::Error;
use qpuc_packets::job::Submit;
use qpuc_packets::table::Version;
use std::ops::Range;

/// The unit in which a device's memory is handed out.
pub const PAGE_BYTES: u32 = 4096;

/// What a device has done since it was opened.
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

/// A GPU. Addresses are the GPU's, and each read or write stays inside one allocation.
pub trait Device: Send {
    /// The chip.
    fn version(&self) -> Version;

    /// How many QPUs it has.
    fn qpus(&self) -> u32;

    /// Gives the page-aligned address of this many zeros. The size is a multiple of [`PAGE_BYTES`], and not 0.
    fn allocate(&mut self, size: u32) -> Result<u32, Error>;

    /// Gives back the allocation that starts at this address.
    fn free(&mut self, address: u32) -> Result<(), Error>;

    /// Copies bytes to its memory.
    fn write(&mut self, address: u32, bytes: &[u8]) -> Result<(), Error>;

    /// Copies bytes from its memory.
    fn read(&self, address: u32, bytes: &mut [u8]) -> Result<(), Error>;

    /// Runs a job to its end, with every allocation resident. With `flush_cache`, shaders' stores then reach memory.
    fn submit(&mut self, job: &Submit, flush_cache: bool) -> Result<(), Error>;

    /// Announces a program of the next job. VC4's kernel must check each one, and fix the addresses in its uniforms.
    fn declare(&mut self, _program: &LoadedProgram) {}

    /// Reads, for each byte, which bits hold a value that the hardware would not promise. Only an emulator knows of any.
    fn read_undefined(&self, _address: u32, masks: &mut [u8]) -> Result<(), Error> {
        masks.fill(0);
        Ok(())
    }

    /// Says that nothing may rely on what this memory holds now.
    fn discard(&mut self, _address: u32, _size: u32) -> Result<(), Error> {
        Ok(())
    }

    /// Zeros, if it does not count.
    fn counters(&self) -> Counters {
        Counters::default()
    }
}

/// For a device whose addresses are ours to choose: the lowest with room for `size` bytes and a spare page, among
/// allocations given in order as their addresses and sizes.
#[cfg(any(feature = "emulator", target_os = "linux"))]
pub(crate) fn first_fit(allocations: impl Iterator<Item = (u32, u32)>, size: u32) -> Result<u32, Error> {
    /// Low addresses stay unmapped, so that an offset from a null address faults.
    const FIRST_ADDRESS: u32 = 1 << 20;
    const MEMORY_BYTES: u32 = 1 << 30;
    let mut address = FIRST_ADDRESS;
    for (start, length) in allocations {
        if start - address > size {
            break;
        }
        address = start + length + PAGE_BYTES;
    }
    let fits = address.saturating_add(size) <= FIRST_ADDRESS + MEMORY_BYTES;
    fits.then_some(address).ok_or(Error::OutOfMemory { bytes: size.into() })
}
