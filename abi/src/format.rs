//! The formats of attributes and textures, on a GPU whose shaders convert them.

use serde::{Deserialize, Serialize};

/// How the components of a vertex attribute stand for numbers.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[non_exhaustive]
#[serde(rename_all = "snake_case")]
pub enum AttributeEncoding {
    /// Floats of 16 or 32 bits.
    Float,
    /// From 0 to 1.
    Unorm,
    /// From -1 to 1.
    Snorm,
    /// Unsigned integers, which the shader reads as floats.
    Uscaled,
    /// Signed integers, which the shader reads as floats.
    Sscaled,
    /// Unsigned integers.
    Uint,
    /// Signed integers.
    Sint,
    /// OpenGL ES's 16.16 fixed point.
    Fixed,
}

/// A vertex attribute in memory. Components that it lacks read as 0, 0, 0 and 1.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[non_exhaustive]
#[serde(deny_unknown_fields)]
pub struct AttributeFormat {
    /// How each component is encoded.
    pub encoding: AttributeEncoding,
    /// The bits of each component, which follow each other from bit 0 up; 0 for one that the format lacks. None may
    /// cross from one word into the next.
    pub bits: [u8; 4],
}

impl AttributeFormat {
    /// A format with components of these widths.
    pub const fn new(encoding: AttributeEncoding, bits: [u8; 4]) -> Self {
        Self { encoding, bits }
    }
}

/// Where a channel of a texture's result comes from.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[non_exhaustive]
#[serde(rename_all = "snake_case")]
pub enum Swizzle {
    /// This byte of the word that the texture unit returns, from 0 to 3. In a depth texture, each is the depth.
    Byte(u8),
    /// 0.0.
    Zero,
    /// 1.0.
    One,
}

/// As `VkCompareOp`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[allow(missing_docs)]
#[serde(rename_all = "snake_case")]
pub enum CompareOp {
    Never,
    Less,
    Equal,
    LessOrEqual,
    Greater,
    NotEqual,
    GreaterOrEqual,
    Always,
}

/// What a shader must know of a texture and its sampler. The default is RGBA8 with red in the first byte.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[non_exhaustive]
#[serde(default, deny_unknown_fields)]
pub struct TextureFormat {
    /// The source of red, green, blue and alpha.
    pub swizzle: [Swizzle; 4],
    /// The first three bytes have the sRGB curve.
    pub srgb: bool,
    /// The word has a depth in its top 24 bits. A lookup with a reference always takes it so.
    pub depth: bool,
    /// How a lookup's reference is compared with that depth. `LessOrEqual` by default.
    pub compare: CompareOp,
    /// A wrap mode clamps to the border, so each lookup sends the border colour.
    pub border: bool,
}

impl Default for TextureFormat {
    fn default() -> Self {
        let swizzle = [0, 1, 2, 3].map(Swizzle::Byte);
        Self { swizzle, srgb: false, depth: false, compare: CompareOp::LessOrEqual, border: false }
    }
}

impl TextureFormat {
    setters! {
        with_swizzle(swizzle: [Swizzle; 4]);
        with_srgb(srgb: bool);
        with_depth(depth: bool);
        with_compare(compare: CompareOp);
        with_border(border: bool);
    }
}
