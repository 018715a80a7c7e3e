//! The `--device` option.

use super::output;
use super::target::Target;
use anyhow::{Result, ensure};
use qpuc_driver::{Driver, Emulator};

pub const BARE_METAL_HELP: &str = "Allow compute shaders on vc4. They need DMA, which Linux's validator refuses";

#[derive(Clone, Copy, PartialEq, Eq, clap::ValueEnum)]
enum Device {
    /// The built-in emulator
    Emu,
    /// This machine's GPU, through Linux's v3d or vc4 render node
    Drm,
}

#[derive(clap::Args)]
pub struct DeviceOption {
    /// What to run on
    #[arg(long, default_value = "emu")]
    device: Device,
    #[arg(long, help = BARE_METAL_HELP)]
    pub bare_metal: bool,
}

impl DeviceOption {
    pub fn open(&self, target: Target) -> Result<Driver> {
        match self.device {
            Device::Emu => Ok(Driver::emulated(target)),
            Device::Drm => open_gpu(target),
        }
    }

    /// A driver that prints each instruction as it runs, for as long as anybody reads.
    pub fn open_traced(&self, target: Target) -> Result<Driver> {
        ensure!(self.device == Device::Emu, "only the emulator can trace");
        let mut is_read = true;
        let gpu = Emulator::gpu_for(target).with_trace(move |executed| {
            is_read = is_read && output::print(format!("{executed}\n")).is_ok();
        });
        Ok(Driver::new(Emulator::new(gpu)))
    }
}

#[cfg(target_os = "linux")]
fn open_gpu(target: Target) -> Result<Driver> {
    let driver = Driver::on_render_node()?;
    ensure!(driver.target() == target, "this machine's GPU is {}, not {target}", driver.target());
    Ok(driver)
}

#[cfg(not(target_os = "linux"))]
fn open_gpu(_target: Target) -> Result<Driver> {
    anyhow::bail!("`--device drm` needs Linux")
}
