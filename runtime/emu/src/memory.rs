//! The GPU's address space: mapped pages, and which of their bits are undefined.

use std::ops::Range;

use qpuc_packets::table::{MAX_RECORD_BYTES, Record, Version};

use crate::error::{Error, Result};
use crate::vector::TrackedWord;

const PAGE_BYTES: usize = 4096;
/// Bounds the emulator's own memory.
pub(crate) const MAX_MAPPED_BYTES: usize = 1 << 30;
static ZEROS: [u8; PAGE_BYTES] = [0; PAGE_BYTES];

/// A page's worth of bytes that are all zero until one is written.
#[derive(Default)]
struct Lazy(Option<Box<[u8; PAGE_BYTES]>>);

impl Lazy {
    fn get(&self) -> &[u8; PAGE_BYTES] {
        self.0.as_deref().unwrap_or(&ZEROS)
    }

    fn get_mut(&mut self) -> &mut [u8; PAGE_BYTES] {
        self.0.get_or_insert_with(|| Box::new(ZEROS))
    }

    fn store(&mut self, range: Range<usize>, bytes: &[u8]) {
        if self.0.is_some() || bytes.iter().any(|&byte| byte != 0) {
            self.get_mut()[range].copy_from_slice(bytes);
        }
    }
}

#[derive(Default)]
struct Page {
    bytes: Lazy,
    /// For each byte, the mask of its undefined bits.
    undefined: Lazy,
    /// The bytes as they were before this submit's first store from a shader.
    stale: Option<Box<[u8; PAGE_BYTES]>>,
}

#[derive(Default)]
pub(crate) struct Memory {
    pages: Vec<Option<Page>>,
    mapped_pages: usize,
    /// An address in each page that has stale bytes.
    stored_to: Vec<u32>,
}

/// Cuts an access at page boundaries, into each piece's address, place in its page and place in the access.
fn pieces(address: u32, size: usize) -> impl Iterator<Item = (u32, Range<usize>, Range<usize>)> {
    let mut done = 0;
    std::iter::from_fn(move || {
        let (start, at) = (done, address.wrapping_add(done as u32));
        let in_page = at as usize % PAGE_BYTES;
        let length = (size - start).min(PAGE_BYTES - in_page);
        done += length;
        (length > 0).then_some((at, in_page..in_page + length, start..done))
    })
}

impl Memory {
    /// Makes zero-filled pages appear.
    pub fn map(&mut self, address: u32, size: u32) -> Result {
        let pages = Self::page_range(address, size)?;
        if self.mapped_pages + pages.len() > MAX_MAPPED_BYTES / PAGE_BYTES {
            return Err(Error::unsupported(format!("mapping more than {MAX_MAPPED_BYTES} bytes")));
        }
        if self.pages.len() < pages.end {
            self.pages.resize_with(pages.end, || None);
        }
        if self.pages[pages.clone()].iter().any(Option::is_some) {
            return Err(Error::invalid(format!("the {size} bytes at {address:#010x} overlap an earlier mapping")));
        }
        self.mapped_pages += pages.len();
        self.pages[pages].fill_with(|| Some(Page::default()));
        Ok(())
    }

    pub fn unmap(&mut self, address: u32, size: u32) -> Result {
        let pages = Self::page_range(address, size)?;
        self.check_mapped(address, size as usize)?;
        self.mapped_pages -= pages.len();
        pages.for_each(|page| self.pages[page] = None);
        Ok(())
    }

    fn page_range(address: u32, size: u32) -> Result<Range<usize>> {
        let whole_pages = ((address | size) as usize).is_multiple_of(PAGE_BYTES);
        if !whole_pages || u64::from(address) + u64::from(size) > 1 << 32 {
            let why = format!("the {size} bytes at {address:#010x} are not whole {PAGE_BYTES}-byte pages below 4 GiB");
            return Err(Error::invalid(why));
        }
        let first = address as usize / PAGE_BYTES;
        Ok(first..first + size as usize / PAGE_BYTES)
    }

    #[inline]
    fn page(&self, address: u32) -> Result<&Page> {
        match self.pages.get(address as usize / PAGE_BYTES) {
            Some(Some(page)) => Ok(page),
            _ => Err(Error::Unmapped { address }),
        }
    }

    #[inline]
    fn page_mut(&mut self, address: u32) -> Result<&mut Page> {
        match self.pages.get_mut(address as usize / PAGE_BYTES) {
            Some(Some(page)) => Ok(page),
            _ => Err(Error::Unmapped { address }),
        }
    }

    pub fn is_mapped(&self, address: u32) -> bool {
        self.page(address).is_ok()
    }

    pub fn check_mapped(&self, address: u32, size: usize) -> Result {
        pieces(address, size).try_for_each(|(at, ..)| self.page(at).map(|_| ()))
    }

    /// Reads bytes, defined or not.
    pub fn read(&self, address: u32, bytes: &mut [u8]) -> Result {
        for (at, in_page, part) in pieces(address, bytes.len()) {
            bytes[part].copy_from_slice(&self.page(at)?.bytes.get()[in_page]);
        }
        Ok(())
    }

    /// Reads, for each byte, the mask of its undefined bits.
    pub fn read_undefined(&self, address: u32, masks: &mut [u8]) -> Result {
        for (at, in_page, part) in pieces(address, masks.len()) {
            masks[part].copy_from_slice(&self.page(at)?.undefined.get()[in_page]);
        }
        Ok(())
    }

    /// Writes bytes, which become defined.
    pub fn write(&mut self, address: u32, bytes: &[u8]) -> Result {
        for (at, in_page, part) in pieces(address, bytes.len()) {
            let page = self.page_mut(at)?;
            page.bytes.store(in_page.clone(), &bytes[part]);
            page.undefined.store(in_page.clone(), &ZEROS[in_page]);
        }
        Ok(())
    }

    /// Sets, for each byte, the mask of its undefined bits.
    pub fn write_undefined(&mut self, address: u32, masks: &[u8]) -> Result {
        for (at, in_page, part) in pieces(address, masks.len()) {
            self.page_mut(at)?.undefined.store(in_page, &masks[part]);
        }
        Ok(())
    }

    /// Reads 1 to 4 bytes into the low end of a word.
    #[inline]
    pub fn load(&self, address: u32, size: usize) -> Result<TrackedWord> {
        let (mut bits, mut undefined) = ([0; 4], [0; 4]);
        let (page, start) = (self.page(address)?, address as usize % PAGE_BYTES);
        if size == 4 && start + 4 <= PAGE_BYTES {
            bits.copy_from_slice(&page.bytes.get()[start..start + 4]);
            undefined.copy_from_slice(&page.undefined.get()[start..start + 4]);
        } else {
            self.read(address, &mut bits[..size])?;
            self.read_undefined(address, &mut undefined[..size])?;
        }
        Ok(TrackedWord { bits: u32::from_le_bytes(bits), undefined: u32::from_le_bytes(undefined) })
    }

    /// Writes the low 1 to 4 bytes of a word.
    #[inline]
    pub fn store(&mut self, address: u32, size: usize, word: TrackedWord) -> Result {
        let (bits, undefined) = (word.bits.to_le_bytes(), word.undefined.to_le_bytes());
        let (page, start) = (self.page_mut(address)?, address as usize % PAGE_BYTES);
        if size == 4 && start + 4 <= PAGE_BYTES {
            page.bytes.store(start..start + 4, &bits);
            page.undefined.store(start..start + 4, &undefined);
            return Ok(());
        }
        self.write(address, &bits[..size])?;
        self.write_undefined(address, &undefined[..size])
    }

    /// A store by a shader, which the uniform cache does not see until the next submit.
    #[inline]
    pub fn shader_store(&mut self, address: u32, size: usize, word: TrackedWord) -> Result {
        let page = self.page_mut(address)?;
        if page.stale.is_none() {
            page.stale = Some(Box::new(*page.bytes.get()));
            self.stored_to.push(address);
        }
        self.store(address, size, word)
    }

    /// What an aligned word held before this submit's shaders stored to its page, if they have.
    #[inline]
    pub fn before_shader_stores(&self, address: u32) -> Option<u32> {
        let (words, _) = self.page(address).ok()?.stale.as_ref()?.as_chunks();
        Some(u32::from_le_bytes(words[address as usize % PAGE_BYTES / 4]))
    }

    pub fn forget_shader_stores(&mut self) {
        while let Some(address) = self.stored_to.pop() {
            if let Ok(page) = self.page_mut(address) {
                page.stale = None;
            }
        }
    }

    /// Reads one of the hardware's records.
    pub fn record<R: Record>(&self, version: Version, address: u32) -> Result<R> {
        let bytes = &mut [0; MAX_RECORD_BYTES][..R::size(version)];
        self.read(address, bytes)?;
        Ok(R::unpack(version, bytes)?)
    }
}

#[cfg(test)]
mod tests {
    use super::{Error, Memory, TrackedWord};

    #[test]
    fn an_access_may_span_mappings_but_not_leave_them() {
        let mut memory = Memory::default();
        memory.map(0x1000, 0x1000).unwrap();
        memory.map(0x2000, 0x1000).unwrap();
        memory.store(0x1ffe, 4, TrackedWord::new(0x1234_5678)).unwrap();
        assert_eq!(memory.load(0x2000, 2), Ok(TrackedWord::new(0x1234)));
        assert_eq!(memory.load(0x2ffe, 4), Err(Error::Unmapped { address: 0x3000 }));
        memory.unmap(0x2000, 0x1000).unwrap();
        assert_eq!(memory.load(0x1ffe, 4), Err(Error::Unmapped { address: 0x2000 }));
    }

    #[test]
    fn bad_mappings_are_refused() {
        let mut memory = Memory::default();
        memory.map(0x1000, 0x2000).unwrap();
        for (address, size) in [(0x2000, 0x2000), (0x8004, 0x1000), (0x8000, 100), (0xffff_f000, 0x2000)] {
            assert!(matches!(memory.map(address, size), Err(Error::Invalid(_))), "{size} at {address:#x}");
        }
    }

    #[test]
    fn the_mappings_have_a_limit_together() {
        let mut memory = Memory::default();
        memory.map(0, 1 << 30).unwrap();
        assert!(matches!(memory.map(1 << 31, 0x1000), Err(Error::Unsupported(_))));
        memory.unmap(0, 0x1000).unwrap();
        assert_eq!(memory.map(1 << 31, 0x1000), Ok(()));
    }

    #[test]
    fn bytes_stay_undefined_until_they_are_written() {
        let mut memory = Memory::default();
        memory.map(0, 0x1000).unwrap();
        memory.store(0, 4, TrackedWord::UNDEFINED).unwrap();
        memory.write(1, &[7]).unwrap();
        assert_eq!(memory.load(0, 4).unwrap().undefined, 0xffff_00ff);
    }
}
