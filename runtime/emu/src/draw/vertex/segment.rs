//! The part of the VPM that a vertex or geometry thread has to itself.

use bitvec::vec::BitVec;

use crate::error::{Error, Result};
use crate::stage::Stage;
use crate::vector::{LaneMask, Lanes, TrackedWord, Vector, has_lane};

/// A thread's VPM segment, which holds its input and then its output.
pub(super) struct Segment {
    inputs: Vec<Vector>,
    outputs: Vec<Vector>,
    overwritten: BitVec,
    lanes: usize,
}

impl Segment {
    pub fn new(inputs: Vec<Vector>, rows: usize, lanes: usize) -> Result<Self> {
        if inputs.len() > rows {
            return Err(Error::rule("VP3", format!("{} input rows in a segment of {rows}", inputs.len())));
        }
        Ok(Self { inputs, outputs: vec![Vector::UNDEFINED; rows], overwritten: BitVec::repeat(false, rows), lanes })
    }

    /// The sample masks of a thread that runs on this segment.
    pub fn masks(&self) -> Lanes {
        std::array::from_fn(|lane| u32::from(lane < self.lanes))
    }

    pub fn rows(&self) -> usize {
        self.outputs.len()
    }

    pub fn output(&self, lane: usize) -> impl Iterator<Item = TrackedWord> {
        self.outputs.iter().map(move |row| row.get(lane))
    }

    /// The first output row below `end` that the shader has not written.
    pub fn first_unwritten(&self, end: usize) -> Option<usize> {
        self.overwritten.first_zero().filter(|&row| row < end)
    }

    fn check_row(&self, row: u32) -> Result<usize> {
        match self.outputs.len() {
            rows if row as usize >= rows => Err(Error::rule("VP3", format!("row {row} of a segment of {rows} rows"))),
            _ => Ok(row as usize),
        }
    }
}

impl Stage for Segment {
    fn load_vpm(&mut self, row: u32) -> Result<Vector> {
        let row = self.check_row(row)?;
        if self.overwritten[row] {
            return Err(Error::rule("VP1", format!("input row {row} is read after output row {row} was written")));
        }
        Ok(self.inputs.get(row).copied().unwrap_or(Vector::UNDEFINED))
    }

    fn store_vpm(&mut self, rows: &Lanes, value: &Vector, lanes: LaneMask) -> Result {
        for lane in (0..self.lanes).filter(|&lane| has_lane(lanes, lane)) {
            let row = self.check_row(rows[lane])?;
            self.outputs[row].set(lane, value.get(lane));
            self.overwritten.set(row, true);
        }
        Ok(())
    }
}
