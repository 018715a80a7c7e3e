//! Primitive assembly: which vertices of a run form each primitive.

use arrayvec::ArrayVec;
use qpuc_packets::control::binning::Topology;

/// The vertices of one primitive, with those of its neighbours between them if it has adjacency.
pub(crate) type Corners = ArrayVec<u32, 6>;

/// The primitives of an unbroken run of `count` vertices, as places in the run.
///
/// All triangles of a strip wind the same way, and the provoking vertex comes first or last as asked.
pub(crate) fn assemble(topology: Topology, count: u32, first_provokes: bool) -> impl Iterator<Item = Corners> {
    let primitives = match topology {
        Topology::Points => count,
        Topology::Lines => count / 2,
        Topology::LineLoop if count > 1 => count,
        Topology::LineLoop | Topology::LineStrip => count.saturating_sub(1),
        Topology::Triangles => count / 3,
        Topology::TriangleStrip | Topology::TriangleFan => count.saturating_sub(2),
        Topology::LinesWithAdjacency => count / 4,
        Topology::LineStripWithAdjacency => count.saturating_sub(3),
        Topology::TrianglesWithAdjacency => count / 6,
        Topology::TriangleStripWithAdjacency => (count / 2).saturating_sub(2),
    };
    (0..primitives).map(move |i| {
        let run = |first: u32, length: u32| (first..first + length).collect();
        // Given with the provoking vertex last.
        let turned = |corners: &[u32]| {
            let mut corners: Corners = corners.iter().copied().collect();
            let one_vertex = corners.len() / 3;
            corners.rotate_left(if first_provokes { one_vertex } else { 0 });
            corners
        };
        match topology {
            Topology::Points => run(i, 1),
            Topology::Lines => run(2 * i, 2),
            Topology::LineLoop | Topology::LineStrip => [i, (i + 1) % count].into_iter().collect(),
            Topology::Triangles => run(3 * i, 3),
            Topology::TriangleStrip if i % 2 == 0 => run(i, 3),
            Topology::TriangleStrip => turned(&[i + 1, i, i + 2]),
            Topology::TriangleFan => turned(&[0, i + 1, i + 2]),
            Topology::LinesWithAdjacency => run(4 * i, 4),
            Topology::LineStripWithAdjacency => run(i, 4),
            Topology::TrianglesWithAdjacency => run(6 * i, 6),
            Topology::TriangleStripWithAdjacency => {
                let at = 2 * i;
                let before = at.checked_sub(2).unwrap_or(1);
                let after = if i + 1 == primitives { at + 5 } else { at + 6 };
                match i % 2 {
                    0 => [at, before, at + 2, after, at + 4, at + 3].into(),
                    _ => turned(&[at + 2, before, at, at + 3, at + 4, after]),
                }
            }
        }
    })
}

/// The primitive itself, without its neighbours' vertices.
pub(crate) fn without_adjacency(corners: &[u32]) -> Corners {
    match corners.len() {
        4 => corners[1..3].iter().copied().collect(),
        6 => corners.iter().copied().step_by(2).collect(),
        _ => corners.iter().copied().collect(),
    }
}

#[cfg(test)]
mod tests {
    use super::{Topology, assemble};

    fn primitives(topology: Topology, count: u32, first_provokes: bool) -> Vec<Vec<u32>> {
        assemble(topology, count, first_provokes).map(|corners| corners.to_vec()).collect()
    }

    #[test]
    fn strips_and_fans_keep_their_winding_and_provoking_vertex() {
        assert_eq!(primitives(Topology::TriangleStrip, 5, true), [[0, 1, 2], [1, 3, 2], [2, 3, 4]]);
        assert_eq!(primitives(Topology::TriangleStrip, 4, false), [[0, 1, 2], [2, 1, 3]]);
        assert_eq!(primitives(Topology::TriangleFan, 4, true), [[1, 2, 0], [2, 3, 0]]);
        assert_eq!(primitives(Topology::LineLoop, 3, true), [[0, 1], [1, 2], [2, 0]]);
    }

    #[test]
    fn a_strip_with_adjacency_has_special_ends() {
        let strip = |count| primitives(Topology::TriangleStripWithAdjacency, count, true);
        assert_eq!(strip(7), [[0, 1, 2, 5, 4, 3]]);
        assert_eq!(strip(10), [[0, 1, 2, 6, 4, 3], [2, 5, 6, 8, 4, 0], [4, 2, 6, 9, 8, 7]]);
    }

    #[test]
    fn leftover_vertices_form_nothing() {
        assert_eq!(primitives(Topology::Triangles, 5, true), [[0, 1, 2]]);
        assert!(primitives(Topology::LineLoop, 1, true).is_empty());
    }
}
