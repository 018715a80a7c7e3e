//! The jobs and records of VC4. Its shaders do much that V3D has hardware for, so more of the state goes into a compile.

mod compute;
mod draw;
mod frame;
mod primitives;
mod state;
mod texture;

pub(crate) use compute::dispatch;
pub(crate) use frame::render;
pub(crate) use state::{compile_state, stencil_word};
pub(crate) use texture::{levels, pixel_format, texture_format, texture_word};
