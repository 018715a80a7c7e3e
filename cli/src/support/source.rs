//! Reading a shader's file, and taking GLSL and WGSL as far as SPIR-V.

use super::excerpt::{Excerpt, Quoted};
#[cfg(feature = "glsl")]
use super::glsl::add as add_glsl;
use super::input;
use super::object::Object;
use super::selection::{STAGES, Selection, stage_named};
use anyhow::{Context, Result, ensure};
use qpuc_compiler::{Module, Place, SpirvOptions, Stage, Target};
use qpuc_spirv::SpecConstant;
use std::path::{Path, PathBuf};
use std::sync::Arc;

const SPIRV_MAGIC: u32 = 0x0723_0203;
/// How many of one module's entry points are taken at once. Each reads the whole module.
const MAX_ENTRIES: usize = 1024;

pub enum Contents {
    Shaders(Shaders),
    /// Compiled already.
    Object(Object),
}

#[derive(Default)]
pub struct Shaders {
    pub shaders: Vec<Shader>,
    pub includes: Vec<PathBuf>,
    /// The name and default of each `#pragma parameter`.
    pub parameters: Vec<(String, f32)>,
}

pub struct Shader {
    /// Its file's, as messages give it.
    pub name: String,
    pub source: Source,
    /// The GLSL or WGSL that its line numbers refer to.
    pub text: Option<String>,
    /// If it is WGSL, the names that its file takes from outside.
    pub wgsl_names: Option<Arc<[String]>>,
    /// These choose its entry point.
    pub entry: Option<String>,
    stage: Option<Stage>,
    /// The bits of its specialisation constants, by id.
    constants: Vec<(u32, u64)>,
}

impl Shader {
    pub fn new(name: &str, source: Source, text: Option<&str>) -> Self {
        Self {
            name: name.into(),
            source,
            text: text.map(String::from),
            wgsl_names: None,
            entry: None,
            stage: None,
            constants: Vec::new(),
        }
    }

    pub fn with_entry(self, entry: Option<&str>) -> Self {
        Self { entry: entry.map(String::from), ..self }
    }

    pub fn module(&self, options: SpirvOptions) -> Result<Module> {
        let options = self.constants.iter().fold(options, |options, &(id, bits)| options.with_specialization(id, bits));
        let options = self.entry.iter().fold(options, SpirvOptions::with_entry_point);
        let options = self.stage.into_iter().fold(options, SpirvOptions::with_stage);
        let module = match &self.source {
            Source::Spirv(bytes) => Module::from_spirv_with(bytes, &options),
            Source::Ir(text) => Module::from_text(text),
        };
        module.map_err(|error| self.blame(error))
    }

    /// The error with this shader's file, and the line that it is about.
    pub fn blame(&self, error: qpuc_compiler::Error) -> anyhow::Error {
        let excerpt = match (error.place(), &self.source, &self.text) {
            (Some(Place::Text { line, column }), Source::Ir(text), _) => {
                Excerpt::column(text, line as usize, column as usize)
            }
            (Some(Place::Line(line)), _, Some(text)) => Excerpt::line(text, line as usize),
            _ => None,
        };
        anyhow::Error::new(error).context(Quoted { words: self.name.clone(), excerpt })
    }

    /// Takes the values that `--spec` gives it, and says which constants it has.
    fn specialise(&mut self, selection: &Selection) -> Result<Vec<SpecConstant>> {
        let declared = match &self.source {
            Source::Spirv(bytes) if !selection.constants.is_empty() => qpuc_spirv::spec_constants(bytes),
            _ => Vec::new(),
        };
        for constant in &declared {
            let bits = selection.constants.bits(constant).with_context(|| self.name.clone())?;
            self.constants.extend(constant.id.zip(bits));
        }
        Ok(declared)
    }
}

/// A file that can only be GLSL, which waits for the others of its pipeline.
#[cfg_attr(not(feature = "glsl"), expect(dead_code))]
pub struct Glsl {
    pub name: String,
    pub text: String,
    /// Whether its name says so, and the stage that its name gives.
    pub is_glsl: bool,
    pub named: Option<Stage>,
    /// What the options choose.
    pub stages: Vec<Stage>,
    pub entry: Option<String>,
}

impl Glsl {
    pub fn why_no_stage(&self) -> String {
        if self.is_glsl {
            "it has no `main`, no `mainImage` and no `#pragma stage`; if one is made or included, give --stage".into()
        } else if self.name == input::name(Path::new("-")) {
            "give the stage of this GLSL with --stage".into()
        } else {
            format!(
                "the name does not say what this is; end it in .spv, .qir, .qpo, .wgsl or, for GLSL, one of .glsl .{}, \
                 or give --stage",
                STAGES.map(|(_, names)| names[0]).join(" .")
            )
        }
    }
}

/// A shader in a form that the compiler reads.
pub enum Source {
    Spirv(Arc<[u8]>),
    Ir(String),
}

/// Reads one pipeline's files. A file may give several shaders, and an object must be alone.
pub fn read(paths: &[impl AsRef<Path>], selection: &Selection, target: Target) -> Result<Contents> {
    let (mut read, mut glsl, mut constants) = (Shaders::default(), Vec::new(), Vec::new());
    for (index, path) in paths.iter().map(AsRef::as_ref).enumerate() {
        let (name, bytes, own) = (input::name(path), input::read(path)?, selection.for_input(index, paths.len()));
        if let Some(object) = Object::recognise(path, &bytes)? {
            ensure!(paths.len() == 1, "{name}: a program object cannot be linked with anything");
            return Ok(Contents::Object(object));
        }
        match extension(path, &bytes, !own.stage.is_empty()).as_str() {
            "spv" => read.shaders.extend(from_spirv(&name, &bytes.into(), &own)?),
            "qir" => {
                let parts = Module::split_text(&input::text(path, bytes)?).into_iter();
                read.shaders.extend(parts.map(|part| Shader::new(&name, Source::Ir(part), None)));
            }
            "wgsl" => read.shaders.extend(from_wgsl(&name, &input::text(path, bytes)?, &own, &mut constants)?),
            other => {
                let (text, named) = (input::lossy_text(&bytes), stage_named(other));
                // An option that is shared with other inputs is meant for those that need it.
                let is_meant = |given: usize| paths.len() == 1 || given == paths.len();
                let entry = own.entry.first().filter(|_| is_meant(selection.entry.len())).cloned();
                let stages = if named.is_none() || is_meant(selection.stage.len()) { own.stage } else { Vec::new() };
                let is_glsl = named.is_some() || matches!(other, "glsl" | "slang");
                glsl.push(Glsl { name, text, is_glsl, named, stages, entry });
            }
        }
    }
    if !glsl.is_empty() {
        add_glsl(&mut read, &glsl, selection, target)?;
    }
    read.includes.iter().for_each(|path| super::files::protect(path));
    for shader in &mut read.shaders {
        constants.extend(shader.specialise(selection)?);
    }
    selection.constants.check_declared(&constants, &names(&read.shaders))?;
    Ok(Contents::Shaders(read))
}

/// The shaders' files, for a message about them all.
pub fn names(shaders: &[Shader]) -> String {
    let mut names = Vec::from_iter(shaders.iter().map(|shader| shader.name.as_str()));
    names.dedup();
    names.join(", ")
}

/// The extension that says what a file holds: its own, unless the contents are plainly SPIR-V or there is no name.
fn extension(path: &Path, bytes: &[u8], has_stage: bool) -> String {
    let has = |text: &str| bytes.windows(text.len()).any(|window| window == text.as_bytes());
    let is_spirv = [SPIRV_MAGIC.to_le_bytes(), SPIRV_MAGIC.to_be_bytes()].iter().any(|magic| bytes.starts_with(magic));
    let (is_piped, inner) = (input::is_standard_stream(path), input::extension(&path.with_extension("")));
    match input::extension(path).as_str() {
        _ if is_spirv => "spv".into(),
        _ if is_piped && has("qir 1") && !has("#version") => "qir".into(),
        _ if is_piped && ["@compute", "@vertex", "@fragment"].into_iter().any(has) => "wgsl".into(),
        _ if is_piped && (has_stage || has("main(") || has("mainImage")) => String::new(),
        _ if is_piped => "qir".into(),
        "glsl" if stage_named(&inner).is_some() => inner,
        extension => extension.into(),
    }
}

/// The chosen entry points of a module, or else its first or all.
fn from_spirv(name: &str, bytes: &Arc<[u8]>, selection: &Selection) -> Result<Vec<Shader>> {
    let shader = |entry: Option<&str>, stage| Shader {
        stage,
        ..Shader::new(name, Source::Spirv(bytes.clone()), None).with_entry(entry)
    };
    let mut shaders = Vec::from_iter(selection.entries()?.into_iter().map(|(entry, stage)| shader(entry, stage)));
    if shaders.is_empty() && selection.takes_all {
        let all = Module::spirv_entry_points(bytes);
        ensure!(
            all.len() <= MAX_ENTRIES,
            "{name}: {} entry points exceed the limit of {MAX_ENTRIES}; give --entry",
            all.len()
        );
        shaders.extend(all.iter().map(|(entry, stage)| shader(Some(entry), Some(*stage))));
    }
    Ok(if shaders.is_empty() { vec![shader(None, None)] } else { shaders })
}

#[cfg(not(feature = "glsl"))]
fn add_glsl(_: &mut Shaders, files: &[Glsl], _: &Selection, _: Target) -> Result<()> {
    let file @ Glsl { name, .. } = &files[0];
    ensure!(file.is_glsl || !file.stages.is_empty(), "{name}: {}", file.why_no_stage());
    anyhow::bail!("{name}: this qpuc was built without its `glsl` feature; give it SPIR-V")
}

/// Adds the file's overrides to `constants`.
#[cfg(feature = "wgsl")]
fn from_wgsl(name: &str, text: &str, selection: &Selection, constants: &mut Vec<SpecConstant>) -> Result<Vec<Shader>> {
    let front_end_stage = |stage| match stage {
        Stage::Vertex => qpuc_wgsl::Stage::Vertex,
        Stage::Fragment => qpuc_wgsl::Stage::Fragment,
        Stage::Compute => qpuc_wgsl::Stage::Compute,
        Stage::Mesh => qpuc_wgsl::Stage::Mesh,
        other => qpuc_wgsl::Stage::Other(other.to_string()),
    };
    let entries = selection.entries()?.into_iter().map(|(name, stage)| (name, stage.map(front_end_stage)));
    let constant = |qpuc_wgsl::Override { id, name, is_float }| SpecConstant { id, name, is_float, bits: 32 };
    let override_bits = &|declared: &qpuc_wgsl::Override| match selection.constants.bits(&constant(declared.clone())) {
        Ok(bits) => Ok(bits.map(|bits| bits as u32)),
        Err(error) => Err(error.to_string()),
    };
    let options =
        qpuc_wgsl::Options { entries: &Vec::from_iter(entries), takes_all: selection.takes_all, override_bits };
    let translated = qpuc_wgsl::to_spirv(Path::new(name), text, &options).map_err(|error| {
        let bytes = error.location.map(|place| place.offset as usize..(place.offset + place.length) as usize);
        super::excerpt::error(&error, bytes.and_then(|bytes| Excerpt::bytes(text, bytes)))
    })?;
    constants.extend(translated.overrides.into_iter().map(constant));
    let names = Arc::<[String]>::from(translated.names);
    let shader = |(entry, bytes): (String, Vec<u8>)| Shader {
        wgsl_names: Some(names.clone()),
        ..Shader::new(name, Source::Spirv(bytes.into()), Some(text)).with_entry(Some(&entry))
    };
    Ok(translated.modules.into_iter().map(shader).collect())
}

#[cfg(not(feature = "wgsl"))]
fn from_wgsl(name: &str, _: &str, _: &Selection, _: &mut Vec<SpecConstant>) -> Result<Vec<Shader>> {
    anyhow::bail!("{name}: this qpuc was built without its `wgsl` feature; give it SPIR-V")
}
