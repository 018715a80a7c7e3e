//! What the user chooses, by environment variables or through `VK_EXT_layer_settings`.

use crate::error::{Error, Result};
use ash::vk;
use qpuc_compiler::Target;
use qpuc_driver::Driver;
use std::ffi::OsString;
use std::fmt::Display;
use std::path::PathBuf;

/// The emulator takes a shader for hung after this many instructions in which no thread has ended.
const WATCHDOG_STEPS: u64 = 200_000_000;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum DeviceKind {
    RenderNode,
    Emulator,
    /// The path for a board, down to a stand-in for its kernel.
    #[cfg(test)]
    StandIn,
}

#[derive(Clone, Debug)]
pub struct Settings {
    /// The emulated chip.
    target: Target,
    pub device: DeviceKind,
    /// The minor version of Vulkan that the device reports.
    pub api_minor: u32,
    /// The folder that gets each pipeline's SPIR-V and listing.
    pub dump: Option<PathBuf>,
    /// Whether to print each pipeline's modelled time.
    pub times: bool,
    /// The folder that gets each pipeline's profile.
    pub profile: Option<PathBuf>,
}

fn unusable(message: impl Display) -> Error {
    Error::new(vk::Result::ERROR_INITIALIZATION_FAILED, message)
}

impl Settings {
    /// What the program has `stated` comes before the environment. There, `target` is `QPUC_TARGET`, and so on.
    pub fn read(stated: &[(String, OsString)]) -> Result<Self> {
        let raw = |name: &str| {
            let stated = stated.iter().find(|(own, _)| own == name).map(|(_, value)| value.clone());
            stated.or_else(|| std::env::var_os(format!("QPUC_{}", name.to_uppercase()))).filter(|it| !it.is_empty())
        };
        let word = |name| raw(name).map(|value| value.to_string_lossy().trim().to_lowercase());
        let target = word("target").map_or(Ok(Target::V3d71), |name| name.parse());
        let target = target.map_err(|error| unusable(format!("QPUC_TARGET: {error}")))?;
        let device = match word("device").as_deref() {
            None if is_raspberry_pi() => DeviceKind::RenderNode,
            None | Some("emu") => DeviceKind::Emulator,
            Some("drm") => DeviceKind::RenderNode,
            #[cfg(test)]
            Some("stand-in") => DeviceKind::StandIn,
            Some(other) => return Err(unusable(format!("QPUC_DEVICE is `{other}`, and must be `drm` or `emu`"))),
        };
        let times = match word("times").as_deref() {
            None | Some("0") => false,
            Some("1") if device == DeviceKind::Emulator => true,
            Some("1") => return Err(unusable("QPUC_TIMES needs the emulator: set QPUC_DEVICE=emu")),
            Some(other) => return Err(unusable(format!("QPUC_TIMES is `{other}`, and must be 0 or 1"))),
        };
        let profile = raw("profile").map(PathBuf::from);
        if profile.is_some() && device != DeviceKind::Emulator {
            return Err(unusable("QPUC_PROFILE needs the emulator: set QPUC_DEVICE=emu"));
        }
        let api_minor = match word("api").as_deref() {
            Some("1.1") => 1,
            Some("1.2") => 2,
            None | Some("1.3") => 3,
            Some(other) => return Err(unusable(format!("QPUC_API is `{other}`, and must be 1.1, 1.2 or 1.3"))),
        };
        Ok(Self { target, device, api_minor, dump: raw("dump").map(PathBuf::from), times, profile })
    }

    /// Each call gives a GPU of its own, so a program that has lost its device can make another.
    pub fn open(&self) -> Result<Driver> {
        let driver = match self.device {
            DeviceKind::Emulator => Driver::emulated_with_watchdog(self.target, WATCHDOG_STEPS),
            DeviceKind::RenderNode => Driver::on_render_node()
                .map_err(|error| unusable(format!("{error}; QPUC_DEVICE=emu runs the emulator instead")))?,
            #[cfg(test)]
            DeviceKind::StandIn => crate::tests::open_stand_in(self.target),
        };
        match driver.target() {
            Target::Vc4 => Err(unusable("Vulkan needs the GPU of a Pi 4 or Pi 5, and this is VC4, of a Pi 0 to 3")),
            _ => Ok(driver),
        }
    }
}

/// The firmware names the board even if the GPU's kernel driver is missing; a container may show only the GPU.
fn is_raspberry_pi() -> bool {
    std::fs::read("/sys/firmware/devicetree/base/model").is_ok_and(|model| model.starts_with(b"Raspberry Pi"))
        || !matches!(qpuc_driver::RenderNode::open(), Err(qpuc_driver::Error::NoGpu))
}
