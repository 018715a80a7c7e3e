//! A thread's two streams through the VPM: the setups, and the reads and writes that follow them.

use super::Qpu;
use super::shared::{ROWS, Units};
use crate::error::{Error, Result};
use crate::rules::Rules;
use crate::vector::{LANES, Vector};

/// The field of `width` bits at `start`.
pub(super) fn field(word: u32, start: u32, width: u32) -> usize {
    (word >> start & ((1 << width) - 1)) as usize
}

/// The same, where 0 stands for one more than the field can hold.
pub(super) fn count(word: u32, start: u32, width: u32) -> usize {
    Some(field(word, start, width)).filter(|&count| count != 0).unwrap_or(1 << width)
}

/// Where a stream has got to.
#[derive(Clone, Copy)]
struct Cursor {
    address: usize,
    stride: usize,
    horizontal: bool,
}

impl Cursor {
    fn new(setup: u32) -> Result<Self> {
        if field(setup, 8, 2) != 2 {
            return Err(Error::unsupported("VPM accesses of other than 32 bits"));
        }
        Ok(Self { address: field(setup, 0, 6), stride: count(setup, 12, 6), horizontal: field(setup, 11, 1) == 1 })
    }

    /// Gives the cursor as it was.
    fn advance(&mut self) -> Self {
        std::mem::replace(self, Self { address: (self.address + self.stride) % ROWS, ..*self })
    }

    /// The row and the column of a lane's word.
    fn place(self, lane: usize) -> (usize, usize) {
        if self.horizontal { (self.address, lane) } else { (self.address / LANES * LANES + lane, self.address % LANES) }
    }

    fn whole_row(self) -> Result<u32> {
        if self.horizontal {
            Ok(self.address as u32)
        } else {
            Err(Error::unsupported("vertical VPM accesses in a draw"))
        }
    }
}

#[derive(Default)]
pub(super) struct Streams {
    /// With the reads that are left, which are at least one.
    reading: Option<(Cursor, usize)>,
    writing: Option<Cursor>,
    pub reads_made: usize,
}

impl Streams {
    pub fn check_drained(&self, rules: &mut Rules) -> Result {
        self.reading
            .map_or(Ok(()), |(_, left)| rules.broke("H32", &format!("{left} reads of a VPM setup are not made")))
    }
}

impl Qpu<'_, '_> {
    pub(super) fn set_up_vpm(&mut self, setup: u32, writes: bool) -> Result {
        let streams = &mut self.thread.vpm;
        match (field(setup, 30, 2), writes) {
            (0, true) => streams.writing = Some(Cursor::new(setup)?),
            (0, false) => {
                streams.check_drained(&mut self.machine.rules)?;
                streams.reading = Some((Cursor::new(setup)?, count(setup, 20, 4)));
            }
            (1, _) => return Err(Error::invalid(format!("{setup:#010x} is no VPM or DMA setup"))),
            _ => self.units.shared()?.dma[usize::from(writes)].set_up(setup, writes, self.thread.qpu),
        }
        Ok(())
    }

    pub(super) fn read_vpm(&mut self) -> Result<Vector> {
        let streams = &mut self.thread.vpm;
        let (mut next, left) =
            streams.reading.ok_or_else(|| Error::rule("H32", "a VPM read that no setup has asked for"))?;
        let cursor = next.advance();
        streams.reading = (left > 1).then_some((next, left - 1));
        streams.reads_made += 1;
        match &mut self.units {
            Units::Stage(stage) => stage.load_vpm(cursor.whole_row()?),
            Units::Shared(shared) => Ok(Vector::from_fn(|lane| shared.vpm_word(cursor.place(lane)))),
        }
    }

    pub(super) fn write_vpm(&mut self, value: &Vector) -> Result {
        let cursor =
            self.thread.vpm.writing.as_mut().ok_or_else(|| Error::rule("H32", "a VPM write with no setup"))?.advance();
        match &mut self.units {
            Units::Stage(stage) => stage.store_vpm(&[cursor.whole_row()?; LANES], value, !0)?,
            Units::Shared(shared) => {
                (0..LANES).for_each(|lane| shared.set_vpm_word(cursor.place(lane), value.get(lane)))
            }
        }
        Ok(())
    }
}
