//! Compute dispatches.

use crate::{Bindings, Driver, Error};
use qpuc_compiler::{ComputeLaunch, Launch, Program, Uniform};
use qpuc_packets::dispatch::Dispatch;
use qpuc_packets::job::Submit;
use qpuc_packets::table::Version;

const MAX_WORKGROUPS: u32 = 0xffff;
const BATCH_INVOCATIONS: u32 = 16;
const SUPERGROUPS_AT_ONCE: u32 = 16;

impl Driver {
    /// Runs a compute program with this many workgroups along each axis, at most 65,535.
    pub fn dispatch(&mut self, program: &Program, bindings: &Bindings, workgroups: [u32; 3]) -> Result<(), Error> {
        let Launch::Compute(launch) = program.launch() else {
            return Err(Error::Invalid(format!("a dispatch needs a compute program, not a {} one", program.stage())));
        };
        if let Some(count) = workgroups.into_iter().find(|&count| count > MAX_WORKGROUPS) {
            return Err(Error::Invalid(format!(
                "{count} workgroups along one axis exceed the limit of {MAX_WORKGROUPS}"
            )));
        }
        let total: u64 = workgroups.map(u64::from).iter().product();
        if total == 0 {
            return Ok(());
        }
        let size = launch.workgroup_size.iter().product();
        let packed = workgroups_per_supergroup(launch, size, self.device.qpus() * program.threads());
        let counts = Dispatch::sized(workgroups, size, packed).ok_or_else(|| {
            Error::Invalid(format!("{total} workgroups of {size} exceed the limit of 2^32 batches of 16 invocations"))
        })?;
        self.run_job(program.writes_memory(), |driver| {
            let shared = match u64::from(launch.shared_bytes) {
                0 => 0,
                bytes => driver.uninitialised(bytes * total.min(shared_memory_slots(size)))?,
            };
            let loaded = driver.load(program, bindings, |uniform| match uniform {
                Uniform::WorkgroupCount(axis) => workgroups.get(usize::from(axis)).copied(),
                Uniform::WorkgroupBase(_) => Some(0),
                Uniform::SharedAddress(offset) => Some(shared.wrapping_add(offset)),
                _ => None,
            })?;
            let version = driver.device.version();
            let dispatch = Dispatch {
                four_way: program.threads() == 4,
                starts_in_final_section: program.starts_in_final_section(),
                propagate_nans: version == Version::V42,
                code: loaded.code,
                uniforms: loaded.uniforms,
                ..counts
            };
            Ok(Submit::Csd(dispatch.to_csd(version)?))
        })
    }
}

/// The fewest with which the supergroups that run at once keep every thread busy. That is far fewer batches than
/// there are threads, so a barrier can always gather them (rule SY4).
fn workgroups_per_supergroup(launch: &ComputeLaunch, size: u32, threads: u32) -> u32 {
    let batches = size.div_ceil(BATCH_INVOCATIONS);
    threads.div_ceil(SUPERGROUPS_AT_ONCE * batches).min(launch.max_workgroups_per_supergroup).max(1)
}

/// A workgroup's slot shares 16 bits of the payload with its invocations' indices, which take at least 6.
fn shared_memory_slots(size: u32) -> u64 {
    (1 << 16) / u64::from(size.next_power_of_two().max(64))
}
