//! Sharing out the VPM between the vertex and geometry shaders of one pass.

use crate::LowerError;
use crate::stage::SECTOR_ROWS;
use qpuc_abi::{GeometryLaunch, State, Target, VertexLaunch};

/// A row has a word for each of 16 lanes.
const SECTOR_BYTES: u32 = SECTOR_ROWS * 16 * 4;

/// The smallest vertex cache that works (rule DR3), and the largest, in batches.
const CACHE_BATCHES: (u32, u32) = (2, 4);

/// Chooses the vertex cache's size and the geometry dispatch. A pass should take at most half of the VPM, so that
/// binning and rendering can overlap, and takes more only if it must. A geometry shader compiled alone is fitted
/// after the smallest vertex shader that could feed it.
pub(super) fn fit_vpm(
    target: Target,
    state: &State,
    vertex: Option<&mut VertexLaunch>,
    geometry: Option<&mut GeometryLaunch>,
) -> Result<(), LowerError> {
    let available = state.vpm_bytes / SECTOR_BYTES;
    let input_sectors = geometry.as_ref().map_or(0, |geometry| (geometry.inputs.len() as u32).div_ceil(SECTOR_ROWS));
    let vertex_sectors = vertex.as_ref().map_or(input_sectors, |vertex| vertex.segment_sectors).max(1);
    let (least, most) = CACHE_BATCHES;
    let (cache_batches, extra_segments) = match geometry {
        Some(geometry) => {
            fit_geometry(target, geometry, vertex_sectors, available)?;
            (least, geometry.vertex_segments)
        }
        None => {
            LowerError::check_limit("VPM sectors", least * vertex_sectors, available)?;
            // One segment is kept for the batch being shaded.
            ((available / 2 / vertex_sectors).saturating_sub(1).clamp(least, most), 0)
        }
    };
    if let Some(vertex) = vertex {
        (vertex.cache_batches, vertex.extra_segments) = (cache_batches, extra_segments);
    }
    Ok(())
}

/// Prefers more lanes, and then batches that may span more vertex segments.
fn fit_geometry(
    target: Target,
    geometry: &mut GeometryLaunch,
    vertex_sectors: u32,
    available: u32,
) -> Result<(), LowerError> {
    let full_width_sectors = geometry.segment_sectors;
    let sectors = |width: u32| full_width_sectors.div_ceil(16 / width);
    let total = |(width, span): (u32, u32)| (CACHE_BATCHES.0 + span) * vertex_sectors + sectors(width);
    let widths = [16, 8, 4, 1].into_iter().filter(|&width| sectors(width) <= target.limits().geometry_sectors);
    let choices = widths.flat_map(|width| [3, 2, 1, 0].map(|span| (width, span)));
    let within = |budget| choices.clone().find(|&choice| total(choice) <= budget);
    let choice = within(available / 2).or_else(|| within(available)).unwrap_or((1, 0));
    LowerError::check_limit("VPM sectors", total(choice), available)?;
    (geometry.dispatch_width, geometry.vertex_segments) = choice;
    geometry.segment_sectors = sectors(geometry.dispatch_width);
    Ok(())
}
