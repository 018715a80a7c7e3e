//! From a command's inputs to modules and pipelines.

use super::input;
pub use super::selection::Selection;
use super::source::{self, Contents, Shader};
use anyhow::{Result, bail};
use qpuc_compiler::{Compiler, Module, Pipeline, Printer, Stage, Target};
use std::path::{Path, PathBuf};

/// A pipeline, and what it was made from.
pub struct Build {
    pub pipeline: Pipeline,
    pub origins: Vec<Origin>,
    pub includes: Vec<PathBuf>,
}

/// Where a stage's shader came from.
pub struct Origin {
    pub stage: Stage,
    pub name: String,
    pub text: Option<String>,
    /// The shader as it was read, if that was asked for.
    pub module: Option<Module>,
}

/// What a build is to show besides its result.
#[derive(Default)]
pub struct Extras<'a> {
    pub keeps_modules: bool,
    pub printer: Option<Printer<'a>>,
}

/// A file's first shader, or its first of the chosen stage.
pub fn load(path: &Path, selection: &Selection, target: Target) -> Result<Module> {
    let mut modules = load_all(path, selection, target)?;
    let chosen = modules.iter().position(|module| Some(module.stage()) == selection.stage);
    Ok(modules.swap_remove(chosen.unwrap_or(0)))
}

/// A file's shaders, of which there is at least one.
pub fn load_all(path: &Path, selection: &Selection, target: Target) -> Result<Vec<Module>> {
    match source::read(&[path], selection, target)? {
        Contents::Shaders { shaders, .. } => shaders.iter().map(|shader| shader.module(selection.options())).collect(),
        Contents::Object(_) => bail!("{}: a program object has no shader to read", input::name(path)),
    }
}

/// Compiles one shader alone, links several, or loads an object.
pub fn compile(compiler: &Compiler, paths: &[PathBuf], selection: &Selection) -> Result<Pipeline> {
    Ok(build(compiler, paths, selection, &Extras::default())?.pipeline)
}

pub fn build(compiler: &Compiler, paths: &[PathBuf], selection: &Selection, extras: &Extras<'_>) -> Result<Build> {
    let (shaders, includes) = match source::read(paths, selection, compiler.target())? {
        Contents::Shaders { shaders, includes } => (shaders, includes),
        Contents::Object(object) => {
            let pipeline = object.for_target(compiler.target())?;
            return Ok(Build { pipeline, origins: Vec::new(), includes: Vec::new() });
        }
    };
    let modules = shaders.iter().map(|shader| shader.module(selection.options())).collect::<Result<Vec<_>>>()?;
    let origin = |(shader, module): (&Shader, &Module)| Origin {
        stage: module.stage(),
        name: shader.name.clone(),
        text: shader.text.clone(),
        module: extras.keeps_modules.then(|| module.clone()),
    };
    let origins = shaders.iter().zip(&modules).map(origin).collect();
    let pipeline = compile_modules(compiler, &shaders, modules, extras.printer.as_ref())?;
    Ok(Build { pipeline, origins, includes })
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
