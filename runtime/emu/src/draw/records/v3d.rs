//! V3D's shader records, and the limits that they must keep to.

use qpuc_packets::control::binning::Shaders;
use qpuc_packets::shader_record::{
    AttributeRecord, CodeWord, GeometryRecord, GeometrySegments, MAX_ATTRIBUTES, ShaderRecord, VertexIds,
};

use crate::draw::list::next_record;
use crate::draw::state::{MAX_VARYINGS, Pass, State, required};
use crate::error::{Error, Result};
use crate::machine::Machine;
use crate::stage::Shader;

/// The size of the VPM.
const VPM_SECTORS: u32 = 128;

/// A draw's shaders, as its records give them.
#[derive(Clone, Debug)]
pub(crate) struct Programs {
    pub record: ShaderRecord,
    pub attributes: Vec<AttributeRecord>,
    pub geometry: Option<(GeometryRecord, [GeometrySegments; 2])>,
    /// That of the draw which runs them.
    pub base_instance: u32,
}

pub(crate) fn shader(code: CodeWord, uniforms: u32) -> Shader {
    Shader {
        code: code.address,
        uniforms,
        four_way: code.four_way,
        starts_in_final_section: code.starts_in_final_section,
    }
}

impl Programs {
    pub fn read(machine: &Machine, packet: Shaders, with_geometry: bool) -> Result<Self> {
        let at = &mut { packet.address };
        let geometry = match with_geometry {
            true => Some((next_record(machine, at)?, [next_record(machine, at)?, next_record(machine, at)?])),
            false => None,
        };
        let record: ShaderRecord = next_record(machine, at)?;
        if record.varyings > MAX_VARYINGS || packet.attributes as usize > MAX_ATTRIBUTES {
            return Err(Error::invalid(format!("more than {MAX_VARYINGS} varyings or {MAX_ATTRIBUTES} attributes")));
        }
        if !record.clipping {
            return Err(Error::unsupported("draws with clipping turned off"));
        }
        let attributes = (0..packet.attributes).map(|_| next_record(machine, at)).collect::<Result<_>>()?;
        Ok(Self { record, attributes, geometry, base_instance: 0 })
    }

    pub fn vertex_shader(&self, pass: Pass) -> Shader {
        let record = &self.record;
        pass.choose(
            shader(record.coordinate_code, record.coordinate_uniforms),
            shader(record.vertex_code, record.vertex_uniforms),
        )
    }

    pub fn vertex_ids(&self, pass: Pass) -> VertexIds {
        pass.choose(self.record.coordinate_ids, self.record.vertex_ids)
    }

    pub fn vertex_sectors(&self, pass: Pass) -> u32 {
        pass.choose(self.record.coordinate_output_sectors, self.record.vertex_output_sectors)
    }

    /// The components of each attribute that a pass reads.
    pub fn reads(&self, pass: Pass) -> impl Iterator<Item = u32> {
        self.attributes.iter().map(move |attribute| pass.choose(attribute.coordinate_reads, attribute.vertex_reads))
    }

    /// Checks the errata that fall on the driver, and that each pass fits the VPM.
    pub fn check(&self, state: &State) -> Result {
        let cache = required(state.vertex_cache, "VertexCacheSize")?;
        for pass in [Pass::Binning, Pass::Rendering] {
            if self.reads(pass).all(|components| components == 0) {
                return Err(Error::rule("DR1", format!("{pass:?} loads no attribute value")));
            }
            let batches = pass.choose(cache.binning, cache.rendering);
            if !(2..=4).contains(&batches) {
                return Err(Error::rule("DR3", format!("{pass:?} has a vertex cache of {batches} batches")));
            }
            let extra = pass.choose(self.record.coordinate_extra_segments, self.record.vertex_extra_segments);
            let geometry = self.geometry.map(|(_, segments)| segments[pass as usize]).unwrap_or_default();
            if extra < geometry.vertex_segments {
                return Err(Error::invalid(format!("{pass:?} has too few vertex segments for a geometry batch")));
            }
            let sectors =
                (batches + extra) * self.vertex_sectors(pass) + geometry.output_segments * geometry.output_sectors;
            if sectors > VPM_SECTORS {
                return Err(Error::invalid(format!("{pass:?} needs {sectors} sectors, and the VPM has {VPM_SECTORS}")));
            }
        }
        if self.vertex_ids(Pass::Binning) != VertexIds::default() && self.reads(Pass::Binning).next() == Some(0) {
            return Err(Error::rule("DR2", "the coordinate shader reads an ID, and attribute 0 is not loaded"));
        }
        Ok(())
    }
}
