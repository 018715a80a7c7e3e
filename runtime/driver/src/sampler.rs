//! Samplers.

pub use qpuc_packets::comparison::Comparison;
pub use qpuc_packets::texture::{Border, Wrap};

/// How lookups filter an image. The default takes the nearest texel of the nearest level, and repeats.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Sampler {
    /// Blends neighbouring texels.
    pub linear: bool,
    /// Blends neighbouring levels.
    pub mip_linear: bool,
    pub wrap: Wrap,
    pub border: Border,
    /// How a lookup that has a reference compares it with the texels.
    pub compare: Comparison,
}

impl Sampler {
    #[must_use]
    pub fn with_filters(self, linear: bool, mip_linear: bool) -> Self {
        Self { linear, mip_linear, ..self }
    }

    #[must_use]
    pub fn with_wrap(self, wrap: Wrap, border: Border) -> Self {
        Self { wrap, border, ..self }
    }

    #[must_use]
    pub fn with_comparison(self, compare: Comparison) -> Self {
        Self { compare, ..self }
    }
}
