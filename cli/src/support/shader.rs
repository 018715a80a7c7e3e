//! From a command's inputs to modules and pipelines.

use super::declared::Declared;
use super::input;
pub use super::selection::Selection;
use super::source::{self, Contents, Shader, Shaders};
use anyhow::{Result, bail};
use qpuc_compiler::{Compiler, Module, Pipeline, Printer, SpirvOptions, Stage, Target};
use std::path::{Path, PathBuf};
use std::sync::Arc;

/// A pipeline, and what it was made from.
pub struct Build {
    pub pipeline: Pipeline,
    pub origins: Vec<Origin>,
    pub includes: Vec<PathBuf>,
    /// The name and default of each `#pragma parameter`.
    pub parameters: Vec<(String, f32)>,
    /// Empty unless it was asked for.
    pub declared: Declared,
}

/// Where a stage's shader came from.
pub struct Origin {
    pub stage: Stage,
    pub name: String,
    pub text: Option<String>,
    /// The SPIR-V file, which may hold a text of its own.
    pub spirv: Option<Arc<[u8]>>,
    /// The shader as it was read, if that was asked for.
    pub module: Option<Module>,
}

/// What a build is to show besides its result.
#[derive(Default)]
pub struct Extras<'a> {
    pub keeps_modules: bool,
    pub keeps_names: bool,
    pub printer: Option<Printer<'a>>,
}

/// A file's shaders, of which there is at least one, each with its entry point's name or else its stage's.
pub fn load_all(path: &Path, selection: &Selection, target: Target) -> Result<Vec<(String, Module)>> {
    let Contents::Shaders(Shaders { shaders, .. }) = source::read(&[path], selection, target)? else {
        bail!("{}: a program object has no shader to read", input::name(path));
    };
    let load = |shader: &Shader| {
        let module = shader.module(SpirvOptions::default())?;
        Ok((shader.entry.clone().unwrap_or_else(|| module.stage().to_string()), module))
    };
    let mut loaded = shaders.iter().map(load).collect::<Result<Vec<_>>>()?;
    // IR text is not asked for its stage until now.
    let is_chosen = |(_, module): &(String, Module)| selection.stage.contains(&module.stage());
    if loaded.iter().any(is_chosen) {
        loaded.retain(is_chosen);
    }
    Ok(loaded)
}

/// Compiles one shader alone, links several, or loads an object.
pub fn build(compiler: &Compiler, paths: &[PathBuf], selection: &Selection, extras: &Extras<'_>) -> Result<Build> {
    let Shaders { shaders, includes, parameters } = match source::read(paths, selection, compiler.target())? {
        Contents::Shaders(shaders) => shaders,
        Contents::Object(object) => {
            let pipeline = object.for_target(compiler.target())?;
            let (origins, includes, parameters, declared) = Default::default();
            return Ok(Build { pipeline, origins, includes, parameters, declared });
        }
    };
    let modules = shaders.iter().map(|shader| shader.module(SpirvOptions::default())).collect::<Result<Vec<_>>>()?;
    let origin = |(shader, module): (&Shader, &Module)| Origin {
        stage: module.stage(),
        name: shader.name.clone(),
        text: shader.text.clone().filter(|text| !qpuc_profile::renumbers_lines(text)),
        spirv: match &shader.source {
            source::Source::Spirv(bytes) if shader.text.is_none() => Some(bytes.clone()),
            _ => None,
        },
        module: extras.keeps_modules.then(|| module.clone()),
    };
    let origins = shaders.iter().zip(&modules).map(origin).collect();
    let declared = if extras.keeps_names { Declared::of(&shaders, &modules) } else { Declared::default() };
    let pipeline = compile_modules(compiler, &shaders, modules, extras.printer.as_ref())?;
    Ok(Build { pipeline, origins, includes, parameters, declared })
}

/// Compiles these shaders' modules. An error names the file at fault, or else all of them.
pub fn compile_modules(
    compiler: &Compiler,
    shaders: &[Shader],
    mut modules: Vec<Module>,
    printer: Option<&Printer<'_>>,
) -> Result<Pipeline> {
    let stages = Vec::from_iter(modules.iter().map(Module::stage));
    let result = match printer {
        Some(printer) => compiler.compile_printing(modules, printer),
        None if modules.len() == 1 => compiler.compile(modules.remove(0)),
        None => compiler.link(modules),
    };
    result.map_err(|error| match stages.iter().position(|&stage| Some(stage) == error.stage()) {
        Some(index) => shaders[index].blame(error),
        None => anyhow::Error::new(error).context(source::names(shaders)),
    })
}
