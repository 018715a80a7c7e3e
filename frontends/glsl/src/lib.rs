//! Internal to qpuc, with no stable interface: Vulkan, OpenGL and OpenGL ES GLSL to SPIR-V, through glslang.

mod agreement;
mod arguments;
mod arrays;
mod attempt;
mod bindings;
mod code;
mod constants;
mod declaration;
mod diagnostic;
mod dialect;
mod edits;
mod extensions;
mod ffi;
#[cfg(all(target_os = "linux", target_env = "gnu"))]
mod heap;
mod include;
mod initial_values;
mod integers;
mod limits;
mod module;
mod overloads;
mod prepare;
mod rewrite;
mod shapes;
#[cfg(test)]
mod tests;
mod token;
mod unit;
mod version;
mod words;

pub use diagnostic::{Diagnostic, Error};
pub use shapes::{Parameter, Shape, declare_defaults, declared_parameters, likely_stage, shape};

use std::path::{Path, PathBuf};
use unit::Unit;
use version::Version;

/// glslang recurses over expressions, whose length `limits` bounds to suit this.
const STACK_BYTES: usize = 256 << 20;

/// In the order of a pipeline.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Stage {
    Task,
    Mesh,
    Vertex,
    TessellationControl,
    TessellationEvaluation,
    Geometry,
    Fragment,
    Compute,
}

impl Stage {
    /// The stage that a file extension such as `frag` stands for.
    pub fn from_extension(extension: &str) -> Option<Self> {
        Some(match extension {
            "vert" => Self::Vertex,
            "tesc" => Self::TessellationControl,
            "tese" => Self::TessellationEvaluation,
            "geom" => Self::Geometry,
            "frag" => Self::Fragment,
            "comp" => Self::Compute,
            "task" => Self::Task,
            "mesh" => Self::Mesh,
            _ => return None,
        })
    }
}

/// One compilation unit.
#[derive(Clone, Copy, Debug)]
pub struct Source<'a> {
    /// Named in diagnostics; `#include` looks beside it.
    pub path: &'a Path,
    pub text: &'a str,
    /// The line of that file, counted from 1, on which `text` starts.
    pub first_line: usize,
}

impl<'a> Source<'a> {
    /// A unit that is the whole of its file.
    pub fn new(path: &'a Path, text: &'a str) -> Self {
        Self { path, text, first_line: 1 }
    }
}

/// The GPUs that the modules are for, which decides the extensions that a shader is told of.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Family {
    #[default]
    V3d,
    Vc4,
}

#[derive(Clone, Copy, Debug, Default)]
pub struct Options<'a> {
    /// Macros. One with no value is 1.
    pub defines: &'a [(&'a str, Option<&'a str>)],
    pub include_dirs: &'a [PathBuf],
    /// Marks the code with its lines, but for what comes from included files.
    pub lines: bool,
    /// Takes the text for OpenGL's even if it is also Vulkan GLSL.
    pub opengl: bool,
    pub family: Family,
}

#[derive(Clone, Debug, Default)]
pub struct Linked {
    /// A SPIR-V module for each stage, in the order given.
    pub modules: Vec<Vec<u32>>,
    /// Every file that was included, sorted.
    pub includes: Vec<PathBuf>,
}

/// Compiles the units of one stage and links them into a SPIR-V module.
pub fn compile(stage: Stage, sources: &[Source<'_>]) -> Result<Vec<u32>, Error> {
    Ok(link(&[(stage, sources)], &Options::default())?.modules.swap_remove(0))
}

/// Compiles the stages of a pipeline, each from its units. If they are all Vulkan GLSL, each is compiled alone.
/// Otherwise they are taken for OpenGL's, and a name has one location, binding or offset in all of them.
pub fn link(stages: &[(Stage, &[Source<'_>])], options: &Options<'_>) -> Result<Linked, Error> {
    let sources = stages.iter().flat_map(|&(stage, sources)| sources.iter().map(move |&source| (stage, source)));
    let implied = Version::implied(sources.clone().map(|(_, source)| source.text));
    let declares_version = sources.clone().any(|(_, source)| Version::declared(source.text).is_some());
    let units = |implied| {
        Vec::from_iter(sources.clone().map(|(stage, source)| {
            let version = Version::declared(source.text).map_or(implied, |(version, _)| version);
            Unit { stage, source, version, is_surely_es: version.is_es() && declares_version }
        }))
    };
    // Text that only mentions ES may be written for both, and have been tried on desktop drivers alone.
    let as_desktop = (implied.is_es() && !declares_version).then(|| units(Version::desktop(110)));
    let units = units(implied);
    let link = || {
        #[cfg(all(target_os = "linux", target_env = "gnu"))]
        heap::prepare();
        let linked = dialect::link(&units, options);
        linked.or_else(|error| as_desktop.and_then(|units| dialect::link(&units, options).ok()).ok_or(error))
    };
    let last = units.last().map_or(Source::new(Path::new(""), ""), |unit| unit.source);
    for (index, (stage, sources)) in stages.iter().enumerate() {
        let first = *sources.first().ok_or_else(|| Error::about(last, "a stage has no source"))?;
        if stages[..index].iter().any(|(earlier, _)| earlier == stage) {
            return Err(Error::about(first, "the pipeline already has a shader of this stage"));
        }
    }

    std::thread::scope(|scope| {
        let worker = std::thread::Builder::new()
            .stack_size(STACK_BYTES)
            .spawn_scoped(scope, link)
            .map_err(|error| Error::about(last, format!("cannot start the GLSL front end: {error}")))?;
        worker.join().unwrap_or_else(|_| Err(Error::about(last, "the GLSL front end failed")))
    })
}
