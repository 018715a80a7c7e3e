//! An image's contents, and how its channels are stored.

use super::precision::{Rounding, ulp};
use fastrand::Rng;
use qpuc_driver::{Format, Numeric};
use qpuc_ir::{Dim, ImageFormat, ImageType, Keyword, Kind, float_from_bits, float_to_bits, sign_extend};

pub(super) const SAMPLES: u32 = 4;
/// The size of a two-dimensional image.
pub const PLANE: [u32; 3] = [37, 35, 1];

/// The channels as they are stored.
pub(super) type Texel = [Option<u32>; 4];

#[derive(Clone)]
pub(super) struct Picture {
    pub ty: ImageType,
    pub format: Format,
    pub is_storage: bool,
    pub size: [u32; 3],
    /// A cube's faces count as layers.
    pub layers: u32,
    /// Each level's texels: by layer, then z, y, x and sample.
    pub levels: Vec<Vec<Texel>>,
}

/// The format that a storage image's qualifier names.
pub(super) fn declared_format(format: ImageFormat) -> Option<Format> {
    let name = match format {
        ImageFormat::Unknown => return None,
        ImageFormat::R11fG11fB10f => "B10G11R11_UFLOAT_PACK32",
        ImageFormat::Rgb10A2 => "A2B10G10R10_UNORM_PACK32",
        ImageFormat::Rgb10A2ui => "A2B10G10R10_UINT_PACK32",
        _ => {
            let (channels, rest) = format.keyword().split_at(format.keyword().find(char::is_numeric)?);
            let suffix = rest.trim_start_matches(char::is_numeric);
            let numeric = match suffix {
                "f" => Numeric::Sfloat,
                "i" => Numeric::Sint,
                "ui" => Numeric::Uint,
                "_snorm" => Numeric::Snorm,
                _ => Numeric::Unorm,
            };
            return Some(Format::plain(numeric, channels.len() as u32, rest.strip_suffix(suffix)?.parse().ok()?));
        }
    };
    name.parse().ok()
}

impl Picture {
    /// Sizes are odd and unequal, so that pixel centres miss texel edges and a mistaken axis shows.
    pub fn random(ty: ImageType, format: Format, is_storage: bool, mipmapped: bool, rng: &mut Rng) -> Self {
        let size = match ty.dim {
            Dim::D1 | Dim::Buffer => [1021, 1, 1],
            Dim::D3 => [13, 11, 7],
            Dim::Cube => [7, 7, 1],
            Dim::D2 | Dim::Rect | Dim::Subpass => PLANE,
        };
        let layers = if ty.dim == Dim::Cube { 6 } else { 1 } * if ty.arrayed { 3 } else { 1 };
        let has_levels =
            mipmapped && !is_storage && !ty.multisampled && !matches!(ty.dim, Dim::Buffer | Dim::Rect | Dim::Subpass);
        let mut picture = Self { ty, format, is_storage, size, layers, levels: Vec::new() };
        for level in 0..if has_levels { 3 } else { 1 } {
            let count = picture.extent(level).iter().product::<u32>() * layers * picture.samples();
            let mut word =
                || if ty.texel == Kind::Float { (rng.u32(1..256) as f32 / 256.0).to_bits() } else { rng.u32(..4) };
            let texels = (0..count).map(|_| picture.encode([(); 4].map(|()| Some(word())), &mut Rounding::nearest()));
            picture.levels.push(texels.collect());
        }
        picture
    }

    pub fn samples(&self) -> u32 {
        if self.ty.multisampled { SAMPLES } else { 1 }
    }

    pub fn extent(&self, level: u32) -> [u32; 3] {
        self.size.map(|size| (size >> level).max(1))
    }

    /// Where a texel is in its level, if it exists.
    pub fn index(&self, level: u32, position: [i32; 3], layer: i32, sample: i32) -> Option<usize> {
        self.levels.get(level as usize)?;
        let ([width, height, depth], [x, y, z]) = (self.extent(level), position);
        let axes = [(layer, self.layers), (z, depth), (y, height), (x, width), (sample, self.samples())];
        axes.into_iter()
            .try_fold(0, |index, (at, size)| ((at as u32) < size).then(|| index * size as usize + at as usize))
    }

    /// What a shader reads.
    pub fn decode(&self, texel: Texel, rounding: &mut Rounding) -> [Option<u32>; 4] {
        let one = if self.format.is_integer() { 1 } else { 1_f32.to_bits() };
        std::array::from_fn(|channel| {
            let width = self.format.widths()[channel] as u8;
            if width == 0 {
                return Some(if channel == 3 { one } else { 0 });
            }
            let (bits, largest) = (u64::from(texel[channel]?), f64::from(u32::MAX >> (32 - width)));
            let normalised = match self.format.numeric() {
                Numeric::Sint => return Some(sign_extend(width, bits) as u32),
                Numeric::Sfloat | Numeric::Ufloat if width < 32 => {
                    return Some(float_to_bits(32, float_from_bits(16, bits << (15 - width.min(15)))) as u32);
                }
                Numeric::Unorm => bits as f64 / largest,
                Numeric::Snorm => (sign_extend(width, bits) as f64 / (largest / 2.0).floor()).max(-1.0),
                _ => return Some(bits as u32),
            };
            // A narrow channel may pass through a half.
            let error =
                if normalised.fract() == 0.0 { 0.0 } else { ulp(if width <= 10 { 16 } else { 32 }, normalised) };
            Some(float_to_bits(32, rounding.within(normalised, error)) as u32)
        })
    }

    /// What a shader's write stores. An integer that does not fit is undefined.
    pub fn encode(&self, words: [Option<u32>; 4], rounding: &mut Rounding) -> Texel {
        std::array::from_fn(|channel| {
            let width = Some(self.format.widths()[channel]).filter(|&width| width > 0)?;
            let (word, mask) = (words[channel]?, u32::MAX >> (32 - width));
            let number = f64::from(f32::from_bits(word));
            let mut scaled = |least: f64, largest: u32| {
                let exact = number.clamp(least, 1.0) * f64::from(largest);
                rounding.within(exact, if exact.fract() == 0.0 { 0.0 } else { 0.5 }).round() as i32 as u32
            };
            let bits = match self.format.numeric() {
                _ if width == 32 => word,
                Numeric::Uint => Some(word).filter(|&word| word <= mask)?,
                Numeric::Sint => Some(word).filter(|&word| sign_extend(width as u8, word.into()) as u32 == word)?,
                _ if number.is_nan() => return None,
                Numeric::Unorm => scaled(0.0, mask),
                Numeric::Snorm => scaled(-1.0, mask / 2),
                Numeric::Sfloat => rounding.narrowed(16, number) as u32,
                _ => {
                    let half = float_to_bits(16, number.max(0.0).abs()) as f64;
                    rounding.within(half / f64::from(1 << (15 - width)), 0.5).round() as u32
                }
            };
            Some(bits & mask)
        })
    }

    pub fn pack(&self, texel: Texel) -> impl Iterator<Item = u8> + use<> {
        let channels = texel.into_iter().zip(self.format.shifts());
        let bits: u128 = channels.map(|(bits, shift)| u128::from(bits.unwrap_or(0)) << shift).sum();
        bits.to_le_bytes().into_iter().take(self.format.bytes() as usize)
    }

    pub fn unpack(&self, bytes: &[Option<u8>]) -> Texel {
        std::array::from_fn(|channel| {
            let (width, shift) = (self.format.widths()[channel], self.format.shifts()[channel]);
            let bytes = &bytes[shift as usize / 8..(shift + width).div_ceil(8) as usize];
            let bits = bytes.iter().try_rfold(0, |bits, byte| Some(bits << 8 | u64::from((*byte)?)))?;
            Some((bits >> (shift % 8) & ((1 << width) - 1)) as u32)
        })
    }
}
