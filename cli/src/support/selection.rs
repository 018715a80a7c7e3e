//! The options that say how to read a shader.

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
    /// Set a specialisation constant: an integer, 0x and its bits, true, false, or a 32-bit float with a point
    #[arg(long, alias = "specialize", value_name = "ID=VALUE", value_parser = parse_specialization)]
    spec: Vec<(u32, u64)>,
    /// Define a GLSL macro, as 1 if no value is given
    #[arg(short = 'D', long = "define", value_name = "NAME[=VALUE]", value_parser = parse_define)]
    pub defines: Vec<(String, String)>,
    /// Look here for GLSL includes, after the including file's own folder
    #[arg(short = 'I', long = "include-dir", value_name = "DIR")]
    pub include_dirs: Vec<PathBuf>,
}

impl Selection {
    pub fn options(&self) -> SpirvOptions {
        let options = self.entry.iter().fold(SpirvOptions::default(), SpirvOptions::with_entry_point);
        let options = self.stage.into_iter().fold(options, SpirvOptions::with_stage);
        self.spec.iter().fold(options, |options, &(id, bits)| options.with_specialization(id, bits))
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

fn parse_specialization(text: &str) -> Result<(u32, u64)> {
    let (id, value) = text.split_once('=').context("expected ID=VALUE")?;
    let bits = match (value, value.strip_prefix("0x")) {
        ("true", _) => 1,
        ("false", _) => 0,
        (_, Some(digits)) => u64::from_str_radix(digits, 16)?,
        _ if value.contains('.') => value.parse::<f32>()?.to_bits().into(),
        _ if value.starts_with('-') => value.parse::<i64>()? as u64,
        _ => value.parse()?,
    };
    Ok((id.parse()?, bits))
}

#[cfg(test)]
mod tests {
    use super::parse_specialization;

    #[test]
    fn specialisation_values_become_bits() {
        for (text, bits) in [("3=7", 7), ("3=-1", u64::MAX), ("3=0x10", 16), ("3=true", 1), ("3=1.0", 0x3f80_0000)] {
            assert_eq!(parse_specialization(text).unwrap(), (3, bits));
        }
        assert!(["3", "x=1", "3=", "3=one"].into_iter().all(|text| parse_specialization(text).is_err()));
    }
}
