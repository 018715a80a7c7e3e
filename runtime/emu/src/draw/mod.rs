//! The tile-based pipeline. VC4 has lists, records and a tile buffer of its own, in [`vc4`], and shares the rest.
//!
//! The binner shades positions and notes which tiles each primitive touches. The renderer then takes a tile at a time:
//! it shades that tile's vertices in full, and runs the fragment shader into the tile buffer.

mod binner;
mod bins;
mod blend;
mod color;
mod depth;
mod feedback;
mod fetch;
mod formatter;
mod fragment;
mod geometry;
mod interpolate;
mod list;
mod observe;
mod programs;
mod quads;
mod renderer;
mod setup;
mod state;
mod tile;
mod transfer;
mod vc4;
mod vertex;

use qpuc_packets::job::Cl;

use crate::error::Result;
use crate::machine::Machine;

pub(crate) use formatter::format_texture;
pub(crate) use observe::CornerHook;
pub(crate) use vc4::run_frame;

/// Runs a binning list and then a render list.
pub(crate) fn run_lists(machine: &mut Machine, job: &Cl) -> Result {
    let bins = binner::bin(machine, job)?;
    machine.wait_for_threads();
    renderer::render(machine, job, bins.as_ref())
}
