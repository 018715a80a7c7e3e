//! Internal to qpuc: what the compiler and a driver agree on. Users reach these types through `qpuc-compiler`.
//!
//! A [`Target`] and a [`State`] go into a compile. Beside its code, each program comes out with a list of
//! [`Uniform`] words and a [`Launch`].

#![no_std]
#![forbid(unsafe_code)]
#![warn(missing_docs)]

extern crate alloc;

mod color;
mod launch;
mod state;
mod target;
mod texel;
mod uniform;
mod varying;

pub use color::{Blend, BlendEquation, BlendFactor, BlendOp, ColorTarget, LogicOp, NumberFormat};
pub use launch::{
    Attribute, ComputeLaunch, FeedbackSpec, FragmentLaunch, GeometryLaunch, Launch, VertexLaunch, VertexLayout,
};
pub use state::{Capture, ReturnWidth, State, Topology};
pub use target::{Features, Limits, MAX_COLOR_TARGETS, Target, UnknownTarget};
pub use texel::{TexelEncoding, TexelLayout};
pub use uniform::{Binding, Descriptor, DescriptorWord, Uniform};
pub use varying::{Channel, Interpolation, Output, OutputSource, Varying};
