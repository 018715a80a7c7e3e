//! Internal to qpuc: what the compiler and a driver agree on. Users reach these types through `qpuc-compiler`.
//!
//! A [`Target`] and a [`State`] go into a compile. Beside its code, each program comes out with a list of
//! [`Uniform`] words and a [`Launch`].

#![no_std]
#![forbid(unsafe_code)]
#![warn(missing_docs)]

extern crate alloc;

macro_rules! setters {
    ($($method:ident($field:ident: $ty:ty);)*) => {$(
        #[doc = concat!("Sets [`", stringify!($field), "`](Self::", stringify!($field), ").")]
        #[must_use]
        pub fn $method(self, $field: $ty) -> Self {
            Self { $field: $field.into(), ..self }
        }
    )*};
}

mod color;
mod format;
mod launch;
mod state;
mod target;
mod texel;
mod uniform;
mod varying;

pub use color::{Blend, BlendEquation, BlendFactor, BlendOp, ColorTarget, LogicOp, NumberFormat};
pub use format::{AttributeEncoding, AttributeFormat, CompareOp, Swizzle, TextureFormat};
pub use launch::{
    Attribute, ComputeLaunch, FeedbackSpec, FragmentLaunch, GeometryLaunch, Launch, VertexLaunch, VertexLayout,
};
pub use qpuc_isa::Family;
pub use state::{Capture, ReturnWidth, State, Topology};
pub use target::{Features, Limits, MAX_COLOR_TARGETS, Target, UnknownTarget};
pub use texel::{TexelEncoding, TexelLayout};
pub use uniform::{Binding, Descriptor, DescriptorWord, TextureParameter, Uniform};
pub use varying::{Channel, Interpolation, Output, OutputSource, Varying};
