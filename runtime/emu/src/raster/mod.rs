//! From vertices to covered samples: primitive assembly, clipping, and the set-up of points, lines and triangles.
//!
//! Nothing here knows a chip. Y grows downwards, and positions are in 1/256 pixel.

mod clip;
mod shape;
mod topology;

pub(crate) use clip::{ClipPlane, Clipped, Viewport, clip};
pub(crate) use shape::{Point, Shape, twice_signed_area};
pub(crate) use topology::{Corners, assemble, without_adjacency};

/// The steps of a position in one pixel.
pub(crate) const PIXEL: i32 = 256;

/// A pixel's centre, from its top left corner.
pub(crate) const CENTRE: [i32; 2] = [PIXEL / 2, PIXEL / 2];

/// Where the samples of a 4x multisampled pixel lie, from its top left corner.
pub(crate) const SAMPLES: [[i32; 2]; 4] = [[96, 32], [224, 96], [32, 160], [160, 224]];

/// The pixels from `min` up to, but without, `end`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Rect {
    pub min: [i32; 2],
    pub end: [i32; 2],
}

impl Rect {
    pub fn new(origin: [u32; 2], size: [u32; 2]) -> Self {
        Self { min: origin.map(|at| at as i32), end: [0, 1].map(|axis| (origin[axis] + size[axis]) as i32) }
    }

    pub fn intersect(self, other: Self) -> Self {
        Self {
            min: [0, 1].map(|axis| self.min[axis].max(other.min[axis])),
            end: [0, 1].map(|axis| self.end[axis].min(other.end[axis])),
        }
    }

    pub fn is_empty(self) -> bool {
        self.min[0] >= self.end[0] || self.min[1] >= self.end[1]
    }

    #[inline]
    pub fn contains(self, [x, y]: [i32; 2]) -> bool {
        (self.min[0]..self.end[0]).contains(&x) && (self.min[1]..self.end[1]).contains(&y)
    }

    /// The top left pixel of each cell of a grid that overlaps the rectangle, in raster order.
    pub fn cells(self, [width, height]: [i32; 2]) -> impl Iterator<Item = [i32; 2]> {
        let along = move |axis: usize, step: i32| {
            let end = if self.is_empty() { i32::MIN } else { self.end[axis] };
            (self.min[axis].div_euclid(step) * step..end).step_by(step as usize)
        };
        along(1, height).flat_map(move |y| along(0, width).map(move |x| [x, y]))
    }
}

/// A corner of a primitive on the screen.
///
/// It carries no varyings, only the shares that the primitive's second and third vertex have in it. So a vertex that
/// clipping made serves for any number of varyings, even ones that are computed later.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Vertex {
    pub position: [i32; 2],
    pub z: f64,
    pub inverse_w: f64,
    /// The shares in clip space, for varyings with perspective.
    pub shares: [f64; 2],
    /// The shares in screen space, for varyings without.
    pub linear_shares: [f64; 2],
}

impl Vertex {
    /// The primitive's own vertex number `corner`.
    pub fn original(corner: usize, position: [i32; 2], z: f64, inverse_w: f64) -> Self {
        let shares = own_shares(corner);
        Self { position, z, inverse_w, shares, linear_shares: shares }
    }
}

fn own_shares(corner: usize) -> [f64; 2] {
    [1, 2].map(|other| f64::from(u8::from(corner == other)))
}
