//! What to take from a WGSL file.

use std::fmt;

pub struct Options<'a> {
    /// The entry points to take, each by its name, its stage or both.
    pub entries: &'a [(Option<&'a str>, Option<Stage>)],
    /// Whether naming none takes them all, rather than the first pipeline's.
    pub takes_all: bool,
    /// Gives an `override` its value, as the bits of a 32-bit number, or refuses to.
    pub override_bits: &'a (dyn Fn(&Override) -> Result<Option<u32>, String> + Sync),
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Override {
    pub id: Option<u32>,
    pub name: String,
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
