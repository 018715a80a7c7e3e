//! The words that configure a texture lookup, which it takes from the uniform stream.

use super::job::MAX_SIZE;
use super::tiling::{Level, Surface, Tiling, levels};
use crate::table::{bit, bits, field_enums, records, top};

field_enums! {
    /// A texel format. The compressed, YUV, signed, float and sub-byte ones are not supported.
    pub enum TextureType {
        Rgba8888 = 0, Rgbx8888 = 1, Rgba4444 = 2, Rgba5551 = 3, Rgb565 = 4, Luminance = 5, Alpha = 6, LuminanceAlpha = 7,
    }

    /// The filter within a level, and then that between levels if there is one.
    pub enum Minify { Linear = 0, Nearest = 1, NearestNearest = 2, NearestLinear = 3, LinearNearest = 4, LinearLinear = 5 }

    pub enum Wrap { Repeat = 0, Clamp = 1, Mirror = 2, Border = 3 }

    /// What a [`LookupExtras`] word holds. Child images are not supported.
    pub enum ExtrasKind { Nothing = 0, CubeAndLod = 1 }
}

/// Where one byte of a lookup's result comes from.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Channel {
    Zero,
    One,
    /// The first bit and the width of a normalised field.
    Field(u32, u32),
}

impl TextureType {
    pub fn texel_bytes(self) -> u32 {
        match self {
            Self::Rgba8888 | Self::Rgbx8888 => 4,
            Self::Rgba4444 | Self::Rgba5551 | Self::Rgb565 | Self::LuminanceAlpha => 2,
            Self::Luminance | Self::Alpha => 1,
        }
    }

    /// The result's bytes, from the lowest.
    pub fn channels(self) -> [Channel; 4] {
        use Channel::{Field, One, Zero};
        match self {
            Self::Rgba8888 => [Field(0, 8), Field(8, 8), Field(16, 8), Field(24, 8)],
            Self::Rgbx8888 => [Field(0, 8), Field(8, 8), Field(16, 8), One],
            Self::Rgba4444 => [Field(12, 4), Field(8, 4), Field(4, 4), Field(0, 4)],
            Self::Rgba5551 => [Field(11, 5), Field(6, 5), Field(1, 5), Field(0, 1)],
            Self::Rgb565 => [Field(11, 5), Field(5, 6), Field(0, 5), One],
            Self::Luminance => [Field(0, 8), Field(0, 8), Field(0, 8), One],
            Self::Alpha => [Zero, Zero, Zero, Field(0, 8)],
            Self::LuminanceAlpha => [Field(0, 8), Field(0, 8), Field(0, 8), Field(8, 8)],
        }
    }
}

records! {
    /// The first two words, P0 and P1.
    pub struct TextureConfig[8] {
        last_level: u32 = bits(0, 4);
        texture_type: TextureType = bits(4, 4);
        cube: bool = bit(9);
        /// The address of level 0 of the first face.
        base: u32 = top(12, 20);
        wrap_s: Wrap = bits(32, 2);
        wrap_t: Wrap = bits(34, 2);
        minify: Minify = bits(36, 3);
        magnify_nearest: bool = bit(39);
        /// Modulo 2048, like the height.
        width: u32 = bits(40, 11);
        height: u32 = bits(52, 11);
        /// One level of `Rgba8888` in [`Tiling::Raster`].
        raster: bool = bit(63);
    }

    /// The third word, P2, or the fourth.
    pub struct LookupExtras[4] {
        /// The bias is the level of detail itself.
        explicit_lod: bool = bit(0);
        /// From one face to the next, in units of [`Self::STRIDE_BYTES`].
        cube_stride: u32 = bits(12, 18);
        kind: ExtrasKind = bits(30, 2);
    }
}

impl LookupExtras {
    /// The unit of `cube_stride`.
    pub const STRIDE_BYTES: u32 = 4096;
}

impl TextureConfig {
    /// From level 0 to the last.
    pub fn levels(&self) -> impl Iterator<Item = Level> {
        let size = [self.width, self.height].map(|size| if size == 0 { MAX_SIZE } else { size });
        let texel_bytes = self.texture_type.texel_bytes();
        let raster = self.raster.then(|| Surface::new(Tiling::Raster, texel_bytes, size[0], size[1]));
        let count = if self.raster { 1 } else { self.last_level as usize + 1 };
        levels(texel_bytes, size)
            .take(count)
            .map(move |level| Level { surface: raster.unwrap_or(level.surface), ..level })
    }
}
