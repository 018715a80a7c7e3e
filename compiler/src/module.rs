//! A shader, loaded and ready to compile.

use crate::{Error, ErrorKind};
use alloc::{string::String, vec::Vec};
use core::fmt;
use qpuc_ir::Shader;

/// A stage that a module can be for. Tessellation and mesh shaders load, but no target compiles them.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[non_exhaustive]
#[allow(missing_docs)]
pub enum Stage {
    Vertex,
    TessellationControl,
    TessellationEvaluation,
    Geometry,
    Mesh,
    Fragment,
    Compute,
}

impl Stage {
    pub(crate) fn of(shader: &Shader) -> Self {
        match shader.stage {
            qpuc_ir::Stage::Vertex => Self::Vertex,
            qpuc_ir::Stage::TessControl => Self::TessellationControl,
            qpuc_ir::Stage::TessEval => Self::TessellationEvaluation,
            qpuc_ir::Stage::Geometry => Self::Geometry,
            qpuc_ir::Stage::Mesh => Self::Mesh,
            qpuc_ir::Stage::Fragment => Self::Fragment,
            qpuc_ir::Stage::Compute => Self::Compute,
        }
    }
}

impl fmt::Display for Stage {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::Vertex => "vertex",
            Self::TessellationControl => "tessellation control",
            Self::TessellationEvaluation => "tessellation evaluation",
            Self::Geometry => "geometry",
            Self::Mesh => "mesh",
            Self::Fragment => "fragment",
            Self::Compute => "compute",
        })
    }
}

/// Which shader to take from a SPIR-V module. By default, its first entry point, unspecialised.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct SpirvOptions {
    entry_point: Option<String>,
    specialization: Vec<(u32, u64)>,
}

impl SpirvOptions {
    /// Takes the entry point of this name.
    #[must_use]
    pub fn with_entry_point(self, name: impl Into<String>) -> Self {
        Self { entry_point: Some(name.into()), ..self }
    }

    /// Gives the specialisation constant with this id these bits.
    #[must_use]
    pub fn with_specialization(mut self, id: u32, bits: u64) -> Self {
        self.specialization.push((id, bits));
        self
    }
}

/// One shader, for any target. It prints as the IR's text form.
#[derive(Clone, Debug, PartialEq)]
pub struct Module {
    pub(crate) shader: Shader,
}

impl Module {
    /// Loads the first entry point of a SPIR-V module of either byte order.
    pub fn from_spirv(bytes: &[u8]) -> Result<Self, Error> {
        Self::from_spirv_with(bytes, &SpirvOptions::default())
    }

    /// Loads a chosen entry point, with values for its specialisation constants.
    pub fn from_spirv_with(_bytes: &[u8], _options: &SpirvOptions) -> Result<Self, Error> {
        Err(Error::new(ErrorKind::Unsupported, "the SPIR-V reader is not wired in yet"))
    }

    /// Loads the IR's text form, as in a `.qir` file.
    pub fn from_text(_text: &str) -> Result<Self, Error> {
        Err(Error::new(ErrorKind::Unsupported, "the IR parser is not wired in yet"))
    }

    /// Takes IR built by `qpuc-ir`, which has no stable interface.
    #[doc(hidden)]
    pub fn from_shader(shader: Shader) -> Result<Self, Error> {
        Ok(Self { shader })
    }

    #[doc(hidden)]
    pub fn shader(&self) -> &Shader {
        &self.shader
    }

    /// The stage that it is for.
    pub fn stage(&self) -> Stage {
        Stage::of(&self.shader)
    }
}

impl fmt::Display for Module {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:?}", self.shader)
    }
}
