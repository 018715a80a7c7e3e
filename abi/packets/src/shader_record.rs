//! The records that tell V3D which shaders a draw runs and how to feed them.
//!
//! In memory: with a geometry shader, a [`GeometryRecord`] first; then the [`ShaderRecord`]; then the attributes.

use crate::table::{ABSENT, Field, Version, bit, bits, count, field_enums, records};

/// The rows in a sector, the unit of VPM segment sizes.
pub const ROWS_PER_SECTOR: u32 = 8;

/// The most attribute records that a draw may have.
pub const MAX_ATTRIBUTES: usize = 16;

/// The address of a shader's code, with the flags that share its word.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct CodeWord {
    pub address: u32,
    pub four_way: bool,
    pub starts_in_final_section: bool,
    pub propagate_nans: bool,
}

impl CodeWord {
    pub fn new(version: Version, address: u32, threads: u32, starts_in_final_section: bool) -> Self {
        Self {
            address,
            four_way: threads == 4,
            starts_in_final_section,
            propagate_nans: version.quirks().has_nan_switch,
        }
    }
}

impl Field for CodeWord {
    fn to_bits(self) -> u32 {
        let flags = [self.four_way, self.starts_in_final_section, self.propagate_nans];
        (0..).zip(flags).fold(self.address, |word, (bit, flag)| word | u32::from(flag) << bit)
    }

    fn from_bits(word: u32, _: u32) -> Option<Self> {
        let [four_way, starts_in_final_section, propagate_nans] = [1, 2, 4].map(|bit| word & bit != 0);
        Some(Self { address: word & !7, four_way, starts_in_final_section, propagate_nans })
    }
}

/// The values that the hardware puts ahead of a vertex's attributes.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct VertexIds {
    pub vertex: bool,
    pub instance: bool,
    pub base_instance: bool,
}

impl Field for VertexIds {
    fn to_bits(self) -> u32 {
        u32::from(self.vertex) | u32::from(self.instance) << 1 | u32::from(self.base_instance) << 2
    }

    fn from_bits(bits: u32, _: u32) -> Option<Self> {
        let [vertex, instance, base_instance] = [1, 2, 4].map(|bit| bits & bit != 0);
        Some(Self { vertex, instance, base_instance })
    }
}

field_enums! {
    pub enum AttributeType { F16 = 1, F32 = 2, Fixed = 3, Int8 = 4, Int16 = 5, Int32 = 6, Int10_10_10_2 = 7 }

    /// How many of a geometry shader thread's lanes carry an invocation.
    pub enum DispatchWidth { Lanes16 = 0, Lanes8 = 1, Lanes4 = 2, Lanes1 = 3 }

    pub enum GeometryOutput { Points = 0, LineStrip = 1, TriangleStrip = 2 }
}

impl DispatchWidth {
    pub fn lanes(self) -> u32 {
        [16, 8, 4, 1][self as usize]
    }
}

records! {
    pub struct ShaderRecord[36, 32] {
        point_size_in_vertex: bool = bit(0);
        clipping: bool = bit(1);
        coordinate_ids: VertexIds = bits(2, 3);
        vertex_ids: VertexIds = bits(5, 3), bits(5, 3), bits(7, 3);
        writes_depth: bool = bit(8), bit(8), bit(12);
        no_early_depth: bool = bit(9), bit(9), bit(13);
        uses_centre_w: bool = bit(12), bit(12), bit(15);
        per_sample: bool = bit(13), bit(13), bit(16);
        reads_primitive_id: bool = bit(14), bit(14), bit(17);
        primitive_id_varying: bool = bit(15), bit(15), bit(18);
        scoreboard_on_first_switch: bool = bit(17), bit(17), bit(20);
        no_implicit_varyings: bool = bit(18), bit(18), bit(21);
        varyings: u32 = bits(24, 8);
        coordinate_output_sectors: u32 = bits(32, 4);
        coordinate_extra_segments: u32 = bits(36, 4);
        coordinate_input_sectors: u32 = bits(40, 4);
        coordinate_input_segments: u32 = count(44, 4);
        vertex_output_sectors: u32 = bits(48, 4);
        vertex_extra_segments: u32 = bits(52, 4);
        vertex_input_sectors: u32 = bits(56, 4);
        vertex_input_segments: u32 = count(60, 4);
        /// The address of four words for each attribute, which stand in for the components that it lacks.
        default_attributes: u32 = bits(64, 32), ABSENT;
        fragment_code: CodeWord = bits(96, 32), bits(64, 32);
        fragment_uniforms: u32 = bits(128, 32), bits(96, 32);
        vertex_code: CodeWord = bits(160, 32), bits(128, 32);
        vertex_uniforms: u32 = bits(192, 32), bits(160, 32);
        coordinate_code: CodeWord = bits(224, 32), bits(192, 32);
        coordinate_uniforms: u32 = bits(256, 32), bits(224, 32);
    }

    pub struct AttributeRecord[16] {
        address: u32 = bits(0, 32);
        /// The components in memory, modulo 4.
        components: u32 = bits(32, 2);
        component_type: AttributeType = bits(34, 3);
        signed: bool = bit(37);
        normalized: bool = bit(38);
        as_integer: bool = bit(39);
        coordinate_reads: u32 = bits(40, 4);
        vertex_reads: u32 = bits(44, 4);
        /// Instances per element, or 0 for an element per vertex.
        divisor: u32 = bits(48, 16);
        stride: u32 = bits(64, 32);
        last_index: u32 = bits(96, 32);
    }

    /// Followed by a [`GeometrySegments`] for binning and one for rendering.
    pub struct GeometryRecord[20] {
        binning_code: CodeWord = bits(0, 32);
        binning_uniforms: u32 = bits(32, 32);
        rendering_code: CodeWord = bits(64, 32);
        rendering_uniforms: u32 = bits(96, 32);
        tessellation_clockwise: bool = bit(134);
        tessellation_invocations: u32 = bits(140, 5);
        output: GeometryOutput = bits(145, 2);
        /// Modulo 32.
        invocations: u32 = bits(147, 5);
    }

    /// The tessellation sizes must be 1 even though no such stage runs.
    pub struct GeometrySegments[8] {
        patch_column_depth: u32 = bits(2, 4);
        tessellation_control_sectors: u32 = bits(8, 6);
        tessellation_evaluation_sectors: u32 = bits(16, 6);
        output_sectors: u32 = bits(24, 6);
        width: DispatchWidth = bits(30, 2);
        /// How many more vertex segments than one a batch may span.
        vertex_segments: u32 = bits(57, 2);
        output_segments: u32 = count(59, 3);
    }
}
