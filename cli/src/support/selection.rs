//! The options that say how to read a shader.

use super::constants::Constants;
use anyhow::{Context, Result, ensure};
use qpuc_compiler::{SpirvOptions, Stage};
use std::path::PathBuf;

/// Each stage's GLSL extension and its other names.
pub const STAGES: [(Stage, &[&str]); 7] = [
    (Stage::Vertex, &["vert", "vertex", "vs"]),
    (Stage::TessellationControl, &["tesc"]),
    (Stage::TessellationEvaluation, &["tese"]),
    (Stage::Geometry, &["geom", "geometry", "gs"]),
    (Stage::Fragment, &["frag", "fragment", "fs"]),
    (Stage::Compute, &["comp", "compute", "cs"]),
    (Stage::Mesh, &["mesh"]),
];

#[derive(clap::Args)]
pub struct Selection {
    /// The entry point to take from each module [default: its first]
    #[arg(long, alias = "entry-point", value_name = "NAME")]
    entry: Option<String>,
    /// The stage of GLSL whose name gives none, and of the entry point to take: vert, geom, frag or comp
    #[arg(long, value_parser = parse_stage)]
    pub stage: Option<Stage>,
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
    pub fn options(&self) -> SpirvOptions {
        let options = self.entry.iter().fold(SpirvOptions::default(), SpirvOptions::with_entry_point);
        self.stage.into_iter().fold(options, SpirvOptions::with_stage)
    }
}

fn parse_stage(text: &str) -> Result<Stage> {
    let found = STAGES.iter().find(|(_, names)| names.iter().any(|name| name.eq_ignore_ascii_case(text)));
    Ok(found.with_context(|| format!("the stages are {}", STAGES.map(|(_, names)| names[0]).join(", ")))?.0)
}

fn parse_define(text: &str) -> Result<(String, String)> {
    let (name, value) = text.split_once('=').unwrap_or((text, "1"));
    ensure!(name.starts_with(|first: char| first.is_ascii_alphabetic() || first == '_'), "a macro needs a name");
    ensure!(text.is_ascii() && !text.contains(char::is_control), "a macro is one line of ASCII");
    Ok((name.into(), value.into()))
}
