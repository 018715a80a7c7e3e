//! A script's shaders, as modules for the compiler.

use super::error::{Error, Result};
use super::text::Section;
use qpuc_compiler::{Module, SpirvOptions, Stage};
use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

const PASSTHROUGH: &str =
    "#version 450\nlayout(location = 0) in vec4 position;\nvoid main() { gl_Position = position; }\n";

enum Source {
    /// Units to link, each with its first line.
    Glsl(Vec<(usize, String)>),
    Spirv(Vec<u32>),
    Ir(String),
}

#[derive(Default)]
pub(super) struct Shaders {
    /// The script's, from which `#include`s are found.
    path: PathBuf,
    /// With the line of each stage's first title.
    stages: BTreeMap<Stage, (usize, Source)>,
}

impl Shaders {
    pub fn new(path: &Path) -> Self {
        Self { path: path.into(), stages: BTreeMap::new() }
    }

    /// Takes a section whose title is `STAGE shader`, then the words in `language`.
    pub fn add(&mut self, stage: Stage, language: &[&str], section: &Section<'_>) -> Result {
        let source = match language {
            [] => Source::Glsl(vec![(section.line + 1, section.body.into())]),
            ["passthrough"] if stage == Stage::Vertex => Source::Glsl(vec![(section.line, PASSTHROUGH.into())]),
            ["binary"] => Source::Spirv(hexadecimal_words(section)?),
            ["ir"] => Source::Ir("\n".repeat(section.line) + section.body),
            _ => return Err(Error::unsupported(format_args!("the section [{}]", section.title.join(" ")))),
        };
        match (self.stages.get_mut(&stage), source) {
            (None, source) => _ = self.stages.insert(stage, (section.line, source)),
            (Some((_, Source::Glsl(units))), Source::Glsl(more)) => units.extend(more),
            _ => {
                return Err(Error::stopped(format_args!(
                    "there is a {stage} shader already, and only GLSL can be linked"
                )));
            }
        }
        Ok(())
    }

    /// `None` if the script has no shader for the stage.
    pub fn module(&self, stage: Stage) -> Result<Option<Module>> {
        let Some((line, source)) = self.stages.get(&stage) else { return Ok(None) };
        let words = match source {
            Source::Ir(text) => return Ok(Some(Module::from_text(text)?)),
            Source::Spirv(words) => words,
            Source::Glsl(units) => &compile_glsl(&self.path, stage, units).map_err(|error| error.at(*line))?,
        };
        let bytes: Vec<u8> = words.iter().flat_map(|word| word.to_le_bytes()).collect();
        let module = Module::from_spirv_with(&bytes, &SpirvOptions::default().with_stage(stage).with_fields(false));
        module.map(Some).map_err(|error| Error::from(error).at(*line))
    }
}

fn hexadecimal_words(section: &Section<'_>) -> Result<Vec<u32>> {
    let mut words = Vec::new();
    for line in section.lines() {
        for word in line.words {
            let refusal = |_| Error::stopped(format_args!("`{word}` is not a 32-bit hexadecimal word")).at(line.number);
            words.push(u32::from_str_radix(word.trim_start_matches("0x"), 16).map_err(refusal)?);
        }
    }
    Ok(words)
}

#[cfg(feature = "glsl")]
fn compile_glsl(path: &Path, stage: Stage, units: &[(usize, String)]) -> Result<Vec<u32>> {
    let stage = match stage {
        Stage::Vertex => qpuc_glsl::Stage::Vertex,
        Stage::Geometry => qpuc_glsl::Stage::Geometry,
        Stage::Fragment => qpuc_glsl::Stage::Fragment,
        _ => qpuc_glsl::Stage::Compute,
    };
    let sources: Vec<_> =
        units.iter().map(|&(first_line, ref text)| qpuc_glsl::Source { path, text, first_line }).collect();
    qpuc_glsl::compile(stage, &sources).map_err(|error| match error.diagnostics.first() {
        Some(first) if first.path == path => Error { line: first.line, ..Error::stopped(&first.message) },
        _ => Error::stopped(error),
    })
}

#[cfg(not(feature = "glsl"))]
fn compile_glsl(_path: &Path, _stage: Stage, _units: &[(usize, String)]) -> Result<Vec<u32>> {
    Err(Error::unsupported("GLSL, in a build without the `glsl` feature,"))
}
