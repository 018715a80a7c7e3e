//! The options that say what to run on, and how.

use super::output;
use super::progress::Progress;
use super::target::Target;
use anyhow::{Result, ensure};
use qpuc_driver::{Driver, Emulator};
use qpuc_emu::Gpu;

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
    /// Use only what Mesa's code also relies on, and nothing that rests on a board test alone
    #[arg(long)]
    pub mesa_only: bool,
    /// Have the emulator stop a job after this many instructions and packets [default: 100000000]
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u64).range(1..))]
    max_steps: Option<u64>,
}

/// How the emulator is to watch a job.
#[derive(Clone, Copy, Default)]
pub struct Watch<'a> {
    /// Prints each instruction as it runs, for as long as anybody reads.
    pub traces: bool,
    /// Unless the options give a limit, the steps count afresh whenever a thread ends.
    pub allows_any_length: bool,
    pub progress: Option<&'a Progress>,
}

impl DeviceOption {
    pub fn open(&self, target: Target, watch: Watch<'_>) -> Result<Driver> {
        if self.device == Device::Drm {
            ensure!(!watch.traces, "only the emulator can trace");
            ensure!(self.max_steps.is_none(), "only the emulator counts steps for --max-steps");
            return open_gpu(target);
        }
        let mut gpu = match (Emulator::gpu_for(target), self.max_steps) {
            (gpu, Some(steps)) => gpu.with_step_budget(steps),
            (gpu, None) if watch.allows_any_length => gpu.with_watchdog(Gpu::DEFAULT_STEP_BUDGET),
            (gpu, None) => gpu,
        };
        if watch.traces {
            let mut is_read = true;
            gpu = gpu.with_trace(move |executed| is_read = is_read && output::print(format!("{executed}\n")).is_ok());
        } else if let Some(hook) = watch.progress.and_then(Progress::hook) {
            gpu = gpu.with_progress(hook);
        }
        Ok(Driver::new(Emulator::new(gpu)))
    }
}

/// Adds the way out to the message of a job that ran out of steps.
pub fn with_advice(message: String) -> String {
    if message.contains("still running after") { message + "; --max-steps sets the limit" } else { message }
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
