//! Internal to qpuc, with no stable interface: WGSL to SPIR-V, through naga.

mod error;
mod explain;
mod limits;
mod lines;
mod options;
mod overrides;
mod pointers;

pub use error::{Cause, Error};
pub use options::{Options, Override, Stage};

use naga::back::spv;
use naga::proc::{BoundsCheckPolicies, BoundsCheckPolicy};
use naga::valid::{Capabilities, ModuleInfo, ValidationFlags, Validator};
use naga::{Block, EntryPoint, ImageClass, Module, ShaderStage, Statement, TypeInner};
use std::path::Path;

/// naga recurses along chains of operators and of `else if`s, which `limits` bounds to suit this.
const STACK_BYTES: usize = 256 << 20;

pub struct Translated {
    /// The name and the SPIR-V of each entry point that was chosen.
    pub modules: Vec<(String, Vec<u8>)>,
    pub overrides: Vec<Override>,
    /// Of the resources, structures' members and entry points' parameters. A module has only those that it uses.
    pub names: Vec<String>,
}

/// A module for each entry point that is chosen. By default that is the first, with the first of the other stage if it is
/// a vertex or a fragment shader.
pub fn to_spirv(path: &Path, text: &str, options: &Options<'_>) -> Result<Translated, Error> {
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
    let mut module = naga::front::wgsl::parse_str(text).map_err(|error| {
        Cause::Refused(explain::syntax(&error)).at(path, text, error.labels().next().map(|(span, _)| span))
    })?;
    for (handle, variable) in module.global_variables.iter() {
        if matches!(module.types[variable.ty].inner, TypeInner::Image { class: ImageClass::External, .. }) {
            return Err(Cause::ExternalTexture.at(path, text, Some(module.global_variables.get_span(handle))));
        }
    }
    let validate = |module: &Module| {
        Validator::new(ValidationFlags::all(), Capabilities::all()).validate(module).map_err(|error| {
            let innermost = error.spans().last().map(|&(span, _)| span);
            Cause::Refused(explain::invalid(&error, module, text)).at(path, text, innermost)
        })
    };
    let info = validate(&module)?;
    let changed = pointers::copy_parts(&mut module, &info);
    let changed = changed.map_err(|pointers::Aliased(call)| Cause::Aliased.at(path, text, Some(call)))?;
    let info = if changed { validate(&module)? } else { info };
    Ok((module, info))
}

fn translate(path: &Path, text: &str, options: &Options<'_>) -> Result<Translated, Error> {
    let (module, info) = read(path, text)?;
    let write = |entry: &EntryPoint| {
        let (mut module, info) = overrides::settle((path, text), (&module, &info), entry, options)?;
        let pipeline = spv::PipelineOptions { shader_stage: entry.stage, entry_point: entry.name.clone() };
        let file_name = &path.to_string_lossy();
        let source_code = &lines::abridge(&mut module, text);
        let source = spv::DebugInfo { source_code, file_name, language: spv::SourceLanguage::WGSL };
        let options = spv::Options { debug_info: Some(source), ..writer_options() };
        let words = spv::write_vec(&module, &info, &options, Some(&pipeline));
        let mut words = words.map_err(|error| Cause::Writing(error).in_file(path))?;
        lines::restore(&mut words);
        Ok((entry.name.clone(), words.into_iter().flat_map(u32::to_le_bytes).collect()))
    };
    let entries = chosen(&module, options).map_err(|cause| cause.in_file(path))?;
    let modules = entries.into_iter().map(write).collect::<Result<_, _>>()?;
    Ok(Translated { modules, overrides: overrides::declared(&module).collect(), names: names(&module) })
}

fn names(module: &Module) -> Vec<String> {
    let resources = module.global_variables.iter().filter(|(_, it)| it.binding.is_some()).map(|(_, it)| &it.name);
    let members = module.types.iter().flat_map(|(_, ty)| match &ty.inner {
        TypeInner::Struct { members, .. } => &members[..],
        _ => &[],
    });
    let parameters = module.entry_points.iter().flat_map(|entry| &entry.function.arguments).map(|it| &it.name);
    resources.chain(members.map(|it| &it.name)).chain(parameters).flatten().cloned().collect()
}

fn chosen<'a>(module: &'a Module, options: &Options<'_>) -> Result<Vec<&'a EntryPoint>, Cause> {
    let entries = &module.entry_points;
    let first = entries.first().ok_or(Cause::NoEntryPoint)?;
    if !options.entries.is_empty() {
        return options.entries.iter().map(|(name, stage)| find_entry(entries, *name, stage.as_ref())).collect();
    }
    if options.takes_all {
        return Ok(entries.iter().collect());
    }
    let partner = entries.iter().find(|entry| {
        use ShaderStage::{Fragment, Vertex};
        matches!((first.stage, entry.stage), (Vertex, Fragment) | (Fragment, Vertex))
    });
    Ok([first].into_iter().chain(partner).collect())
}

fn find_entry<'a>(
    entries: &'a [EntryPoint],
    name: Option<&str>,
    stage: Option<&Stage>,
) -> Result<&'a EntryPoint, Cause> {
    let of_stage = entries.iter().filter(|entry| {
        stage.is_none_or(|stage| match entry.stage {
            ShaderStage::Vertex => *stage == Stage::Vertex,
            ShaderStage::Fragment => *stage == Stage::Fragment,
            ShaderStage::Compute => *stage == Stage::Compute,
            ShaderStage::Mesh => *stage == Stage::Mesh,
            _ => false,
        })
    });
    let others = Vec::from_iter(of_stage.clone().map(|entry| entry.name.clone()));
    of_stage.into_iter().find(|entry| name.is_none_or(|name| entry.name == name)).ok_or_else(|| match (name, stage) {
        (Some(name), _) if !others.is_empty() => Cause::NoEntryPointNamed { name: name.into(), others },
        (_, Some(stage)) => Cause::NoEntryPointFor(stage.clone()),
        _ => Cause::NoEntryPoint,
    })
}

fn inner_blocks(statement: &mut Statement) -> Vec<&mut Block> {
    match statement {
        Statement::Block(inner) => vec![inner],
        Statement::If { accept, reject, .. } => vec![accept, reject],
        Statement::Loop { body, continuing, .. } => vec![body, continuing],
        Statement::Switch { cases, .. } => cases.iter_mut().map(|case| &mut case.body).collect(),
        _ => Vec::new(),
    }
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
