//! One draw, and its part of a binning list.

use qpuc_compiler::{
    Attribute, FragmentLaunch, Launch, Pipeline, Program, ProgramStage, Topology, Uniform, VertexLayout,
};
use qpuc_packets::control::Packet;
use qpuc_packets::control::binning::{
    DrawArrays, DrawArraysInstanced, DrawBases, DrawIndexed, DrawIndexedInstanced, FeedbackBuffer, FeedbackSpec,
    FeedbackSpecs, IndexBuffer, IndexType,
};
use qpuc_packets::shader_record::{AttributeRecord, AttributeType, CodeWord};
use qpuc_packets::table::Version;

use super::List;
use super::fixed::{state_packets, varying_packets};
use super::pass::RenderPass;
use super::records::{Placed, RECORD_ALIGNMENT, Stages, default_attributes};
use super::state::{GraphicsState, Viewport};
use crate::{Bindings, Buffer, Driver, Error};

/// The hardware's vertex indices have 24 bits.
const LAST_VERTEX: u32 = (1 << 24) - 1;

/// The indices of a draw's vertices.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Indices {
    /// Where they are.
    pub buffer: Buffer,
    /// Their width.
    pub index_type: IndexType,
    /// Added to each.
    pub vertex_offset: i32,
}

/// A draw, with all that it uses.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Draw<'a> {
    /// Compiled for [`GraphicsState::compile_state`], together or apart.
    pub programs: Vec<&'a Program>,
    /// The fixed-function state.
    pub state: &'a GraphicsState,
    /// What the programs can reach.
    pub bindings: &'a Bindings,
    /// What the state's attributes are read from. A vertex beyond the end of one repeats its last element.
    pub vertex_buffers: &'a [Buffer],
    /// Without them, the vertices are consecutive.
    pub indices: Option<Indices>,
    /// The first vertex, or the place of the first index.
    pub first: u32,
    /// The number of vertices or indices.
    pub count: u32,
    /// The number of the first instance.
    pub first_instance: u32,
    /// How many times the vertices are drawn.
    pub instances: u32,
    /// What shaders see as the draw's place in a multi-draw.
    pub draw_index: u32,
    /// The whole frame, if unset.
    pub viewport: Option<Viewport>,
    /// The first column and row that may be drawn, and the width and height. The whole frame, if unset.
    pub scissor: Option<([u32; 2], [u32; 2])>,
    /// The user clip planes that the programs were compiled to test.
    pub clip_planes: &'a [[f32; 4]],
    /// Transform feedback fills these from their starts. With none, nothing is captured.
    pub feedback: [Option<Buffer>; 4],
}

impl<'a> Draw<'a> {
    /// One instance of the vertices from 0 up to `count`, with no buffers.
    pub fn new(programs: &'a Pipeline, state: &'a GraphicsState, bindings: &'a Bindings, count: u32) -> Self {
        Self {
            programs: programs.programs().iter().collect(),
            state,
            bindings,
            vertex_buffers: &[],
            indices: None,
            first: 0,
            count,
            first_instance: 0,
            instances: 1,
            draw_index: 0,
            viewport: None,
            scissor: None,
            clip_planes: &[],
            feedback: [None; 4],
        }
    }

    /// Loads what the draw needs, and appends it to the binning list.
    pub(super) fn record(&self, driver: &mut Driver, pass: &RenderPass, list: &mut List) -> Result<(), Error> {
        let version = list.version;
        let stages = self.load_stages(driver, pass)?;
        self.check(version, pass, &stages)?;
        if self.count == 0 || self.instances == 0 {
            return Ok(());
        }
        let attributes = stages.vertex[0].launch.attributes.iter();
        let attributes = attributes.map(|wanted| self.attribute(wanted, stages.fragment.code.address));
        let attributes = attributes.collect::<Result<Vec<_>, _>>()?;
        let defaults = if version == Version::V42 { driver.upload(&default_attributes(&attributes), 16)? } else { 0 };
        let records = driver.upload(&stages.records(version, &attributes, defaults)?, RECORD_ALIGNMENT)?;

        let drawn = stages.geometry.as_ref().map_or(self.state.primitive(), |[binning, _]| binning.launch.output);
        let triangles = matches!(drawn, Topology::Triangles | Topology::TrianglesAdjacency);
        list.extend(state_packets(version, self.state, stages.fragment.launch, pass.depth_format(), triangles))?;
        list.extend(self.viewport(pass).packets(version, self.scissor_corners(pass)))?;
        list.extend(varying_packets(stages.fragment.launch))?;
        let captures = self.start_feedback(stages.binning_layout(), list)?;
        list.extend(stages.packets(records))?.extend(self.draw_packets())?;
        // New specs would hang the GPU if they came before this.
        list.extend(captures.then_some(Packet::FlushFeedbackAndCount))?;
        list.extend(captures.then(|| Packet::FeedbackSpecs(FeedbackSpecs::default())))?;
        Ok(())
    }

    fn program(&self, stage: ProgramStage) -> Option<&'a Program> {
        self.programs.iter().copied().find(|program| program.stage() == stage)
    }

    fn viewport(&self, pass: &RenderPass) -> Viewport {
        self.viewport.unwrap_or(Viewport::whole(pass.size))
    }

    fn scissor_corners(&self, pass: &RenderPass) -> [[u32; 2]; 2] {
        let (origin, size) = self.scissor.unwrap_or(([0, 0], pass.size));
        [origin, [0, 1].map(|axis| origin[axis].saturating_add(size[axis]).min(pass.size[axis]))]
    }

    fn check(&self, version: Version, pass: &RenderPass, stages: &Stages) -> Result<(), Error> {
        let state = self.state;
        if version == Version::V42 && (state.depth_clamp || state.depth_bounds.is_some()) {
            return Err(Error::Unsupported("on V3D 4.2, clamping depth or testing its bounds".into()));
        }
        let formats = pass.colors.iter().map(|color| color.image.info().format);
        if !formats.eq(state.targets.iter().map(|target| target.format)) || state.multisample != pass.multisample {
            return Err(Error::Invalid(
                "a draw's state has other formats or samples than the pass's attachments".into(),
            ));
        }
        let FragmentLaunch { color_targets, .. } = stages.fragment.launch;
        let suits_targets =
            color_targets.iter().zip(state.color_targets()).all(|(&own, set)| own.is_none() || own == set);
        if !suits_targets || stages.geometry.iter().flatten().any(|variant| variant.launch.input != state.primitive()) {
            return Err(Error::Invalid("a draw's programs were compiled for other targets or another topology".into()));
        }
        Ok(())
    }

    fn load_stages(&self, driver: &mut Driver, pass: &RenderPass) -> Result<Stages<'a>, Error> {
        macro_rules! place {
            ($stage:ident, $kind:ident) => {
                self.place(driver, pass, ProgramStage::$stage, |launch| match launch {
                    Launch::$kind(launch) => Some(launch),
                    _ => None,
                })?
            };
        }
        let vertex = [place!(VertexBinning, Vertex), place!(Vertex, Vertex)];
        let geometry = match self.program(ProgramStage::Geometry) {
            Some(_) => Some([place!(GeometryBinning, Geometry), place!(Geometry, Geometry)]),
            None => None,
        };
        Ok(Stages { vertex, geometry, fragment: place!(Fragment, Fragment) })
    }

    fn place<L>(
        &self,
        driver: &mut Driver,
        pass: &RenderPass,
        stage: ProgramStage,
        launch: fn(&Launch) -> Option<&L>,
    ) -> Result<Placed<'a, L>, Error> {
        let found = self.program(stage).and_then(|program| Some((program, launch(program.launch())?)));
        let (program, launch) =
            found.ok_or_else(|| Error::Invalid(format!("a draw needs a {} shader", stage.source())))?;
        let version = driver.device.version();
        let loaded = driver.load(program, self.bindings, |uniform| self.uniform(uniform, version, pass))?;
        let code = CodeWord {
            address: loaded.code,
            four_way: program.threads() == 4,
            starts_in_final_section: program.starts_in_final_section(),
            // 7.1 always does, and reserves the bit.
            propagate_nans: version == Version::V42,
        };
        Ok(Placed { launch, code, uniforms: loaded.uniforms })
    }

    fn uniform(&self, uniform: Uniform, version: Version, pass: &RenderPass) -> Option<u32> {
        let viewport = self.viewport(pass);
        Some(match uniform {
            Uniform::ViewportScaleX => viewport.scale(version).x.to_bits(),
            Uniform::ViewportScaleY => viewport.scale(version).y.to_bits(),
            Uniform::DepthScale => viewport.depth_transform(version).scale.to_bits(),
            Uniform::DepthOffset => viewport.depth_transform(version).offset.to_bits(),
            Uniform::ClipPlane { plane, component } => {
                self.clip_planes.get(usize::from(plane)).map_or(0, |plane| plane[usize::from(component)].to_bits())
            }
            Uniform::BlendConstant(channel) => self.state.blend_constant[usize::from(channel)].to_bits(),
            Uniform::FramebufferLayers => pass.layers,
            Uniform::ViewIndex => pass.view,
            Uniform::DrawIndex => self.draw_index,
            Uniform::BaseVertex => self.indices.map_or(self.first, |indices| indices.vertex_offset as u32),
            _ => return None,
        })
    }

    /// An attribute that is loaded only for the hardware's sake reads the word at `any_address`.
    fn attribute(&self, wanted: &Attribute, any_address: u32) -> Result<AttributeRecord, Error> {
        let Some(location) = wanted.location else {
            let component_type = AttributeType::F32;
            return Ok(AttributeRecord { address: any_address, components: 1, component_type, ..Default::default() });
        };
        let invalid = |why: &str| Error::Invalid(format!("the vertex shader reads location {location}, {why}"));
        let attribute = self.state.attributes.iter().find(|attribute| attribute.location == location);
        let attribute = attribute.ok_or_else(|| invalid("which no attribute feeds"))?;
        let format = attribute.format;
        let (record, _) =
            format.attribute().ok_or_else(|| Error::Unsupported(format!("the vertex format {format}")))?;
        let buffer =
            self.vertex_buffers.get(attribute.buffer).ok_or_else(|| invalid("whose vertex buffer is missing"))?;
        let spare = buffer.size().checked_sub(attribute.offset.saturating_add(format.bytes()));
        let spare = spare.ok_or_else(|| invalid("whose vertex buffer is too small for one element"))?;
        Ok(AttributeRecord {
            address: buffer.address() + attribute.offset,
            divisor: attribute.divisor.into(),
            stride: attribute.stride,
            last_index: spare.checked_div(attribute.stride).unwrap_or(0).min(LAST_VERTEX),
            ..record
        })
    }

    /// Tells whether the draw captures anything.
    fn start_feedback(&self, layout: &VertexLayout, list: &mut List) -> Result<bool, Error> {
        let specs: Vec<_> =
            layout.feedback.iter().filter(|spec| self.feedback[usize::from(spec.buffer)].is_some()).collect();
        if specs.is_empty() {
            return Ok(false);
        }
        list.extend([Packet::FeedbackSpecs(FeedbackSpecs { specs: specs.len() as u32, enabled: true })])?;
        for spec in specs {
            let [first_row, rows, buffer, stream] =
                [spec.first_row, spec.rows, spec.buffer, spec.stream].map(u32::from);
            list.append(&FeedbackSpec { first_row, rows, buffer, stream })?;
        }
        for (buffer, memory) in (0..).zip(self.feedback) {
            let packet =
                |memory: Buffer| FeedbackBuffer { buffer, words: memory.size() / 4, address: memory.address() };
            list.extend(memory.map(packet).map(Packet::FeedbackBuffer))?;
        }
        Ok(true)
    }

    fn draw_packets(&self) -> Vec<Packet> {
        let Self { first, count, instances, .. } = *self;
        let (topology, restart) = (self.state.topology, self.state.primitive_restart);
        let bases = DrawBases {
            vertex: self.indices.map_or(0, |indices| indices.vertex_offset),
            instance: self.first_instance,
        };
        let mut packets = Vec::from_iter((bases != DrawBases::default()).then_some(Packet::DrawBases(bases)));
        let Some(Indices { buffer, index_type, .. }) = self.indices else {
            packets.push(match instances {
                1 => Packet::DrawArrays(DrawArrays { topology, vertices: count, first }),
                _ => Packet::DrawArraysInstanced(DrawArraysInstanced { topology, vertices: count, instances, first }),
            });
            return packets;
        };
        let (indices, byte_offset) = (count, first.saturating_mul(index_type.bytes()));
        packets.push(Packet::IndexBuffer(IndexBuffer { address: buffer.address(), size: buffer.size() }));
        packets.push(match instances {
            1 => Packet::DrawIndexed(DrawIndexed { topology, index_type, indices, restart, byte_offset }),
            _ => Packet::DrawIndexedInstanced(DrawIndexedInstanced {
                topology,
                index_type,
                indices,
                restart,
                instances,
                byte_offset,
            }),
        });
        packets
    }
}
