//! VC4's frames: its binning list, and the rendering that the kernel's list would do.

mod binner;
mod renderer;

use qpuc_packets::vc4::control::tile_size;
use qpuc_packets::vc4::job::{Frame, MAX_SIZE};

use super::bins::Bins;
use super::tile::Grid;
use crate::error::{Error, Result};
use crate::machine::Machine;

/// Runs the binning list, and then renders each tile as the kernel's render list would.
pub(crate) fn run_frame(machine: &mut Machine, job: &Frame) -> Result {
    let frame @ [width, height] = [job.width, job.height];
    if frame.iter().any(|size| !(1..=MAX_SIZE).contains(size)) {
        return Err(Error::invalid(format!("a frame of {width}x{height} pixels is not from 1 to {MAX_SIZE} each way")));
    }
    let mut bins = Bins::new(Grid { frame, tile: [tile_size(job.multisampled); 2] }, 1);
    if job.bcl_start != job.bcl_end {
        binner::bin(machine, job, &mut bins)?;
    }
    machine.wait_for_threads();
    renderer::render(machine, job, &bins)
}
