//! Drawing one frame.

use super::data;
use super::picture;
use super::resources::{Resources, pair};
use super::vertices::{self, Vertices};
use anyhow::{Context, Result, anyhow, ensure};
use qpuc_compiler::{Compiler, Launch, Pipeline, ProgramStage};
use qpuc_driver::{
    ColorAttachment, Comparison, DepthAttachment, Draw, Driver, Format, GraphicsState, Image, RenderPass, TargetState,
    Topology, Viewport,
};
use qpuc_runner::script;
use std::path::PathBuf;
use std::sync::Arc;

#[derive(clap::Args)]
#[command(next_help_heading = "Drawing")]
pub struct DrawArgs {
    /// The PNG file to draw to
    #[arg(long, short, value_name = "FILE")]
    pub output: Option<PathBuf>,
    /// The frame's size
    #[arg(long, value_name = "WxH", default_value = "512x512", value_parser = picture::parse_size)]
    pub size: [u32; 2],
    /// The colour that the frame starts with
    #[arg(long, value_name = "R,G,B,A", default_value = "0,0,0,1", value_parser = parse_color)]
    clear: [f64; 4],
    /// Give an input of the vertex shader, by name or location, for every vertex [default: the frame's corners]
    #[arg(long, value_name = "NAME=VALUE,...|@FILE", value_parser = |text: &str| pair(text, |values| Ok(values.to_owned())))]
    attribute: Vec<(String, String)>,
    /// How many vertices to draw [default: all that the attributes have, or 3 if the shader has none]
    #[arg(long, value_name = "N")]
    vertices: Option<u32>,
    /// How many times to draw them
    #[arg(long, value_name = "N", default_value = "1")]
    instances: u32,
    /// Such as point-list or line-strip [default: triangle-list, or triangle-strip for the frame's corners]
    #[arg(long, value_parser = |text: &str| script::topology(&text.to_uppercase().replace('-', "_")))]
    topology: Option<Topology>,
    /// Keep the nearest fragment at each pixel
    #[arg(long)]
    depth_test: bool,
}

fn parse_color(text: &str) -> Result<[f64; 4]> {
    let numbers = data::values(text).into_iter().map(str::parse).collect::<Result<Vec<f64>, _>>()?;
    numbers.try_into().map_err(|numbers: Vec<_>| anyhow!("a colour has 4 numbers, not {}", numbers.len()))
}

impl DrawArgs {
    /// About how many threads the fragments make, if they are known to cover the frame.
    pub fn threads(&self) -> Option<u64> {
        let [width, height] = self.size.map(u64::from);
        (self.attribute.is_empty() && self.topology.is_none())
            .then_some(width * height * u64::from(self.instances) / 16)
    }

    /// All of the state that the shaders' code depends on.
    pub fn state(&self) -> GraphicsState {
        let mut state = GraphicsState::default();
        state.targets = vec![Some(TargetState::new(Format::RGBA8))];
        state.topology = self.topology.unwrap_or(Topology::Triangles);
        (state.depth_test, state.depth_write) = (self.depth_test.then_some(Comparison::LessOrEqual), self.depth_test);
        state
    }

    /// Gives the frame. The compiler is the one that made the pipeline.
    pub fn draw(
        &self,
        compiler: &Compiler,
        pipeline: &Pipeline,
        resources: &Resources<'_>,
        driver: &Driver,
        size: [u32; 2],
    ) -> Result<Image> {
        let generated = frame_pipeline(compiler, pipeline, resources)?;
        let shapes = !self.attribute.is_empty() || self.topology.is_some() || self.vertices.is_some();
        ensure!(generated.is_none() || !shapes, "--attribute, --topology and --vertices need a vertex shader");
        ensure!(pipeline.program(ProgramStage::Fragment).is_some(), "a draw needs a fragment shader too");
        let programs = Vec::from_iter([pipeline].into_iter().chain(&generated).flat_map(Pipeline::programs));
        let vertex = programs.iter().find(|program| program.stage() == ProgramStage::Vertex);
        let (inputs, mut state) = (vertex.context("a draw needs a vertex shader")?.inputs(), self.state());
        let vertices = if self.attribute.is_empty() {
            if self.topology.is_none() && !inputs.is_empty() {
                state.topology = Topology::TriangleStrip;
            }
            Vertices::corners(inputs, resources)?
        } else {
            Vertices::given(inputs, &self.attribute, resources)?
        };
        let given = vertices.count().map(|count| count as u32);
        let count = self.vertices.or(given).unwrap_or(3);
        if let Some(given) = given {
            ensure!(count <= given, "the attributes have {given} vertices, not {count}");
        }
        let bytes;
        (bytes, state.attributes) = vertices.pack();
        let buffers = [driver.create_buffer_with(&bytes)?];

        let (frame, mut pass) = (picture::blank(driver, Format::RGBA8, size)?, RenderPass::new(size));
        pass.colors.push(Some(ColorAttachment::new(frame.clone(), Some(self.clear))));
        if self.depth_test {
            pass.depth = Some(DepthAttachment::new(picture::blank(driver, Format::D24S8, size)?, Some((1.0, 0))));
        }
        let bindings = Arc::new(resources.bindings.clone());
        let mut draw = Draw::new(driver.load(pipeline.clone(), "")?, state.into(), bindings, count);
        draw.pipelines.extend(generated.map(|generated| driver.load(generated, "")).transpose()?);
        (draw.vertex_buffers, draw.instances) = (buffers.into(), self.instances);
        if resources.host.has_wgsl_positions {
            let [width, height] = size.map(|side| side as f32);
            draw.viewport = Some(Viewport { origin: [0.0, height], size: [width, -height], ..Viewport::whole(size) });
        }
        driver.render(&pass, &[draw.into()])?;
        Ok(frame)
    }
}

/// The vertex programs that cover the frame, if the pipeline is a fragment shader alone.
fn frame_pipeline(compiler: &Compiler, pipeline: &Pipeline, resources: &Resources<'_>) -> Result<Option<Pipeline>> {
    let [fragment] = pipeline.programs() else { return Ok(None) };
    let Launch::Fragment(launch) = fragment.launch() else { return Ok(None) };
    let compiler = compiler.clone().with_state(compiler.state().clone().with_varyings(launch.varyings.clone()));
    Ok(Some(compiler.compile(vertices::frame_shader(fragment, resources)?)?))
}
