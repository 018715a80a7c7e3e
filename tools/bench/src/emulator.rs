//! How many QPU instructions the emulator runs in a second, with all its checks on.

use anyhow::{Context, Result};
use cpu_time::ThreadTime;
use qpuc_compiler::Target;
use qpuc_emu::job::Submit;
use qpuc_emu::{Gpu, Version};
use qpuc_isa::v3d;
use qpuc_packets::dispatch::Dispatch;
use std::io::Write;

const PAGE: u32 = 4096;
const CODE: u32 = PAGE;
const UNIFORMS: u32 = 2 * PAGE;
const DATA: u32 = 3 * PAGE;
const WORKGROUPS: u32 = 64;
const ROUNDS: u32 = 2000;

pub fn report(out: &mut impl Write, target: Target) -> Result<()> {
    let start = ThreadTime::now();
    let issued = run_kernel(target, ROUNDS)?;
    let rate = issued as f64 / start.elapsed().as_secs_f64() / 1e6;
    Ok(writeln!(out, "emulator: {rate:.1} million instructions a second on one core ({issued} instructions)")?)
}

/// Returns the number of instructions issued.
fn run_kernel(target: Target, rounds: u32) -> Result<u64> {
    let instruction_set = crate::instruction_set(target)?;
    let version = Version::of(target, 0);
    let code = v3d::assemble(include_str!("kernel.qasm"), instruction_set)?;
    let mut gpu = Gpu::new(version);
    gpu.map(CODE, 3 * PAGE)?;
    gpu.write(CODE, &code.into_iter().flat_map(u64::to_le_bytes).collect::<Vec<_>>())?;
    gpu.write(UNIFORMS, [DATA, rounds].map(u32::to_le_bytes).as_flattened())?;
    let sizes = Dispatch::sized([WORKGROUPS, 1, 1], 64, 1).context("the dispatch is too large")?;
    let dispatch = Dispatch {
        code: CODE,
        uniforms: UNIFORMS,
        four_way: true,
        propagate_nans: version.quirks().has_nan_switch,
        ..sizes
    };
    gpu.submit(&Submit::Csd(dispatch.to_csd(version)?))?;
    Ok(gpu.counters().issued)
}

#[cfg(test)]
mod tests {
    use super::{WORKGROUPS, run_kernel};
    use qpuc_compiler::Target;

    #[test]
    fn the_kernel_runs_every_round() {
        for target in [Target::V3d42, Target::V3d71] {
            let one_more_round = run_kernel(target, 3).unwrap() - run_kernel(target, 2).unwrap();
            assert_eq!(one_more_round, u64::from(WORKGROUPS) * 4 * 14);
        }
    }
}
