//! Clipping in homogeneous coordinates, against the depth planes and a guard band around the viewport.

use super::{PIXEL, Vertex, own_shares};

/// Keeps the points whose clip coordinates have no negative dot product with it.
pub(crate) type ClipPlane = [f64; 4];

/// The map from clip space to the screen.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Viewport {
    pub centre: [i32; 2],
    /// Half the width and height in pixels, and the depth range.
    pub scale: [f64; 3],
    pub depth_offset: f64,
    /// A primitive within this many pixels of the centre is only scissored.
    pub guard_band: f64,
}

#[derive(Debug, PartialEq)]
pub(crate) enum Clipped {
    Whole,
    Gone,
    /// What is left: two vertices of a line, or a convex polygon.
    Cut(Vec<Vertex>),
}

#[derive(Clone, Copy)]
struct ClipVertex {
    position: [f64; 4],
    shares: [f64; 2],
}

fn distance(plane: &ClipPlane, position: &[f64; 4]) -> f64 {
    plane.iter().zip(position).map(|(factor, coordinate)| factor * coordinate).sum()
}

fn mix<const N: usize>(from: [f64; N], to: [f64; N], t: f64) -> [f64; N] {
    std::array::from_fn(|i| from[i] + t * (to[i] - from[i]))
}

/// Clips a point, a line or a triangle.
pub(crate) fn clip(positions: &[[f64; 4]], depth_planes: &[ClipPlane], viewport: &Viewport) -> Clipped {
    if !positions.as_flattened().iter().all(|coordinate| coordinate.is_finite()) {
        return Clipped::Gone;
    }
    let [x, y, _] = viewport.scale;
    let band = [[x, 0.0], [-x, 0.0], [0.0, y], [0.0, -y]].map(|[x, y]| [x, y, 0.0, viewport.guard_band]);
    let planes = || depth_planes.iter().chain(&band);
    if positions.iter().all(|position| position[3] > 0.0 && planes().all(|plane| distance(plane, position) >= 0.0)) {
        return Clipped::Whole;
    }
    let corners = positions.iter().enumerate();
    let corners = corners.map(|(corner, &position)| ClipVertex { position, shares: own_shares(corner) }).collect();
    let left = planes().fold(corners, |polygon: Vec<_>, plane| cut(&polygon, plane, positions.len() == 3));
    if left.len() < positions.len() || left.iter().any(|vertex| vertex.position[3] <= 0.0) {
        return Clipped::Gone;
    }
    let corner_w = [1, 2].map(|corner| positions.get(corner).map_or(0.0, |position| position[3]));
    Clipped::Cut(left.iter().map(|vertex| project(vertex, corner_w, viewport)).collect())
}

/// The part of a polygon, or of an open line, on the kept side of a plane.
fn cut(vertices: &[ClipVertex], plane: &ClipPlane, closed: bool) -> Vec<ClipVertex> {
    let mut kept = Vec::new();
    for (index, here) in vertices.iter().enumerate() {
        let next = vertices.get(index + 1).unwrap_or(if closed { &vertices[0] } else { here });
        let ends = [here, next].map(|vertex| (vertex, distance(plane, &vertex.position)));
        let [here_kept, next_kept] = ends.map(|(_, distance)| distance >= 0.0);
        if here_kept {
            kept.push(*here);
        }
        if here_kept != next_kept {
            // Always from the inside, so that two triangles cut their shared edge at the very same point.
            let [(inside, near), (outside, far)] = if here_kept { ends } else { [ends[1], ends[0]] };
            let t = near / (near - far);
            let position = mix(inside.position, outside.position, t);
            kept.push(ClipVertex { position, shares: mix(inside.shares, outside.shares, t) });
        }
    }
    kept
}

fn project(vertex: &ClipVertex, corner_w: [f64; 2], viewport: &Viewport) -> Vertex {
    let inverse_w = 1.0 / vertex.position[3];
    let scaled = |axis: usize| vertex.position[axis] * inverse_w * viewport.scale[axis];
    let snapped =
        |axis| (scaled(axis).clamp(-viewport.guard_band, viewport.guard_band) * f64::from(PIXEL)).round() as i32;
    Vertex {
        position: [0, 1].map(|axis| viewport.centre[axis] + snapped(axis)),
        z: scaled(2) + viewport.depth_offset,
        inverse_w,
        shares: vertex.shares,
        linear_shares: [0, 1].map(|i| vertex.shares[i] * corner_w[i] * inverse_w),
    }
}

#[cfg(test)]
mod tests {
    use super::{ClipPlane, Clipped, Viewport, clip};

    const VIEWPORT: Viewport =
        Viewport { centre: [0, 0], scale: [1.0, 1.0, 1.0], depth_offset: 0.0, guard_band: 8192.0 };
    const DEPTH: [ClipPlane; 2] = [[0.0, 0.0, 1.0, 0.0], [0.0, 0.0, -1.0, 1.0]];

    #[test]
    fn a_triangle_through_the_near_plane_becomes_a_quad() {
        let triangle = [[0.0, 0.0, 1.0, 1.0], [2.0, 0.0, 1.0, 1.0], [0.0, 4.0, -1.0, 3.0]];
        let Clipped::Cut(polygon) = clip(&triangle, &DEPTH, &VIEWPORT) else { panic!("not cut") };
        let positions: Vec<_> = polygon.iter().map(|vertex| vertex.position).collect();
        assert_eq!(positions, [[0, 0], [512, 0], [128, 256], [0, 256]]);
        let new = polygon[3];
        assert_eq!((new.z, new.inverse_w, new.shares, new.linear_shares), (0.0, 0.5, [0.0, 0.5], [0.0, 0.75]));
    }

    #[test]
    fn a_line_keeps_two_ends() {
        let Clipped::Cut(ends) = clip(&[[0.0, 0.0, -1.0, 1.0], [3.0, 0.0, 2.0, 1.0]], &DEPTH, &VIEWPORT) else {
            panic!("not cut")
        };
        assert_eq!(ends.iter().map(|end| end.position).collect::<Vec<_>>(), [[256, 0], [512, 0]]);
    }

    #[test]
    fn points_are_kept_or_dropped_whole() {
        assert_eq!(clip(&[[5.0, 0.0, 1.0, 1.0]], &DEPTH, &VIEWPORT), Clipped::Whole);
        for position in [[0.0, 0.0, 1.5, 1.0], [0.0; 4], [f64::NAN, 0.0, 0.0, 1.0]] {
            assert_eq!(clip(&[position], &DEPTH, &VIEWPORT), Clipped::Gone);
        }
    }
}
