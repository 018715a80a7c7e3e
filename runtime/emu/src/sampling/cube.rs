//! The faces of a cube map, in the order +X, -X, +Y, -Y, +Z, -Z.

pub(crate) const FACES: u32 = 6;

/// For each face, the axis and the sign of its s and of its t.
const AXES: [[(usize, f32); 2]; FACES as usize] = [
    [(2, -1.0), (1, -1.0)],
    [(2, 1.0), (1, -1.0)],
    [(0, 1.0), (2, 1.0)],
    [(0, 1.0), (2, -1.0)],
    [(0, 1.0), (1, -1.0)],
    [(0, -1.0), (1, -1.0)],
];

/// The face that a direction points at. A tie goes to the later axis.
pub(crate) fn face(direction: [f32; 3]) -> u32 {
    let axis = (0..3).max_by(|&a, &b| direction[a].abs().total_cmp(&direction[b].abs())).unwrap_or(0);
    2 * axis as u32 + u32::from(direction[axis] < 0.0)
}

/// Where a direction meets the plane of `face`, which spans 0 to 1.
pub(crate) fn project(face: u32, direction: [f32; 3]) -> [f32; 3] {
    let major = direction[face as usize / 2].abs();
    let [s, t] = AXES[face as usize].map(|(axis, sign)| 0.5 * sign * direction[axis] / major + 0.5);
    [s, t, 0.0]
}

/// The face and the texel that stand for a texel just beyond one edge of `from`.
pub(crate) fn across_edge(from: u32, texel: [i32; 2], size: u32) -> (u32, [u32; 2]) {
    // In half texels from the cube's centre, the texel lies one step outside. Folding it round the edge puts it on
    // the neighbouring face, one step in from this one.
    let size = size as f32;
    let mut point = [0.0; 3];
    point[from as usize / 2] = if from.is_multiple_of(2) { size - 1.0 } else { 1.0 - size };
    for ((axis, sign), index) in AXES[from as usize].into_iter().zip(texel) {
        point[axis] = sign * (2.0 * index as f32 + 1.0 - size).clamp(-size, size);
    }
    let to = face(point);
    (to, AXES[to as usize].map(|(axis, sign)| ((sign * point[axis] + size) / 2.0) as u32))
}

#[cfg(test)]
mod tests {
    use super::{FACES, across_edge};

    #[test]
    fn the_right_edge_of_plus_z_is_the_left_edge_of_plus_x() {
        assert_eq!(across_edge(4, [8, 3], 8), (0, [0, 3]));
        assert_eq!(across_edge(4, [2, -1], 8), (2, [2, 7]));
    }

    #[test]
    fn every_edge_can_be_crossed_back() {
        let beyond = |[x, y]: [i32; 2]| {
            [[x - 1, y], [x + 1, y], [x, y - 1], [x, y + 1]]
                .into_iter()
                .filter(|at| at.iter().any(|i| !(0..4).contains(i)))
        };
        for (face, start) in (0..FACES).flat_map(|face| [[0, 1], [3, 1], [2, 0], [2, 3]].map(|start| (face, start))) {
            let (next, there) = across_edge(face, beyond(start).next().unwrap(), 4);
            let back = across_edge(next, beyond(there.map(|i| i as i32)).next().unwrap(), 4);
            assert_eq!(back, (face, start.map(|i| i as u32)));
        }
    }
}
