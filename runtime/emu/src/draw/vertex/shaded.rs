//! What goes into the shaders ahead of the rasteriser, and what they make of it.

use std::collections::HashMap;
use std::ops::Range;

use arrayvec::ArrayVec;

use crate::raster::Corners;
use crate::vector::TrackedWord;

/// The VPM rows of each corner of a primitive.
pub(crate) type CornerRows<'a> = ArrayVec<&'a [TrackedWord], 3>;

/// A primitive as the draw assembled it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Input {
    pub id: u32,
    pub vertices: Corners,
}

/// A point, a line or a triangle that the shaders made.
pub(crate) struct Output {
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
pub(crate) struct Shaded {
    pub words: Vec<TrackedWord>,
    pub primitives: Vec<Output>,
}

impl Shaded {
    pub fn corners(&self, primitive: &Output) -> CornerRows<'_> {
        primitive.corners.iter().map(|rows| &self.words[rows.clone()]).collect()
    }
}

/// What the vertex shader wrote for each distinct vertex.
pub(crate) struct Vertices {
    pub words: Vec<TrackedWord>,
    pub rows: usize,
    pub slots: HashMap<u32, usize>,
}

impl Vertices {
    pub fn range(&self, vertex: u32) -> Range<usize> {
        let start = self.slots[&vertex] * self.rows;
        start..start + self.rows
    }

    pub fn rows(&self, vertex: u32) -> &[TrackedWord] {
        &self.words[self.range(vertex)]
    }
}
