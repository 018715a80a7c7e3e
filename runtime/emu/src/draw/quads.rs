//! Walks primitives over a tile, and packs the quads that they cover into fragment threads.

use arrayvec::ArrayVec;
use qpuc_packets::table::Version;

use super::bins::Binned;
use super::depth::tests_matter;
use super::fragment::FragmentThread;
use super::interpolate::Interpolator;
use super::setup::Primitive;
use super::state::{Draw, Shaders, State};
use super::tile::TileBuffers;
use crate::error::{Error, Result};
use crate::machine::Machine;
use crate::raster::{CENTRE, PIXEL, Point, Rect, SAMPLES, Shape};

pub(super) const QUADS_PER_THREAD: usize = 4;

/// A primitive that is ready to be walked.
pub(super) struct Face<'a> {
    pub primitive: Primitive<'a>,
    pub id: u32,
    pub back_facing: bool,
    shapes: Vec<Shape>,
}

impl<'a> Face<'a> {
    pub fn new(primitive: Primitive<'a>, binned: &Binned, buffers: &TileBuffers, version: Version) -> Result<Self> {
        let (state, mut shapes) = (&primitive.draw.state, Vec::new());
        let rows = primitive.header_rows() + primitive.draw.interface.varyings;
        if primitive.corners.iter().any(|corner| corner.len() < rows) {
            return Err(Error::rule(
                "VP3",
                format!("a vertex has fewer than the {rows} rows of its header and varyings"),
            ));
        }
        let back_facing = primitive.shapes(binned.cut.as_deref(), &mut shapes)?;
        if state.raster.depth_bias && primitive.corners.len() == 3 {
            for shape in &mut shapes {
                shape.z.raise(buffers.depth_stencil.bias(version, &state.depth_bias, shape));
            }
        }
        Ok(Self { primitive, id: binned.input.id, back_facing, shapes })
    }
}

/// Two by two pixels of one primitive. Its lanes run left to right, and then top to bottom.
pub(super) struct Quad<'a> {
    pub face: &'a Face<'a>,
    pub shape: &'a Shape,
    /// The top left pixel.
    pub corner: [i32; 2],
    /// The one sample that it shades, if shading is per sample.
    pub sample: Option<usize>,
    /// Each lane's samples.
    pub masks: [u32; 4],
}

impl Quad<'_> {
    #[inline]
    pub fn pixel(&self, lane: usize) -> [i32; 2] {
        [self.corner[0] + (lane & 1) as i32, self.corner[1] + (lane >> 1) as i32]
    }

    /// A point within a lane's pixel.
    #[inline]
    pub fn point(&self, lane: usize, within: Point) -> Point {
        let [x, y] = self.pixel(lane);
        [x * PIXEL + within[0], y * PIXEL + within[1]]
    }

    /// Runs the depth and stencil tests of one lane, and gives the samples of `mask` that survive.
    /// `depth` turns the primitive's own depth at a sample into the one to test.
    pub fn test(
        &self,
        (buffers, state): (&mut TileBuffers, &State),
        lane: usize,
        mask: u32,
        depth: impl Fn(f64) -> Option<f64>,
    ) -> Result<u32> {
        let layout = buffers.layout;
        let mut survivors = 0;
        for sample in samples_of(mask, layout.samples) {
            let within = if layout.samples > 1 && state.raster.multisampled { SAMPLES[sample] } else { CENTRE };
            let own = self.shape.z.at(self.shape.offset(self.point(lane, within))) as f32;
            let place = layout.place(self.pixel(lane)) + sample;
            let passes = buffers.depth_stencil.test(state, place, depth(own.into()), self.face.back_facing)?;
            survivors |= u32::from(passes) << sample;
        }
        Ok(survivors)
    }
}

#[inline]
pub(super) fn samples_of(mask: u32, samples: usize) -> impl Iterator<Item = usize> {
    (0..samples).filter(move |sample| mask >> sample & 1 != 0)
}

/// Draws primitives of one draw into one tile.
pub(super) struct Rasterizer<'a> {
    machine: &'a mut Machine,
    buffers: &'a mut TileBuffers,
    draw: &'a Draw,
    area: Rect,
    pending: ArrayVec<Quad<'a>, QUADS_PER_THREAD>,
}

impl<'a> Rasterizer<'a> {
    pub fn new(machine: &'a mut Machine, buffers: &'a mut TileBuffers, draw: &'a Draw, area: Rect) -> Self {
        Self { machine, buffers, draw, area, pending: ArrayVec::new() }
    }

    pub fn draw(mut self, faces: &'a [Face<'a>]) -> Result {
        if self.buffers.layout.samples == 1 && !matches!(self.draw.state.disabled_samples & 0xf, 0 | 0xf) {
            return Err(Error::rule("DR8", "a frame with one sample has a sample mask that is neither 0 nor 0xf"));
        }
        for (face, shape) in faces.iter().flat_map(|face| face.shapes.iter().map(move |shape| (face, shape))) {
            for [x, y] in shape.bounds.intersect(self.area).cells([4, 4]) {
                self.machine.step(1)?;
                if shape.may_touch(Rect { min: [x, y], end: [x + 4, y + 4] }) {
                    for corner in [[x, y], [x + 2, y], [x, y + 2], [x + 2, y + 2]] {
                        self.visit(Quad { face, shape, corner, sample: None, masks: [0; 4] })?;
                    }
                }
            }
        }
        self.run_pending()
    }

    #[inline]
    fn coverage(&self, quad: &Quad, lane: usize) -> u32 {
        let (state, samples) = (&self.draw.state, self.buffers.layout.samples);
        let covers = |within| u32::from(quad.shape.covers(quad.point(lane, within)));
        let covered = if !self.area.contains(quad.pixel(lane)) {
            0
        } else if samples > 1 && state.raster.multisampled {
            (0..samples).map(|sample| covers(SAMPLES[sample]) << sample).sum()
        } else {
            covers(CENTRE) * ((1 << samples) - 1)
        };
        covered & !state.disabled_samples
    }

    fn visit(&mut self, mut quad: Quad<'a>) -> Result {
        let interface = self.draw.interface;
        let tests_early = !interface.late_tests && tests_matter(&self.draw.state);
        for lane in 0..4 {
            let covered = self.coverage(&quad, lane);
            quad.masks[lane] =
                if tests_early { quad.test((self.buffers, &self.draw.state), lane, covered, Some)? } else { covered };
        }
        let samples = self.buffers.layout.samples;
        if !interface.per_sample || samples == 1 {
            return self.queue(quad);
        }
        (0..samples).try_for_each(|sample| {
            self.queue(Quad { sample: Some(sample), masks: quad.masks.map(|mask| mask & 1 << sample), ..quad })
        })
    }

    fn queue(&mut self, quad: Quad<'a>) -> Result {
        if quad.masks == [0; 4] {
            return Ok(());
        }
        // Two lanes of one thread must not share a sample, or the later could not see what the earlier writes.
        let overlaps =
            |other: &Quad| other.corner == quad.corner && (0..4).any(|i| other.masks[i] & quad.masks[i] != 0);
        if self.pending.is_full() || self.pending.iter().any(overlaps) {
            self.run_pending()?;
        }
        self.pending.push(quad);
        Ok(())
    }

    fn run_pending(&mut self) -> Result {
        if !self.pending.is_empty() {
            let inputs = Interpolator::new(self.draw, &self.pending, self.buffers.layout.samples);
            match &self.draw.shaders {
                Shaders::V3d(programs) => FragmentThread::run(self.machine, self.buffers, &programs.record, inputs)?,
                Shaders::Vc4(programs) => programs.shade_fragments(self.machine, self.buffers, inputs)?,
            }
            self.pending.clear();
        }
        Ok(())
    }
}
