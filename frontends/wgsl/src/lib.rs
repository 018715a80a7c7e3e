//! Internal to qpuc, with no stable interface: WGSL to SPIR-V, through naga.

mod error;
mod limits;
mod lines;
mod options;

pub use error::{Cause, Error};
pub use options::{Options, Override, Stage};

use naga::back::{PipelineConstants, pipeline_constants, spv};
use naga::proc::{BoundsCheckPolicies, BoundsCheckPolicy};
use naga::valid::{Capabilities, ModuleInfo, ValidationFlags, Validator};
use naga::{EntryPoint, ImageClass, Module, Scalar, ScalarKind, ShaderStage, Span, TypeInner};
use std::path::Path;

/// naga recurses along chains of operators and of `else if`s, which `limits` bounds to suit this.
const STACK_BYTES: usize = 256 << 20;

/// A module for each entry point that is chosen: the one named, or the first of the stage given, or else the first,
/// with the first of the other stage if it is a vertex or a fragment shader.
pub fn to_spirv(path: &Path, text: &str, options: &Options<'_>) -> Result<Vec<Vec<u8>>, Error> {
    let failed = |message: &str| Cause::Failed(message.into()).in_file(path);
    std::thread::scope(|scope| {
        let worker = std::thread::Builder::new().stack_size(STACK_BYTES);
        let worker = worker.spawn_scoped(scope, || translate(path, text, options));
        worker.map_err(|error| failed(&error.to_string()))?.join().unwrap_or_else(|panic| {
            let message = panic.downcast_ref::<String>().map(String::as_str).or(panic.downcast_ref().copied());
            Err(failed(message.unwrap_or("no message")))
        })
    })
}

fn read(path: &Path, text: &str) -> Result<(Module, ModuleInfo), Error> {
    limits::check_text(path, text)?;
    let module = naga::front::wgsl::parse_str(text)
        .map_err(|error| Cause::Syntax(limits::explain(&error).into()).at(path, error.location(text)))?;
    for (handle, ty) in module.types.iter() {
        if matches!(ty.inner, TypeInner::Image { class: ImageClass::External, .. }) {
            let span = Some(module.types.get_span(handle)).filter(Span::is_defined);
            return Err(Cause::ExternalTexture.at(path, span.map(|span| span.location(text))));
        }
    }
    let info = Validator::new(ValidationFlags::all(), Capabilities::all()).validate(&module).map_err(|error| {
        let innermost = error.spans().last().map(|(span, _)| span.location(text));
        Cause::Invalid(error.into_inner().into()).at(path, innermost)
    })?;
    Ok((module, info))
}

fn translate(path: &Path, text: &str, options: &Options<'_>) -> Result<Vec<Vec<u8>>, Error> {
    let (module, info) = read(path, text)?;
    let write = |entry: &EntryPoint| {
        check_overrides(&module, options)?;
        let constants = overrides(&module, options);
        let (module, info) =
            pipeline_constants::process_overrides(&module, &info, Some((entry.stage, &entry.name)), &constants)
                .map_err(Box::new)?;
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
    let modules = chosen(&module, options).and_then(|entries| entries.into_iter().map(write).collect());
    modules.map_err(|cause| cause.in_file(path))
}

fn chosen<'a>(module: &'a Module, options: &Options<'_>) -> Result<Vec<&'a EntryPoint>, Cause> {
    let entries = &module.entry_points;
    let first = entries.first().ok_or(Cause::NoEntryPoint)?;
    if let Some(name) = options.entry_point {
        let others = entries.iter().map(|entry| entry.name.clone()).collect();
        let named = entries.iter().find(|entry| entry.name == name);
        return Ok(vec![named.ok_or_else(|| Cause::NoEntryPointNamed { name: name.into(), others })?]);
    }
    if let Some(stage) = &options.stage {
        let is_wanted = |entry: &&EntryPoint| match entry.stage {
            ShaderStage::Vertex => *stage == Stage::Vertex,
            ShaderStage::Fragment => *stage == Stage::Fragment,
            ShaderStage::Compute => *stage == Stage::Compute,
            ShaderStage::Mesh => *stage == Stage::Mesh,
            _ => false,
        };
        return Ok(vec![entries.iter().find(is_wanted).ok_or_else(|| Cause::NoEntryPointFor(stage.clone()))?]);
    }
    let partner = entries.iter().find(|entry| {
        use ShaderStage::{Fragment, Vertex};
        matches!((first.stage, entry.stage), (Vertex, Fragment) | (Fragment, Vertex))
    });
    Ok([first].into_iter().chain(partner).collect())
}

fn check_overrides(module: &Module, options: &Options<'_>) -> Result<(), Cause> {
    for (_, constant) in module.overrides.iter() {
        let Some(id) = constant.id else { continue };
        let is_float = module.types[constant.ty].inner.scalar_kind() == Some(ScalarKind::Float);
        (options.check_override)(Override { id: id.into(), is_float }).map_err(Cause::RefusedValue)?;
    }
    Ok(())
}

/// The values that the options give to `override`s that have an `@id`.
fn overrides(module: &Module, options: &Options<'_>) -> PipelineConstants {
    let values = module.overrides.iter().filter_map(|(_, constant)| {
        let id = u32::from(constant.id?);
        let &(_, bits) = options.specialisation.iter().rfind(|given| given.0 == id)?;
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
