//! The two DMA engines, which copy between memory and the VPM.
//!
//! A copy is under way from its start until some QPU waits for it or starts another. Meanwhile its destination is
//! undefined, and a word whose source changes meanwhile stays so.

use super::Qpu;
use super::shared::{Engine, Link, ROWS, Shared};
use super::vpm::{count, field};
use crate::cycles::{Access, Event};
use crate::error::{Error, Result};
use crate::memory::Memory;
use crate::vector::{LANES, TrackedWord};

/// 13 bits are documented. Programs on boards work with 14, and fail with more.
const LOAD_PITCH_LIMIT: usize = 1 << 14;

/// Runs of words in memory, each of which is part of a row or of a column of the VPM.
struct Block {
    runs: usize,
    length: usize,
    /// Bytes from one run to the next. With none, the stride word says.
    pitch: Option<usize>,
    horizontal: bool,
    row: usize,
    column: usize,
    /// The rows and the columns from one run to the next.
    step: (usize, usize),
}

impl Block {
    fn loaded(setup: u32) -> Self {
        Self {
            runs: count(setup, 16, 4),
            length: count(setup, 20, 4),
            pitch: Some(field(setup, 24, 4)).filter(|&log| log != 0).map(|log| 8 << log),
            horizontal: field(setup, 11, 1) == 0,
            row: field(setup, 4, 7),
            column: field(setup, 0, 4),
            step: (count(setup, 12, 4), 0),
        }
    }

    fn stored(setup: u32) -> Self {
        let horizontal = field(setup, 14, 1) == 1;
        Self {
            runs: count(setup, 23, 7),
            length: count(setup, 16, 7),
            pitch: None,
            horizontal,
            row: field(setup, 7, 7),
            column: field(setup, 3, 4),
            step: if horizontal { (1, 0) } else { (0, 1) },
        }
    }

    fn links(&self, address: u32, pitch: usize) -> Result<Vec<Link>> {
        let link = |index: usize| {
            let (run, word) = (index / self.length, index % self.length);
            let (down, across) = if self.horizontal { (0, word) } else { (word, 0) };
            let (row, column) = (self.row + run * self.step.0 + down, self.column + run * self.step.1 + across);
            if row >= ROWS || column >= LANES {
                return Err(Error::unsupported(format!("DMA that runs off the VPM, to row {row} and column {column}")));
            }
            Ok((address.wrapping_add((run * pitch + 4 * word) as u32), (row, column)))
        };
        (0..self.runs * self.length).map(link).collect()
    }
}

impl Engine {
    pub fn set_up(&mut self, word: u32, stores: bool, qpu: u32) {
        let is_stride = if stores { field(word, 30, 2) == 3 } else { field(word, 28, 4) == 9 };
        if is_stride { self.stride = Some(word) } else { self.basic = Some((word, qpu)) }
    }
}

impl Shared {
    fn source(&self, memory: &Memory, (address, place): Link, stores: bool) -> Result<TrackedWord> {
        if stores { Ok(self.vpm_word(place)) } else { memory.load(address, 4) }
    }

    fn set_destination(
        &mut self,
        memory: &mut Memory,
        (address, place): Link,
        stores: bool,
        word: TrackedWord,
    ) -> Result {
        if stores {
            return memory.shader_store(address, 4, word);
        }
        self.set_vpm_word(place, word);
        Ok(())
    }
}

impl Qpu<'_, '_> {
    pub(super) fn start_dma(&mut self, address: u32, stores: bool) -> Result {
        self.finish_dma(stores)?;
        let links = self.plan_dma(address, stores)?;
        self.machine.step(links.len().div_ceil(LANES) as u64)?;
        let (shared, memory) = (self.units.shared()?, &mut self.machine.memory);
        for link in links {
            let word = shared.source(memory, link, stores)?;
            shared.set_destination(memory, link, stores, TrackedWord::UNDEFINED)?;
            shared.dma[usize::from(stores)].copying.push((link, word));
        }
        Ok(())
    }

    fn plan_dma(&mut self, address: u32, stores: bool) -> Result<Vec<Link>> {
        let engine = &self.units.shared()?.dma[usize::from(stores)];
        let Some((setup, _)) = engine.basic.filter(|&(_, qpu)| qpu == self.thread.qpu) else {
            return Err(Error::rule("DM2", "the DMA setup is missing, or another QPU has replaced it"));
        };
        let (block, width) =
            if stores { (Block::stored(setup), setup & 0x8007) } else { (Block::loaded(setup), setup & 7 << 28) };
        if width != 0 || stores && engine.stride.is_some_and(|word| field(word, 16, 1) == 1) {
            return Err(Error::unsupported("DMA of other than 32-bit words, or in block mode"));
        }
        if engine.stride.is_none() && block.pitch.is_none() && block.runs > 1 {
            self.machine.rules.broke("DM1", "DMA uses a stride that is left over from an earlier job")?;
        }
        // A store's stride is the gap between its runs.
        let stride = field(engine.stride.unwrap_or(0), 0, 16);
        let pitch = block.pitch.unwrap_or(if stores { 4 * block.length + stride } else { stride });
        if !stores && block.pitch.is_none() && pitch >= LOAD_PITCH_LIMIT {
            return Err(Error::invalid(format!("a DMA load's pitch of {pitch} bytes is not below {LOAD_PITCH_LIMIT}")));
        }
        if !(address as usize | pitch).is_multiple_of(4) {
            return Err(Error::unsupported("DMA of words that are not aligned"));
        }
        block.links(address, pitch)
    }

    pub(super) fn finish_dma(&mut self, stores: bool) -> Result {
        let (shared, machine) = (self.units.shared()?, &mut *self.machine);
        let copying = std::mem::take(&mut shared.dma[usize::from(stores)].copying);
        for &(link, word) in &copying {
            let unchanged = shared.source(&machine.memory, link, stores)? == word;
            shared.set_destination(
                &mut machine.memory,
                link,
                stores,
                if unchanged { word } else { TrackedWord::UNDEFINED },
            )?;
            machine.cache.touch(link.0);
        }
        if !copying.is_empty() {
            let (access, wait) =
                if stores { (Access::Store, Event::WaitForStores) } else { (Access::Load, Event::WaitForResult) };
            let clocks = copying.len() as u32;
            self.thread.timeline.push(Event::lookup(clocks, machine.cache.take_misses(), access));
            self.thread.timeline.push(wait);
        }
        Ok(())
    }
}
