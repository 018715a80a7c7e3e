//! Stands in for a board: the GPU's memory is a vector, which is saved with the job for `qpuc replay`.
//!
//!     cube [WIDTH HEIGHT [REVISION]]

use cube::support::{Job, PAGE};
use cube::{Board, draw_cube};
use std::{env, error::Error, fs};

const BASE: u32 = 0x10_0000;

struct Emulated {
    memory: Vec<u8>,
    revision: u32,
}

impl Board for Emulated {
    fn allocate(&mut self, bytes: u32) -> u32 {
        let start = self.memory.len() as u32;
        self.memory.resize((start + bytes + 1024).next_multiple_of(PAGE) as usize, 0);
        BASE + start
    }

    fn memory(&mut self, address: u32) -> &mut [u8] {
        &mut self.memory[(address - BASE) as usize..]
    }

    fn revision(&self) -> u32 {
        self.revision
    }
}

fn main() -> Result<(), Box<dyn Error>> {
    let number = |position, default| env::args().nth(position).map_or(Ok(default), |text| text.parse::<u32>());
    let (width, height, revision) = (number(1, 640)?, number(2, 480)?, number(3, 7)?);
    let mut board = Emulated { memory: Vec::new(), revision };
    let bytes = 4 * width * height;
    let pixels = board.allocate(bytes);
    let Job { bcl_start, bcl_end, rcl_start, rcl_end, qma, qms, qts } =
        draw_cube(&mut board, pixels, [width, height], 4 * width, 0.6);

    let target = if cube::cube::TARGET == "v3d71" && revision >= 10 { "v3d71d0" } else { cube::cube::TARGET };
    let used = board.memory.len();
    let job = format!(
        r#"{{"format": "qpuc-job", "version": 1, "target": "{target}", "steps": [
{{"map": {{"address": {BASE}, "size": {used}}}}},
{{"write": {{"address": {BASE}, "size": {used}, "file": "memory.bin", "offset": 0}}}},
{{"cl": {{"bcl_start": {bcl_start}, "bcl_end": {bcl_end}, "rcl_start": {rcl_start}, "rcl_end": {rcl_end},
  "qma": {qma}, "qms": {qms}, "qts": {qts}}}}},
{{"read": {{"address": {pixels}, "size": {bytes}, "file": "cube.png"}}}}]}}"#
    );
    fs::write("memory.bin", board.memory)?;
    Ok(fs::write("job.json", job)?)
}
