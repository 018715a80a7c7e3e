//! A thread's side of the tile buffer: the config register, and the words of the transfer under way.

use arrayvec::ArrayVec;

use crate::error::{Error, Result};
use crate::stage::{ColorAccess, Stage};
use crate::vector::{Lanes, Vector};

const SAMPLES: usize = 4;
const NO_CONFIG: u32 = !0;
const PER_PIXEL: u8 = 1 << 2;
const PASS_THROUGH_DEPTH: u8 = 0x84;
const SHADER_DEPTH: u8 = 0x8c;

/// A colour transfer that has moved some of its words.
struct Transfer {
    access: ColorAccess,
    reading: bool,
    /// The words of one pixel or sample.
    length: usize,
    /// Those written so far, or those still to be read.
    words: ArrayVec<Vector, 4>,
}

pub(super) struct TilePort {
    pub scoreboard_held: bool,
    pub depth_written: bool,
    config: u32,
    transfer: Option<Transfer>,
}

impl TilePort {
    pub fn new() -> Self {
        Self { scoreboard_held: false, depth_written: false, config: NO_CONFIG, transfer: None }
    }

    pub fn configure(&mut self, config: u32) -> Result {
        self.expect_idle()?;
        self.config = config;
        Ok(())
    }

    pub fn write(&mut self, value: &Vector, masks: &mut Lanes, stage: &mut dyn Stage) -> Result {
        self.expect_scoreboard()?;
        if let (None, config @ (PASS_THROUGH_DEPTH | SHADER_DEPTH)) = (&self.transfer, self.config as u8) {
            self.next_config();
            self.depth_written = true;
            return stage.write_depth((config == SHADER_DEPTH).then_some(value), masks);
        }
        let transfer = self.transfer(false)?;
        transfer.words.push(*value);
        if transfer.words.len() == transfer.length {
            stage.write_color(transfer.access, &transfer.words, masks)?;
            transfer.words.clear();
            self.next_sample();
        }
        Ok(())
    }

    pub fn read(&mut self, stage: &mut dyn Stage) -> Result<Vector> {
        self.expect_scoreboard()?;
        let transfer = self.transfer(true)?;
        if transfer.words.is_empty() {
            transfer.words.extend(std::iter::repeat_n(Vector::UNDEFINED, transfer.length));
            stage.read_color(transfer.access, &mut transfer.words)?;
        }
        let word = transfer.words.remove(0);
        if transfer.words.is_empty() {
            self.next_sample();
        }
        Ok(word)
    }

    pub fn expect_idle(&self) -> Result {
        if self.transfer.is_some() {
            return Err(Error::rule("TL9", "a tile-buffer transfer lacks some of its words"));
        }
        if self.config != NO_CONFIG {
            return Err(Error::rule("END13", format!("the tile-buffer config {:#x} is never used", self.config)));
        }
        Ok(())
    }

    fn expect_scoreboard(&self) -> Result {
        if self.scoreboard_held { Ok(()) } else { Err(Error::rule("TL1", "the scoreboard is not held yet")) }
    }

    fn next_config(&mut self) -> u8 {
        let byte = self.config as u8;
        self.config = self.config >> 8 | 0xff00_0000;
        byte
    }

    /// The transfer under way, or else the one that the next config byte starts.
    fn transfer(&mut self, reading: bool) -> Result<&mut Transfer> {
        let transfer = match self.transfer.take() {
            Some(transfer) if transfer.reading == reading => transfer,
            Some(_) => return Err(Error::rule("TL9", "a tile-buffer transfer mixes reads and writes")),
            None => Self::start(self.next_config(), reading)?,
        };
        Ok(self.transfer.insert(transfer))
    }

    fn start(config: u8, reading: bool) -> Result<Transfer> {
        let (half_floats, length) = match (config >> 6, usize::from(config & 3)) {
            (0, size) => (false, size + 1),
            (3, size @ 2..) => (true, size - 1),
            (2, _) if config | PER_PIXEL == PASS_THROUGH_DEPTH && !reading => {
                return Err(Error::rule("TL8", "a pass-through Z write is not per pixel"));
            }
            _ => return Err(Error::unsupported(format!("the tile-buffer config byte {config:#04x}"))),
        };
        let target = usize::from(!config >> 3 & 7);
        let access = ColorAccess { target, sample: (config & PER_PIXEL == 0).then_some(0), half_floats };
        Ok(Transfer { access, reading, length, words: ArrayVec::new() })
    }

    fn next_sample(&mut self) {
        match self.transfer.as_mut().and_then(|transfer| transfer.access.sample.as_mut()) {
            Some(sample) if *sample + 1 < SAMPLES => *sample += 1,
            _ => self.transfer = None,
        }
    }
}
