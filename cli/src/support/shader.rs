//! Loading shaders. A file's extension says what language it is in.

use super::input;
use anyhow::{Context, Result, bail};
use qpuc_compiler::{Compiler, Module, Pipeline, SpirvOptions};
use std::path::{Path, PathBuf};

const GLSL_STAGES: [&str; 8] = ["vert", "tesc", "tese", "geom", "frag", "comp", "task", "mesh"];

/// A shader in a form that the compiler reads.
pub enum Source {
    Spirv(Vec<u8>),
    Ir(String),
}

impl Source {
    /// Reads the file, and takes GLSL and WGSL as far as SPIR-V. Standard input holds IR.
    pub fn read(path: &Path) -> Result<Self> {
        Ok(Self::read_stages(path, &SpirvOptions::default())?.swap_remove(0))
    }

    /// One shader, or for WGSL perhaps a vertex and a fragment shader.
    fn read_stages(path: &Path, options: &SpirvOptions) -> Result<Vec<Self>> {
        let extension = match input::extension(path).as_str() {
            _ if input::is_standard_stream(path) => "qir".into(),
            "glsl" => input::extension(&path.with_extension("")),
            extension => extension.into(),
        };
        let source = match extension.as_str() {
            "spv" => input::read(path).map(Self::Spirv),
            "qir" => input::read_text(path).map(Self::Ir),
            stage if GLSL_STAGES.contains(&stage) => glsl_to_spirv(path, stage).map(Self::Spirv),
            "wgsl" => return Ok(wgsl_to_spirv(path, options)?.into_iter().map(Self::Spirv).collect()),
            _ => bail!(
                "{}: the name does not say what this is; it must end in .spv, .qir, .wgsl or, for GLSL, one of .{}",
                path.display(),
                GLSL_STAGES.join(" .")
            ),
        };
        Ok(vec![source?])
    }

    pub fn module(&self, options: &SpirvOptions) -> Result<Module, qpuc_compiler::Error> {
        match self {
            Self::Spirv(bytes) => Module::from_spirv_with(bytes, options),
            Self::Ir(text) => Module::from_text(text),
        }
    }
}

#[cfg(feature = "glsl")]
fn glsl_to_spirv(path: &Path, stage: &str) -> Result<Vec<u8>> {
    let stage = qpuc_glsl::Stage::from_extension(stage).context("not a GLSL stage")?;
    let words = qpuc_glsl::compile(stage, &[qpuc_glsl::Source::new(path, &input::read_text(path)?)])?;
    Ok(words.into_iter().flat_map(u32::to_le_bytes).collect())
}

#[cfg(not(feature = "glsl"))]
fn glsl_to_spirv(path: &Path, _stage: &str) -> Result<Vec<u8>> {
    bail!("{}: this qpuc was built without its `glsl` feature; give it SPIR-V", path.display())
}

#[cfg(feature = "wgsl")]
fn wgsl_to_spirv(path: &Path, options: &SpirvOptions) -> Result<Vec<Vec<u8>>> {
    super::wgsl::to_spirv(path, &input::read_text(path)?, options)
}

#[cfg(not(feature = "wgsl"))]
fn wgsl_to_spirv(path: &Path, _options: &SpirvOptions) -> Result<Vec<Vec<u8>>> {
    bail!("{}: this qpuc was built without its `wgsl` feature; give it SPIR-V", path.display())
}

/// The options that choose a shader from a module.
#[derive(clap::Args)]
pub struct Selection {
    /// The entry point to take from each SPIR-V module [default: its first]
    #[arg(long, value_name = "NAME")]
    entry_point: Option<String>,
    /// Set a specialisation constant: an integer, 0x and its bits, true, false, or a 32-bit float with a point
    #[arg(long, value_name = "ID=VALUE", value_parser = parse_specialization)]
    specialize: Vec<(u32, u64)>,
}

impl Selection {
    pub fn options(&self) -> SpirvOptions {
        let options = self.entry_point.iter().fold(SpirvOptions::default(), SpirvOptions::with_entry_point);
        self.specialize.iter().fold(options, |options, &(id, bits)| options.with_specialization(id, bits))
    }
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

pub fn load(path: &Path, options: &SpirvOptions) -> Result<Module> {
    Ok(load_stages(path, options)?.swap_remove(0))
}

fn load_stages(path: &Path, options: &SpirvOptions) -> Result<Vec<Module>> {
    let sources = Source::read_stages(path, options)?;
    sources.iter().map(|source| source.module(options).with_context(|| input::name(path))).collect()
}

/// Compiles one shader alone, or links several. An error names the file at fault, or all of them.
pub fn compile(compiler: &Compiler, paths: &[PathBuf], options: &SpirvOptions) -> Result<Pipeline> {
    let (mut modules, mut origins) = (Vec::new(), Vec::new());
    for path in paths {
        for module in load_stages(path, options)? {
            origins.push((path, module.stage()));
            modules.push(module);
        }
    }
    let result = match <[Module; 1]>::try_from(modules) {
        Ok([module]) => compiler.compile(module),
        Err(modules) => compiler.link(modules),
    };
    result.map_err(|error| {
        let at_fault = origins.iter().filter(|(_, stage)| error.stage().is_none_or(|named| named == *stage));
        let mut names: Vec<_> = at_fault.map(|(path, _)| input::name(path)).collect();
        names.dedup();
        if names.is_empty() {
            names.extend(paths.iter().map(|path| input::name(path)));
        }
        anyhow::Error::new(error).context(names.join(", "))
    })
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
