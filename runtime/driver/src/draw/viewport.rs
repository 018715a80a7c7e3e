//! The viewport, and the words and packets that every chip derives from it.

use qpuc_packets::control::state::{DepthTransform, Scissor, ViewportScale, subpixels};
use qpuc_packets::table::Version;

/// The map from normalised device coordinates to pixels and depths, as `VkViewport`.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Viewport {
    /// The pixel position of (-1, -1).
    pub origin: [f32; 2],
    /// The width and height. A negative height turns the picture over.
    pub size: [f32; 2],
    /// The depths of the near and far planes: Z = 0, or -1 for OpenGL's shaders, and Z = 1.
    pub depth_range: [f32; 2],
}

impl Viewport {
    /// Covers a whole frame, with depths from 0 to 1.
    pub fn whole(size: [u32; 2]) -> Self {
        Self { origin: [0.0; 2], size: size.map(|size| size as f32), depth_range: [0.0, 1.0] }
    }

    pub(crate) fn scale(&self, version: Version) -> ViewportScale {
        let [x, y] = self.size.map(|size| size / 2.0 * subpixels(version) as f32);
        ViewportScale { x, y }
    }

    /// In units of which a pixel has this many.
    pub(crate) fn centre(&self, units: u32) -> [i32; 2] {
        [0, 1].map(|axis| ((self.origin[axis] + self.size[axis] / 2.0) * units as f32).round() as i32)
    }

    /// With `symmetric`, for a Z that runs from -1 rather than from 0.
    pub(crate) fn depth_transform(&self, version: Version, symmetric: bool) -> DepthTransform {
        /// 4.2 clips after this transform, and does so wrongly if it flattens depth any further.
        const LEAST_SCALE: f32 = 0.0005;
        let [near, far] = self.depth_range;
        let least = version.pick(&[LEAST_SCALE, 0.0]);
        let (scale, offset) = if symmetric { ((far - near) / 2.0, (far + near) / 2.0) } else { (far - near, near) };
        DepthTransform { scale: scale.abs().max(least).copysign(scale), offset }
    }

    /// The GPU clips to a guard band, so the scissor must also keep primitives inside the viewport.
    pub(super) fn scissor(&self, min: [u32; 2], end: [u32; 2]) -> Scissor {
        let [(x, width), (y, height)] = [0, 1].map(|axis| {
            let (from, to) = (self.origin[axis], self.origin[axis] + self.size[axis]);
            let first = min[axis].max(from.min(to).round() as u32).min(end[axis]);
            (first, end[axis].min(from.max(to).round() as u32).saturating_sub(first))
        });
        Scissor { x, y, width, height }
    }
}
