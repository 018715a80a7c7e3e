//! Reading a shader's file, and taking GLSL and WGSL as far as SPIR-V.

use super::excerpt::{Excerpt, Quoted};
use super::input;
use super::object::Object;
use super::selection::{STAGES, Selection};
use anyhow::{Context, Result, bail, ensure};
use qpuc_compiler::{Module, Place, SpirvOptions, Stage, Target};
use qpuc_spirv::SpecConstant;
use std::path::{Path, PathBuf};

const SPIRV_MAGIC: u32 = 0x0723_0203;

pub enum Contents {
    Shaders {
        shaders: Vec<Shader>,
        includes: Vec<PathBuf>,
    },
    /// Compiled already.
    Object(Object),
}

pub struct Shader {
    /// Its file's, as messages give it.
    pub name: String,
    pub source: Source,
    /// The GLSL or WGSL that its line numbers refer to.
    pub text: Option<String>,
    /// The bits of its specialisation constants, by id.
    constants: Vec<(u32, u64)>,
}

/// A GLSL file that waits for the others of its pipeline.
#[cfg_attr(not(feature = "glsl"), expect(dead_code))]
struct Glsl {
    name: String,
    stage: Stage,
    text: String,
}

/// A shader in a form that the compiler reads.
pub enum Source {
    Spirv(Vec<u8>),
    Ir(String),
}

impl Shader {
    fn new(name: String, source: Source, text: Option<String>) -> Self {
        Self { name, source, text, constants: Vec::new() }
    }

    pub fn module(&self, options: SpirvOptions) -> Result<Module> {
        let options = self.constants.iter().fold(options, |options, &(id, bits)| options.with_specialization(id, bits));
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

enum Language {
    Spirv,
    Ir,
    Wgsl,
    Glsl(Stage),
}

/// Reads one pipeline's files. A WGSL or IR file may give several shaders, and an object must be alone.
pub fn read(paths: &[impl AsRef<Path>], selection: &Selection, target: Target) -> Result<Contents> {
    let (mut shaders, mut glsl, mut constants) = (Vec::new(), Vec::new(), Vec::new());
    for path in paths.iter().map(AsRef::as_ref) {
        let (name, bytes) = (input::name(path), input::read(path)?);
        if let Some(object) = Object::recognise(path, &bytes)? {
            ensure!(paths.len() == 1, "{name}: a program object cannot be linked with anything");
            return Ok(Contents::Object(object));
        }
        match language(path, &bytes, selection.stage).with_context(|| name.clone())? {
            Language::Spirv => shaders.push(Shader::new(name, Source::Spirv(bytes), None)),
            Language::Ir => {
                let parts = Module::split_text(&input::text(path, bytes)?).into_iter();
                shaders.extend(parts.map(|part| Shader::new(name.clone(), Source::Ir(part), None)));
            }
            Language::Wgsl => shaders.extend(from_wgsl(&name, &input::text(path, bytes)?, selection, &mut constants)?),
            Language::Glsl(stage) => glsl.push(Glsl { name, stage, text: input::text(path, bytes)? }),
        }
    }
    let includes = if glsl.is_empty() { Vec::new() } else { add_glsl(&mut shaders, glsl, selection, target)? };
    includes.iter().for_each(|path| super::files::protect(path));
    for shader in &mut shaders {
        constants.extend(shader.specialise(selection)?);
    }
    selection.constants.check_declared(&constants, &names(&shaders))?;
    Ok(Contents::Shaders { shaders, includes })
}

/// The shaders' files, for a message about them all.
pub fn names(shaders: &[Shader]) -> String {
    let mut names = Vec::from_iter(shaders.iter().map(|shader| shader.name.as_str()));
    names.dedup();
    names.join(", ")
}

/// The name decides, unless the contents are plainly SPIR-V or there is no name.
fn language(path: &Path, bytes: &[u8], stage: Option<Stage>) -> Result<Language> {
    let has = |text: &str| bytes.windows(text.len()).any(|window| window == text.as_bytes());
    let is_spirv = [SPIRV_MAGIC.to_le_bytes(), SPIRV_MAGIC.to_be_bytes()].iter().any(|magic| bytes.starts_with(magic));
    let is_piped = input::is_standard_stream(path);
    let extension = match input::extension(path).as_str() {
        _ if is_spirv => "spv".into(),
        _ if is_piped && has("qir 1") && !has("#version") => "qir".into(),
        _ if is_piped && ["@compute", "@vertex", "@fragment"].into_iter().any(has) => "wgsl".into(),
        _ if is_piped && (stage.is_some() || has("main(")) => String::new(),
        _ if is_piped => "qir".into(),
        "glsl" => input::extension(&path.with_extension("")),
        extension => extension.into(),
    };
    let named = STAGES.iter().find(|(_, names)| names[0] == extension).map(|&(stage, _)| stage);
    Ok(match (extension.as_str(), named.or(stage)) {
        ("spv", _) => Language::Spirv,
        ("qir", _) => Language::Ir,
        ("wgsl", _) => Language::Wgsl,
        (_, Some(stage)) => Language::Glsl(stage),
        _ if is_piped => bail!("give the stage of this GLSL with --stage"),
        _ => bail!(
            "the name does not say what this is; end it in .spv, .qir, .qpo, .wgsl or, for GLSL, one of .{}, or give \
             --stage",
            STAGES.map(|(_, names)| names[0]).join(" .")
        ),
    })
}

/// All stages go through the front end together, since OpenGL's are matched by name. Gives the files included.
#[cfg(feature = "glsl")]
fn add_glsl(
    shaders: &mut Vec<Shader>,
    files: Vec<Glsl>,
    selection: &Selection,
    target: Target,
) -> Result<Vec<PathBuf>> {
    let stage = |file: &Glsl| {
        let extension = STAGES.iter().find(|&&(own, _)| own == file.stage).map(|(_, names)| names[0]);
        extension.and_then(qpuc_glsl::Stage::from_extension).context("not a GLSL stage")
    };
    let units = Vec::from_iter(files.iter().map(|file| [qpuc_glsl::Source::new(Path::new(&file.name), &file.text)]));
    let stages =
        files.iter().zip(&units).map(|(file, unit)| Ok((stage(file)?, &unit[..]))).collect::<Result<Vec<_>>>()?;
    let mut macros = built_in_constants(target);
    macros.retain(|(name, _)| selection.defines.iter().all(|(given, _)| given != name));
    macros.extend_from_slice(&selection.defines);
    let defines = Vec::from_iter(macros.iter().map(|(name, value)| (name.as_str(), Some(value.as_str()))));
    let options = qpuc_glsl::Options {
        defines: &defines,
        include_dirs: &selection.include_dirs,
        lines: true,
        opengl: selection.opengl,
    };
    let qpuc_glsl::Linked { modules, includes } =
        qpuc_glsl::link(&stages, &options).map_err(|error| quote_glsl(&error, &files))?;
    for (Glsl { name, text, .. }, words) in files.into_iter().zip(modules) {
        let source = Source::Spirv(words.into_iter().flat_map(u32::to_le_bytes).collect());
        shaders.push(Shader::new(name, source, Some(text)));
    }
    Ok(includes)
}

#[cfg(feature = "glsl")]
fn quote_glsl(error: &qpuc_glsl::Error, files: &[Glsl]) -> anyhow::Error {
    let excerpt = |diagnostic: &qpuc_glsl::Diagnostic| {
        let (path, line) = (&diagnostic.path, diagnostic.line?);
        let excerpt = match files.iter().find(|file| Path::new(&file.name) == path) {
            Some(file) => Excerpt::line(&file.text, line)?,
            None if path.is_file() => Excerpt::line(&input::read_text(path).ok()?, line)?,
            None => return None,
        };
        Some(diagnostic.token().into_iter().fold(excerpt, Excerpt::narrowed))
    };
    super::excerpt::error(error, error.diagnostics.last().and_then(excerpt))
}

/// Macros for the constants of which glslang's own values would promise more than a GPU has.
#[cfg(feature = "glsl")]
fn built_in_constants(target: Target) -> Vec<(String, String)> {
    let limits = target.limits();
    let numbers = [
        ("VertexAttribs", limits.attributes),
        // `gl_FragData` has four elements at most.
        ("DrawBuffers", limits.color_targets.min(4)),
        ("VaryingFloats VaryingComponents VertexOutputComponents FragmentInputComponents", limits.varyings),
        ("VaryingVectors VertexOutputVectors FragmentInputVectors", limits.varyings / 4),
    ];
    let size = format!("ivec3({0}, {0}, 64)", limits.workgroup_invocations);
    let mut macros = vec![("gl_MaxComputeWorkGroupSize".to_owned(), size)];
    for (names, number) in numbers {
        macros.extend(names.split(' ').map(|name| (format!("gl_Max{name}"), number.to_string())));
    }
    macros
}

#[cfg(not(feature = "glsl"))]
fn add_glsl(_: &mut Vec<Shader>, files: Vec<Glsl>, _: &Selection, _: Target) -> Result<Vec<PathBuf>> {
    let Glsl { name, stage, .. } = &files[0];
    bail!("{name}: this qpuc was built without its `glsl` feature; give it this {stage} shader as SPIR-V")
}

/// Adds the file's overrides to `constants`.
#[cfg(feature = "wgsl")]
fn from_wgsl(name: &str, text: &str, selection: &Selection, constants: &mut Vec<SpecConstant>) -> Result<Vec<Shader>> {
    let stage = selection.stage.map(|stage| match stage {
        Stage::Vertex => qpuc_wgsl::Stage::Vertex,
        Stage::Fragment => qpuc_wgsl::Stage::Fragment,
        Stage::Compute => qpuc_wgsl::Stage::Compute,
        Stage::Mesh => qpuc_wgsl::Stage::Mesh,
        other => qpuc_wgsl::Stage::Other(other.to_string()),
    });
    let constant = |qpuc_wgsl::Override { id, name, is_float }| SpecConstant { id, name, is_float, bits: 32 };
    let override_bits = &|declared: &qpuc_wgsl::Override| match selection.constants.bits(&constant(declared.clone())) {
        Ok(bits) => Ok(bits.map(|bits| bits as u32)),
        Err(error) => Err(error.to_string()),
    };
    let given = selection.options();
    let options = qpuc_wgsl::Options { entry_point: given.entry_point(), stage, override_bits };
    let translated = qpuc_wgsl::to_spirv(Path::new(name), text, &options).map_err(|error| {
        let bytes = error.location.map(|place| place.offset as usize..(place.offset + place.length) as usize);
        super::excerpt::error(&error, bytes.and_then(|bytes| Excerpt::bytes(text, bytes)))
    })?;
    constants.extend(translated.overrides.into_iter().map(constant));
    let shader = |bytes| Shader::new(name.into(), Source::Spirv(bytes), Some(text.into()));
    Ok(translated.modules.into_iter().map(shader).collect())
}

#[cfg(not(feature = "wgsl"))]
fn from_wgsl(name: &str, _: &str, _: &Selection, _: &mut Vec<SpecConstant>) -> Result<Vec<Shader>> {
    bail!("{name}: this qpuc was built without its `wgsl` feature; give it SPIR-V")
}
