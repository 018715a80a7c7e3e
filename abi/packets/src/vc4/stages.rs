//! The shader and attribute records of a VC4 draw, from what the compiler says of its programs.

use alloc::vec::Vec;
use qpuc_abi::Interpolation;

use super::control::{Packet, Shaders};
use super::shader_record::{AttributeRecord, MAX_ATTRIBUTES, ShaderRecord};
use crate::control::WordBody;
use crate::stages::Stages;
use crate::table::{FieldError, Record, Version};

impl Stages<'_> {
    /// Each of `attributes` has an address, a stride and the size of its format. `threaded` is of the fragment shader.
    pub fn vc4_records(&self, attributes: &[AttributeRecord], threaded: bool) -> Result<Vec<u8>, FieldError> {
        let (mut records, mut masks, mut input_bytes) = (Vec::new(), [0; 2], [0; 2]);
        for (index, attribute) in attributes.iter().enumerate() {
            let loaded = self.vertex.each_ref().map(|it| 4 * u32::from(it.launch.attributes[index].components));
            let [coordinate_offset, vertex_offset] = input_bytes;
            let bytes = attribute.bytes.min(loaded[0].max(loaded[1])).max(1);
            AttributeRecord { bytes, coordinate_offset, vertex_offset, ..*attribute }
                .pack(Version::Vc4, &mut records)?;
            for (variant, loaded) in loaded.into_iter().enumerate() {
                masks[variant] |= u32::from(loaded != 0) << index;
                input_bytes[variant] += loaded;
            }
        }
        let [coordinate, vertex] = &self.vertex;
        let record = ShaderRecord {
            single_threaded: !threaded,
            point_size_in_vertex: self.binning_layout().point_size,
            clipping: true,
            varyings: self.fragment.launch.varyings.len() as u32,
            fragment_code: self.fragment.code.address,
            fragment_uniforms: self.fragment.uniforms,
            vertex_attributes: masks[1],
            vertex_input_bytes: input_bytes[1],
            vertex_code: vertex.code.address,
            vertex_uniforms: vertex.uniforms,
            coordinate_attributes: masks[0],
            coordinate_input_bytes: input_bytes[0],
            coordinate_code: coordinate.code.address,
            coordinate_uniforms: coordinate.uniforms,
        };
        let mut bytes = Vec::new();
        record.pack(Version::Vc4, &mut bytes)?;
        bytes.extend(records);
        Ok(bytes)
    }

    /// The packets that set up the varyings and select the records at `address`.
    pub fn vc4_packets(&self, address: u32) -> [Packet; 2] {
        let varyings = self.fragment.launch.varyings.iter().rev();
        let flat = varyings.fold(0, |flags, it| flags << 1 | u32::from(it.interpolation == Interpolation::Flat));
        let attributes = (self.vertex[0].launch.attributes.len() % MAX_ATTRIBUTES) as u32;
        [Packet::FlatVaryings(WordBody { value: flat }), Packet::Shaders(Shaders { attributes, address })]
    }
}
