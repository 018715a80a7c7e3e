//! Runs the shaders ahead of the rasteriser over a list of primitives, through their VPM segments.

mod fetch;
mod geometry;
pub(crate) mod header;
pub(crate) mod observe;
mod segment;
pub(crate) mod shaded;
mod vc4;

use std::collections::HashMap;

use qpuc_packets::shader_record::ROWS_PER_SECTOR;

use self::fetch::input_rows;
use self::segment::Segment;
use self::shaded::{Input, Output, Shaded, Vertices};
use super::records::{Draw, Shaders};
use super::state::Pass;
use crate::error::Result;
use crate::machine::Machine;
use crate::qpu::run_shader;
use crate::raster::without_adjacency;
use crate::stage::Payload;
use crate::vector::LANES;

/// `run` shades up to 16 vertices, and gives their segment.
fn shade_vertices(inputs: &[Input], mut run: impl FnMut(&[u32]) -> Result<Segment>) -> Result<Vertices> {
    let (mut distinct, mut slots) = (Vec::new(), HashMap::new());
    for &vertex in inputs.iter().flat_map(|input| &input.vertices) {
        slots.entry(vertex).or_insert_with(|| {
            distinct.push(vertex);
            distinct.len() - 1
        });
    }
    let (mut words, mut rows) = (Vec::new(), 0);
    for batch in distinct.chunks(LANES) {
        let segment = run(batch)?;
        rows = segment.rows();
        words.extend((0..batch.len()).flat_map(|lane| segment.output(lane)));
    }
    Ok(Vertices { words, rows, slots })
}

/// Runs one pass's vertex shader, and its geometry shader if there is one, over primitives of one instance.
pub(crate) fn shade(machine: &mut Machine, draw: &Draw, pass: Pass, instance: u32, inputs: &[Input]) -> Result<Shaded> {
    let programs = match &draw.shaders {
        Shaders::V3d(programs) => programs,
        Shaders::Vc4(programs) => {
            return Ok(connect(
                inputs,
                shade_vertices(inputs, |batch| vc4::shade(programs, machine, draw, pass, batch))?,
            ));
        }
    };
    let vertices = shade_vertices(inputs, |batch| {
        let rows = (programs.vertex_sectors(pass) * ROWS_PER_SECTOR) as usize;
        let mut segment = Segment::new(input_rows(machine, programs, pass, instance, batch)?, rows, batch.len())?;
        run_shader(machine, programs.vertex_shader(pass), Payload::Vertex, segment.masks(), &mut segment)?;
        Ok(segment)
    })?;
    let Some((record, segments)) = &programs.geometry else { return Ok(connect(inputs, vertices)) };
    let first_provokes = draw.state.raster.first_vertex_provokes;
    geometry::Geometry { record, segments: &segments[pass as usize], pass, first_provokes }
        .run(machine, inputs, &vertices)
}

/// Makes each input one primitive.
fn connect(inputs: &[Input], vertices: Vertices) -> Shaded {
    let output = |(input, primitive): (usize, &Input)| {
        let corners = without_adjacency(&primitive.vertices).iter().map(|&vertex| vertices.range(vertex)).collect();
        Output { input, ordinal: 0, layer: 0, corners }
    };
    Shaded { primitives: inputs.iter().enumerate().map(output).collect(), words: vertices.words }
}
