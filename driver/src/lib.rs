//! Internal to qpuc, with no stable interface: a small reference driver.

mod format;
mod image;
mod sampler;

pub use format::{Format, Numeric, UnknownFormat};
pub use image::{ImageError, ImageInfo, ImageKind};
pub use sampler::{Border, Comparison, Sampler, Wrap};
