//! A primitive that is ready to be walked, and the quads of pixels that it covers.

use qpuc_packets::table::Version;

use crate::draw::setup::Primitive;
use crate::draw::state::State;
use crate::draw::tile::TileBuffers;
use crate::error::{Error, Result};
use crate::raster::{CENTRE, PIXEL, Point, SAMPLES, Shape, Vertex};

/// A primitive that is ready to be walked.
pub(crate) struct Face<'a> {
    pub primitive: Primitive<'a>,
    pub id: u32,
    pub back_facing: bool,
    pub shapes: Vec<Shape>,
}

impl<'a> Face<'a> {
    /// `cut` is what clipping left of it, if it was clipped.
    pub fn new(
        primitive: Primitive<'a>,
        id: u32,
        cut: Option<&[Vertex]>,
        buffers: &TileBuffers,
        version: Version,
    ) -> Result<Self> {
        let (state, mut shapes) = (&primitive.draw.state, Vec::new());
        let rows = primitive.header_rows() + primitive.draw.interface.varyings;
        if primitive.corners.iter().any(|corner| corner.len() < rows) {
            return Err(Error::rule(
                "VP3",
                format!("a vertex has fewer than the {rows} rows of its header and varyings"),
            ));
        }
        let back_facing = primitive.shapes(cut, &mut shapes)?;
        if state.raster.depth_bias && primitive.corners.len() == 3 {
            for shape in &mut shapes {
                shape.z.raise(buffers.depth_stencil.bias(version, &state.depth_bias, shape));
            }
        }
        Ok(Self { primitive, id, back_facing, shapes })
    }
}

/// Two by two pixels of one primitive. Its lanes run left to right, and then top to bottom.
pub(crate) struct Quad<'a> {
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
pub(crate) fn samples_of(mask: u32, samples: usize) -> impl Iterator<Item = usize> {
    (0..samples).filter(move |sample| mask >> sample & 1 != 0)
}
