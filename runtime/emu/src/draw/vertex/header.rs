//! Where a shaded vertex holds its position, its depth and its point size.

use qpuc_isa::Family;
use qpuc_packets::table::Version;

use crate::draw::records::Draw;
use crate::draw::state::Pass;

/// The rows of a shaded vertex that come ahead of its varyings. In binning, the clip position is first.
#[derive(Clone, Copy)]
pub(crate) struct Header {
    pub position: usize,
    /// X and Y are the halves of one row.
    pub packed: bool,
    /// 1 / W follows it. V3D has neither in binning.
    pub depth: usize,
    pub point_size: usize,
}

impl Header {
    pub fn of(version: Version, pass: Pass) -> Self {
        let position = pass.choose(4, 0);
        match version.family() {
            Family::Vc4 => Self { position, packed: true, depth: position + 1, point_size: position + 3 },
            Family::V3d(_) => Self { position, packed: false, depth: position + 2, point_size: pass.choose(6, 4) },
        }
    }

    pub fn rows(self, draw: &Draw) -> usize {
        self.point_size + usize::from(draw.interface.point_size_in_vertex)
    }
}
