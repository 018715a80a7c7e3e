//! A small reference driver for the Raspberry Pi's GPUs: it turns compiled programs and their resources into jobs,
//! and runs them on a [`Device`].

mod bindings;
mod buffer;
mod compute;
mod device;
mod draw;
mod driver;
#[cfg(target_os = "linux")]
mod drm;
#[cfg(feature = "emulator")]
mod emulator;
mod error;
mod format;
mod image;
mod layout;
mod sampler;
mod texture;
mod uniforms;
mod v3d;
mod vc4;

pub use bindings::{Bindings, Bound};
pub use buffer::Buffer;
pub use device::{Counters, Device, LoadedProgram, PAGE_BYTES};
pub use draw::{
    ColorAttachment, DepthAttachment, DepthBias, Draw, GraphicsState, Indices, PolygonMode, RenderPass, StencilFace,
    TargetState, VertexAttribute, Viewport,
};
pub use driver::Driver;
#[cfg(target_os = "linux")]
pub use drm::RenderNode;
#[cfg(feature = "emulator")]
pub use emulator::Emulator;
pub use error::Error;
pub use format::{Format, Numeric, UnknownFormat};
pub use image::{ImageError, ImageInfo, ImageKind};
pub use qpuc_packets::control::binning::{IndexType, Topology};
pub use qpuc_packets::control::state::StencilOp;
pub use qpuc_packets::job::Submit;
pub use qpuc_packets::table::Version;
pub use sampler::{Border, Comparison, Sampler, Wrap};
pub use texture::Image;
