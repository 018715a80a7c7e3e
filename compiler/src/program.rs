//! What a compile gives.

use crate::{
    Field, Input, Launch, Resource, Stage, State, Target, Uniform, analysis, backend::Code, reflect::Reflection,
};
use alloc::{boxed::Box, string::String, sync::Arc, vec::Vec};
use core::fmt;
use qpuc_ir::{Shader, ShaderFlags};
use serde::{Deserialize, Serialize};

/// The programs of one compile, in the order of [`ProgramStage`].
#[derive(Clone, Debug)]
pub struct Pipeline {
    pub(crate) target: Target,
    pub(crate) revision: u8,
    pub(crate) qpus: u8,
    pub(crate) programs: Vec<Program>,
    /// What a draw was compiled for. The first releases' objects lack it.
    pub(crate) state: Option<Box<State>>,
}

impl Pipeline {
    /// The GPU that they run on.
    pub fn target(&self) -> Target {
        self.target
    }

    /// The chip's revision, or 0 if it was not stated.
    pub fn revision(&self) -> u8 {
        self.revision
    }

    /// How many QPUs the GPU was taken to have.
    pub fn qpus(&self) -> u8 {
        self.qpus
    }

    /// What a draw was compiled for. The first releases' objects lack it.
    pub fn state(&self) -> Option<&State> {
        self.state.as_deref()
    }

    /// All of them.
    pub fn programs(&self) -> &[Program] {
        &self.programs
    }

    /// The program for a stage, if there is one.
    pub fn program(&self, stage: ProgramStage) -> Option<&Program> {
        self.programs.iter().find(|program| program.stage == stage)
    }
}

/// Where the GPU runs a program. It prints as `vs`, `vs_bin`, `gs`, `gs_bin`, `fs` or `cs`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[non_exhaustive]
pub enum ProgramStage {
    /// The vertex shader, when rendering.
    #[serde(rename = "vs")]
    Vertex,
    /// The vertex shader cut down to what binning needs: the coordinate shader.
    #[serde(rename = "vs_bin")]
    VertexBinning,
    /// The geometry shader, when rendering.
    #[serde(rename = "gs")]
    Geometry,
    /// The geometry shader cut down to what binning needs.
    #[serde(rename = "gs_bin")]
    GeometryBinning,
    /// The fragment shader.
    #[serde(rename = "fs")]
    Fragment,
    /// A compute shader.
    #[serde(rename = "cs")]
    Compute,
}

impl ProgramStage {
    /// The stage of the module that it is compiled from.
    pub fn source(self) -> Stage {
        match self {
            Self::Vertex | Self::VertexBinning => Stage::Vertex,
            Self::Geometry | Self::GeometryBinning => Stage::Geometry,
            Self::Fragment => Stage::Fragment,
            Self::Compute => Stage::Compute,
        }
    }
}

impl fmt::Display for ProgramStage {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::Vertex => "vs",
            Self::VertexBinning => "vs_bin",
            Self::Geometry => "gs",
            Self::GeometryBinning => "gs_bin",
            Self::Fragment => "fs",
            Self::Compute => "cs",
        })
    }
}

/// Counts taken from a program's code.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Statistics {
    /// 64-bit instructions.
    pub instructions: u32,
    /// Words of the uniform stream.
    pub uniforms: u32,
    /// Stores of a register to scratch memory.
    pub spills: u32,
    /// Loads of one back.
    pub fills: u32,
    /// Instructions that do nothing.
    pub nops: u32,
    /// Loops.
    pub loops: u32,
    /// Register-file entries in use.
    pub registers: u32,
}

/// QPU code, with all that a driver needs to launch it.
#[derive(Clone)]
pub struct Program {
    pub(crate) target: Target,
    pub(crate) stage: ProgramStage,
    pub(crate) code: Vec<u64>,
    pub(crate) uniforms: Vec<Uniform>,
    pub(crate) threads: u32,
    pub(crate) starts_in_final_section: bool,
    pub(crate) scratch_bytes_per_thread: u32,
    pub(crate) writes_memory: bool,
    pub(crate) early_fragment_tests: bool,
    pub(crate) opengl: bool,
    pub(crate) constant_data: Vec<u8>,
    pub(crate) launch: Launch,
    pub(crate) reflection: Arc<Reflection>,
    pub(crate) statistics: Statistics,
    pub(crate) source_lines: Vec<u32>,
    /// The IR before masking, if it has loops and their trip counts are wanted.
    pub(crate) looping_ir: Option<Arc<Shader>>,
}

impl Program {
    /// `stores` says whether the shader itself writes memory.
    pub(crate) fn new(
        target: Target,
        stage: ProgramStage,
        code: Code,
        launch: Launch,
        stores: bool,
        reflection: Arc<Reflection>,
        lowered: Shader,
    ) -> Self {
        let Code { spills, fills, nops, loops, registers, .. } = code;
        let (instructions, uniforms) = (code.words.len() as u32, code.uniforms.len() as u32);
        Self {
            target,
            stage,
            threads: code.threads.into(),
            starts_in_final_section: code.starts_in_final_section,
            scratch_bytes_per_thread: code.scratch_bytes_per_thread,
            writes_memory: stores || code.scratch_bytes_per_thread != 0,
            early_fragment_tests: lowered.flags.contains(ShaderFlags::EARLY_FRAGMENT_TESTS),
            opengl: lowered.flags.contains(ShaderFlags::OPENGL),
            code: code.words,
            uniforms: code.uniforms,
            constant_data: lowered.constant_data,
            launch,
            reflection,
            statistics: Statistics { instructions, uniforms, spills, fills, nops, loops, registers },
            source_lines: code.lines,
            looping_ir: None,
        }
    }

    /// The GPU that it runs on.
    pub fn target(&self) -> Target {
        self.target
    }

    /// Where it runs.
    pub fn stage(&self) -> ProgramStage {
        self.stage
    }

    /// The instructions. In memory they are little-endian and 8-aligned.
    pub fn code(&self) -> &[u64] {
        &self.code
    }

    /// The uniform stream, in order. The driver leaves one more word mapped after it (rule UN6).
    pub fn uniforms(&self) -> &[Uniform] {
        &self.uniforms
    }

    /// How many threads share a QPU: 2 or 4 on V3D, and 1 or 2 on VC4.
    pub fn threads(&self) -> u32 {
        self.threads
    }

    /// Whether the "start in final section" bit is set.
    pub fn starts_in_final_section(&self) -> bool {
        self.starts_in_final_section
    }

    /// The least that [`Uniform::ScratchBytesPerThread`] may be. The buffer has that much for four threads of each QPU.
    pub fn scratch_bytes_per_thread(&self) -> u32 {
        self.scratch_bytes_per_thread
    }

    /// Whether it stores to memory, so that its job must ask the kernel for a cache flush.
    pub fn writes_memory(&self) -> bool {
        self.writes_memory
    }

    /// Whether it is from a fragment shader that asks for the depth and stencil tests to come before it.
    pub fn early_fragment_tests(&self) -> bool {
        self.early_fragment_tests
    }

    /// Whether it is from a graphics shader in OpenGL's GLSL. If the vertex program is, the draw clips Z from -W to W,
    /// takes flat values from each primitive's last vertex, and judges winding with the first row at the bottom.
    pub fn is_opengl(&self) -> bool {
        self.opengl
    }

    /// The bytes that [`Uniform::ConstantDataAddress`] points into.
    pub fn constant_data(&self) -> &[u8] {
        &self.constant_data
    }

    /// The launch data that depends on the stage.
    pub fn launch(&self) -> &Launch {
        &self.launch
    }

    /// The descriptor bindings of its module. The uniform stream names those that it really needs.
    pub fn resources(&self) -> &[Resource] {
        &self.reflection.resources
    }

    /// The resource of this name.
    pub fn resource(&self, name: &str) -> Option<&Resource> {
        self.resources().iter().find(|resource| resource.name == name)
    }

    /// The fields of its module's push constants.
    pub fn push_constants(&self) -> &[Field] {
        &self.reflection.push_constants
    }

    /// Its module's numbered inputs: for a vertex shader, the attributes.
    pub fn inputs(&self) -> &[Input] {
        &self.reflection.inputs
    }

    /// Counts taken from its code.
    pub fn statistics(&self) -> Statistics {
        self.statistics
    }

    /// The code as assembly text, an instruction a line.
    pub fn assembly(&self) -> String {
        analysis::assembly(self.target, &self.code)
    }

    /// For each instruction, the source line that it mainly serves, or 0 if that is not known. SPIR-V names lines only
    /// if it was made with debug information.
    pub fn source_lines(&self) -> &[u32] {
        &self.source_lines
    }
}

impl fmt::Debug for Program {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Program")
            .field("target", &self.target)
            .field("stage", &self.stage)
            .field("statistics", &self.statistics())
            .field("launch", &self.launch)
            .finish_non_exhaustive()
    }
}
