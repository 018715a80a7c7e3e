//! The `--device` option.

use super::target::Target;
use anyhow::Result;
use qpuc_driver::Driver;

#[derive(Clone, Copy, PartialEq, Eq, clap::ValueEnum)]
enum Device {
    /// The built-in emulator
    Emu,
    /// This machine's GPU, through Linux's v3d render node
    Drm,
}

#[derive(clap::Args)]
pub struct DeviceOption {
    /// What to run on
    #[arg(long, default_value = "emu")]
    device: Device,
}

impl DeviceOption {
    pub fn open(&self, target: Target) -> Result<Driver> {
        match self.device {
            Device::Emu => Ok(Driver::emulated(target)?),
            Device::Drm => open_gpu(target),
        }
    }
}

#[cfg(target_os = "linux")]
fn open_gpu(target: Target) -> Result<Driver> {
    let driver = Driver::new(qpuc_driver::RenderNode::open()?);
    anyhow::ensure!(driver.target() == target, "this machine's GPU is {}, not {target}", driver.target());
    Ok(driver)
}

#[cfg(not(target_os = "linux"))]
fn open_gpu(_target: Target) -> Result<Driver> {
    anyhow::bail!("`--device drm` needs Linux")
}
