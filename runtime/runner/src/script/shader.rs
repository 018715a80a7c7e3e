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

    /// The shaders that the script has for these stages. Its GLSL is linked together, since OpenGL's is matched by name.
    pub fn modules(&self, stages: &[Stage]) -> Result<Vec<Module>> {
        let shaders = Vec::from_iter(stages.iter().filter_map(|stage| self.stages.get_key_value(stage)));
        let glsl = Vec::from_iter(shaders.iter().filter_map(|&(&stage, (line, source))| match source {
            Source::Glsl(units) => Some(Glsl { stage, line: *line, units }),
            _ => None,
        }));
        let mut linked = if glsl.is_empty() { Vec::new() } else { link_glsl(&self.path, &glsl)? }.into_iter();
        let module = |(&stage, (line, source)): (&Stage, &(usize, Source))| {
            let words = match source {
                Source::Ir(text) => return Ok(Module::from_text(text)?),
                Source::Spirv(words) => words,
                Source::Glsl(_) => &linked.next().unwrap_or_default(),
            };
            let bytes: Vec<u8> = words.iter().flat_map(|word| word.to_le_bytes()).collect();
            let module = Module::from_spirv_with(&bytes, &SpirvOptions::default().with_stage(stage).with_fields(false));
            module.map_err(|error| Error::from(error).at(*line))
        };
        shaders.into_iter().map(module).collect()
    }
}

/// One stage's units, and the line of its first title.
#[cfg_attr(not(feature = "glsl"), expect(dead_code))]
struct Glsl<'a> {
    stage: Stage,
    line: usize,
    units: &'a [(usize, String)],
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
fn link_glsl(path: &Path, shaders: &[Glsl<'_>]) -> Result<Vec<Vec<u32>>> {
    let stage = |shader: &Glsl<'_>| match shader.stage {
        Stage::Vertex => qpuc_glsl::Stage::Vertex,
        Stage::Geometry => qpuc_glsl::Stage::Geometry,
        Stage::Fragment => qpuc_glsl::Stage::Fragment,
        _ => qpuc_glsl::Stage::Compute,
    };
    let sources = Vec::from_iter(shaders.iter().map(|shader| {
        Vec::from_iter(shader.units.iter().map(|&(first_line, ref text)| qpuc_glsl::Source { path, text, first_line }))
    }));
    let stages = Vec::from_iter(shaders.iter().map(stage).zip(sources.iter().map(Vec::as_slice)));
    let linked = qpuc_glsl::link(&stages, &Default::default()).map_err(|error| match error.diagnostics.first() {
        Some(first) if first.path == path => Error { line: first.line, ..Error::stopped(&first.message) },
        _ => Error::stopped(error),
    });
    // An error with no line of its own can be placed only if there is one stage to blame.
    linked.map(|linked| linked.modules).map_err(|error| if let [only] = shaders { error.at(only.line) } else { error })
}

#[cfg(not(feature = "glsl"))]
fn link_glsl(_path: &Path, shaders: &[Glsl<'_>]) -> Result<Vec<Vec<u32>>> {
    Err(Error::unsupported("GLSL, in a build without the `glsl` feature,").at(shaders[0].line))
}
