//! The options that say how to read a shader.

use anyhow::{Context, Result, bail, ensure};
use qpuc_compiler::{SpirvOptions, Stage};
use qpuc_spirv::SpecConstant;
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

/// How a constant's value was written.
#[derive(Clone, Copy, Debug, PartialEq)]
enum Written {
    Bits,
    Integer,
    Float,
}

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
    spec: Vec<(u32, u64, Written)>,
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
        let options = self.stage.into_iter().fold(options, SpirvOptions::with_stage);
        self.spec.iter().fold(options, |options, &(id, bits, _)| options.with_specialization(id, bits))
    }

    /// The compiler takes only bits, so a value that is written for another type would silently become another number.
    pub fn check_constant(&self, SpecConstant { id, is_float, bits }: SpecConstant) -> Result<()> {
        let Some(&(_, value, written)) = self.spec.iter().rfind(|given| given.0 == id) else { return Ok(()) };
        let fits = !(1..64).contains(&bits) || value >> bits == 0 || (value as i64) >> (bits - 1) == -1;
        match (written, is_float) {
            (Written::Integer | Written::Float, true) if bits != 32 && value != 0 => {
                bail!("--spec {id}: the constant is a {bits}-bit float; give 0x and its bits")
            }
            (Written::Integer, true) if value != 0 => {
                bail!("--spec {id}: the constant is a float; write it with a point")
            }
            (Written::Float, false) => bail!("--spec {id}: the constant is an integer; write it without a point"),
            _ if !fits => bail!("--spec {id}: the value does not fit the constant's {bits} bits"),
            _ => Ok(()),
        }
    }

    /// The same for each of a module's constants.
    pub fn check_constants(&self, spirv: &[u8]) -> Result<()> {
        let constants = if self.spec.is_empty() { Vec::new() } else { qpuc_spirv::spec_constants(spirv) };
        constants.into_iter().try_for_each(|constant| self.check_constant(constant))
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

fn parse_specialization(text: &str) -> Result<(u32, u64, Written)> {
    let (id, value) = text.split_once('=').context("expected ID=VALUE")?;
    let (bits, written) = match (value, value.strip_prefix("0x")) {
        ("true", _) => (1, Written::Integer),
        ("false", _) => (0, Written::Integer),
        (_, Some(digits)) => (u64::from_str_radix(digits, 16)?, Written::Bits),
        _ if value.contains('.') => (u64::from(value.parse::<f32>()?.to_bits()), Written::Float),
        _ if value.starts_with('-') => (value.parse::<i64>()? as u64, Written::Integer),
        _ => (value.parse::<u64>()?, Written::Integer),
    };
    Ok((id.parse()?, bits, written))
}

#[cfg(test)]
mod tests {
    use super::parse_specialization;

    #[test]
    fn specialisation_values_become_bits() {
        for (text, bits) in [("3=7", 7), ("3=-1", u64::MAX), ("3=0x10", 16), ("3=true", 1), ("3=1.0", 0x3f80_0000)] {
            let (id, value, _) = parse_specialization(text).unwrap();
            assert_eq!((id, value), (3, bits));
        }
        assert!(["3", "x=1", "3=", "3=one"].into_iter().all(|text| parse_specialization(text).is_err()));
    }
}
