//! Geometry shaders: a lane for each invocation of each primitive, and the strips that the lanes leave in the VPM.

use std::ops::Range;

use qpuc_packets::control::binning::Topology;
use qpuc_packets::shader_record::{GeometryOutput, GeometryRecord, GeometrySegments, ROWS_PER_SECTOR};

use super::segment::Segment;
use super::shaded::{Input, Output, Shaded, Vertices};
use crate::draw::records::v3d::shader;
use crate::draw::state::Pass;
use crate::error::{Error, Result};
use crate::machine::Machine;
use crate::qpu::run_shader;
use crate::raster::assemble;
use crate::stage::{Payload, Stage, SystemValue};
use crate::vector::{LANES, LaneMask, Lanes, TrackedWord, Vector};

/// One pass's geometry shader.
pub(super) struct Geometry<'a> {
    pub record: &'a GeometryRecord,
    pub segments: &'a GeometrySegments,
    pub pass: Pass,
    pub first_provokes: bool,
}

/// The place of a lane's primitive in the inputs, and its invocation number.
type Invocation = (usize, u32);

struct Thread<'a> {
    segment: Segment,
    lanes: &'a [Invocation],
    inputs: &'a [Input],
    vertices: &'a Vertices,
}

fn per_lane(lanes: &[Invocation], word: impl Fn(usize, Invocation) -> Option<TrackedWord>) -> Vector {
    Vector::from_fn(|lane| {
        lanes.get(lane).and_then(|&invocation| word(lane, invocation)).unwrap_or(TrackedWord::UNDEFINED)
    })
}

impl Stage for Thread<'_> {
    fn system_value(&mut self, value: SystemValue) -> Result<Vector> {
        match value {
            SystemValue::Invocation => Ok(per_lane(self.lanes, |_, (_, number)| Some(TrackedWord::new(number)))),
            _ => self.segment.system_value(value),
        }
    }

    fn load_vpm(&mut self, row: u32) -> Result<Vector> {
        self.segment.load_vpm(row)
    }

    fn load_vpm_vertex(&mut self, row: &Vector, vertex: &Vector) -> Result<Vector> {
        Ok(per_lane(self.lanes, |lane, (input, _)| {
            let vertex = self.inputs[input].vertices.get(vertex.get(lane).defined()? as usize)?;
            self.vertices.rows(*vertex).get(row.get(lane).defined()? as usize).copied()
        }))
    }

    fn store_vpm(&mut self, rows: &Lanes, value: &Vector, lanes: LaneMask) -> Result {
        self.segment.store_vpm(rows, value, lanes)
    }
}

/// A vertex that a lane emitted.
struct Emitted {
    starts_strip: bool,
    layer: u32,
    rows: Range<usize>,
}

impl Geometry<'_> {
    pub fn run(&self, machine: &mut Machine, inputs: &[Input], vertices: &Vertices) -> Result<Shaded> {
        let record = self.record;
        let shader = self.pass.choose(
            shader(record.binning_code, record.binning_uniforms),
            shader(record.rendering_code, record.rendering_uniforms),
        );
        let invocations = if record.invocations == 0 { 32 } else { record.invocations };
        let width = self.segments.width.lanes() as usize;
        // A narrower thread has the same bytes for fewer lanes.
        let rows = (self.segments.output_sectors * ROWS_PER_SECTOR) as usize * LANES / width;
        let all: Vec<_> = (0..inputs.len()).flat_map(|input| (0..invocations).map(move |n| (input, n))).collect();
        let mut shaded = Shaded::default();
        for lanes in all.chunks(width) {
            let ids = per_lane(lanes, |_, (input, _)| Some(TrackedWord::new(inputs[input].id)));
            let mut thread = Thread { segment: Segment::new(vec![ids], rows, lanes.len())?, lanes, inputs, vertices };
            run_shader(machine, shader, Payload::Vertex, thread.segment.masks(), &mut thread)?;
            for (lane, &(input, _)) in lanes.iter().enumerate() {
                let start = shaded.words.len();
                shaded.words.extend(thread.segment.output(lane));
                let emitted = read_headers(&shaded.words, start)?;
                shaded.words.truncate(emitted.last().map_or(start, |vertex| vertex.rows.end));
                self.form_primitives(&emitted, input, &mut shaded.primitives);
            }
        }
        Ok(shaded)
    }

    fn form_primitives(&self, emitted: &[Emitted], input: usize, primitives: &mut Vec<Output>) {
        let topology = match self.record.output {
            GeometryOutput::Points => Topology::Points,
            GeometryOutput::LineStrip => Topology::LineStrip,
            GeometryOutput::TriangleStrip => Topology::TriangleStrip,
        };
        for strip in emitted.chunk_by(|_, next| !next.starts_strip) {
            for corners in assemble(topology, strip.len() as u32, self.first_provokes) {
                let provoking = corners[if self.first_provokes { 0 } else { corners.len() - 1 }];
                primitives.push(Output {
                    input,
                    ordinal: primitives.last().filter(|last| last.input == input).map_or(0, |last| last.ordinal + 1),
                    layer: strip[provoking as usize].layer,
                    corners: corners.iter().map(|&corner| strip[corner as usize].rows.clone()).collect(),
                });
            }
        }
    }
}

/// Reads the headers of the lane whose rows are the words from `start` on.
fn read_headers(words: &[TrackedWord], start: usize) -> Result<Vec<Emitted>> {
    let overrun = || Error::rule("VP3", "a geometry shader's header describes rows beyond its segment");
    let header = |row: usize| {
        let word = words.get(start + row).ok_or_else(overrun)?;
        word.defined().ok_or_else(|| Error::undefined(format!("row {row} of a geometry shader's header")))
    };
    let (length, count) = (header(0)? as usize & 0xffff, header(0)? as usize >> 16);
    if count >= length {
        return Err(Error::invalid(format!(
            "a geometry shader emitted {count} vertices, with a header of {length} rows"
        )));
    }
    let mut next = start + length;
    (1..=count)
        .map(|row| {
            let [flags, size, layer, _] = header(row)?.to_le_bytes();
            let rows = next..next + usize::from(size);
            next = rows.end;
            let vertex = Emitted { starts_strip: flags & 1 != 0, layer: layer.into(), rows };
            if next <= words.len() { Ok(vertex) } else { Err(overrun()) }
        })
        .collect()
}
