//! The meaning of a job for the texture formatting unit, which copies an image from one tiling to another.

use crate::job::Tfu;
use crate::table::{ABSENT, FieldError, Record, Version, bit, bits, records, top};
use crate::texture::TextureType;
use crate::tiling::Tiling;

records! {
    /// The words `icfg`, `iia`, `iis`, `ioa`, `ios` and `ioc`, in that order.
    pub struct Formatting[24] {
        /// How many smaller levels to filter from the copy.
        mipmaps: u32 = bits(5, 4), bits(164, 4);
        texel_type: TextureType = bits(9, 7), bits(16, 7);
        input_layout: u32 = bits(18, 4), bits(23, 4);
        /// Rows of blocks beyond those that a UIF output needs.
        output_padding: u32 = bits(22, 4), ABSENT;
        input: u32 = bits(32, 32);
        /// A raster image's texels per row, or a UIF image's padded height in blocks.
        input_pitch: u32 = bits(64, 32);
        skip_first_level: bool = bit(96), bit(160);
        output_layout: u32 = bits(99, 3), bits(172, 4);
        output: u32 = top(102, 26), bits(96, 32);
        width: u32 = bits(128, 16);
        height: u32 = bits(144, 16);
        output_pitch: u32 = ABSENT, bits(176, 16);
    }
}

impl Formatting {
    pub fn from_job(version: Version, job: &Tfu) -> Result<Self, FieldError> {
        let words = [job.icfg, job.iia, job.iis, job.ioa, job.ios, job.ioc];
        Self::unpack(version, words.map(u32::to_le_bytes).as_flattened())
    }

    /// `None` for a layout that is no texture's, such as those of video.
    pub fn input_tiling(&self, version: Version) -> Option<Tiling> {
        tiling(self.input_layout, version.pick(&[11, 3]))
    }

    pub fn output_tiling(&self, version: Version) -> Option<Tiling> {
        tiling(self.output_layout, 3).filter(|&tiling| tiling != Tiling::Raster || version.quirks().formats_to_raster)
    }
}

fn tiling(code: u32, first_tiled: u32) -> Option<Tiling> {
    let tiled = [Tiling::LinearTile, Tiling::UbLinear1, Tiling::UbLinear2, Tiling::Uif, Tiling::UifXor];
    if code == 0 { Some(Tiling::Raster) } else { tiled.get(code.checked_sub(first_tiled)? as usize).copied() }
}
