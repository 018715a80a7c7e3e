//! The GPUs. Each is one row of data: its names, its family, its limits and its features.

use alloc::string::String;
use core::{fmt, str::FromStr};
use qpuc_isa::{Family, v3d::Version};
use serde::{Deserialize, Serialize};

/// The most colour targets that any GPU has.
pub const MAX_COLOR_TARGETS: usize = 8;

/// A GPU to compile for. It parses from its name or its board's, such as `v3d42` or `pi4`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[non_exhaustive]
#[serde(rename_all = "snake_case")]
pub enum Target {
    /// V3D 4.2, in the Raspberry Pi 4.
    V3d42,
    /// V3D 7.1, in the Raspberry Pi 5.
    V3d71,
    /// VC4, which is V3D 2.1, in the Raspberry Pi 0 to 3.
    Vc4,
}

/// The sizes past which a shader is refused, and the other numbers that a driver reports for the compiler.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Limits {
    /// Invocations in a workgroup, which may all lie along any one axis.
    pub workgroup_invocations: u32,
    /// Workgroups along each axis of a dispatch.
    pub workgroup_count: u32,
    /// Invocations in a subgroup, in every stage; 0 if there are no subgroup operations.
    pub subgroup_size: u32,
    /// Bytes of private arrays for each lane, which in a workgroup of more than 256 may hold up to four invocations'.
    pub private_bytes: u32,
    /// Bytes of shared memory for each workgroup. On VC4 its invocations' private arrays count too.
    pub shared_bytes: u32,
    /// Vertex attribute locations that a shader reads.
    pub attributes: u32,
    /// Scalars that a fragment shader reads, after linking.
    pub varyings: u32,
    /// Colour targets.
    pub color_targets: u32,
    /// VPM rows for one vertex.
    pub vertex_rows: u32,
    /// Sectors, of eight rows each, in a geometry shader's output segment.
    pub geometry_sectors: u32,
    /// Invocations of a geometry shader for each primitive.
    pub geometry_invocations: u32,
    /// Transform feedback specs.
    pub feedback_specs: u32,
    /// Transform feedback buffers.
    pub feedback_buffers: u32,
    /// Bytes that transform feedback appends for a vertex, gaps included: the sum of the buffers' strides.
    /// With `State::packed_feedback`, gaps do not count.
    pub feedback_bytes: u32,
    /// Vertices that one invocation of a geometry shader emits.
    pub geometry_vertices: u32,
    /// Scalars in all those vertices together, positions included. Clipping and transform feedback add their own.
    pub geometry_components: u32,
    /// Vertex streams of a geometry shader.
    pub geometry_streams: u32,
    /// Clip distances. Each takes one of the [`varyings`](Self::varyings).
    pub clip_distances: u32,
    /// Cull distances, which may come on top of the clip distances. Each takes a varying too.
    pub cull_distances: u32,
    /// The least texel offset, for a gather as for any other lookup.
    pub min_texel_offset: i32,
    /// The greatest.
    pub max_texel_offset: i32,
    /// Fraction bits in a screen coordinate.
    pub subpixel_bits: u32,
    /// Fraction bits of an interpolation offset that can be relied on. The offset itself is never rounded.
    pub interpolation_offset_bits: u32,
}

/// A GPU's abilities. Each says only what its name does: what a whole family does differently is in that family's code.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Features {
    /// The most lanes that can wait at a barrier together, at the fewest threads that a program may have (rule SY4).
    pub barrier_lanes: u32,
    /// The binner rounds screen coordinates again, so the shader must round them down (rule DR5).
    pub floors_screen_position: bool,
    /// It has `ballot`, `bcastf`, `alleq`, `allfeq` and `shuffle`.
    pub cross_lane_ops: bool,
    /// It has `v8dot`, the dot product of two words' bytes.
    pub byte_dots: bool,
    /// Graphics shaders can keep private arrays in memory, as compute shaders always can.
    pub graphics_scratch: bool,
    /// A shader can choose a texture or a buffer at run time.
    pub descriptor_indexing: bool,
    /// The GPU runs a dispatch's workgroups and tells each its id. Otherwise the host starts every thread itself.
    pub dispatches_workgroups: bool,
    /// Stores to memory are DMA transfers, and so are the loads that must see them.
    pub stores_by_dma: bool,
    /// Linux's driver lets it run compute shaders.
    pub computes_under_linux: bool,
}

struct Description {
    name: &'static str,
    board: &'static str,
    family: Family,
    qpus: u8,
    limits: Limits,
    features: Features,
}

const V3D42: Description = Description {
    name: "v3d42",
    board: "pi4",
    family: Family::V3d(Version::V42),
    qpus: 8,
    limits: Limits {
        workgroup_invocations: 1024,
        workgroup_count: 65535,
        subgroup_size: 16,
        // With 48 threads of 16 lanes, this much takes 768 MiB of the GPU's 4 GiB of addresses.
        private_bytes: 1 << 20,
        shared_bytes: 65536,
        attributes: 16,
        varyings: 64,
        color_targets: 4,
        vertex_rows: 120,
        geometry_sectors: 16,
        geometry_invocations: 32,
        feedback_specs: 16,
        feedback_buffers: 4,
        // The rows that are left after the binner's six and a point size.
        feedback_bytes: 4 * (120 - 7),
        geometry_vertices: 256,
        geometry_components: 1024,
        geometry_streams: 1,
        clip_distances: 8,
        cull_distances: 8,
        min_texel_offset: -8,
        max_texel_offset: 7,
        subpixel_bits: 8,
        interpolation_offset_bits: 4,
    },
    features: Features {
        barrier_lanes: 256,
        floors_screen_position: true,
        cross_lane_ops: false,
        byte_dots: false,
        graphics_scratch: true,
        descriptor_indexing: true,
        dispatches_workgroups: true,
        stores_by_dma: false,
        computes_under_linux: true,
    },
};

const V3D71: Description = Description {
    name: "v3d71",
    board: "pi5",
    family: Family::V3d(Version::V71),
    qpus: 12,
    limits: Limits { color_targets: 8, subpixel_bits: 6, ..V3D42.limits },
    features: Features { floors_screen_position: false, cross_lane_ops: true, byte_dots: true, ..V3D42.features },
};

const VC4: Description = Description {
    name: "vc4",
    board: "pi3",
    family: Family::Vc4,
    qpus: 12,
    limits: Limits {
        workgroup_invocations: 256,
        subgroup_size: 0,
        shared_bytes: 1 << 20,
        attributes: 8,
        varyings: 32,
        color_targets: 1,
        vertex_rows: 64,
        geometry_sectors: 0,
        geometry_invocations: 0,
        feedback_specs: 0,
        feedback_buffers: 0,
        feedback_bytes: 0,
        geometry_vertices: 0,
        geometry_components: 0,
        geometry_streams: 0,
        min_texel_offset: 0,
        max_texel_offset: 0,
        subpixel_bits: 4,
        ..V3D42.limits
    },
    features: Features {
        barrier_lanes: 192,
        floors_screen_position: false,
        cross_lane_ops: false,
        byte_dots: false,
        graphics_scratch: false,
        descriptor_indexing: false,
        dispatches_workgroups: false,
        stores_by_dma: true,
        computes_under_linux: false,
    },
};

impl Target {
    /// Every target.
    pub const ALL: &'static [Self] = &[Self::V3d42, Self::V3d71, Self::Vc4];

    const fn description(self) -> &'static Description {
        match self {
            Self::V3d42 => &V3D42,
            Self::V3d71 => &V3D71,
            Self::Vc4 => &VC4,
        }
    }

    /// The GPU's name, such as `v3d42`.
    pub const fn name(self) -> &'static str {
        self.description().name
    }

    /// The board's name, such as `pi4`.
    pub const fn board(self) -> &'static str {
        self.description().board
    }

    /// The sizes past which a shader is refused.
    pub const fn limits(self) -> &'static Limits {
        &self.description().limits
    }

    /// Other crates cannot match a `Target` exhaustively, so they match this, or read a fact from its row.
    #[doc(hidden)]
    pub const fn family(self) -> Family {
        self.description().family
    }

    /// How many QPUs the board's chip has.
    #[doc(hidden)]
    pub const fn qpus(self) -> u8 {
        self.description().qpus
    }

    #[doc(hidden)]
    pub const fn features(self) -> &'static Features {
        &self.description().features
    }
}

impl fmt::Display for Target {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.name())
    }
}

/// A name that is no [`Target`]'s.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct UnknownTarget(String);

impl fmt::Display for UnknownTarget {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "unknown target `{}`; the targets are", self.0)?;
        for (position, target) in Target::ALL.iter().enumerate() {
            write!(f, "{} {target} ({})", if position == 0 { "" } else { "," }, target.board())?;
        }
        Ok(())
    }
}

impl core::error::Error for UnknownTarget {}

impl FromStr for Target {
    type Err = UnknownTarget;

    fn from_str(name: &str) -> Result<Self, UnknownTarget> {
        let is_named = |target: &Self| [target.name(), target.board()].iter().any(|own| own.eq_ignore_ascii_case(name));
        Self::ALL.iter().copied().find(is_named).ok_or_else(|| UnknownTarget(name.into()))
    }
}

#[cfg(test)]
mod tests {
    use super::Target;
    use alloc::string::ToString;

    #[test]
    fn a_target_parses_from_either_name() {
        assert_eq!("v3d42".parse(), Ok(Target::V3d42));
        assert_eq!("Pi5".parse(), Ok(Target::V3d71));
        let error = "pi9".parse::<Target>().unwrap_err();
        assert_eq!(error.to_string(), "unknown target `pi9`; the targets are v3d42 (pi4), v3d71 (pi5), vc4 (pi3)");
    }
}
