//! Taking a pipeline's GLSL files as far as SPIR-V.

use super::excerpt::{self, Excerpt};
use super::input;
use super::selection::{STAGES, Selection};
use super::source::{Glsl, Shader, Shaders, Source};
use anyhow::{Context, Result, bail, ensure};
use qpuc_compiler::{Stage, Target};
use qpuc_glsl::{Family, Linked, Options, Parameter, Shape};
use std::path::Path;

/// One stage of a file, as a driver would be given it.
struct Unit<'a> {
    file: &'a Glsl,
    stage: qpuc_glsl::Stage,
    text: String,
}

/// All stages go through the front end together, since OpenGL's are matched by name.
pub fn add(to: &mut Shaders, files: &[Glsl], selection: &Selection, target: Target) -> Result<()> {
    let mut macros = built_in_constants(target);
    macros.retain(|(name, _)| selection.defines.iter().all(|(given, _)| given != name));
    macros.extend_from_slice(&selection.defines);
    let defines = Vec::from_iter(macros.iter().map(|(name, value)| (name.as_str(), Some(value.as_str()))));
    let family = if target == Target::Vc4 { Family::Vc4 } else { Family::V3d };
    let options = Options {
        defines: &defines,
        include_dirs: &selection.include_dirs,
        lines: true,
        opengl: selection.opengl,
        family,
    };
    let mut units = Vec::new();
    for file in files {
        units.extend(units_of(file, &options, to)?.into_iter().map(|(stage, text)| Unit { file, stage, text }));
    }
    let sources = Vec::from_iter(units.iter().map(|it| [qpuc_glsl::Source::new(Path::new(&it.file.name), &it.text)]));
    let stages = Vec::from_iter(units.iter().zip(&sources).map(|(unit, source)| (unit.stage, &source[..])));
    let Linked { modules, includes, .. } = qpuc_glsl::link(&stages, &options).map_err(|error| quote(&error, files))?;
    let parameters = Vec::from_iter(to.parameters.iter().cloned().map(|(name, default)| Parameter { name, default }));
    for (Unit { file, .. }, mut words) in units.iter().zip(modules) {
        if !parameters.is_empty() {
            qpuc_glsl::declare_defaults(&mut words, &parameters);
        }
        let source = Source::Spirv(words.into_iter().flat_map(u32::to_le_bytes).collect());
        to.shaders.push(Shader::new(&file.name, source, Some(&file.text)).with_entry(file.entry.as_deref()));
    }
    to.includes.extend(includes);
    Ok(())
}

/// The chosen stages of a file. What else its shape holds goes to `to`.
fn units_of(file: &Glsl, options: &Options<'_>, to: &mut Shaders) -> Result<Vec<(qpuc_glsl::Stage, String)>> {
    let Glsl { name, text, .. } = file;
    let named = file.named.map(front_end_stage).transpose()?;
    let chosen = file.stages.iter().copied().map(front_end_stage).collect::<Result<Vec<_>>>()?;
    let shape = qpuc_glsl::shape(qpuc_glsl::Source::new(Path::new(name), text), named, options);
    let shape = shape.map_err(|error| quote(&error, std::slice::from_ref(file)))?;
    // A plain shader of another stage may share a header that tests `VERTEX`.
    let is_other = |stage| matches!(stage, qpuc_glsl::Stage::Compute | qpuc_glsl::Stage::Geometry);
    let is_other =
        matches!(chosen[..], [stage] if is_other(stage)) && qpuc_glsl::likely_stage(text).is_some_and(is_other);
    let has_stage = |shape: &Shape| shape.units.iter().any(|(own, _)| chosen.contains(own));
    let Some(Shape { mut units, parameters, includes }) = shape.filter(|shape| !is_other || has_stage(shape)) else {
        to.parameters.extend(qpuc_glsl::declared_parameters(text).map(|it| (it.name, it.default)));
        ensure!(chosen.len() <= 1, "{name}: it holds one shader, but --stage gives it {} stages", chosen.len());
        if let (Some(own), [given]) = (file.named, &file.stages[..]) {
            ensure!(
                own == *given,
                "{name}: its name says that it is a {own} shader, and --stage that it is a {given} one"
            );
        }
        let stage =
            named.or(chosen.first().copied()).or_else(|| qpuc_glsl::likely_stage(text).filter(|_| file.is_glsl));
        return Ok(vec![(stage.with_context(|| format!("{name}: {}", file.why_no_stage()))?, text.clone())]);
    };
    for (stage, given) in chosen.iter().zip(&file.stages) {
        if units.iter().all(|(own, _)| own != stage) {
            bail!("{name}: it has no {given} shader");
        }
    }
    units.retain(|(stage, _)| chosen.is_empty() || chosen.contains(stage));
    to.parameters.extend(parameters.into_iter().map(|parameter| (parameter.name, parameter.default)));
    to.includes.extend(includes);
    Ok(units)
}

fn quote(error: &qpuc_glsl::Error, files: &[Glsl]) -> anyhow::Error {
    let excerpt = |diagnostic: &qpuc_glsl::Diagnostic| {
        let (path, line) = (&diagnostic.path, diagnostic.line?);
        let excerpt = match files.iter().find(|file| Path::new(&file.name) == path) {
            Some(file) => Excerpt::line(&file.text, line).or_else(|| Excerpt::end(&file.text, line))?,
            None if path.is_file() => Excerpt::line(&input::lossy_text(&input::read(path).ok()?), line)?,
            None => return None,
        };
        Some(diagnostic.token().into_iter().fold(excerpt, Excerpt::narrowed))
    };
    excerpt::error(error, error.diagnostics.last().and_then(excerpt))
}

fn front_end_stage(stage: Stage) -> Result<qpuc_glsl::Stage> {
    let extension = STAGES.iter().find(|&&(own, _)| own == stage).map(|(_, names)| names[0]);
    extension.and_then(qpuc_glsl::Stage::from_extension).context("not a GLSL stage")
}

/// Macros for the constants of which glslang's own values would promise more than a GPU has.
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
