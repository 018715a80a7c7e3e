//! VC4's frames: its binning list, and then the rendering that Linux's list would do, or a program's own list.

mod binner;
mod render_list;
mod renderer;

use qpuc_packets::job::Cl;
use qpuc_packets::vc4::control::{BinningConfig, TILE_STATE_BYTES, tile_size};
use qpuc_packets::vc4::job::{Frame, MAX_SIZE};

use super::bins::Bins;
use super::tile::Grid;
use crate::error::{Error, Result};
use crate::machine::Machine;
use binner::Binned;

const ALIGNMENT: u32 = 16;

/// Runs the binning list, and then renders each tile as the kernel's render list would.
pub(crate) fn run_frame(machine: &mut Machine, job: &Frame) -> Result {
    let grid = grid([job.width, job.height], job.multisampled)?;
    let bins = match binner::bin(machine, job.bcl_start..job.bcl_end, |_, config| check_tiles(config, grid))? {
        Some(Binned { signals: true, bins, .. }) => bins,
        Some(_) => {
            return Err(Error::invalid("the binning list does not end with IncrementSemaphore and Flush packets"));
        }
        None => Bins::new(grid, 1),
    };
    machine.wait_for_threads();
    renderer::render(machine, job, grid, &bins)
}

/// Runs both lists as a bare-metal program wrote them. The second starts when the first has ended.
pub(crate) fn run_own_lists(machine: &mut Machine, job: &Cl) -> Result {
    if [job.qma, job.qms, job.qts] != [0; 3] {
        return Err(Error::invalid("VC4's binning list gives the binner's memory, so qma, qms and qts must be 0"));
    }
    let binned = binner::bin(machine, job.bcl_start..job.bcl_end, claim_memory)?;
    machine.wait_for_threads();
    render_list::run(machine, job.rcl_start..job.rcl_end, binned)
}

fn grid(frame @ [width, height]: [u32; 2], multisampled: bool) -> Result<Grid> {
    if frame.iter().any(|size| !(1..=MAX_SIZE).contains(size)) {
        return Err(Error::invalid(format!("a frame of {width}x{height} pixels is not from 1 to {MAX_SIZE} each way")));
    }
    Ok(Grid { frame, tile: [tile_size(multisampled); 2] })
}

/// Gives back the grid.
fn check_tiles(config: BinningConfig, grid: Grid) -> Result<Grid> {
    if ([config.tiles_across, config.tiles_down], tile_size(config.multisampled)) != (grid.size(), grid.tile[0]) {
        return Err(Error::invalid("binning and rendering disagree on the frame's tiles"));
    }
    Ok(grid)
}

fn first_block_bytes(config: BinningConfig) -> u32 {
    32 << config.first_block
}

/// Checks the memory that the binner is given, and spoils whatever else the program has put there. The binner knows only
/// whole tiles, so its grid has those.
fn claim_memory(machine: &mut Machine, config: BinningConfig) -> Result<Grid> {
    let (tiles, bytes) = (config.tiles_across * config.tiles_down, config.list_memory_bytes);
    let size = [config.tiles_across, config.tiles_down].map(|tiles| tiles * tile_size(config.multisampled));
    let grid = grid(size, config.multisampled)?;
    if bytes < tiles * first_block_bytes(config) {
        return Err(Error::invalid(format!("{bytes} bytes of tile list memory are too few for {tiles} tiles")));
    }
    if !config.clears_tile_state {
        return Err(Error::unsupported("binning that does not clear the tiles' state"));
    }
    let [lists, states] = [(config.list_memory, bytes), (config.tile_state, tiles * TILE_STATE_BYTES)];
    for (address, bytes) in [lists, states] {
        if !address.is_multiple_of(ALIGNMENT) {
            return Err(Error::invalid(format!("the binner's memory at {address:#010x} is not 16-byte aligned")));
        }
        machine.memory.check_mapped(address, bytes as usize)?;
        machine.memory.poison(address, bytes as usize)?;
    }
    if states.0.wrapping_sub(lists.0) < lists.1 || lists.0.wrapping_sub(states.0) < states.1 {
        return Err(Error::invalid("the tiles' lists and their state overlap"));
    }
    Ok(grid)
}
