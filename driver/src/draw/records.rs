//! The shader and attribute records of a draw, from what the compiler says of its programs.

use qpuc_compiler::{FragmentLaunch, GeometryLaunch, Topology, VertexLaunch, VertexLayout};
use qpuc_packets::control::Packet;
use qpuc_packets::control::binning::{Shaders, VertexCacheSize};
use qpuc_packets::shader_record::{
    AttributeRecord, CodeWord, DispatchWidth, GeometryOutput, GeometryRecord, GeometrySegments, ShaderRecord, VertexIds,
};
use qpuc_packets::table::{FieldError, Record, Version};

/// The alignment of a draw's first record.
pub(super) const RECORD_ALIGNMENT: u32 = 32;

/// A program in memory, with its uniform stream filled.
pub(super) struct Placed<'a, L> {
    pub launch: &'a L,
    pub code: CodeWord,
    pub uniforms: u32,
}

/// A stage's programs are in the order binning, rendering.
pub(super) struct Stages<'a> {
    pub vertex: [Placed<'a, VertexLaunch>; 2],
    pub geometry: Option<[Placed<'a, GeometryLaunch>; 2]>,
    pub fragment: Placed<'a, FragmentLaunch>,
}

impl Stages<'_> {
    /// What the last stage before the rasteriser writes when binning.
    pub fn binning_layout(&self) -> &VertexLayout {
        self.geometry.as_ref().map_or(&self.vertex[0].launch.layout, |[binning, _]| &binning.launch.layout)
    }

    /// `attributes` lack only the counts of components to read. `defaults` is the address of [`default_attributes`].
    pub fn records(
        &self,
        version: Version,
        attributes: &[AttributeRecord],
        defaults: u32,
    ) -> Result<Vec<u8>, FieldError> {
        let mut bytes = Vec::new();
        if let Some(geometry) = &self.geometry {
            geometry_record(geometry).pack(version, &mut bytes)?;
            geometry.iter().try_for_each(|variant| segments(variant.launch).pack(version, &mut bytes))?;
        }
        self.shader_record(version, defaults).pack(version, &mut bytes)?;
        for (index, attribute) in attributes.iter().enumerate() {
            let [coordinate_reads, vertex_reads] =
                self.vertex.each_ref().map(|variant| variant.launch.attributes[index].components.into());
            AttributeRecord { coordinate_reads, vertex_reads, ..*attribute }.pack(version, &mut bytes)?;
        }
        Ok(bytes)
    }

    /// The packets that select the records at `address`.
    pub fn packets(&self, address: u32) -> [Packet; 2] {
        let [binning, rendering] = self.vertex.each_ref().map(|variant| variant.launch.cache_batches);
        let shaders = Shaders { attributes: self.vertex[0].launch.attributes.len() as u32, address };
        [
            Packet::VertexCacheSize(VertexCacheSize { binning, rendering }),
            if self.geometry.is_some() { Packet::ShadersWithGeometry(shaders) } else { Packet::Shaders(shaders) },
        ]
    }

    fn shader_record(&self, version: Version, default_attributes: u32) -> ShaderRecord {
        let ([coordinate, vertex], fragment) = (&self.vertex, self.fragment.launch);
        let geometry_reads_id = self.geometry.iter().flatten().any(|variant| variant.launch.reads_primitive_id);
        // Input and output share a segment, which each version marks with an input size of its own.
        let input_sectors = version.pick(&[1, 0]);
        ShaderRecord {
            point_size_in_vertex: self.binning_layout().point_size,
            clipping: true,
            coordinate_ids: vertex_ids(coordinate.launch),
            vertex_ids: vertex_ids(vertex.launch),
            writes_depth: fragment.writes_z,
            no_early_depth: fragment.no_early_z,
            uses_centre_w: fragment.uses_center_w,
            per_sample: fragment.sample_shading,
            reads_primitive_id: geometry_reads_id || fragment.reads_primitive_id,
            primitive_id_varying: fragment.reads_primitive_id,
            scoreboard_on_first_switch: fragment.scoreboard_on_first_switch,
            no_implicit_varyings: !fragment.reads_point_coord,
            varyings: fragment.varyings.len() as u32,
            coordinate_output_sectors: coordinate.launch.segment_sectors,
            coordinate_extra_segments: coordinate.launch.extra_segments,
            coordinate_input_sectors: input_sectors,
            coordinate_input_segments: 1,
            vertex_output_sectors: vertex.launch.segment_sectors,
            vertex_extra_segments: vertex.launch.extra_segments,
            vertex_input_sectors: input_sectors,
            vertex_input_segments: 1,
            default_attributes,
            fragment_code: self.fragment.code,
            fragment_uniforms: self.fragment.uniforms,
            vertex_code: vertex.code,
            vertex_uniforms: vertex.uniforms,
            coordinate_code: coordinate.code,
            coordinate_uniforms: coordinate.uniforms,
        }
    }
}

/// For 4.2, the (0, 0, 0, 1) that completes each attribute.
pub(super) fn default_attributes(attributes: &[AttributeRecord]) -> Vec<u8> {
    let words =
        attributes.iter().flat_map(|attribute| [0, 0, 0, if attribute.as_integer { 1 } else { 1f32.to_bits() }]);
    words.flat_map(u32::to_le_bytes).collect()
}

fn vertex_ids(launch: &VertexLaunch) -> VertexIds {
    VertexIds {
        vertex: launch.reads_vertex_id,
        instance: launch.reads_instance_id,
        base_instance: launch.reads_base_instance,
    }
}

fn geometry_record([binning, rendering]: &[Placed<GeometryLaunch>; 2]) -> GeometryRecord {
    GeometryRecord {
        binning_code: binning.code,
        binning_uniforms: binning.uniforms,
        rendering_code: rendering.code,
        rendering_uniforms: rendering.uniforms,
        tessellation_clockwise: true,
        tessellation_invocations: 1,
        output: match rendering.launch.output {
            Topology::Points => GeometryOutput::Points,
            Topology::Lines => GeometryOutput::LineStrip,
            _ => GeometryOutput::TriangleStrip,
        },
        invocations: rendering.launch.invocations % 32,
    }
}

fn segments(launch: &GeometryLaunch) -> GeometrySegments {
    GeometrySegments {
        patch_column_depth: 1,
        tessellation_control_sectors: 1,
        tessellation_evaluation_sectors: 1,
        output_sectors: launch.segment_sectors,
        width: match launch.dispatch_width {
            16 => DispatchWidth::Lanes16,
            8 => DispatchWidth::Lanes8,
            4 => DispatchWidth::Lanes4,
            _ => DispatchWidth::Lanes1,
        },
        vertex_segments: launch.vertex_segments,
        output_segments: launch.segments,
    }
}
