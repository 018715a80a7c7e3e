//! The texture and the sampler that a V3D lookup's config words name.

use qpuc_packets::table::{Record, Version};
use qpuc_packets::texture::{LookupConfig, SamplerState, TextureState};

use super::image::Image;
use crate::behaviour::Behaviour;
use crate::error::{Error, Result};
use crate::memory::Memory;

/// What a lookup's config words lead to. The TMU caches these for the length of a submit, and so do we.
pub(crate) struct Setup {
    pub config: LookupConfig,
    pub image: Image,
    pub sampler: Option<SamplerState>,
}

/// The config words, and the number of dimensions.
pub(crate) type SetupKey = ([u32; 3], usize);

impl Setup {
    pub fn read(version: Version, memory: &Memory, (words, dimensions): SetupKey) -> Result<Self> {
        let config = LookupConfig::unpack(version, words.map(u32::to_le_bytes).as_flattened())?;
        let state: TextureState = memory.record(version, config.texture)?;
        let sampler: Option<SamplerState> =
            (config.sampler != 0).then(|| memory.record(version, config.sampler)).transpose()?;
        if state.first_level > state.last_level {
            return Err(Error::invalid("a texture's first level is beyond its last"));
        }
        if sampler.is_some_and(|sampler| sampler.anisotropic) {
            return Err(Error::unsupported("anisotropic filtering"));
        }
        if !config.wide_results && config.words > 3 {
            return Err(Error::rule("TM9", "a lookup with 16-bit results asks for more than two words"));
        }
        let image = Image {
            layout: state.texture_type.layout(),
            dimensions,
            levels: state.levels(dimensions).take(state.last_level as usize + 1).collect(),
            srgb: state.srgb && !sampler.is_some_and(|sampler| sampler.srgb_disabled),
            reverses_texels: Behaviour::of(version).reverses_texels,
            state,
        };
        Ok(Self { config, image, sampler })
    }
}
