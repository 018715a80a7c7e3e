//! A draw: the state that it was made in, and its shaders as their records give them.

pub(crate) mod v3d;
pub(crate) mod vc4;

use super::state::State;
use crate::error::Result;

#[derive(Debug)]
pub(crate) enum Shaders {
    V3d(Box<v3d::Programs>),
    Vc4(Box<vc4::Programs>),
}

/// What the units that all chips share need to know of a draw's shaders.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Interface {
    pub point_size_in_vertex: bool,
    pub varyings: usize,
    /// The depth and stencil tests wait for the fragment shader's Z write.
    pub late_tests: bool,
    pub per_sample: bool,
    /// What comes ahead of the declared varyings: the primitive ID, and then a point's or a line's coordinates.
    pub primitive_id_varying: bool,
    pub coordinate_varyings: bool,
}

/// All that is needed to shade and draw a draw's primitives again.
#[derive(Debug)]
pub(crate) struct Draw {
    pub state: State,
    pub shaders: Shaders,
    pub interface: Interface,
}

impl Draw {
    pub fn on_v3d(programs: v3d::Programs, state: &State) -> Result<Self> {
        programs.check(state)?;
        let record = &programs.record;
        let interface = Interface {
            point_size_in_vertex: record.point_size_in_vertex,
            varyings: record.varyings as usize,
            late_tests: record.writes_depth,
            per_sample: record.per_sample,
            primitive_id_varying: record.primitive_id_varying,
            coordinate_varyings: !record.no_implicit_varyings,
        };
        Ok(Self { state: state.clone(), shaders: Shaders::V3d(Box::new(programs)), interface })
    }

    pub fn on_vc4(programs: vc4::Programs, state: &State) -> Self {
        let interface = Interface {
            point_size_in_vertex: programs.record.point_size_in_vertex,
            varyings: programs.record.varyings as usize,
            late_tests: true,
            per_sample: false,
            primitive_id_varying: false,
            coordinate_varyings: true,
        };
        Self { state: state.clone(), shaders: Shaders::Vc4(Box::new(programs)), interface }
    }
}
