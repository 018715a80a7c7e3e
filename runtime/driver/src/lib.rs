//! A driver for the Raspberry Pi's GPUs: it turns compiled programs and their resources into jobs, and runs them on a
//! [`Device`].
//!
//! A [`Driver`] hands out [`Memory`] and makes pipelines [`Resident`]. It runs a [`Dispatch`], or a [`RenderPass`] with
//! its [`Step`]s, at once; or they go in a [`CommandList`], which a [`Queue`] runs while the host waits on a [`Fence`].

#[cfg(any(feature = "emulator", target_os = "linux"))]
mod address_space;
mod bindings;
mod buffer;
mod commands;
mod compute;
mod device;
mod draw;
mod driver;
#[cfg(target_os = "linux")]
mod drm;
#[cfg(feature = "emulator")]
mod emulator;
mod error;
mod fence;
mod format;
mod heap;
mod image;
mod job;
mod layout;
mod memory;
mod pool;
#[cfg(feature = "emulator")]
mod profile;
mod queue;
mod ranges;
mod resident;
mod sampler;
#[cfg(all(test, feature = "emulator"))]
mod tests;
mod texture;
mod transfer;
mod uniforms;
mod usage;
mod v3d;
mod vc4;
mod view;

pub use bindings::{Bindings, Bound, Resources};
pub use buffer::Buffer;
pub use commands::{CommandList, Condition};
pub use compute::{Dispatch, Workgroups};
pub use device::{Counters, Device, LoadedProgram, PAGE_BYTES, Submission};
pub use draw::{
    Capture, Clear, ColorAttachment, DepthAttachment, DepthBias, Draw, GraphicsState, Indices, Indirect, Load,
    PolygonMode, Queries, Rate, Rect, RenderPass, StencilFace, Step, TargetState, VertexAttribute, Viewport,
};
pub use driver::Driver;
#[cfg(target_os = "linux")]
pub use drm::RenderNode;
#[cfg(target_os = "linux")]
#[cfg(any(feature = "stand-in", all(test, feature = "emulator")))]
pub use drm::StandIn;
#[cfg(feature = "emulator")]
pub use emulator::Emulator;
pub use error::Error;
pub use fence::{Fence, Until};
pub use format::{Abilities, Format, Numeric, UnknownFormat};
pub use image::{ImageError, ImageInfo, ImageKind};
pub use memory::Memory;
#[cfg(feature = "emulator")]
pub use profile::{Profile, ProgramProfile};
pub use qpuc_packets::control::binning::{IndexType, Topology};
pub use qpuc_packets::control::state::{LineMode, StencilOp};
pub use qpuc_packets::job::Submit;
pub use qpuc_packets::table::Version;
pub use qpuc_packets::texture::Swizzle;
pub use queue::Queue;
pub use resident::Resident;
pub use sampler::{Border, Comparison, Sampler, Wrap};
pub use texture::{ImagePlan, Placement};
pub use transfer::{Corners, Region, Rows};
pub use usage::Usage;
pub use view::{Aspect, Image, View};

use std::sync::{Mutex, MutexGuard, PoisonError};

/// A panic elsewhere loses the device, and what it left must still be read and freed.
fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
