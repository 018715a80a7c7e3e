//! Vulkan's uncompressed formats, and what each unit of V3D calls them.

use std::fmt;
use std::str::FromStr;

use qpuc_packets::shader_record::{AttributeRecord, AttributeType};
use qpuc_packets::table::Field;
use qpuc_packets::target::{self, TargetFormat};
use qpuc_packets::texture::{self, Swizzle, TextureType};

/// How a format's bits stand for numbers, as the end of its name says.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Numeric {
    Unorm,
    Snorm,
    Uscaled,
    Sscaled,
    Uint,
    Sint,
    Ufloat,
    Sfloat,
    Srgb,
}

const NUMERICS: [(Numeric, &str); 9] = [
    (Numeric::Unorm, "UNORM"),
    (Numeric::Snorm, "SNORM"),
    (Numeric::Uscaled, "USCALED"),
    (Numeric::Sscaled, "SSCALED"),
    (Numeric::Uint, "UINT"),
    (Numeric::Sint, "SINT"),
    (Numeric::Ufloat, "UFLOAT"),
    (Numeric::Sfloat, "SFLOAT"),
    (Numeric::Srgb, "SRGB"),
];

/// A first bit and a width, which is 0 for a channel that the format lacks.
type Bits = (u32, u32);

/// A `VkFormat`. It parses from its name without the prefix, such as `R8G8B8A8_UNORM`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Format {
    numeric: Numeric,
    /// Red, green, blue and alpha. Depth counts as red.
    channels: [Bits; 4],
    packed: bool,
    /// Its name, its tile format and its texture type.
    special: Option<Special>,
}

type Special = (&'static str, Option<TargetFormat>, TextureType);

impl Format {
    /// `R8G8B8A8_UNORM`.
    pub const RGBA8: Self = Self::plain(Numeric::Unorm, 4, 8);
    /// `B8G8R8A8_UNORM`.
    pub const BGRA8: Self = Self::RGBA8.with_red_and_blue_swapped();
    /// `R32G32B32A32_SFLOAT`.
    pub const RGBA32F: Self = Self::plain(Numeric::Sfloat, 4, 32);
    /// `D24_UNORM_S8_UINT`. In memory, stencil is the low byte.
    pub const D24S8: Self = Self::depth(
        Numeric::Unorm,
        (8, 24),
        "D24_UNORM_S8_UINT",
        TargetFormat::Depth24Stencil8,
        TextureType::Depth24X8,
    );
    /// `X8_D24_UNORM_PACK32`.
    pub const X8D24: Self = Self::depth(
        Numeric::Unorm,
        (8, 24),
        "X8_D24_UNORM_PACK32",
        TargetFormat::Depth24Stencil8,
        TextureType::Depth24X8,
    );

    /// The formats whose layout does not follow from their name.
    const SPECIAL: [Self; 5] = [
        Self::D24S8,
        Self::X8D24,
        Self::depth(Numeric::Unorm, (0, 16), "D16_UNORM", TargetFormat::Depth16, TextureType::Depth16),
        Self::depth(Numeric::Sfloat, (0, 32), "D32_SFLOAT", TargetFormat::Depth32F, TextureType::Depth32F),
        Self {
            numeric: Numeric::Ufloat,
            channels: [(0, 9), (9, 9), (18, 9), (0, 0)],
            packed: true,
            special: Some(("E5B9G9R9_UFLOAT_PACK32", None, TextureType::Rgb9E5)),
        },
    ];

    /// From one to four channels of the same `width` in bits, red first.
    pub const fn plain(numeric: Numeric, channels: u32, width: u32) -> Self {
        let mut format = Self { numeric, channels: [(0, 0); 4], packed: false, special: None };
        let mut channel = 0;
        while channel < channels && channel < 4 {
            format.channels[channel as usize] = (channel * width, width);
            channel += 1;
        }
        format
    }

    const fn depth(
        numeric: Numeric,
        bits: Bits,
        name: &'static str,
        target: TargetFormat,
        texture: TextureType,
    ) -> Self {
        Self {
            numeric,
            channels: [bits, (0, 0), (0, 0), (0, 0)],
            packed: false,
            special: Some((name, Some(target), texture)),
        }
    }

    /// How its bits stand for numbers.
    pub fn numeric(self) -> Numeric {
        self.numeric
    }

    /// The bits of red, green, blue and alpha; 0 for a channel that it lacks. Depth counts as red.
    pub fn widths(self) -> [u32; 4] {
        self.channels.map(|(_, width)| width)
    }

    /// The first bit of each channel in a little-endian texel.
    pub fn shifts(self) -> [u32; 4] {
        self.channels.map(|(start, _)| start)
    }

    /// The size of a texel.
    pub fn bytes(self) -> u32 {
        self.channels.iter().map(|(start, width)| start + width).max().unwrap_or(0).div_ceil(8)
    }

    /// Whether its channels share one word, as the `PACK` in its name says.
    pub fn is_packed(self) -> bool {
        self.packed
    }

    /// Whether a shader sees its channels as integers.
    pub fn is_integer(self) -> bool {
        matches!(self.numeric, Numeric::Uint | Numeric::Sint)
    }

    /// Whether it holds depth.
    pub fn is_depth(self) -> bool {
        self.special.is_some_and(|(_, _, texture)| texture.is_depth())
    }

    /// Whether it holds stencil.
    pub fn has_stencil(self) -> bool {
        self == Self::D24S8
    }

    const fn with_red_and_blue_swapped(self) -> Self {
        let [red, green, blue, alpha] = self.channels;
        Self { channels: [blue, green, red, alpha], ..self }
    }

    /// The texture type, and the swizzle that puts its channels in order.
    pub(crate) fn texture(self) -> Option<(TextureType, [Swizzle; 4])> {
        let numeric = match self.numeric {
            Numeric::Unorm | Numeric::Srgb => texture::Numeric::Unorm,
            Numeric::Snorm => texture::Numeric::Snorm,
            Numeric::Uint => texture::Numeric::Uint,
            Numeric::Sint => texture::Numeric::Sint,
            Numeric::Ufloat | Numeric::Sfloat => texture::Numeric::Float,
            Numeric::Uscaled | Numeric::Sscaled => return None,
        };
        let suits = |texture: &TextureType| match self.special {
            Some((_, _, special)) => *texture == special,
            None => !texture.is_depth() && texture.layout().numeric == numeric && texture.texel_bytes() == self.bytes(),
        };
        (0..128).filter_map(|code| TextureType::from_bits(code, 7)).filter(suits).find_map(|texture| {
            let mut swizzle = [Swizzle::Zero, Swizzle::Zero, Swizzle::Zero, Swizzle::One];
            for (source, bits) in swizzle.iter_mut().zip(self.channels).filter(|(_, (_, width))| *width > 0) {
                let field = texture.layout().fields.iter().position(|field| *field == bits)?;
                *source = [Swizzle::Red, Swizzle::Green, Swizzle::Blue, Swizzle::Alpha][field];
            }
            Some((texture, swizzle))
        })
    }

    /// The format of tile loads and stores, and whether they must exchange red and blue.
    pub(crate) fn target(self) -> Option<(TargetFormat, bool)> {
        let numeric = match (self.special, self.numeric) {
            (Some((_, target, _)), _) => return Some((target?, false)),
            (_, Numeric::Unorm) => target::Numeric::Unorm,
            (_, Numeric::Srgb) => target::Numeric::Srgb,
            (_, Numeric::Uint) => target::Numeric::Unsigned,
            (_, Numeric::Sint) => target::Numeric::Signed,
            (_, Numeric::Ufloat | Numeric::Sfloat) => target::Numeric::Float,
            _ => return None,
        };
        let holds = |target: TargetFormat, format: Self| {
            target.color_layout().is_some_and(|layout| {
                let in_place = |channel: usize| {
                    layout.widths[channel] == 0 || layout.shifts()[channel] == format.shifts()[channel]
                };
                layout.numeric == numeric && layout.widths == format.widths() && (0..4).all(in_place)
            })
        };
        let candidates = TargetFormat::COLORS.iter().flat_map(|&target| [(target, false), (target, true)]);
        candidates
            .into_iter()
            .find(|&(target, swap)| holds(target, if swap { self.with_red_and_blue_swapped() } else { self }))
    }

    /// Whether a vertex shader must exchange red and blue.
    pub(crate) fn has_blue_first(self) -> bool {
        self.shifts()[0] > 0
    }

    pub(crate) fn with_red_first(self) -> Self {
        if self.has_blue_first() { self.with_red_and_blue_swapped() } else { self }
    }

    /// The format's part of an attribute record.
    pub(crate) fn attribute(self) -> Option<AttributeRecord> {
        let ordered = self.with_red_first();
        let components = self.widths().iter().filter(|&&width| width > 0).count() as u32;
        let is_plain = |width| ordered.channels == Self::plain(self.numeric, components, width).channels;
        let component_type = match self.numeric {
            _ if self.special.is_some() => return None,
            Numeric::Sfloat if is_plain(16) => AttributeType::F16,
            Numeric::Sfloat if is_plain(32) => AttributeType::F32,
            Numeric::Sfloat | Numeric::Ufloat | Numeric::Srgb => return None,
            _ if is_plain(8) => AttributeType::Int8,
            _ if is_plain(16) => AttributeType::Int16,
            _ if is_plain(32) => AttributeType::Int32,
            _ if ordered.channels == [(0, 10), (10, 10), (20, 10), (30, 2)] => AttributeType::Int10_10_10_2,
            _ => return None,
        };
        Some(AttributeRecord {
            components: components % 4,
            component_type,
            signed: matches!(self.numeric, Numeric::Snorm | Numeric::Sscaled | Numeric::Sint),
            normalized: matches!(self.numeric, Numeric::Unorm | Numeric::Snorm),
            as_integer: self.is_integer(),
            ..AttributeRecord::default()
        })
    }

    fn parse(name: &str) -> Option<Self> {
        let mut parts = name.split('_');
        let (layout, numeric, packed) = (parts.next()?, parts.next()?, parts.next().is_some());
        let numeric = NUMERICS.iter().find(|(_, name)| *name == numeric)?.0;
        let widths = layout.split(char::is_alphabetic).skip(1);
        let mut fields: Vec<_> = layout.matches(char::is_alphabetic).zip(widths).collect();
        // A packed format's name lists its channels from the highest bits down.
        if packed {
            fields.reverse();
        }
        let (mut format, mut start) = (Self { packed, ..Self::plain(numeric, 0, 0) }, 0);
        for (letter, width) in fields {
            let width = width.parse().ok().filter(|width| (1..=64).contains(width))?;
            format.channels["RGBA".find(letter)?] = (start, width);
            start += width;
        }
        let [first, ..] = format.widths();
        let whole = match packed {
            true => [8, 16, 32].contains(&start),
            false => [8, 16, 32, 64].contains(&first) && format.widths().iter().all(|width| [0, first].contains(width)),
        };
        let no_gaps = first > 0 && format.widths().is_sorted_by_key(|&width| width == 0);
        let has_encoding = numeric != Numeric::Sfloat || first >= 16;
        (whole && no_gaps && has_encoding && format.to_string() == name).then_some(format)
    }
}

impl fmt::Display for Format {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if let Some((name, ..)) = self.special {
            return f.write_str(name);
        }
        let mut fields: Vec<_> =
            self.channels.iter().zip("RGBA".chars()).filter(|((_, width), _)| *width > 0).collect();
        fields.sort();
        if self.packed {
            fields.reverse();
        }
        fields.iter().try_for_each(|((_, width), letter)| write!(f, "{letter}{width}"))?;
        NUMERICS
            .iter()
            .filter(|(numeric, _)| *numeric == self.numeric)
            .try_for_each(|(_, name)| write!(f, "_{name}"))?;
        if self.packed { write!(f, "_PACK{}", 8 * self.bytes()) } else { Ok(()) }
    }
}

/// A name that is no [`Format`]'s.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("`{0}` is not a supported format; write one such as R8G8B8A8_UNORM")]
pub struct UnknownFormat(String);

impl FromStr for Format {
    type Err = UnknownFormat;

    fn from_str(name: &str) -> Result<Self, UnknownFormat> {
        let special = Self::SPECIAL.into_iter().find(|format| format.special.is_some_and(|special| special.0 == name));
        special.or_else(|| Self::parse(name)).ok_or_else(|| UnknownFormat(name.to_owned()))
    }
}

#[cfg(test)]
mod tests {
    use super::{AttributeType, Format, Swizzle, TargetFormat, TextureType};

    fn format(name: &str) -> Format {
        name.parse().unwrap()
    }

    #[test]
    fn a_name_gives_the_layout() {
        assert_eq!(format("R8G8B8A8_UNORM"), Format::RGBA8);
        assert_eq!(format("B8G8R8A8_SRGB").shifts(), [16, 8, 0, 24]);
        assert_eq!(format("R5G6B5_UNORM_PACK16").shifts(), [11, 5, 0, 0]);
        assert_eq!(format("R32G32B32_SFLOAT").bytes(), 12);
        assert_eq!(format("E5B9G9R9_UFLOAT_PACK32").bytes(), 4);
        assert!(format("D24_UNORM_S8_UINT").has_stencil());
    }

    #[test]
    fn other_names_are_refused() {
        for name in
            ["", "R8", "R7_UNORM", "R8R8_UNORM", "G8_UNORM", "R8_SFLOAT", "R8G16_UINT", "R8_UINT_PACK32", "É8_UINT"]
        {
            assert!(name.parse::<Format>().is_err(), "{name}");
        }
    }

    #[test]
    fn each_unit_has_its_own_way_to_put_blue_first() {
        let bgra = format("B8G8R8A8_UNORM");
        let swizzle = [Swizzle::Blue, Swizzle::Green, Swizzle::Red, Swizzle::Alpha];
        assert_eq!(bgra.texture(), Some((TextureType::Rgba8, swizzle)));
        assert_eq!(bgra.target(), Some((TargetFormat::Rgba8, true)));
        assert_eq!(
            bgra.attribute().map(|record| (record.component_type, bgra.has_blue_first())),
            Some((AttributeType::Int8, true))
        );
    }

    #[test]
    fn a_unit_refuses_what_it_lacks() {
        assert_eq!(format("R32G32B32_SFLOAT").texture(), None);
        assert_eq!(format("R8G8B8A8_SNORM").target(), None);
        assert_eq!(format("R5G6B5_UNORM_PACK16").attribute(), None);
        assert_eq!(format("R5G6B5_UNORM_PACK16").target(), Some((TargetFormat::Rgb565, false)));
    }
}
