//! Why the driver refused a request, or a job failed.

use qpuc_compiler::{Binding, Descriptor};
use qpuc_packets::control::PacketError;
use qpuc_packets::table::FieldError;

/// A request that could not be carried out.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// The request makes no sense, or exceeds a limit that the message gives.
    #[error("{0}")]
    Invalid(String),
    /// The request needs this feature, which the driver or the GPU lacks.
    #[error("{0} is not supported")]
    Unsupported(String),
    /// A program uses a descriptor that has nothing suitable bound.
    #[error("{} needs {wanted}, and none is bound", place(descriptor))]
    #[non_exhaustive]
    Unbound {
        /// Which one.
        descriptor: Descriptor,
        /// Such as "a buffer".
        wanted: &'static str,
    },
    /// The device has no room for an allocation.
    #[error("the device has no room for {bytes} more bytes")]
    #[non_exhaustive]
    OutOfMemory {
        /// The size of the allocation that failed.
        bytes: u64,
    },
    /// The GPU cannot hold an image, or contents do not fit one.
    #[error(transparent)]
    Image(#[from] crate::ImageError),
    /// The compiler refused a shader.
    #[error(transparent)]
    Compile(#[from] qpuc_compiler::Error),
    /// The emulator or the kernel gave this error.
    #[error(transparent)]
    Device(Box<dyn std::error::Error + Send + Sync>),
}

impl Error {
    pub(crate) fn other_device() -> Self {
        Self::Invalid("the image was made for another kind of GPU".into())
    }
}

fn place(&Descriptor { binding: Binding { set, binding }, element }: &Descriptor) -> String {
    match element {
        0 => format!("binding {binding} of set {set}"),
        _ => format!("element {element} of binding {binding} of set {set}"),
    }
}

#[doc(hidden)]
impl From<PacketError> for Error {
    fn from(error: PacketError) -> Self {
        Self::Invalid(error.to_string())
    }
}

#[doc(hidden)]
impl From<FieldError> for Error {
    fn from(error: FieldError) -> Self {
        Self::Invalid(error.to_string())
    }
}
