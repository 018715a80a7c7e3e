//! Images: their layout in memory, and the texture state that describes it to shaders.

use qpuc_packets::texture::{SIZE_BITS, Swizzle, TextureState, TextureType};
use qpuc_packets::tiling::{Level, MipChain, Surface, Tiling};

use crate::{Format, Numeric};

/// Level 0 starts on a page, as a level whose columns are moved needs.
const BASE_ALIGNMENT: u64 = 4096;
const LAYER_STRIDE_UNIT: u64 = 64;
const CUBE_FACES: u32 = 6;
const MAX_SIZE: u32 = (1 << SIZE_BITS) - 1;
const MAX_BUFFER_TEXELS: u32 = (1 << (2 * SIZE_BITS)) - 1;
const MAX_BYTES: u64 = 1 << 30;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ImageKind {
    /// A texel buffer.
    Buffer,
    D1,
    D2,
    D3,
    Cube,
}

/// What an image is to be.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct ImageInfo {
    pub kind: ImageKind,
    pub format: Format,
    /// Level 0's width, height and depth. Those that the kind lacks are 1.
    pub size: [u32; 3],
    /// A cube's faces count as layers.
    pub layers: u32,
    pub levels: u32,
    /// 1 or 4.
    pub samples: u32,
}

impl ImageInfo {
    /// One level and one sample, with one layer or one cube.
    pub fn new(kind: ImageKind, format: Format, size: [u32; 3]) -> Self {
        let layers = if kind == ImageKind::Cube { CUBE_FACES } else { 1 };
        Self { kind, format, size, layers, levels: 1, samples: 1 }
    }

    #[must_use]
    pub fn with_layers(self, layers: u32) -> Self {
        Self { layers, ..self }
    }

    #[must_use]
    pub fn with_levels(self, levels: u32) -> Self {
        Self { levels, ..self }
    }

    #[must_use]
    pub fn with_samples(self, samples: u32) -> Self {
        Self { samples, ..self }
    }

    pub fn level_size(&self, level: u32) -> [u32; 3] {
        self.size.map(|size| size.checked_shr(level).unwrap_or(0).max(1))
    }

    /// The layers as a shader counts them: in an array of cubes, the cubes.
    pub fn array_length(&self) -> u32 {
        if self.kind == ImageKind::Cube { self.layers / CUBE_FACES } else { self.layers }
    }

    /// The size of the image's contents. They run by level, layer, z, y, x and then sample, with no padding.
    pub fn content_bytes(&self) -> u64 {
        let product = |factors: &[u32]| factors.iter().fold(1u64, |all, &factor| all.saturating_mul(factor.into()));
        let texels =
            (0..self.levels.min(32)).map(|level| product(&self.level_size(level))).fold(0, u64::saturating_add);
        texels.saturating_mul(product(&[self.layers, self.samples, self.format.bytes()]))
    }

    fn dimensions(&self) -> usize {
        match self.kind {
            ImageKind::Buffer | ImageKind::D1 => 1,
            ImageKind::D2 | ImageKind::Cube => 2,
            ImageKind::D3 => 3,
        }
    }

    /// The four samples of a texel are stored as 2x2 texels.
    fn scale(&self) -> u32 {
        if self.samples == 1 { 1 } else { 2 }
    }

    fn check(&self) -> Result<(), ImageError> {
        let Self { kind, size, layers, levels, samples, .. } = *self;
        let within = |what, value, most| match value {
            1.. if value <= most => Ok(()),
            _ => Err(ImageError::OutOfRange { what, value, most }),
        };
        if samples != 1 && (samples, kind) != (4, ImageKind::D2) {
            return Err(ImageError::Samples(samples));
        }
        let longest = if kind == ImageKind::Buffer { MAX_BUFFER_TEXELS } else { MAX_SIZE / self.scale() };
        for (axis, what) in ["width", "height", "depth"].into_iter().enumerate() {
            within(what, size[axis], if axis < self.dimensions() { longest } else { 1 })?;
        }
        within("layer count", layers, if matches!(kind, ImageKind::Buffer | ImageKind::D3) { 1 } else { MAX_SIZE })?;
        let full_chain = (size[0] | size[1] | size[2]).ilog2() + 1;
        within("level count", levels, if kind == ImageKind::Buffer || samples > 1 { 1 } else { full_chain })?;
        if kind == ImageKind::Cube && (size[0] != size[1] || !layers.is_multiple_of(CUBE_FACES)) {
            return Err(ImageError::NotCubes);
        }
        Ok(())
    }
}

/// An image that the GPU cannot hold, or contents that do not fit one.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum ImageError {
    #[error("the texture unit has no format that matches the image's")]
    Format,
    #[error("the image's {what} is {value}, and must be from 1 to {most}")]
    OutOfRange { what: &'static str, value: u32, most: u32 },
    #[error("an image has 1 sample, or 4 if it is two-dimensional, not {0}")]
    Samples(u32),
    #[error("a cube image has square faces, and six layers for each cube")]
    NotCubes,
    #[error("the image needs {0} bytes, and the limit is {MAX_BYTES}")]
    TooLarge(u64),
    #[error("the image's contents are {expected} bytes, not {found}")]
    Contents { expected: u64, found: usize },
}

/// Where each part of an image lies, as offsets into page-aligned memory.
#[derive(Clone, Debug)]
pub(crate) struct ImageLayout {
    pub info: ImageInfo,
    /// The bytes that the image takes.
    pub bytes: u32,
    /// From one layer to the next.
    pub layer_stride: u32,
    /// The offset of the first layer's level 0. Its smaller levels lie before it.
    base: u32,
    levels: Vec<Level>,
    texture: (TextureType, [Swizzle; 4]),
}

impl ImageLayout {
    pub fn new(info: ImageInfo) -> Result<Self, ImageError> {
        info.check()?;
        let texture = info.format.texture().ok_or(ImageError::Format)?;
        let (texel_bytes, [width, height, depth]) = (info.format.bytes(), info.size);
        let size = [width * info.scale(), height * info.scale(), depth];
        let chain = MipChain { texel_bytes, size, one_dimensional: info.dimensions() == 1 };
        let mut levels: Vec<_> = chain.levels().take(info.levels as usize).collect();
        if info.samples > 1 {
            // The tile buffer stores its samples only as UIF.
            levels[0].surface = Surface::uif(texel_bytes, size[0], size[1]);
        }
        let base = levels[levels.len() - 1].before_base.next_multiple_of(BASE_ALIGNMENT);
        let layer_stride = (base + levels[0].surface.size() * u64::from(depth)).next_multiple_of(LAYER_STRIDE_UNIT);
        match layer_stride * u64::from(info.layers) {
            bytes @ ..=MAX_BYTES => Ok(Self {
                info,
                bytes: bytes as u32,
                layer_stride: layer_stride as u32,
                base: base as u32,
                levels,
                texture,
            }),
            bytes => Err(ImageError::TooLarge(bytes)),
        }
    }

    /// The offset and the surface of a level's first slice in a layer.
    pub fn plane(&self, level: u32, layer: u32) -> (u32, Surface) {
        let Level { surface, before_base, .. } = self.levels[level as usize];
        (self.base - before_base as u32 + layer * self.layer_stride, surface)
    }

    /// The offset of each sample, in the order of the image's contents.
    fn offsets(&self) -> impl Iterator<Item = usize> {
        let (info, scale) = (self.info, self.info.scale());
        let slices = (0..info.levels).flat_map(move |level| {
            let [width, height, depth] = info.level_size(level);
            (0..info.layers * depth).map(move |slice| {
                let (offset, surface) = self.plane(level, slice / depth);
                (offset + slice % depth * surface.size() as u32, surface, width, height)
            })
        });
        slices.flat_map(move |(start, surface, width, height)| {
            (0..width * height * info.samples).map(move |index| {
                let (texel, sample) = (index / info.samples, index % info.samples);
                let (x, y) = (texel % width * scale + sample % 2, texel / width * scale + sample / 2);
                (start + surface.offset(x, y)) as usize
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

    /// The state for the image at `address`. Image loads and stores see cubes as layers, so `storage` matters.
    pub fn texture_state(&self, address: u32, storage: bool) -> TextureState {
        let (info, Level { size: [width, height, depth], surface, .. }) = (self.info, self.levels[0]);
        let (texture_type, [red, green, blue, alpha]) = self.texture;
        let (depth, stride) = match info.kind {
            ImageKind::D3 => (depth, surface.size()),
            ImageKind::Buffer => (1, 0),
            ImageKind::Cube if !storage && info.layers > CUBE_FACES => (info.array_length(), self.layer_stride.into()),
            _ => (info.layers, self.layer_stride.into()),
        };
        let unpadded = Surface::padded_uif(surface.texel_bytes, width, height, 0, false);
        let base = address + self.base;
        TextureState {
            srgb: info.format.numeric() == Numeric::Srgb,
            base,
            layer_stride: (stride / LAYER_STRIDE_UNIT) as u32,
            width: width & MAX_SIZE,
            height: if info.dimensions() == 1 { width >> SIZE_BITS } else { height },
            depth,
            texture_type,
            red,
            green,
            blue,
            alpha,
            last_level: info.levels - 1,
            extended: surface.is_uif(),
            strictly_uif: surface.is_uif(),
            uif_padding: if surface.is_uif() { surface.block_rows() - unpadded.block_rows() } else { 0 },
            uif_xor: surface.tiling == Tiling::UifXor,
            chroma_offset_x: true,
            chroma_offset_y: true,
            cb_base: base,
            cr_base: base,
            ..TextureState::default()
        }
    }
}

#[cfg(test)]
mod tests {
    use super::{Format, ImageInfo, ImageKind, ImageLayout};

    fn image(kind: ImageKind, size: [u32; 3]) -> ImageInfo {
        ImageInfo::new(kind, Format::RGBA8, size)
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
            let layout = ImageLayout::new(info).unwrap();
            let contents: Vec<u8> = (0..info.content_bytes() as u32 / 4).flat_map(u32::to_le_bytes).collect();
            assert!(layout.untile(&layout.tile(&contents).unwrap()) == contents, "{info:?}");
            let state = layout.texture_state(0x1_0000, false);
            assert!(state.levels(info.dimensions()).take(layout.levels.len()).eq(layout.levels), "{info:?}");
        }
    }

    #[test]
    fn an_impossible_image_is_refused_with_its_numbers() {
        let error = |info| ImageLayout::new(info).unwrap_err().to_string();
        assert_eq!(error(image(ImageKind::D2, [0, 1, 1])), "the image's width is 0, and must be from 1 to 16383");
        assert_eq!(error(image(ImageKind::D1, [4, 2, 1])), "the image's height is 2, and must be from 1 to 1");
        assert!(error(image(ImageKind::D2, [8, 8, 1]).with_levels(5)).contains("level count is 5"));
        assert!(error(image(ImageKind::Cube, [8, 4, 1])).contains("square faces"));
        assert!(error(image(ImageKind::D3, [8, 8, 8]).with_samples(4)).contains("not 4"));
        assert!(error(image(ImageKind::D3, [16_383; 3])).contains("the limit is 1073741824"));
        let layout = ImageLayout::new(image(ImageKind::D2, [2, 2, 1])).unwrap();
        assert_eq!(layout.tile(&[0; 3]).unwrap_err().to_string(), "the image's contents are 16 bytes, not 3");
    }
}
