//! Internal to qpuc, with no stable interface: the GPU's fixed-function formats and the job type.

pub mod comparison;
pub mod dispatch;
pub mod job;
pub mod table;
pub mod texture;
pub mod tiling;
