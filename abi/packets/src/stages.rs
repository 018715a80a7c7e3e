//! The shader and attribute records of a draw, from what the compiler says of its programs.

use alloc::vec::Vec;
use qpuc_abi::{FragmentLaunch, GeometryLaunch, Interpolation, Launch, Topology, VertexLaunch, VertexLayout};

use crate::control::Packet;
use crate::control::binning::{FeedbackSpec, Shaders, VertexCacheSize};
use crate::control::state::{FLAGS_PER_PACKET, OtherFlags, VaryingFlags};
use crate::shader_record::{
    AttributeRecord, CodeWord, DispatchWidth, GeometryOutput, GeometryRecord, GeometrySegments, ShaderRecord, VertexIds,
};
use crate::table::{FieldError, Record, Version};

/// The alignment of a draw's first record.
pub const RECORD_ALIGNMENT: u32 = 32;

/// A program in memory, with its uniform stream filled.
pub struct Placed<'a, L> {
    pub launch: &'a L,
    pub code: CodeWord,
    pub uniforms: u32,
}

/// A stage's programs are in the order binning, rendering.
pub struct Stages<'a> {
    pub vertex: [Placed<'a, VertexLaunch>; 2],
    pub geometry: Option<[Placed<'a, GeometryLaunch>; 2]>,
    pub fragment: Placed<'a, FragmentLaunch>,
}

impl<'a> Stages<'a> {
    /// From a pipeline's programs, each rendering variant before its binning variant. `None` if one is missing.
    pub fn of(programs: impl IntoIterator<Item = Placed<'a, Launch>>) -> Option<Self> {
        let (mut vertex, mut geometry, mut fragment) = (Vec::new(), Vec::new(), None);
        for Placed { launch, code, uniforms } in programs {
            match launch {
                Launch::Vertex(launch) => vertex.insert(0, Placed { launch, code, uniforms }),
                Launch::Geometry(launch) => geometry.insert(0, Placed { launch, code, uniforms }),
                Launch::Fragment(launch) => fragment = Some(Placed { launch, code, uniforms }),
                _ => return None,
            }
        }
        let geometry = if geometry.is_empty() { None } else { Some(geometry.try_into().ok()?) };
        Some(Self { vertex: vertex.try_into().ok()?, geometry, fragment: fragment? })
    }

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
pub fn default_attributes(attributes: &[AttributeRecord]) -> Vec<u8> {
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

/// The packets that say how each of a fragment shader's varyings is interpolated.
pub fn varying_packets(launch: &FragmentLaunch) -> Vec<Packet> {
    let kinds = [
        (Interpolation::Flat, Packet::NoFlatVaryings, Packet::FlatVaryings as fn(_) -> _),
        (Interpolation::NoPerspective, Packet::NoLinearVaryings, Packet::LinearVaryings),
        (Interpolation::Centroid, Packet::NoCentroidVaryings, Packet::CentroidVaryings),
    ];
    let mut packets = Vec::new();
    for (kind, clear, set) in kinds {
        packets.push(clear);
        for (group, varyings) in (0..).zip(launch.varyings.chunks(FLAGS_PER_PACKET as usize)) {
            let flags =
                varyings.iter().rev().fold(0, |flags, varying| flags << 1 | u32::from(varying.interpolation == kind));
            packets.extend(
                (flags != 0)
                    .then(|| set(VaryingFlags { group, lower: OtherFlags::Keep, higher: OtherFlags::Keep, flags })),
            );
        }
    }
    packets
}

impl From<&qpuc_abi::FeedbackSpec> for FeedbackSpec {
    fn from(spec: &qpuc_abi::FeedbackSpec) -> Self {
        let [first_row, rows, buffer, stream] = [spec.first_row, spec.rows, spec.buffer, spec.stream].map(u32::from);
        Self { first_row, rows, buffer, stream }
    }
}
