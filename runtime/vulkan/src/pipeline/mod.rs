//! Pipelines: from SPIR-V, through a cache and the compiler, to programs that stay in the GPU's memory.

mod cache;
mod dump;
mod executable;
mod graphics;
mod shader;

pub use cache::PipelineCache;
pub use dump::{file_name, save};
pub use executable::{describe, listing, statistics};
pub use graphics::{GraphicsPipeline, Recipe};
pub use shader::{Compiled, Robustness, Shader, ShaderModule, compile};

use crate::descriptor::PipelineLayout;
use crate::device::Device;
use crate::error::Result;
use ash::vk;
use qpuc_compiler::Program;
use qpuc_driver::Resident;
use std::sync::Arc;

pub enum Pipeline {
    Compute(Resident),
    Graphics(Arc<GraphicsPipeline>),
}

impl Pipeline {
    /// Also tells whether the cache had it.
    pub fn compute(
        device: &Device,
        cache: Option<&PipelineCache>,
        flags: vk::PipelineCreateFlags,
        layout: &PipelineLayout,
        shader: Shader,
    ) -> Result<(Self, bool)> {
        let state = layout.compile_state().with_dispatch_base(flags.contains(vk::PipelineCreateFlags::DISPATCH_BASE));
        let Compiled { resident, was_cached } = compile(device, cache, flags, &[shader], state)?;
        Ok((Self::Compute(resident), was_cached))
    }

    /// What Vulkan calls its executables.
    pub fn programs(&self) -> &[Program] {
        match self {
            Self::Compute(resident) => resident.pipeline().programs(),
            Self::Graphics(pipeline) => pipeline.likely.pipeline().programs(),
        }
    }
}
