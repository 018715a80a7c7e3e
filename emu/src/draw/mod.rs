//! V3D's tile-based pipeline.
//!
//! The binner shades positions and notes which tiles each primitive touches. The renderer then takes a tile at a time:
//! it shades that tile's vertices in full, and runs the fragment shader into the tile buffer.

mod binner;
mod blend;
mod color;
mod depth;
mod feedback;
mod fetch;
mod formatter;
mod fragment;
mod geometry;
mod list;
mod observe;
mod quads;
mod renderer;
mod setup;
mod state;
mod tile;
mod transfer;
mod vertex;

use qpuc_packets::job::Cl;

use crate::error::Result;
use crate::machine::Machine;

pub(crate) use formatter::format_texture;
pub(crate) use observe::CornerHook;

/// Runs a binning list and then a render list.
pub(crate) fn run_lists(machine: &mut Machine, job: &Cl) -> Result {
    let bins = binner::bin(machine, job)?;
    machine.wait_for_threads();
    renderer::render(machine, job, bins.as_ref())
}
