//! A device, and the memory that the job being built needs.

use crate::{Counters, Device, Error, PAGE_BYTES};
use qpuc_compiler::Target;
use qpuc_packets::job::Submit;
use std::ops::Range;

/// Runs programs on a device, one job at a time. Each call returns when its job has finished.
pub struct Driver {
    pub(crate) device: Box<dyn Device>,
    /// The allocations that last until the job has run.
    temporaries: Vec<u32>,
    /// What is left of the one that uploads go to.
    room: Range<u32>,
}

impl Driver {
    /// Takes over a device.
    pub fn new(device: impl Device + 'static) -> Self {
        Self { device: Box::new(device), temporaries: Vec::new(), room: 0..0 }
    }

    /// What to compile for.
    pub fn target(&self) -> Target {
        self.device.version().target()
    }

    /// What the device has done so far.
    pub fn counters(&self) -> Counters {
        self.device.counters()
    }

    /// Page-aligned zeros, until the device is told to free them.
    pub(crate) fn allocate(&mut self, bytes: u64) -> Result<u32, Error> {
        let size = u32::try_from(bytes.max(1)).ok().and_then(|size| size.checked_next_multiple_of(PAGE_BYTES));
        self.device.allocate(size.ok_or(Error::OutOfMemory { bytes })?)
    }

    /// Page-aligned zeros, for the job being built.
    pub(crate) fn temporary(&mut self, bytes: u64) -> Result<u32, Error> {
        let address = self.allocate(bytes)?;
        self.temporaries.push(address);
        Ok(address)
    }

    /// The same, for memory that a shader must write before it reads.
    pub(crate) fn uninitialised(&mut self, bytes: u64) -> Result<u32, Error> {
        let address = self.temporary(bytes)?;
        self.device.discard(address, bytes as u32)?;
        Ok(address)
    }

    /// Copies bytes to the device for the job being built, at a multiple of `align`, which is at most a page.
    pub(crate) fn upload(&mut self, bytes: &[u8], align: u32) -> Result<u32, Error> {
        // Code, uniforms and control lists are all read ahead of their ends.
        const READ_AHEAD: u64 = 1024;
        const CHUNK_BYTES: u64 = 4 * PAGE_BYTES as u64;
        let needed = bytes.len() as u64 + READ_AHEAD;
        let mut address = self.room.start.next_multiple_of(align);
        if u64::from(address) + needed > self.room.end.into() {
            let size = needed.max(CHUNK_BYTES);
            address = self.temporary(size)?;
            self.room.end = address + size as u32;
        }
        self.room.start = address + bytes.len() as u32;
        self.device.write(address, bytes)?;
        Ok(address)
    }

    /// Builds a job and runs it, then frees its memory whatever became of it.
    pub(crate) fn run_job(
        &mut self,
        flush_cache: bool,
        build: impl FnOnce(&mut Self) -> Result<Submit, Error>,
    ) -> Result<(), Error> {
        let result = build(self).and_then(|job| self.device.submit(&job, flush_cache));
        self.room = 0..0;
        let freed = self.temporaries.drain(..).try_for_each(|address| self.device.free(address));
        result.and(freed)
    }
}
