//! Buffers: memory that lasts from job to job.

use crate::{Driver, Error};

/// The uniform path fetches the word after each that it reads (rule UN6).
const READ_AHEAD: u64 = 4;

/// A range of a device's memory, which starts at a multiple of 16. It is only a name: the driver owns the memory.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Buffer {
    address: u32,
    size: u32,
}

impl Buffer {
    /// Where it starts: what a shader takes as a buffer device address.
    pub fn address(self) -> u32 {
        self.address
    }

    /// In bytes.
    pub fn size(self) -> u32 {
        self.size
    }

    /// Part of it, from an offset that is a multiple of 16.
    pub fn slice(self, offset: u32, size: u32) -> Result<Self, Error> {
        if !offset.is_multiple_of(16) {
            return Err(Error::Invalid(format!("a buffer's part starts at a multiple of 16, not at {offset}")));
        }
        Ok(Self { address: self.locate(offset, size as usize)?, size })
    }

    fn locate(self, offset: u32, length: usize) -> Result<u32, Error> {
        if u64::from(offset) + length as u64 > self.size.into() {
            let size = self.size;
            return Err(Error::Invalid(format!("{length} bytes at offset {offset} overrun a buffer of {size} bytes")));
        }
        Ok(self.address + offset)
    }
}

impl Driver {
    /// A buffer of zeros, which lasts until it is destroyed or the driver is dropped.
    pub fn create_buffer(&mut self, size: u32) -> Result<Buffer, Error> {
        Ok(Buffer { address: self.allocate(u64::from(size) + READ_AHEAD)?, size })
    }

    /// A buffer that holds these bytes.
    pub fn create_buffer_with(&mut self, bytes: &[u8]) -> Result<Buffer, Error> {
        let address = self.allocate(bytes.len() as u64 + READ_AHEAD)?;
        self.device.write(address, bytes)?;
        Ok(Buffer { address, size: bytes.len() as u32 })
    }

    /// Frees a whole buffer. Neither it nor a part of it may be used again.
    pub fn destroy_buffer(&mut self, buffer: Buffer) -> Result<(), Error> {
        self.device.free(buffer.address)
    }

    /// Copies bytes into a buffer.
    pub fn write(&mut self, buffer: Buffer, offset: u32, bytes: &[u8]) -> Result<(), Error> {
        self.device.write(buffer.locate(offset, bytes.len())?, bytes)
    }

    /// Copies bytes out of a buffer.
    pub fn read(&self, buffer: Buffer, offset: u32, length: u32) -> Result<Vec<u8>, Error> {
        let address = buffer.locate(offset, length as usize)?;
        let mut bytes = vec![0; length as usize];
        self.device.read(address, &mut bytes)?;
        Ok(bytes)
    }

    /// For each of those bytes, the bits that a shader left undefined. Only the emulator finds any.
    pub fn read_undefined(&self, buffer: Buffer, offset: u32, length: u32) -> Result<Vec<u8>, Error> {
        let address = buffer.locate(offset, length as usize)?;
        let mut masks = vec![0; length as usize];
        self.device.read_undefined(address, &mut masks)?;
        Ok(masks)
    }
}
