//! The scalars that pass from one stage to the next.

use core::fmt;
use serde::{Deserialize, Serialize};

/// One 32-bit scalar of a stage's interface. A 64-bit value is two of them, low word first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[non_exhaustive]
#[serde(rename_all = "snake_case")]
pub enum Channel {
    /// This component of the clip-space position.
    Position(u8),
    /// The point size.
    PointSize,
    /// This clip distance.
    ClipDistance(u8),
    /// This cull distance.
    CullDistance(u8),
    /// 1.0 where this cull distance is not negative and 0.0 where it is. No shader names it: the compiler adds it, so
    /// that the fragment shader can tell when a whole primitive is outside.
    CullFlag(u8),
    /// The framebuffer layer.
    Layer,
    /// The viewport index.
    Viewport,
    /// The primitive id.
    PrimitiveId,
    /// Part of a variable of the shader's own.
    Generic {
        /// Its `Location`.
        location: u8,
        /// From 0 to 3.
        component: u8,
    },
}

impl fmt::Display for Channel {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let letter = |component: u8| ['x', 'y', 'z', 'w'][usize::from(component % 4)];
        match *self {
            Self::Position(component) => write!(f, "position.{}", letter(component)),
            Self::PointSize => f.write_str("point size"),
            Self::ClipDistance(index) => write!(f, "clip distance {index}"),
            Self::CullDistance(index) => write!(f, "cull distance {index}"),
            Self::CullFlag(index) => write!(f, "cull flag {index}"),
            Self::Layer => f.write_str("layer"),
            Self::Viewport => f.write_str("viewport"),
            Self::PrimitiveId => f.write_str("primitive id"),
            Self::Generic { location, component } => write!(f, "location {location}.{}", letter(component)),
        }
    }
}

/// Which of the per-varying flags the driver sets.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[non_exhaustive]
#[serde(rename_all = "snake_case")]
pub enum Interpolation {
    /// None.
    Smooth,
    /// The centroid flag.
    Centroid,
    /// The non-perspective flag.
    NoPerspective,
    /// The flat flag.
    Flat,
}

/// An entry of the queue that a fragment shader reads.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Varying {
    /// The output of the stage before that it carries.
    pub channel: Channel,
    /// How the rasteriser sets it up.
    pub interpolation: Interpolation,
}

impl Varying {
    /// A varying with these fields.
    pub const fn new(channel: Channel, interpolation: Interpolation) -> Self {
        Self { channel, interpolation }
    }
}

/// Where an output of a vertex or geometry shader went.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Output {
    /// The output.
    pub channel: Channel,
    /// Where its value is.
    pub source: OutputSource,
}

impl Output {
    #[doc(hidden)]
    pub const fn new(channel: Channel, source: OutputSource) -> Self {
        Self { channel, source }
    }
}

/// Where an [`Output`]'s value is.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
#[serde(rename_all = "snake_case")]
pub enum OutputSource {
    /// This row of the vertex, which outputs that are copies of each other share.
    Row(u32),
    /// Nowhere, as it always has these bits.
    Constant(u32),
}
