//! Runs the shaders ahead of the rasteriser over a list of primitives, through their VPM segments.

use std::collections::HashMap;
use std::ops::Range;

use arrayvec::ArrayVec;
use qpuc_packets::shader_record::ROWS_PER_SECTOR;

use super::fetch::input_rows;
use super::geometry;
use super::state::{Draw, Pass, Shaders};
use crate::error::{Error, Result};
use crate::machine::Machine;
use crate::raster::{Corners, without_adjacency};
use crate::stage::{Payload, Stage};
use crate::vector::{LANES, LaneMask, Lanes, Vector, Word, has_lane};

/// The VPM rows of each corner of a primitive.
pub(super) type CornerRows<'a> = ArrayVec<&'a [Word], 3>;

/// A primitive as the draw assembled it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) struct Input {
    pub id: u32,
    pub vertices: Corners,
}

/// A point, a line or a triangle that the shaders made.
pub(super) struct Output {
    /// The place of its [`Input`] in the list that was shaded.
    pub input: usize,
    /// Its place among the primitives from that input.
    pub ordinal: u32,
    pub layer: u32,
    /// Where each corner's rows lie in [`Shaded::words`].
    pub corners: ArrayVec<Range<usize>, 3>,
}

/// The primitives are in the order of their inputs and ordinals.
#[derive(Default)]
pub(super) struct Shaded {
    pub words: Vec<Word>,
    pub primitives: Vec<Output>,
}

impl Shaded {
    pub fn corners(&self, primitive: &Output) -> CornerRows<'_> {
        primitive.corners.iter().map(|rows| &self.words[rows.clone()]).collect()
    }
}

/// A thread's VPM segment, which holds its input and then its output.
pub(super) struct Segment {
    inputs: Vec<Vector>,
    outputs: Vec<Vector>,
    overwritten: Vec<bool>,
    lanes: usize,
}

impl Segment {
    pub fn new(inputs: Vec<Vector>, rows: usize, lanes: usize) -> Result<Self> {
        if inputs.len() > rows {
            return Err(Error::rule("VP3", format!("{} input rows in a segment of {rows}", inputs.len())));
        }
        Ok(Self { inputs, outputs: vec![Vector::UNDEFINED; rows], overwritten: vec![false; rows], lanes })
    }

    /// The sample masks of a thread that runs on this segment.
    pub fn masks(&self) -> Lanes {
        std::array::from_fn(|lane| u32::from(lane < self.lanes))
    }

    pub fn output(&self, lane: usize) -> impl Iterator<Item = Word> {
        self.outputs.iter().map(move |row| row.get(lane))
    }

    /// The first output row below `end` that the shader has not written.
    pub fn first_unwritten(&self, end: usize) -> Option<usize> {
        self.overwritten.iter().take(end).position(|&written| !written)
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
            self.overwritten[row] = true;
        }
        Ok(())
    }
}

/// What the vertex shader wrote for each distinct vertex.
pub(super) struct Vertices {
    words: Vec<Word>,
    rows: usize,
    slots: HashMap<u32, usize>,
}

impl Vertices {
    fn range(&self, vertex: u32) -> Range<usize> {
        let start = self.slots[&vertex] * self.rows;
        start..start + self.rows
    }

    pub fn rows(&self, vertex: u32) -> &[Word] {
        &self.words[self.range(vertex)]
    }
}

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
        rows = segment.outputs.len();
        words.extend((0..batch.len()).flat_map(|lane| segment.output(lane)));
    }
    Ok(Vertices { words, rows, slots })
}

/// Runs one pass's vertex shader, and its geometry shader if there is one, over primitives of one instance.
pub(super) fn shade(machine: &mut Machine, draw: &Draw, pass: Pass, instance: u32, inputs: &[Input]) -> Result<Shaded> {
    let programs = match &draw.shaders {
        Shaders::V3d(programs) => programs,
        Shaders::Vc4(programs) => {
            return Ok(connect(inputs, shade_vertices(inputs, |batch| programs.shade(machine, draw, pass, batch))?));
        }
    };
    let vertices = shade_vertices(inputs, |batch| {
        let rows = (programs.vertex_sectors(pass) * ROWS_PER_SECTOR) as usize;
        let mut segment = Segment::new(input_rows(machine, programs, pass, instance, batch)?, rows, batch.len())?;
        machine.run(programs.vertex_shader(pass), Payload::Vertex, segment.masks(), &mut segment)?;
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
