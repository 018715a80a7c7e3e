//! What the driver needs of a GPU, which is what a kernel offers: memory, and a queue for jobs.

use crate::Error;
use qpuc_packets::job::Submit;
use qpuc_packets::table::Version;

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
