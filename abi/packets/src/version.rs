//! The chips, as hardware: a target together with the revision, where that matters.

use qpuc_abi::{Family, Target};
use qpuc_isa::v3d;
use serde::{Deserialize, Serialize};

/// A chip, as a driver or the emulator must know it. Revisions of one [`Target`] run the same code, but can lay out
/// their records differently. A stored job names its chip by these spellings.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Version {
    /// The Raspberry Pi 4.
    #[serde(rename = "v3d42")]
    V42,
    /// The Raspberry Pi 5.
    #[serde(rename = "v3d71")]
    V71,
    /// The Raspberry Pi 5 from revision 7.1.10, which moves the flags of the shader record.
    #[serde(rename = "v3d71d0")]
    V71D0,
    /// The Raspberry Pi 0 to 3. Its records are those of [`crate::vc4`], and have one column.
    #[serde(rename = "vc4")]
    Vc4,
}

impl Version {
    /// The first revision of V3D 7.1 that is [`Self::V71D0`].
    pub const REVISION_D0: u8 = 10;

    /// The chip that is this revision of a target. Revision 0 gives the earliest.
    pub const fn of(target: Target, revision: u8) -> Self {
        match target.family() {
            Family::V3d(v3d::Version::V42) => Self::V42,
            Family::V3d(v3d::Version::V71) if revision >= Self::REVISION_D0 => Self::V71D0,
            Family::V3d(v3d::Version::V71) => Self::V71,
            Family::Vc4 => Self::Vc4,
        }
    }

    /// What to compile for.
    pub const fn target(self) -> Target {
        match self {
            Self::V42 => Target::V3d42,
            Self::V71 | Self::V71D0 => Target::V3d71,
            Self::Vc4 => Target::Vc4,
        }
    }

    pub const fn family(self) -> Family {
        self.target().family()
    }

    /// This chip's column of a table's row. A row may stop early, and then its last column serves the rest.
    pub fn pick<T: Copy>(self, columns: &[T]) -> T {
        let column = match self {
            Self::V42 => 0,
            Self::V71 => 1,
            Self::V71D0 => 2,
            Self::Vc4 => 3,
        };
        columns[column.min(columns.len() - 1)]
    }
}
