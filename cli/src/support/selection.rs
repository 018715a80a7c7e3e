//! The options that say how to read a shader.

use super::constants::Constants;
use anyhow::{Context, Result, ensure};
use qpuc_compiler::Stage;
use std::path::{Path, PathBuf};

/// Each stage's names, as a file's extension or for `--stage`. The first is glslang's.
pub const STAGES: [(Stage, &[&str]); 7] = [
    (Stage::Vertex, &["vert", "vertex", "vs", "vsh", "glslv"]),
    (Stage::TessellationControl, &["tesc"]),
    (Stage::TessellationEvaluation, &["tese"]),
    (Stage::Geometry, &["geom", "geometry", "gs", "gsh"]),
    (Stage::Fragment, &["frag", "fragment", "fs", "fsh", "glslf"]),
    (Stage::Compute, &["comp", "compute", "cs", "csh"]),
    (Stage::Mesh, &["mesh"]),
];

#[derive(Clone, clap::Args)]
pub struct Selection {
    /// The entry point to take [default: the first]. Give several for one input, or one for each
    #[arg(long, alias = "entry-point", value_name = "NAME", value_delimiter = ',')]
    pub entry: Vec<String>,
    /// The stage to take, or that GLSL is of: vert, geom, frag or comp. Give several for one input, or one for each
    #[arg(long, value_parser = parse_stage, value_delimiter = ',')]
    pub stage: Vec<Stage>,
    /// Whether all of an input's entry points are taken, unless some are chosen.
    #[arg(skip)]
    pub takes_all: bool,
    #[command(flatten)]
    pub constants: Constants,
    /// Define a GLSL macro, as 1 if no value is given
    #[arg(short = 'D', long = "define", value_name = "NAME[=VALUE]", value_parser = parse_define)]
    pub defines: Vec<(String, String)>,
    /// Look here for GLSL includes, after the including file's own folder
    #[arg(short = 'I', long = "include-dir", value_name = "DIR")]
    pub include_dirs: Vec<PathBuf>,
    /// Take GLSL for OpenGL's even if it is also Vulkan GLSL
    #[arg(long)]
    pub opengl: bool,
}

impl Selection {
    /// What holds for the input at `index`, of `count`. An option that is given once for each input goes to them in order.
    pub fn for_input(&self, index: usize, count: usize) -> Self {
        fn own<T: Clone>(given: &[T], index: usize, count: usize) -> Vec<T> {
            if given.len() == count { vec![given[index].clone()] } else { given.to_vec() }
        }
        Self { entry: own(&self.entry, index, count), stage: own(&self.stage, index, count), ..self.clone() }
    }

    /// The same for one of a batch's inputs, which are read one by one.
    pub fn for_path(&self, path: &Path, batch: &[PathBuf]) -> Self {
        let is_shared = self.entry.len().max(self.stage.len()) < 2;
        let index = if is_shared { None } else { batch.iter().position(|input| input == path) };
        let mut own = self.for_input(index.unwrap_or(0), batch.len());
        if self.stage.len() == 1 && batch.len() > 1 && stage_named(&super::input::extension(path)).is_some() {
            own.stage.clear();
        }
        own
    }

    /// The entry points that are chosen from one input, each by its name, its stage or both.
    pub fn entries(&self) -> Result<Vec<(Option<&str>, Option<Stage>)>> {
        let (names, stages) = (self.entry.len(), self.stage.len());
        ensure!(
            names == stages || names.min(stages) < 2,
            "{names} of --entry cannot be paired with {stages} of --stage"
        );
        let (mut name, mut stage) = (self.entry.iter().cycle(), self.stage.iter().cycle());
        Ok((0..names.max(stages)).map(|_| (name.next().map(String::as_str), stage.next().copied())).collect())
    }
}

fn parse_stage(text: &str) -> Result<Stage> {
    stage_named(text).with_context(|| format!("the stages are {}", STAGES.map(|(_, names)| names[0]).join(", ")))
}

pub fn stage_named(text: &str) -> Option<Stage> {
    let found = STAGES.iter().find(|(_, names)| names.iter().any(|name| name.eq_ignore_ascii_case(text)));
    found.map(|&(stage, _)| stage)
}

fn parse_define(text: &str) -> Result<(String, String)> {
    let (name, value) = text.split_once('=').unwrap_or((text, "1"));
    ensure!(name.starts_with(|first: char| first.is_ascii_alphabetic() || first == '_'), "a macro needs a name");
    ensure!(text.is_ascii() && !text.contains(char::is_control), "a macro is one line of ASCII");
    Ok((name.into(), value.into()))
}
