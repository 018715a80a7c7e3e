//! Shaders, and the one path by which they are compiled.

use super::{PipelineCache, dump};
use crate::device::Device;
use crate::entry::with_standard_floats;
use crate::error::{Error, Result};
use ash::vk;
use qpuc_compiler::{Compiler, Module, Pipeline, SpirvOptions, Stage, State};
use qpuc_driver::Resident;
use std::sync::Arc;

pub struct ShaderModule(pub Vec<u32>);

/// What an access out of bounds may do.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Bounds {
    Unchecked,
    /// It may reach some other part of its buffer.
    Harmless,
    /// It reads zeros and writes nothing.
    Exact,
}

#[derive(Clone, Copy)]
pub struct Robustness {
    pub buffers: Bounds,
    pub vertices: Bounds,
    /// If they are checked at all, it is exactly.
    pub images: bool,
}

impl Robustness {
    /// `stated` is the stage's own choice, or else its pipeline's. A null descriptor is one with no bytes or texels.
    pub fn new(device: &Device, stated: Option<&vk::PipelineRobustnessCreateInfoEXT<'_>>) -> Self {
        type Buffers = vk::PipelineRobustnessBufferBehaviorEXT;
        type Images = vk::PipelineRobustnessImageBehaviorEXT;
        let (features, stated) = (&device.features, stated.copied().unwrap_or_default());
        let bounds = |choice| match choice {
            Buffers::ROBUST_BUFFER_ACCESS_2 => Bounds::Exact,
            Buffers::ROBUST_BUFFER_ACCESS => Bounds::Harmless,
            Buffers::DEVICE_DEFAULT if features.robust_buffer_access2 => Bounds::Exact,
            Buffers::DEVICE_DEFAULT if features.robust_buffer_access => Bounds::Harmless,
            _ => Bounds::Unchecked,
        };
        let for_null = if features.null_descriptor { Bounds::Exact } else { Bounds::Unchecked };
        let buffers = bounds(stated.storage_buffers).max(bounds(stated.uniform_buffers)).max(for_null);
        let images = match stated.images {
            Images::DEVICE_DEFAULT => features.robust_image_access || features.robust_image_access2,
            choice => choice != Images::DISABLED,
        };
        Self { buffers, vertices: bounds(stated.vertex_inputs), images: images || features.null_descriptor }
    }
}

/// One stage of a pipeline.
#[derive(Clone)]
pub struct Shader {
    pub module: Arc<ShaderModule>,
    pub stage: Stage,
    pub options: SpirvOptions,
    pub robustness: Robustness,
}

impl Shader {
    /// `constants` are the ids and bits of specialisation constants.
    pub fn new(
        module: Arc<ShaderModule>,
        stage: vk::ShaderStageFlags,
        entry_point: &str,
        constants: &[(u32, u64)],
        robustness: Robustness,
    ) -> Result<Self> {
        let stage = match stage {
            vk::ShaderStageFlags::VERTEX => Stage::Vertex,
            vk::ShaderStageFlags::GEOMETRY => Stage::Geometry,
            vk::ShaderStageFlags::FRAGMENT => Stage::Fragment,
            vk::ShaderStageFlags::COMPUTE => Stage::Compute,
            _ => return Err(Error::refused(format!("the stage {stage:?} is not supported"))),
        };
        let options = SpirvOptions::default().with_stage(stage).with_entry_point(entry_point).with_fields(false);
        let options = constants.iter().fold(options, |options, &(id, bits)| options.with_specialization(id, bits));
        Ok(Self { module, stage, options, robustness })
    }
}

pub struct Compiled {
    pub resident: Resident,
    pub was_cached: bool,
}

/// Links the shaders for this state, unless the cache has them, and loads the result.
pub fn compile(
    device: &Device,
    cache: Option<&PipelineCache>,
    flags: vk::PipelineCreateFlags,
    shaders: &[Shader],
    state: State,
) -> Result<Compiled> {
    let buffers = shaders.iter().map(|shader| shader.robustness.buffers).max();
    let state = state
        .with_robust_buffer_access(buffers == Some(Bounds::Harmless))
        .with_robust_buffer_access2(buffers == Some(Bounds::Exact))
        .with_robust_image_access(shaders.iter().any(|shader| shader.robustness.images));
    let compiler = Compiler::new(device.chip.target).with_state(state);
    let key = compiler.link_key_words(shaders.iter().map(|shader| (&shader.module.0[..], &shader.options)));
    let kind = if shaders.iter().any(|shader| shader.stage == Stage::Compute) { "compute" } else { "graphics" };
    let name = format!("{kind}-{:012x}", key[..6].iter().fold(0, |digits, &byte| digits << 8 | u64::from(byte)));
    // Before the compile, so that a shader that is refused can be looked at.
    device.dump.iter().for_each(|folder| dump::shaders(folder, &name, shaders));

    let profiled = device.reports.profiles.as_ref().map(|profiles| profiles.note(&name, shaders));
    let shaders = profiled.as_deref().unwrap_or(shaders);

    let cached = cache.and_then(|cache| cache.get(&key));
    let was_cached = cached.is_some();
    let pipeline = match cached {
        Some(pipeline) => pipeline,
        None if flags.contains(vk::PipelineCreateFlags::FAIL_ON_PIPELINE_COMPILE_REQUIRED) => {
            return Err(vk::Result::PIPELINE_COMPILE_REQUIRED.into());
        }
        None => with_standard_floats(|| link(&compiler, shaders))
            .map_err(|error| Error::refused(format!("pipeline {name}: {error}")))?,
    };
    cache.filter(|_| !was_cached).inspect(|cache| cache.insert(key, pipeline.clone()));
    device.dump.iter().for_each(|folder| dump::listing(folder, &name, shaders, &pipeline));
    Ok(Compiled { resident: device.driver.load(pipeline, name)?, was_cached })
}

fn link(compiler: &Compiler, shaders: &[Shader]) -> std::result::Result<Pipeline, qpuc_compiler::Error> {
    let modules = shaders.iter().map(|shader| Module::from_spirv_words(&shader.module.0, &shader.options));
    compiler.link(modules.collect::<std::result::Result<Vec<_>, _>>()?)
}
