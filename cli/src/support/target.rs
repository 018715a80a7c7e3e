//! The `--target` option.

use qpuc_isa::v3d::Version;

#[derive(Clone, Copy, Debug, PartialEq, Eq, clap::ValueEnum)]
pub enum Target {
    /// V3D 4.2, the Raspberry Pi 4 (also `pi4`)
    #[value(alias = "pi4")]
    V3d42,
    /// V3D 7.1, the Raspberry Pi 5 (also `pi5`)
    #[value(alias = "pi5")]
    V3d71,
}

impl Target {
    pub fn version(self) -> Version {
        match self {
            Self::V3d42 => Version::V42,
            Self::V3d71 => Version::V71,
        }
    }
}
