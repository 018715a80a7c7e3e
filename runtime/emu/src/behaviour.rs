//! How the chips behave differently, as a row for each.
//!
//! The compiler and the driver have rows of their own. These repeat some of their facts on purpose: the emulator
//! checks them, and could not find a mistake that it shared.

use qpuc_packets::table::Version;

pub(crate) struct Behaviour {
    /// How far from the viewport's centre a vertex may lie before it is clipped, in pixels.
    pub guard_band: f64,
    /// Primitives are clipped by their depth after the viewport transform, not before it.
    pub clips_transformed_depth: bool,
    /// Depth bias counts in the steps of a 24-bit buffer, even if the buffer has 16.
    pub biases_in_24_bit_steps: bool,
    /// Every colour target takes as much of the tile buffer as the largest.
    pub sizes_tiles_by_largest_pixel: bool,
    /// Clearing a tile clears only the buffers that the packets name.
    pub clears_only_when_told: bool,
    /// The texture formatter is given padding for its output's height, not a pitch.
    pub pads_formatted_height: bool,
    /// The components that an attribute lacks come from a table in memory.
    pub reads_default_attributes: bool,
    /// A `vpmwt` must follow a thread's last store to the VPM (rule END11).
    pub needs_vpm_wait: bool,
    /// The texture state's `reverse` bit acts on texels, and not only on the border.
    pub reverses_texels: bool,
    /// A test on a board has subtracted atomically (rule EV1).
    pub subtraction_is_tested: bool,
    /// A vector load or store wraps round within its block of 16 bytes.
    pub wraps_vector_accesses: bool,
    /// A fetch from a level that the image lacks is undefined, not transparent black.
    pub missing_level_is_undefined: bool,
}

const V42: Behaviour = Behaviour {
    guard_band: 8192.0,
    clips_transformed_depth: true,
    biases_in_24_bit_steps: true,
    sizes_tiles_by_largest_pixel: true,
    clears_only_when_told: true,
    pads_formatted_height: true,
    reads_default_attributes: true,
    needs_vpm_wait: true,
    reverses_texels: false,
    subtraction_is_tested: false,
    wraps_vector_accesses: true,
    missing_level_is_undefined: true,
};

const V71: Behaviour = Behaviour {
    guard_band: 8192.0,
    clips_transformed_depth: false,
    biases_in_24_bit_steps: false,
    sizes_tiles_by_largest_pixel: false,
    clears_only_when_told: false,
    pads_formatted_height: false,
    reads_default_attributes: false,
    needs_vpm_wait: false,
    reverses_texels: true,
    subtraction_is_tested: true,
    wraps_vector_accesses: false,
    missing_level_is_undefined: false,
};

/// Its positions have 12 bits of whole pixels. It lacks most of the units that the other facts describe.
const VC4: Behaviour = Behaviour { guard_band: 2047.0, ..V71 };

impl Behaviour {
    pub const fn of(version: Version) -> &'static Self {
        match version {
            Version::V42 => &V42,
            Version::V71 | Version::V71D0 => &V71,
            Version::Vc4 => &VC4,
        }
    }
}
