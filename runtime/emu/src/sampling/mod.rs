//! Reading and filtering images, for both families' TMUs. Nothing here knows of threads or queues.

pub(crate) mod cube;
pub(crate) mod filter;
pub(crate) mod image;
pub(crate) mod setup;
pub(crate) mod source;
