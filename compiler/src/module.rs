//! A shader, loaded and ready to compile.

use crate::{Error, ErrorKind, Place};
use alloc::{string::String, vec::Vec};
use core::fmt;
use qpuc_ir::Shader;

/// A stage that a module can be for. Tessellation and mesh shaders load, but no target compiles them.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[non_exhaustive]
pub enum Stage {
    /// `.vert` in GLSL.
    Vertex,
    /// `.tesc`.
    TessellationControl,
    /// `.tese`.
    TessellationEvaluation,
    /// `.geom`.
    Geometry,
    /// `.mesh`.
    Mesh,
    /// `.frag`.
    Fragment,
    /// `.comp`.
    Compute,
}

const STAGES: [(Stage, qpuc_ir::Stage); 7] = [
    (Stage::Vertex, qpuc_ir::Stage::Vertex),
    (Stage::TessellationControl, qpuc_ir::Stage::TessControl),
    (Stage::TessellationEvaluation, qpuc_ir::Stage::TessEval),
    (Stage::Geometry, qpuc_ir::Stage::Geometry),
    (Stage::Mesh, qpuc_ir::Stage::Mesh),
    (Stage::Fragment, qpuc_ir::Stage::Fragment),
    (Stage::Compute, qpuc_ir::Stage::Compute),
];

impl Stage {
    pub(crate) fn of(shader: &Shader) -> Self {
        Self::from_ir(shader.stage)
    }

    fn from_ir(stage: qpuc_ir::Stage) -> Self {
        STAGES.iter().find(|&&(_, ir)| ir == stage).expect("the table has every stage").0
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
    stage: Option<Stage>,
    specialization: Vec<(u32, u64)>,
    skips_fields: bool,
}

impl SpirvOptions {
    /// Takes the entry point of this name.
    #[must_use]
    pub fn with_entry_point(self, name: impl Into<String>) -> Self {
        Self { entry_point: Some(name.into()), ..self }
    }

    /// Takes an entry point for this stage.
    #[must_use]
    pub fn with_stage(self, stage: Stage) -> Self {
        Self { stage: Some(stage), ..self }
    }

    /// Whether programs list the [`Field`](crate::Field)s of buffers, as they do by default. A driver that is given
    /// whole buffers has no need of them, and loads modules sooner without.
    #[must_use]
    pub fn with_fields(self, fields: bool) -> Self {
        Self { skips_fields: !fields, ..self }
    }

    /// Gives the specialisation constant with this id these bits.
    #[must_use]
    pub fn with_specialization(mut self, id: u32, bits: u64) -> Self {
        self.specialization.push((id, bits));
        self
    }

    /// The name of the entry point to take, if one was given.
    pub fn entry_point(&self) -> Option<&str> {
        self.entry_point.as_deref()
    }

    /// The ids and bits of the specialisation constants that were given, in order.
    pub fn specialization(&self) -> &[(u32, u64)] {
        &self.specialization
    }

    fn for_front_end(&self) -> qpuc_spirv::Options<'_> {
        qpuc_spirv::Options {
            entry_point: self.entry_point.as_deref(),
            stage: STAGES.iter().find(|&&(stage, _)| Some(stage) == self.stage).map(|&(_, ir)| ir),
            specialisation: &self.specialization,
            reflect: !self.skips_fields,
        }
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

    /// The names and stages of a SPIR-V module's entry points, leaving out stages that cannot be loaded.
    pub fn spirv_entry_points(bytes: &[u8]) -> Vec<(String, Stage)> {
        qpuc_spirv::entry_points(bytes).into_iter().map(|(name, stage)| (name, Stage::from_ir(stage))).collect()
    }

    /// Loads a chosen entry point, with values for its specialisation constants.
    pub fn from_spirv_with(bytes: &[u8], options: &SpirvOptions) -> Result<Self, Error> {
        let _span = tracing::debug_span!("pass", name = "spirv").entered();
        Ok(Self { shader: qpuc_spirv::translate(bytes, &options.for_front_end())? })
    }

    /// Does the same with a module that is already in words, as Vulkan gives it.
    pub fn from_spirv_words(words: &[u32], options: &SpirvOptions) -> Result<Self, Error> {
        let _span = tracing::debug_span!("pass", name = "spirv").entered();
        Ok(Self { shader: qpuc_spirv::translate_words(words, &options.for_front_end())? })
    }

    /// Loads the IR's text form, as in a `.qir` file.
    pub fn from_text(text: &str) -> Result<Self, Error> {
        let shader = qpuc_ir::parse(text).map_err(|error| {
            let place = Place::Text { line: error.line as u32, column: error.column as u32 };
            Error::new(ErrorKind::Invalid, error.message).at(place)
        })?;
        Ok(Self { shader })
    }

    /// Divides a text that holds several shaders, each from its own line `qir VERSION`. Each part starts with a blank
    /// line for each line before it, so that errors name the right one. No pipeline has more than three shaders, so
    /// whatever follows the fourth is left in it.
    #[doc(hidden)]
    pub fn split_text(text: &str) -> Vec<String> {
        let (mut parts, mut part, mut has_begun) = (Vec::new(), String::new(), false);
        for (number, line) in text.split_inclusive('\n').enumerate() {
            let begins = line.trim_start_matches('\u{feff}').split_whitespace().next() == Some("qir");
            if begins && has_begun && parts.len() < 3 {
                parts.push(core::mem::replace(&mut part, "\n".repeat(number)));
                part += line.trim_start_matches('\u{feff}');
            } else {
                part += line;
            }
            has_begun |= begins;
        }
        parts.push(part);
        parts
    }

    /// Takes IR built by `qpuc-ir`, which has no stable interface.
    #[doc(hidden)]
    pub fn from_shader(shader: Shader) -> Result<Self, Error> {
        qpuc_ir::validate(&shader).map_err(|error| Error::new(ErrorKind::Invalid, error))?;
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
        self.shader.fmt(f)
    }
}
