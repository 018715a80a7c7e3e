//! The records that tell VC4 which shaders a draw runs and how to feed them.

use crate::table::{bit, bits, count, records};

pub const MAX_ATTRIBUTES: usize = 8;
/// Only this many varyings have a flag for flat shading.
pub const MAX_VARYINGS: u32 = 32;

records! {
    /// It is 16-byte aligned, and the attribute records follow it.
    pub struct ShaderRecord[36] {
        single_threaded: bool = bit(0);
        point_size_in_vertex: bool = bit(1);
        clipping: bool = bit(2);
        varyings: u32 = bits(24, 8);
        fragment_code: u32 = bits(32, 32);
        fragment_uniforms: u32 = bits(64, 32);
        /// A bit for each attribute record that is loaded.
        vertex_attributes: u32 = bits(112, 8);
        vertex_input_bytes: u32 = bits(120, 8);
        vertex_code: u32 = bits(128, 32);
        vertex_uniforms: u32 = bits(160, 32);
        coordinate_attributes: u32 = bits(208, 8);
        coordinate_input_bytes: u32 = bits(216, 8);
        coordinate_code: u32 = bits(224, 32);
        coordinate_uniforms: u32 = bits(256, 32);
    }

    /// Bytes that are copied, as they are, to each vertex's input.
    pub struct AttributeRecord[8] {
        address: u32 = bits(0, 32);
        bytes: u32 = count(32, 8);
        stride: u32 = bits(40, 8);
        /// Where they go in the input, in bytes.
        vertex_offset: u32 = bits(48, 8);
        coordinate_offset: u32 = bits(56, 8);
    }
}
