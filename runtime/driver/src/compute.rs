//! Compute dispatches.

use crate::{Bindings, Driver, Error, v3d, vc4};
use qpuc_compiler::{Launch, Program};
use qpuc_isa::Family;

const MAX_WORKGROUPS: u32 = 0xffff;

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
        if workgroups.contains(&0) {
            return Ok(());
        }
        match self.target().family() {
            Family::Vc4 => vc4::dispatch(self, (program, launch), bindings, workgroups),
            Family::V3d(_) => v3d::dispatch(self, (program, launch), bindings, workgroups),
        }
    }
}
