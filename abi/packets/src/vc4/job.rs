//! VC4's two kinds of work.

use serde::{Deserialize, Serialize};

use super::tiling::{Surface, Tiling};

/// The most pixels across or down a frame or a texture.
pub const MAX_SIZE: u32 = 2048;

/// The QPUs, and so the most programs that run together.
pub const QPUS: u32 = 12;

/// Programs that start together, one to a QPU, as the firmware's "execute QPU" call takes them. They share the VPM's
/// 64 rows, the mutex and the 16 semaphores. The work is done when all have ended.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Programs {
    /// The address of two words for each program: the address of its uniforms, and that of its code.
    pub table: u32,
    pub count: u32,
}

/// A binning list, which may be empty, and what the kernel builds the render list from, as in `drm_vc4_submit_cl`.
///
/// Addresses are the GPU's, in the list, its records and the uniforms too: the kernel's relocations have been made.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Frame {
    pub bcl_start: u32,
    pub bcl_end: u32,
    pub width: u32,
    pub height: u32,
    /// Four samples a pixel.
    pub multisampled: bool,
    /// What a tile starts with, before any read. With neither, it is undefined.
    pub clear: Option<Clear>,
    pub color_read: Option<Attachment>,
    /// Takes the mean of a pixel's samples.
    pub color_write: Option<Attachment>,
    /// A pixel is a word, with the depth above the stencil.
    pub depth_read: Option<Attachment>,
    /// Takes a pixel's first sample.
    pub depth_write: Option<Attachment>,
    /// The addresses to store every sample to, tiled as [`Tiling::Samples`].
    pub color_samples_write: Option<u32>,
    pub depth_samples_write: Option<u32>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Clear {
    /// The packed word that a shader would write for the colour.
    pub color: u32,
    /// 24 bits.
    pub depth: u32,
    pub stencil: u8,
}

/// An image of the frame's size, which is 16-byte aligned.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Attachment {
    pub address: u32,
    pub tiling: Tiling,
    pub format: PixelFormat,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum PixelFormat {
    /// The tile buffer's word as it is.
    #[default]
    Rgba8888,
    /// The word's first byte in the top five bits, then its second and its third.
    Rgb565,
}

impl Attachment {
    pub fn surface(&self, width: u32, height: u32) -> Surface {
        Surface::new(self.tiling, if self.format == PixelFormat::Rgb565 { 2 } else { 4 }, width, height)
    }
}
