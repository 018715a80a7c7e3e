//! WGSL to SPIR-V, through naga.

mod limits;
mod lines;

use super::batch::panic_message;
use super::selection::Selection;
use anyhow::{Context, Result, anyhow, bail, ensure};
use naga::back::{PipelineConstants, pipeline_constants, spv};
use naga::proc::{BoundsCheckPolicies, BoundsCheckPolicy};
use naga::valid::{Capabilities, ValidationFlags, Validator};
use naga::{EntryPoint, ImageClass, Module, Scalar, ScalarKind, ShaderStage, SourceLocation, Span, TypeInner};
use qpuc_compiler::{SpirvOptions, Stage};
use std::path::Path;

/// naga recurses along chains of operators and of `else if`s, which `limits` bounds to suit this.
const STACK_BYTES: usize = 256 << 20;

/// A module for each entry point that is chosen: the one named, or the first of the stage given, or else the first,
/// with the first of the other stage if it is a vertex or a fragment shader.
pub fn to_spirv(path: &Path, text: &str, selection: &Selection) -> Result<Vec<Vec<u8>>> {
    std::thread::scope(|scope| {
        let worker = std::thread::Builder::new().stack_size(STACK_BYTES);
        let worker = worker.spawn_scoped(scope, || translate(path, text, selection))?;
        worker
            .join()
            .unwrap_or_else(|panic| bail!("{}: the WGSL front end failed: {}", path.display(), panic_message(&panic)))
    })
}

fn translate(path: &Path, text: &str, selection: &Selection) -> Result<Vec<Vec<u8>>> {
    limits::check_text(path, text)?;
    let options = &selection.options();
    let place = |location: Option<SourceLocation>| match location {
        Some(location) => format!("{}:{}:{}", path.display(), location.line_number, location.line_position),
        None => path.display().to_string(),
    };
    let module = naga::front::wgsl::parse_str(text)
        .map_err(|error| anyhow!("{}: {}", place(error.location(text)), limits::explain(&error)))?;
    for (handle, ty) in module.types.iter() {
        let is_external = matches!(ty.inner, TypeInner::Image { class: ImageClass::External, .. });
        let span = Some(module.types.get_span(handle)).filter(Span::is_defined);
        ensure!(
            !is_external,
            "{}: texture_external is not supported; use texture_2d<f32>",
            place(span.map(|span| span.location(text)))
        );
    }
    let info = Validator::new(ValidationFlags::all(), Capabilities::all()).validate(&module).map_err(|error| {
        let innermost = error.spans().last().map(|(span, _)| span.location(text));
        anyhow::Error::new(error.into_inner()).context(place(innermost))
    })?;
    let write = |entry: &EntryPoint| {
        check_overrides(&module, selection)?;
        let constants = overrides(&module, options);
        let (module, info) =
            pipeline_constants::process_overrides(&module, &info, Some((entry.stage, &entry.name)), &constants)?;
        let pipeline = spv::PipelineOptions { shader_stage: entry.stage, entry_point: entry.name.clone() };
        let file_name = &path.to_string_lossy();
        let mut module = module.into_owned();
        let source_code = &lines::abridge(&mut module, text);
        let source = spv::DebugInfo { source_code, file_name, language: spv::SourceLanguage::WGSL };
        let options = spv::Options { debug_info: Some(source), ..writer_options() };
        let mut words = spv::write_vec(&module, &info, &options, Some(&pipeline))?;
        lines::restore(&mut words);
        Ok(words.into_iter().flat_map(u32::to_le_bytes).collect())
    };
    let entries = chosen(&module, options.entry_point(), selection.stage);
    let modules = entries.and_then(|entries| entries.into_iter().map(write).collect());
    modules.with_context(|| place(None))
}

fn chosen<'a>(module: &'a Module, name: Option<&str>, stage: Option<Stage>) -> Result<Vec<&'a EntryPoint>> {
    let entries = &module.entry_points;
    let first = entries.first().context("it has no entry point")?;
    if let Some(name) = name {
        let names: Vec<_> = entries.iter().map(|entry| entry.name.as_str()).collect();
        let named = entries.iter().find(|entry| entry.name == name);
        return Ok(vec![named.with_context(|| format!("it has no entry point `{name}`, only {}", names.join(", ")))?]);
    }
    if let Some(stage) = stage {
        let is_wanted = |entry: &&EntryPoint| match entry.stage {
            ShaderStage::Vertex => stage == Stage::Vertex,
            ShaderStage::Fragment => stage == Stage::Fragment,
            ShaderStage::Compute => stage == Stage::Compute,
            ShaderStage::Mesh => stage == Stage::Mesh,
            _ => false,
        };
        return Ok(vec![entries.iter().find(is_wanted).with_context(|| format!("it has no {stage} entry point"))?]);
    }
    let partner = entries.iter().find(|entry| {
        use ShaderStage::{Fragment, Vertex};
        matches!((first.stage, entry.stage), (Vertex, Fragment) | (Fragment, Vertex))
    });
    Ok([first].into_iter().chain(partner).collect())
}

/// They are gone from the SPIR-V, so they are checked here. [`overrides`] reads each value as 32 bits.
fn check_overrides(module: &Module, selection: &Selection) -> Result<()> {
    for (_, constant) in module.overrides.iter() {
        let Some(id) = constant.id else { continue };
        let is_float = module.types[constant.ty].inner.scalar_kind() == Some(ScalarKind::Float);
        selection.check_constant(qpuc_spirv::SpecConstant { id: id.into(), is_float, bits: 32 })?;
    }
    Ok(())
}

/// The values that the options give to `override`s that have an `@id`.
fn overrides(module: &Module, options: &SpirvOptions) -> PipelineConstants {
    let values = module.overrides.iter().filter_map(|(_, constant)| {
        let id = u32::from(constant.id?);
        let &(_, bits) = options.specialization().iter().rfind(|given| given.0 == id)?;
        let value = match module.types[constant.ty].inner {
            TypeInner::Scalar(Scalar { kind: ScalarKind::Float, .. }) => f32::from_bits(bits as u32).into(),
            TypeInner::Scalar(Scalar { kind: ScalarKind::Sint, .. }) => (bits as i32).into(),
            _ => f64::from(bits as u32),
        };
        Some((id.to_string(), value))
    });
    values.collect()
}

/// WGSL promises that indices stay in bounds and that workgroup memory starts as zeros.
fn writer_options() -> spv::Options<'static> {
    let restrict = BoundsCheckPolicy::Restrict;
    spv::Options {
        lang_version: (1, 3),
        flags: spv::WriterFlags::DEBUG | spv::WriterFlags::LABEL_VARYINGS | spv::WriterFlags::CLAMP_FRAG_DEPTH,
        bounds_check_policies: BoundsCheckPolicies {
            index: restrict,
            buffer: restrict,
            image_load: restrict,
            ..Default::default()
        },
        zero_initialize_workgroup_memory: spv::ZeroInitializeWorkgroupMemoryMode::Native,
        force_loop_bounding: false,
        ..spv::Options::default()
    }
}
