//! Internal to qpuc, with no stable interface: Vulkan GLSL to SPIR-V, through glslang.

mod diagnostic;
mod include;
#[cfg(test)]
mod tests;

pub use diagnostic::{Diagnostic, Error};

use glslang::error::GlslangError;
use glslang::{
    Compiler, CompilerOptions, Shader, ShaderInput, ShaderMessage, ShaderSource, ShaderStage, SpirvVersion, Target,
    VulkanVersion,
};
use include::Includes;
use std::path::Path;

/// The most source that one stage may have, included files and all.
const MAX_SOURCE_BYTES: usize = 4 << 20;
/// glslang recurses once for each operator of a long expression, so the two go together.
const MAX_CHAINED_OPERATORS: usize = 20_000;
const STACK_BYTES: usize = 256 << 20;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Stage {
    Vertex,
    TessellationControl,
    TessellationEvaluation,
    Geometry,
    Fragment,
    Compute,
    Task,
    Mesh,
}

impl Stage {
    /// The stage that a file extension such as `frag` stands for.
    pub fn from_extension(extension: &str) -> Option<Self> {
        Some(match extension {
            "vert" => Self::Vertex,
            "tesc" => Self::TessellationControl,
            "tese" => Self::TessellationEvaluation,
            "geom" => Self::Geometry,
            "frag" => Self::Fragment,
            "comp" => Self::Compute,
            "task" => Self::Task,
            "mesh" => Self::Mesh,
            _ => return None,
        })
    }

    fn for_glslang(self) -> (ShaderStage, Target) {
        let vulkan = |version, spirv_version| Target::Vulkan { version, spirv_version };
        let usual = vulkan(VulkanVersion::Vulkan1_1, SpirvVersion::SPIRV1_3);
        let with_mesh_shading = vulkan(VulkanVersion::Vulkan1_2, SpirvVersion::SPIRV1_5);
        match self {
            Self::Vertex => (ShaderStage::Vertex, usual),
            Self::TessellationControl => (ShaderStage::TesselationControl, usual),
            Self::TessellationEvaluation => (ShaderStage::TesselationEvaluation, usual),
            Self::Geometry => (ShaderStage::Geometry, usual),
            Self::Fragment => (ShaderStage::Fragment, usual),
            Self::Compute => (ShaderStage::Compute, usual),
            Self::Task => (ShaderStage::Task, with_mesh_shading),
            Self::Mesh => (ShaderStage::Mesh, with_mesh_shading),
        }
    }
}

/// One compilation unit.
#[derive(Clone, Copy, Debug)]
pub struct Source<'a> {
    /// Named in diagnostics; `#include` looks beside it.
    pub path: &'a Path,
    pub text: &'a str,
    /// The line of that file, counted from 1, on which `text` starts.
    pub first_line: usize,
}

impl<'a> Source<'a> {
    /// A unit that is the whole of its file.
    pub fn new(path: &'a Path, text: &'a str) -> Self {
        Self { path, text, first_line: 1 }
    }
}

/// Compiles the units of one stage and links them into a SPIR-V module.
pub fn compile(stage: Stage, sources: &[Source<'_>]) -> Result<Vec<u32>, Error> {
    let first = sources.first().copied().unwrap_or(Source::new(Path::new(""), ""));
    std::thread::scope(|scope| {
        let worker = std::thread::Builder::new()
            .stack_size(STACK_BYTES)
            .spawn_scoped(scope, || link(stage, first, sources))
            .map_err(|error| Error::about(first, format!("cannot start the GLSL front end: {error}")))?;
        worker.join().unwrap_or_else(|_| Err(Error::about(first, "the GLSL front end failed")))
    })
}

fn link(stage: Stage, first: Source<'_>, sources: &[Source<'_>]) -> Result<Vec<u32>, Error> {
    let compiler = Compiler::acquire().ok_or_else(|| Error::about(first, "cannot start the GLSL front end"))?;
    let shaders = sources.iter().map(|&source| parse(compiler, stage, source)).collect::<Result<Vec<_>, _>>()?;
    let mut program = compiler.create_program();
    for shader in &shaders {
        program.add_shader(shader);
    }
    program.compile(stage.for_glslang().0).map_err(|error| explain(error, first))
}

fn parse<'a>(compiler: &'a Compiler, stage: Stage, source: Source<'_>) -> Result<Shader<'a>, Error> {
    let text = ShaderSource::from(prepare(source.text).map_err(|cause| Error::about(source, cause))?);
    let (stage, target) = stage.for_glslang();
    let messages = ShaderMessage::SPV_RULES | ShaderMessage::VULKAN_RULES | ShaderMessage::SUPPRESS_WARNINGS;
    let options = CompilerOptions { target, messages, ..CompilerOptions::default() };
    let mut includes = Includes::new(source);
    ShaderInput::new(&text, stage, &options, None::<&[(&str, Option<&str>)]>, Some(&mut includes))
        .and_then(|input| compiler.create_shader(input))
        .map_err(|error| explain(error, source))
        .map_err(|error| error.with_cause(includes.failure))
}

/// Makes a file's text safe to hand to glslang, keeping every line where it is.
fn prepare(text: &str) -> Result<String, String> {
    if text.len() > MAX_SOURCE_BYTES {
        return Err(format!("{} bytes of GLSL exceed the limit of {MAX_SOURCE_BYTES}", text.len()));
    }
    if text.contains('\0') {
        return Err("the text holds a NUL character; save it as UTF-8".into());
    }
    if let Some(line) = overlong_expression(text) {
        return Err(format!("the expression at line {line} has more than {MAX_CHAINED_OPERATORS} operators"));
    }
    // glslang quotes a stray character one byte at a time, and its bindings insist that messages are UTF-8.
    // Outside comments and file names such a character is an error anyway, as is its replacement.
    let line = |line: &str| match line.trim_start().strip_prefix('#') {
        Some(directive) if directive.trim_start().starts_with("include") => format!("{line}\n"),
        _ => line.replace(|c: char| !c.is_ascii(), "`") + "\n",
    };
    Ok(text.trim_start_matches('\u{feff}').lines().map(line).collect())
}

/// The line on which a stretch with no `;` or `,` passes the limit. A row of dashes in a comment counts once.
fn overlong_expression(text: &str) -> Option<usize> {
    let (mut operators, mut in_operator) = (0, false);
    for (line, number) in text.lines().zip(1..) {
        for byte in line.bytes() {
            let is_operator = b"+-*/%<>=&|^?[".contains(&byte);
            operators = if b";,".contains(&byte) { 0 } else { operators + usize::from(is_operator && !in_operator) };
            in_operator = is_operator;
            if operators > MAX_CHAINED_OPERATORS {
                return Some(number);
            }
        }
    }
    None
}

fn explain(error: GlslangError, source: Source<'_>) -> Error {
    match error {
        GlslangError::PreprocessError(log)
        | GlslangError::ParseError(log)
        | GlslangError::MapIoError(log)
        | GlslangError::LinkError(log) => Error::from_log(&log.log, source),
        GlslangError::InvalidProfile(_, version, _) | GlslangError::VersionUnsupported(version, _) => Error::about(
            source,
            format!(
                "this `#version {version}` is not Vulkan GLSL, which needs 140 or later (core), or 310 es or later"
            ),
        ),
        other => Error::about(source, other.to_string()),
    }
}
