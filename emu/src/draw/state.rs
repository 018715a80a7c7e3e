//! The state that a binning list builds up, of which each draw keeps a copy for the renderer.

use qpuc_packets::control::Packet;
use qpuc_packets::control::binning::{Shaders, VertexCacheSize};
use qpuc_packets::control::state::{
    Blend, BlendConstant, DepthBias, DepthRange, DepthTransform, FLAGS_PER_PACKET, OtherFlags, Raster, Stencil,
    VaryingFlags, ViewportScale,
};
use qpuc_packets::shader_record::{
    AttributeRecord, CodeWord, GeometryRecord, GeometrySegments, MAX_ATTRIBUTES, ShaderRecord, VertexIds,
};

use super::list::next_record;
use crate::error::{Error, Result};
use crate::machine::Machine;
use crate::raster::Rect;
use crate::stage::Shader;

pub(super) const MAX_TARGETS: usize = 8;
const MAX_VARYINGS: u32 = 64;
/// The size of the VPM.
const VPM_SECTORS: u32 = 128;

/// State that has no default, and that a list must set before a draw needs it.
pub(super) fn required<T>(state: Option<T>, packet: &str) -> Result<T> {
    state.ok_or_else(|| Error::invalid(format!("a draw needs a {packet} packet before it")))
}

/// Fixed-function state. Varying flags have a bit for each declared varying.
#[derive(Clone, Debug, Default)]
pub(super) struct State {
    pub raster: Raster,
    pub scissor: Option<Rect>,
    pub viewport_centre: Option<[i32; 2]>,
    pub viewport_scale: Option<ViewportScale>,
    pub depth_transform: Option<DepthTransform>,
    pub depth_planes: Option<DepthRange>,
    pub depth_bounds: DepthRange,
    pub depth_bias: DepthBias,
    pub point_size: Option<f32>,
    pub line_width: Option<f32>,
    /// For front faces, and for back faces.
    pub stencil: [Stencil; 2],
    pub blend_enables: u32,
    pub blend: [Blend; MAX_TARGETS],
    pub blend_constant: BlendConstant,
    pub protected_channels: u32,
    pub disabled_samples: u32,
    pub flat: u128,
    pub linear: u128,
    pub centroid: u128,
    vertex_cache: Option<VertexCacheSize>,
}

impl State {
    /// Takes in a state packet. Gives false for any other.
    pub fn apply(&mut self, packet: &Packet) -> Result<bool> {
        match *packet {
            Packet::Raster(raster) => self.raster = raster,
            Packet::Scissor(area) => self.scissor = Some(Rect::new([area.x, area.y], [area.width, area.height])),
            Packet::ViewportCentre(centre) => self.viewport_centre = Some(centre.position()),
            Packet::ViewportScale(scale) => self.viewport_scale = Some(scale),
            Packet::DepthTransform(transform) | Packet::DepthTransformWithoutGuardBand(transform) => {
                self.depth_transform = Some(transform);
            }
            Packet::DepthPlanes(range) => self.depth_planes = Some(range),
            Packet::DepthBounds(range) => self.depth_bounds = range,
            Packet::DepthBias(bias) => self.depth_bias = bias,
            Packet::PointSize(size) => self.point_size = Some(size.value),
            Packet::LineWidth(width) => self.line_width = Some(width.value),
            Packet::Stencil(stencil) => {
                let faces = self.stencil.iter_mut().zip([stencil.front, stencil.back]);
                faces.filter(|(_, chosen)| *chosen).for_each(|(face, _)| *face = stencil);
            }
            Packet::BlendEnables(targets) => self.blend_enables = targets.value,
            Packet::Blend(blend) => {
                (0..MAX_TARGETS).filter(|target| blend.targets >> target & 1 != 0).for_each(|i| self.blend[i] = blend);
            }
            Packet::BlendConstant(color) => self.blend_constant = color,
            Packet::ProtectedChannels(channels) => self.protected_channels = channels.value,
            Packet::SampleState(samples) if samples.coverage == 1.0 => self.disabled_samples = !samples.mask,
            Packet::SampleState(_) => return Err(Error::unsupported("a sample coverage other than 1")),
            Packet::OcclusionCounter(address) if address.value == 0 => {}
            Packet::OcclusionCounter(_) => return Err(Error::unsupported("occlusion queries")),
            Packet::NoFlatVaryings => self.flat = 0,
            Packet::NoLinearVaryings => self.linear = 0,
            Packet::NoCentroidVaryings => self.centroid = 0,
            Packet::FlatVaryings(flags) => update_flags(&mut self.flat, flags)?,
            Packet::LinearVaryings(flags) => update_flags(&mut self.linear, flags)?,
            Packet::CentroidVaryings(flags) => update_flags(&mut self.centroid, flags)?,
            Packet::VertexCacheSize(size) => self.vertex_cache = Some(size),
            _ => return Ok(false),
        }
        Ok(true)
    }
}

fn update_flags(all: &mut u128, packet: VaryingFlags) -> Result {
    let first = packet.group * FLAGS_PER_PACKET;
    if first >= MAX_VARYINGS {
        return Err(Error::invalid(format!("flags for varying {first}, when there are at most {MAX_VARYINGS}")));
    }
    let others = |action, mask: u128| match action {
        OtherFlags::Keep => *all & mask,
        OtherFlags::Clear => 0,
        OtherFlags::Set => mask,
    };
    let (lower, higher) =
        (others(packet.lower, (1 << first) - 1), others(packet.higher, !0 << (first + FLAGS_PER_PACKET)));
    *all = lower | u128::from(packet.flags) << first | higher;
    Ok(())
}

/// Which of its two runs over the vertices the GPU is making.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Pass {
    Binning,
    Rendering,
}

impl Pass {
    pub fn choose<T>(self, binning: T, rendering: T) -> T {
        if self == Self::Binning { binning } else { rendering }
    }
}

/// A draw's shaders, as its records give them.
#[derive(Clone, Debug)]
pub(super) struct Programs {
    pub record: ShaderRecord,
    pub attributes: Vec<AttributeRecord>,
    pub geometry: Option<(GeometryRecord, [GeometrySegments; 2])>,
}

pub(super) fn shader(code: CodeWord, uniforms: u32) -> Shader {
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
        Ok(Self { record, attributes, geometry })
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

/// All that is needed to shade and draw a draw's primitives again.
#[derive(Debug)]
pub(super) struct Draw {
    pub state: State,
    pub programs: Programs,
    pub base_instance: u32,
}
