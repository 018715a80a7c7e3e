//! Self-checking scripts in VkRunner's format: shaders, commands that run them, and probes of the results.

mod command;
mod draw;
mod error;
mod image;
mod number;
mod parse;
mod probe;
mod run;
mod shader;
mod targets;
mod text;

pub use draw::topology;
pub use error::{Error, ErrorKind};
pub use image::sampler;
pub use number::{DataType, Layout, Number, Scalar};
pub use qpuc_ir::Kind;

use command::Command;
use qpuc_compiler::{Binding, State, Target};
use std::collections::BTreeMap;

/// A parsed script. Every buffer and image exists from its start, at the largest size that any command gives it.
#[derive(Default)]
pub struct Script {
    targets: Vec<Target>,
    /// What `[require]` asks of the compiler.
    state: State,
    shaders: shader::Shaders,
    buffer_sizes: BTreeMap<Binding, u32>,
    images: BTreeMap<Binding, image::ImageSetup>,
    drawing: draw::Drawing,
    /// With their lines.
    commands: Vec<(usize, Command)>,
}
