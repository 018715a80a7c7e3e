//! Walks primitives over a tile, and packs the quads that they cover into fragment threads.

mod interpolate;
pub(crate) mod quad;
mod v3d;
mod vc4;

use arrayvec::ArrayVec;

use self::interpolate::Interpolator;
use self::quad::{Face, Quad};
use self::v3d::FragmentThread;
use super::records::{Draw, Shaders};
use super::tile::TileBuffers;
use super::tile::depth::tests_matter;
use crate::error::{Error, Result};
use crate::machine::Machine;
use crate::raster::{CENTRE, Rect, SAMPLES};
use crate::vector::TrackedWord;

const QUADS_PER_THREAD: usize = 4;

/// Draws primitives of one draw into one tile.
pub(crate) struct Rasterizer<'a> {
    machine: &'a mut Machine,
    buffers: &'a mut TileBuffers,
    draw: &'a Draw,
    area: Rect,
    pending: ArrayVec<Quad<'a>, QUADS_PER_THREAD>,
    /// The samples that have come through the depth and stencil tests.
    passed: u32,
}

impl<'a> Rasterizer<'a> {
    pub fn new(machine: &'a mut Machine, buffers: &'a mut TileBuffers, draw: &'a Draw, area: Rect) -> Self {
        Self { machine, buffers, draw, area, pending: ArrayVec::new(), passed: 0 }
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
        self.run_pending()?;
        self.count_passed()
    }

    fn count_passed(&mut self) -> Result {
        let Some(address) = self.draw.state.occlusion_counter else { return Ok(()) };
        let count = self.machine.memory.load(address, 4)?.defined();
        let count = count.map_or(TrackedWord::UNDEFINED, |count| TrackedWord::new(count.wrapping_add(self.passed)));
        self.machine.memory.store(address, 4, count)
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
        if !interface.late_tests {
            self.passed += quad.masks.iter().map(|mask| mask.count_ones()).sum::<u32>();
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
        let Some(first) = self.pending.first() else { return Ok(()) };
        let corners = || std::array::from_fn(|index| self.pending.get(index).unwrap_or(first).corner);
        let books = self.machine.scheduler.books.as_mut();
        let sample = books.as_ref().and_then(|books| books.sample);
        if books.is_none_or(|books| books.admit(corners())) {
            let mut inputs = Interpolator::new(self.draw, &self.pending, self.buffers.layout.samples);
            inputs.coordinate_scale = sample.map(|sample| sample.coordinate_scale);
            match &self.draw.shaders {
                Shaders::V3d(programs) => {
                    self.passed += FragmentThread::run(self.machine, self.buffers, &programs.record, inputs)?;
                }
                Shaders::Vc4(programs) => vc4::shade(self.machine, self.buffers, &programs.record, inputs)?,
            }
        }
        self.pending.clear();
        Ok(())
    }
}
