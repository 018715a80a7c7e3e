//! From a command's inputs to modules and pipelines.

use super::input;
pub use super::selection::Selection;
use super::source::{self, Contents, Shader};
use anyhow::{Context, Result, bail};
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
        Contents::Shaders { shaders, .. } => {
            let module = |shader: &Shader| shader.source.module(&selection.options()).context(input::name(path));
            shaders.iter().map(module).collect()
        }
        Contents::Object(_) => bail!("{}: a program object has no shader to read", input::name(path)),
    }
}

/// Compiles one shader alone, links several, or loads an object.
pub fn compile(compiler: &Compiler, paths: &[PathBuf], selection: &Selection) -> Result<Pipeline> {
    Ok(build(compiler, paths, selection, &Extras::default())?.pipeline)
}

pub fn build(compiler: &Compiler, paths: &[PathBuf], selection: &Selection, extras: &Extras<'_>) -> Result<Build> {
    let (mut modules, mut origins) = (Vec::new(), Vec::new());
    let (shaders, includes) = match source::read(paths, selection, compiler.target())? {
        Contents::Shaders { shaders, includes } => (shaders, includes),
        Contents::Object(object) => {
            return Ok(Build { pipeline: object.for_target(compiler.target())?, origins, includes: Vec::new() });
        }
    };
    for Shader { name, source, text } in shaders {
        let module = source.module(&selection.options()).with_context(|| name.clone())?;
        origins.push(Origin {
            stage: module.stage(),
            name,
            text,
            module: extras.keeps_modules.then(|| module.clone()),
        });
        modules.push(module);
    }
    let result = match &extras.printer {
        Some(printer) => compiler.compile_printing(modules, printer),
        None => compile_or_link(compiler, modules),
    };
    match result {
        Ok(pipeline) => Ok(Build { pipeline, origins, includes }),
        Err(error) => {
            let names = at_fault(&origins, error.stage());
            Err(anyhow::Error::new(error).context(names))
        }
    }
}

pub fn compile_or_link(compiler: &Compiler, modules: Vec<Module>) -> Result<Pipeline, qpuc_compiler::Error> {
    match <[Module; 1]>::try_from(modules) {
        Ok([module]) => compiler.compile(module),
        Err(modules) => compiler.link(modules),
    }
}

/// The file of this stage, or else all of them.
fn at_fault(origins: &[Origin], stage: Option<Stage>) -> String {
    let is_known = origins.iter().any(|origin| Some(origin.stage) == stage);
    let blamed = origins.iter().filter(|origin| !is_known || Some(origin.stage) == stage);
    let mut names = Vec::from_iter(blamed.map(|origin| origin.name.as_str()));
    names.dedup();
    names.join(", ")
}
