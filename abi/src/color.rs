//! What a fragment shader must know of the targets that it writes.

use serde::{Deserialize, Serialize};

/// How a format's bits stand for numbers.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[non_exhaustive]
#[serde(rename_all = "snake_case")]
pub enum NumberFormat {
    /// From 0 to 1.
    Unorm,
    /// From 0 to 1, with the sRGB curve.
    Srgb,
    /// Floating point.
    Float,
    /// Unsigned integers.
    Uint,
    /// Signed integers.
    Sint,
}

/// A colour attachment.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[non_exhaustive]
#[serde(deny_unknown_fields)]
pub struct ColorTarget {
    /// How its bits stand for numbers.
    pub number: NumberFormat,
    /// The bits of red, green, blue and alpha; 0 for a channel that it lacks.
    pub bits: [u8; 4],
    /// The shader exchanges red and blue on their way to and from the tile buffer.
    pub swap_red_blue: bool,
    /// Blending that the shader does. On V3D the tile buffer does all but dual-source blending without it.
    pub blend: Option<Blend>,
}

impl ColorTarget {
    /// A target with channels of these widths.
    pub const fn new(number: NumberFormat, bits: [u8; 4]) -> Self {
        Self { number, bits, swap_red_blue: false, blend: None }
    }

    /// Sets [`swap_red_blue`](Self::swap_red_blue).
    #[must_use]
    pub const fn with_swap_red_blue(self, swap_red_blue: bool) -> Self {
        Self { swap_red_blue, ..self }
    }

    /// Sets [`blend`](Self::blend). The driver must then leave the tile buffer's blending off.
    #[must_use]
    pub const fn with_blend(self, blend: Blend) -> Self {
        Self { blend: Some(blend), ..self }
    }

    /// Whether its channels are integers.
    pub const fn is_integer(&self) -> bool {
        matches!(self.number, NumberFormat::Uint | NumberFormat::Sint)
    }

    /// Whether the shader sends the tile buffer a word for each channel, rather than pairs of half floats.
    #[doc(hidden)]
    pub const fn takes_words(&self) -> bool {
        self.is_integer() || self.bits[0] > 16
    }
}

/// How a fragment's colour and the target's combine.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Blend {
    /// For red, green and blue.
    pub color: BlendEquation,
    /// For alpha.
    pub alpha: BlendEquation,
}

/// `op(fragment * source, target * destination)`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct BlendEquation {
    /// What joins the two terms.
    pub op: BlendOp,
    /// What multiplies the fragment's colour.
    pub source: BlendFactor,
    /// What multiplies the target's colour.
    pub destination: BlendFactor,
}

/// As `VkBlendOp`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[allow(missing_docs)]
#[serde(rename_all = "snake_case")]
pub enum BlendOp {
    Add,
    Subtract,
    ReverseSubtract,
    Min,
    Max,
}

/// As `VkBlendFactor`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[allow(missing_docs)]
#[serde(rename_all = "snake_case")]
pub enum BlendFactor {
    Zero,
    One,
    SrcColor,
    OneMinusSrcColor,
    DstColor,
    OneMinusDstColor,
    SrcAlpha,
    OneMinusSrcAlpha,
    DstAlpha,
    OneMinusDstAlpha,
    ConstantColor,
    OneMinusConstantColor,
    ConstantAlpha,
    OneMinusConstantAlpha,
    SrcAlphaSaturate,
    Src1Color,
    OneMinusSrc1Color,
    Src1Alpha,
    OneMinusSrc1Alpha,
}

/// As `VkLogicOp`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[allow(missing_docs)]
#[serde(rename_all = "snake_case")]
pub enum LogicOp {
    Clear,
    And,
    AndReverse,
    Copy,
    AndInverted,
    NoOp,
    Xor,
    Or,
    Nor,
    Equivalent,
    Invert,
    OrReverse,
    CopyInverted,
    OrInverted,
    Nand,
    Set,
}
