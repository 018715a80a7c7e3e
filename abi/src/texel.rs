//! How a storage image's texels lie in memory, which a shader must know to store one.

use serde::{Deserialize, Serialize};

/// How a channel's bits stand for a number.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[non_exhaustive]
#[serde(rename_all = "snake_case")]
pub enum TexelEncoding {
    /// A signed or unsigned integer.
    Integer = 0,
    /// From 0 to 1.
    Unorm = 1,
    /// From -1 to 1.
    Snorm = 2,
    /// A float of 32, 16, 11 or 10 bits.
    Float = 3,
}

/// A storage format. The channels follow each other from bit 0 up.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[non_exhaustive]
pub struct TexelLayout {
    /// How each channel is encoded.
    pub encoding: TexelEncoding,
    /// The bits of each channel; 0 for one that the format lacks.
    pub bits: [u8; 4],
    /// Blue comes first in memory.
    pub swap_red_blue: bool,
}

impl TexelLayout {
    /// The byte of [`word`](Self::word) that holds the bits of the first channel.
    #[doc(hidden)]
    pub const CHANNEL_BITS_BYTE: u32 = 0;
    /// The byte that holds the bits of the fourth.
    #[doc(hidden)]
    pub const ALPHA_BITS_BYTE: u32 = 1;
    /// The byte that holds [`words`](Self::words).
    #[doc(hidden)]
    pub const WORDS_BYTE: u32 = 2;
    /// The byte whose low two bits hold the encoding, and whose top bit says that blue comes first.
    #[doc(hidden)]
    pub const ENCODING_BYTE: u32 = 3;

    /// A format with red first.
    pub const fn new(encoding: TexelEncoding, bits: [u8; 4]) -> Self {
        Self { encoding, bits, swap_red_blue: false }
    }

    /// Sets [`swap_red_blue`](Self::swap_red_blue).
    #[must_use]
    pub const fn with_swap_red_blue(self, swap_red_blue: bool) -> Self {
        Self { swap_red_blue, ..self }
    }

    /// The words that one texel fills or starts.
    pub fn words(self) -> u32 {
        self.bits.iter().map(|&bits| u32::from(bits)).sum::<u32>().div_ceil(32)
    }

    /// The value of [`DescriptorWord::TexelLayout`](crate::DescriptorWord::TexelLayout).
    pub fn word(self) -> u32 {
        u32::from(self.bits[0]) << (8 * Self::CHANNEL_BITS_BYTE)
            | u32::from(self.bits[3]) << (8 * Self::ALPHA_BITS_BYTE)
            | self.words() << (8 * Self::WORDS_BYTE)
            | (self.encoding as u32 | u32::from(self.swap_red_blue) << 7) << (8 * Self::ENCODING_BYTE)
    }
}
