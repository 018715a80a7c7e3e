//! Where an image's texels lie in memory.

use qpuc_isa::Family;
use qpuc_packets::table::Version;
use qpuc_packets::{tiling, vc4::tiling as vc4_tiling};

use crate::image::MAX_BYTES;
use crate::{ImageError, ImageInfo, PAGE_BYTES, v3d, vc4};

/// The levels of one layer, tiled as the chip wants them.
#[derive(Clone, Debug)]
pub(crate) enum Levels {
    V3d(Vec<tiling::Level>),
    Vc4(Vec<vc4_tiling::Level>),
}

impl Levels {
    /// How far before level 0 a level starts, and the bytes in each of its slices.
    fn extent(&self, level: u32) -> [u64; 2] {
        match self {
            Self::V3d(levels) => [levels[level as usize].before_base, levels[level as usize].surface.size()],
            Self::Vc4(levels) => {
                [levels[level as usize].before_base, levels[level as usize].surface.size()].map(u64::from)
            }
        }
    }

    /// The offset of a sample in a slice.
    fn offset(&self, info: &ImageInfo, level: u32, [x, y]: [u32; 2], sample: u32) -> u32 {
        match self {
            Self::V3d(levels) => {
                levels[level as usize].surface.offset(x * info.scale() + sample % 2, y * info.scale() + sample / 2)
            }
            Self::Vc4(levels) => levels[level as usize].surface.offset(x, y) + sample * vc4_tiling::SAMPLE_STRIDE,
        }
    }
}

/// Where each part of an image lies, as offsets into page-aligned memory.
#[derive(Clone, Debug)]
pub(crate) struct ImageLayout {
    pub info: ImageInfo,
    /// The bytes that the image takes.
    pub bytes: u32,
    /// From one layer to the next.
    pub layer_stride: u32,
    /// The offset of the first layer's level 0, which starts a page. Its smaller levels lie before it.
    pub base: u32,
    pub levels: Levels,
}

impl ImageLayout {
    pub fn new(version: Version, info: ImageInfo) -> Result<Self, ImageError> {
        info.check(version)?;
        let (levels, stride_unit) = match version.family() {
            Family::Vc4 => (Levels::Vc4(vc4::levels(info)?), PAGE_BYTES),
            Family::V3d(_) => (Levels::V3d(v3d::levels(info)?), v3d::LAYER_STRIDE_UNIT),
        };
        let ([smallest_before_base, _], [_, slice_bytes]) = (levels.extent(info.levels - 1), levels.extent(0));
        let base = smallest_before_base.next_multiple_of(PAGE_BYTES.into());
        let layer_stride = (base + slice_bytes * u64::from(info.size[2])).next_multiple_of(stride_unit.into());
        match layer_stride * u64::from(info.layers) {
            bytes @ ..=MAX_BYTES => {
                Ok(Self { info, bytes: bytes as u32, layer_stride: layer_stride as u32, base: base as u32, levels })
            }
            bytes => Err(ImageError::TooLarge(bytes)),
        }
    }

    /// The offset of each sample, in the order of the image's contents.
    fn offsets(&self) -> impl Iterator<Item = usize> {
        let info = &self.info;
        (0..info.levels).flat_map(move |level| {
            let [width, height, depth] = info.level_size(level);
            let [before_base, slice_bytes] = self.levels.extent(level).map(|bytes| bytes as u32);
            (0..info.layers * depth).flat_map(move |slice| {
                let start = self.base - before_base + slice / depth * self.layer_stride + slice % depth * slice_bytes;
                (0..width * height * info.samples).map(move |index| {
                    let (texel, sample) = (index / info.samples, index % info.samples);
                    (start + self.levels.offset(info, level, [texel % width, texel / width], sample)) as usize
                })
            })
        })
    }

    /// The image's memory, if it holds `contents`.
    pub fn tile(&self, contents: &[u8]) -> Result<Vec<u8>, ImageError> {
        let (expected, texel_bytes) = (self.info.content_bytes(), self.info.format.bytes() as usize);
        if contents.len() as u64 != expected {
            return Err(ImageError::Contents { expected, found: contents.len() });
        }
        let mut memory = vec![0; self.bytes as usize];
        for (offset, texel) in self.offsets().zip(contents.chunks(texel_bytes)) {
            memory[offset..][..texel_bytes].copy_from_slice(texel);
        }
        Ok(memory)
    }

    /// The contents that the image's memory holds.
    pub fn untile(&self, memory: &[u8]) -> Vec<u8> {
        let texel_bytes = self.info.format.bytes() as usize;
        self.offsets().flat_map(|offset| &memory[offset..][..texel_bytes]).copied().collect()
    }
}

#[cfg(test)]
mod tests {
    use super::{ImageLayout, Levels, Version};
    use crate::{Format, ImageInfo, ImageKind};

    fn image(kind: ImageKind, size: [u32; 3]) -> ImageInfo {
        ImageInfo::new(kind, Format::RGBA8, size)
    }

    fn round_trip(version: Version, info: ImageInfo) -> ImageLayout {
        let layout = ImageLayout::new(version, info).unwrap();
        let contents: Vec<u8> = (0..info.content_bytes() as u32 / 4).flat_map(u32::to_le_bytes).collect();
        assert!(layout.untile(&layout.tile(&contents).unwrap()) == contents, "{info:?}");
        layout
    }

    #[test]
    fn contents_come_back_and_the_state_finds_the_same_levels() {
        for info in [
            image(ImageKind::Buffer, [20_000, 1, 1]),
            image(ImageKind::D1, [37, 1, 1]).with_levels(6).with_layers(3),
            image(ImageKind::D2, [130, 260, 1]).with_levels(9).with_layers(2),
            image(ImageKind::D2, [3, 5, 1]).with_samples(4),
            image(ImageKind::D3, [20, 9, 7]).with_levels(5),
            image(ImageKind::Cube, [9, 9, 1]).with_levels(4).with_layers(12),
        ] {
            let layout = round_trip(Version::V71, info);
            let (state, Levels::V3d(levels)) = (crate::v3d::texture_state(&layout, 0, false).unwrap(), layout.levels)
            else {
                panic!("{info:?}")
            };
            assert!(state.levels(info.dimensions()).take(levels.len()).eq(levels), "{info:?}");
        }
    }

    #[test]
    fn contents_come_back_on_vc4() {
        round_trip(Version::Vc4, image(ImageKind::D2, [130, 70, 1]).with_levels(8));
        round_trip(Version::Vc4, image(ImageKind::D2, [33, 5, 1]).with_samples(4));
        assert_eq!(round_trip(Version::Vc4, image(ImageKind::Cube, [9, 9, 1]).with_levels(4)).layer_stride, 8192);
    }

    #[test]
    fn an_impossible_image_is_refused_with_its_numbers() {
        let error = |info| ImageLayout::new(Version::V42, info).unwrap_err().to_string();
        assert_eq!(error(image(ImageKind::D2, [0, 1, 1])), "the image's width is 0, and must be from 1 to 4096");
        assert!(error(image(ImageKind::D2, [1, 4097, 1])).contains("height is 4097, and must be from 1 to 4096"));
        assert!(error(image(ImageKind::D2, [1; 3]).with_layers(2049)).contains("2049, and must be from 1 to 2048"));
        assert_eq!(error(image(ImageKind::D1, [4, 2, 1])), "the image's height is 2, and must be from 1 to 1");
        assert!(error(image(ImageKind::D2, [8, 8, 1]).with_levels(5)).contains("level count is 5"));
        assert!(error(image(ImageKind::Cube, [8, 4, 1])).contains("square faces"));
        assert!(error(image(ImageKind::D3, [8, 8, 8]).with_samples(4)).contains("not 4"));
        assert!(error(image(ImageKind::D3, [4096; 3])).contains("the limit is 1073741824"));
        let layout = ImageLayout::new(Version::V42, image(ImageKind::D2, [2, 2, 1])).unwrap();
        assert_eq!(layout.tile(&[0; 3]).unwrap_err().to_string(), "the image's contents are 16 bytes, not 3");
    }
}
