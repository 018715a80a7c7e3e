//! What a compile gives.

use crate::{Field, Input, Launch, Resource, Stage, Target, Uniform, backend::Code, reflect::Reflection};
use alloc::{
    format,
    string::{String, ToString},
    sync::Arc,
    vec::Vec,
};
use core::fmt;
use qpuc_ir::Shader;
use qpuc_isa::v3d::Instruction;

/// The programs of one compile, in the order of [`ProgramStage`].
#[derive(Clone, Debug)]
pub struct Pipeline {
    pub(crate) programs: Vec<Program>,
}

impl Pipeline {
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
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[non_exhaustive]
pub enum ProgramStage {
    /// The vertex shader, when rendering.
    Vertex,
    /// The vertex shader cut down to what binning needs: the coordinate shader.
    VertexBinning,
    /// The geometry shader, when rendering.
    Geometry,
    /// The geometry shader cut down to what binning needs.
    GeometryBinning,
    /// The fragment shader.
    Fragment,
    /// A compute shader.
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
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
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
    pub(crate) code: Arc<Code>,
    pub(crate) launch: Launch,
    pub(crate) writes_memory: bool,
    pub(crate) reflection: Arc<Reflection>,
    pub(crate) lowered: Shader,
}

impl Program {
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
        &self.code.words
    }

    /// The uniform stream, in order. The driver leaves one more word mapped after it (rule UN6).
    pub fn uniforms(&self) -> &[Uniform] {
        &self.code.uniforms
    }

    /// How many threads share a QPU: 2 or 4.
    pub fn threads(&self) -> u32 {
        self.code.threads.into()
    }

    /// Whether the "start in final section" bit is set.
    pub fn starts_in_final_section(&self) -> bool {
        self.code.starts_in_final_section
    }

    /// The least that [`Uniform::ScratchBytesPerThread`] may be. The buffer has that much for four threads of each QPU.
    pub fn scratch_bytes_per_thread(&self) -> u32 {
        self.code.scratch_bytes_per_thread
    }

    /// Whether it stores to memory, so that its job must ask the kernel for a cache flush.
    pub fn writes_memory(&self) -> bool {
        self.writes_memory
    }

    /// The bytes that [`Uniform::ConstantDataAddress`] points into.
    pub fn constant_data(&self) -> &[u8] {
        &self.lowered.constant_data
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
        let Code { spills, fills, nops, loops, registers, .. } = *self.code;
        let (instructions, uniforms) = (self.code().len() as u32, self.uniforms().len() as u32);
        Statistics { instructions, uniforms, spills, fills, nops, loops, registers }
    }

    /// The code as assembly text, an instruction a line.
    pub fn assembly(&self) -> String {
        let version = crate::backend::version(self.target);
        let decode = |&word| Instruction::decode(word, version).expect("the code was encoded from instructions");
        self.code().iter().map(decode).map(|instruction| format!("{}\n", instruction.display(version))).collect()
    }

    /// The IR that instruction selection was given, as text.
    pub fn ir(&self) -> String {
        self.lowered.to_string()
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
