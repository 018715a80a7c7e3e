//! The emulator as a device.

use crate::device::first_fit;
use crate::{Counters, Device, Driver, Error};
use qpuc_compiler::Target;
use qpuc_emu::Gpu;
use qpuc_packets::job::Submit;
use qpuc_packets::table::Version;
use std::collections::BTreeMap;

/// An emulated GPU with 1 GiB of memory. An unmapped page follows each allocation, so that overruns fault.
pub struct Emulator {
    gpu: Gpu,
    /// Sizes, by address.
    allocations: BTreeMap<u32, u32>,
}

impl Emulator {
    /// Takes a GPU with nothing mapped.
    pub fn new(gpu: Gpu) -> Self {
        Self { gpu, allocations: BTreeMap::new() }
    }

    /// A strict GPU that runs code for this target.
    pub fn gpu_for(target: Target) -> Gpu {
        Gpu::new(Version::of(target, 0))
    }
}

impl Driver {
    /// A driver on a strict emulator of this target.
    pub fn emulated(target: Target) -> Self {
        Self::new(Emulator::new(Emulator::gpu_for(target)))
    }
}

impl From<qpuc_emu::Error> for Error {
    fn from(error: qpuc_emu::Error) -> Self {
        Self::Device(Box::new(error))
    }
}

impl Device for Emulator {
    fn version(&self) -> Version {
        self.gpu.version()
    }

    fn qpus(&self) -> u32 {
        self.gpu.qpus()
    }

    fn allocate(&mut self, size: u32) -> Result<u32, Error> {
        let address = first_fit(self.allocations.iter().map(|(&start, &length)| (start, length)), size)?;
        self.gpu.map(address, size)?;
        self.allocations.insert(address, size);
        Ok(address)
    }

    fn free(&mut self, address: u32) -> Result<(), Error> {
        let size = self.allocations.remove(&address);
        let size = size.ok_or_else(|| Error::Invalid(format!("no allocation starts at {address:#010x}")))?;
        Ok(self.gpu.unmap(address, size)?)
    }

    fn write(&mut self, address: u32, bytes: &[u8]) -> Result<(), Error> {
        Ok(self.gpu.write(address, bytes)?)
    }

    fn read(&self, address: u32, bytes: &mut [u8]) -> Result<(), Error> {
        Ok(self.gpu.read(address, bytes)?)
    }

    fn submit(&mut self, job: &Submit, _flush_cache: bool) -> Result<(), Error> {
        Ok(self.gpu.submit(job)?)
    }

    fn read_undefined(&self, address: u32, masks: &mut [u8]) -> Result<(), Error> {
        Ok(self.gpu.read_undefined(address, masks)?)
    }

    fn discard(&mut self, address: u32, size: u32) -> Result<(), Error> {
        Ok(self.gpu.poison(address, size)?)
    }

    fn counters(&self) -> Counters {
        let qpuc_emu::Counters { issued, cycles, .. } = self.gpu.counters();
        Counters { issued, cycles }
    }
}
