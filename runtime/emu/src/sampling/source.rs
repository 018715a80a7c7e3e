//! Where filtering gets its texels.

use std::ops::Range;

use qpuc_packets::texture::SamplerState;

use crate::cycles::Cache;
use crate::error::Result;
use crate::memory::Memory;
use crate::vector::TrackedWord;

/// Memory as a lookup reads it: through the modelled cache.
pub(crate) struct CachedMemory<'a> {
    pub memory: &'a Memory,
    pub cache: &'a mut Cache,
}

/// Red, green, blue and alpha: each an f32, or an integer if the format has integers.
pub(crate) type Texel = [TrackedWord; 4];

pub(crate) const UNDEFINED_TEXEL: Texel = [TrackedWord::UNDEFINED; 4];

/// A texel's place in its image.
#[derive(Clone, Copy)]
pub(crate) struct TexelLocation {
    pub position: [u32; 3],
    pub layer: u32,
    pub level: usize,
}

/// An image, as filtering sees it.
pub(crate) trait Texels {
    fn dimensions(&self) -> usize;
    /// The levels that a lookup may read.
    fn levels(&self) -> Range<usize>;
    fn size(&self, level: usize) -> [u32; 3];
    /// The texel at `place`, or with none the border.
    fn texel(&self, place: Option<TexelLocation>, sampler: &SamplerState, source: &mut CachedMemory) -> Result<Texel>;

    fn check_filterable(&self) -> Result {
        Ok(())
    }

    /// What a comparison makes of its reference.
    fn reference(&self, given: f32) -> f32 {
        given
    }

    /// The level of detail of a quad, from the positions of its first three lanes.
    fn implicit_lod(&self, [origin, across, down]: [[f32; 3]; 3]) -> f32 {
        let size = self.size(self.levels().start);
        let squared_step = |to: [f32; 3]| -> f32 {
            (0..self.dimensions()).map(|axis| ((to[axis] - origin[axis]) * size[axis] as f32).powi(2)).sum()
        };
        0.5 * squared_step(across).max(squared_step(down)).log2()
    }
}
