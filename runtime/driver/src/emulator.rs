//! The emulator as a device.
//!
//! A running job has the GPU to itself. So the host reaches memory through its own handles on the pages, and the GPU
//! learns of allocations and frees between jobs.

use crate::address_space::AddressSpace;
use crate::{Counters, Device, Driver, Error, Profile, Submission, lock};
use qpuc_compiler::Target;
use qpuc_emu::{Gpu, Pages};
use qpuc_packets::table::Version;
use std::collections::{BTreeMap, BTreeSet};
use std::ptr::NonNull;
use std::sync::Mutex;

/// An emulated GPU with 3 GiB of memory. An unmapped page follows each allocation, so that overruns fault.
pub struct Emulator {
    version: Version,
    qpus: u32,
    megahertz: u32,
    /// Locked before `allocations`.
    pub(crate) gpu: Mutex<Gpu>,
    pub(crate) profile: Mutex<Profile>,
    allocations: Mutex<Allocations>,
    /// As the last job left them.
    counters: Mutex<Counters>,
}

#[derive(Default)]
struct Allocations {
    space: AddressSpace,
    by_address: BTreeMap<u32, Pages>,
    /// The addresses of those that the GPU has yet to map.
    fresh: BTreeSet<u32>,
    /// The addresses and sizes that it has yet to unmap.
    freed: Vec<(u32, u32)>,
}

impl Emulator {
    /// Takes a GPU with nothing mapped.
    pub fn new(gpu: Gpu) -> Self {
        let (profile, allocations, counters) = Default::default();
        Self {
            version: gpu.version(),
            qpus: gpu.qpus(),
            megahertz: gpu.megahertz(),
            gpu: Mutex::new(gpu),
            profile,
            allocations,
            counters,
        }
    }

    /// A strict GPU that runs code for this target.
    pub fn gpu_for(target: Target) -> Gpu {
        Gpu::new(Version::of(target, 0))
    }

    /// The allocation that this address is in, and the offset there.
    fn locate(&self, address: u32) -> Result<(Pages, u32), Error> {
        let allocations = lock(&self.allocations);
        let found = allocations.by_address.range(..=address).next_back();
        let found = found.filter(|&(start, pages)| address - start <= pages.size());
        Ok(found.map(|(start, pages)| (pages.clone(), address - start)).ok_or(qpuc_emu::Error::Unmapped { address })?)
    }

    fn update_mappings(&self, gpu: &mut Gpu) -> Result<(), qpuc_emu::Error> {
        let Allocations { by_address, fresh, freed, .. } = &mut *lock(&self.allocations);
        freed.drain(..).try_for_each(|(address, size)| gpu.unmap(address, size))?;
        std::mem::take(fresh).into_iter().try_for_each(|address| gpu.map_pages(address, by_address[&address].clone()))
    }
}

impl Driver {
    /// A driver on a strict emulator of this target. A job fails after [`Gpu::DEFAULT_STEP_BUDGET`] steps.
    pub fn emulated(target: Target) -> Self {
        Self::new(Emulator::new(Emulator::gpu_for(target)))
    }

    /// The same for real programs, whose jobs may be of any length: one fails only when no thread ends in `steps`.
    pub fn emulated_with_watchdog(target: Target, steps: u64) -> Self {
        Self::new(Emulator::new(Emulator::gpu_for(target).with_watchdog(steps)))
    }
}

impl From<qpuc_emu::Error> for Error {
    fn from(error: qpuc_emu::Error) -> Self {
        match error {
            qpuc_emu::Error::Instruction { address, .. } => {
                Self::Fault { address, program: None, cause: Box::new(error) }
            }
            _ => Self::Device(Box::new(error)),
        }
    }
}

impl Device for Emulator {
    fn version(&self) -> Version {
        self.version
    }

    fn qpus(&self) -> u32 {
        self.qpus
    }

    fn memory_bytes(&self) -> u64 {
        AddressSpace::BYTES.into()
    }

    fn allocate(&self, size: u32) -> Result<u32, Error> {
        let pages = Pages::new(size).map_err(|_| Error::OutOfMemory { bytes: size.into() })?;
        let mut allocations = lock(&self.allocations);
        let address = allocations.space.take(pages.size())?;
        allocations.by_address.insert(address, pages);
        allocations.fresh.insert(address);
        Ok(address)
    }

    fn free(&self, address: u32) -> Result<(), Error> {
        let mut allocations = lock(&self.allocations);
        let pages = allocations.by_address.remove(&address).ok_or_else(|| Error::no_allocation(address))?;
        allocations.space.give(address, pages.size());
        if !allocations.fresh.remove(&address) {
            allocations.freed.push((address, pages.size()));
        }
        drop(allocations);
        Ok(self.gpu.try_lock().map_or(Ok(()), |mut idle| self.update_mappings(&mut idle))?)
    }

    fn map(&self, address: u32) -> Result<NonNull<u8>, Error> {
        let pages = lock(&self.allocations).by_address.get(&address).cloned();
        Ok(pages.ok_or_else(|| Error::no_allocation(address))?.expose())
    }

    fn holds(&self, address: u32, size: u32) -> bool {
        self.locate(address).is_ok_and(|(pages, offset)| size <= pages.size() - offset)
    }

    fn write(&self, address: u32, bytes: &[u8]) -> Result<(), Error> {
        let (pages, offset) = self.locate(address)?;
        Ok(pages.write(offset, bytes)?)
    }

    fn read(&self, address: u32, bytes: &mut [u8]) -> Result<(), Error> {
        let (pages, offset) = self.locate(address)?;
        Ok(pages.read(offset, bytes)?)
    }

    fn submit(&self, submission: &Submission) -> Result<(), Error> {
        let mut gpu = lock(&self.gpu);
        let result = self.update_mappings(&mut gpu).and_then(|()| gpu.submit(&submission.job));
        let qpuc_emu::Counters { issued, cycles, .. } = gpu.counters();
        *lock(&self.counters) = Counters { issued, cycles };
        Ok(result.and(self.update_mappings(&mut gpu))?)
    }

    /// Modelled time.
    fn timestamp(&self) -> u64 {
        self.counters().cycles * 1000 / u64::from(self.megahertz)
    }

    fn read_undefined(&self, address: u32, masks: &mut [u8]) -> Result<(), Error> {
        let (pages, offset) = self.locate(address)?;
        Ok(pages.read_undefined(offset, masks)?)
    }

    fn discard(&self, address: u32, size: u32) -> Result<(), Error> {
        let (pages, offset) = self.locate(address)?;
        Ok(pages.poison(offset, size)?)
    }

    fn counters(&self) -> Counters {
        *lock(&self.counters)
    }

    fn as_emulator(&self) -> Option<&Self> {
        Some(self)
    }
}
