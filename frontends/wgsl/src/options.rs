//! What to take from a WGSL file.

use std::fmt;

pub struct Options<'a> {
    pub entry_point: Option<&'a str>,
    pub stage: Option<Stage>,
    /// The bits of `override`s, by `@id`. The low 32 are read as the constant's type.
    pub specialisation: &'a [(u32, u64)],
    /// Sees each `override` that has an `@id`, and may refuse its value. They are gone from the SPIR-V, so no later
    /// step can.
    pub check_override: &'a (dyn Fn(Override) -> Result<(), String> + Sync),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Override {
    pub id: u32,
    pub is_float: bool,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Stage {
    Vertex,
    Fragment,
    Compute,
    Mesh,
    /// One that WGSL lacks, by its name.
    Other(String),
}

impl fmt::Display for Stage {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Vertex => "vertex",
            Self::Fragment => "fragment",
            Self::Compute => "compute",
            Self::Mesh => "mesh",
            Self::Other(name) => name,
        })
    }
}
