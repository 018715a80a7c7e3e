//! The state that all units share during a submit.

use qpuc_packets::table::Version;

use crate::error::{Error, Result};
use crate::memory::Memory;
use crate::stage::{Payload, Shader, Stage};
use crate::vector::Lanes;

pub(crate) struct Machine {
    pub version: Version,
    pub memory: Memory,
    pub budget: u64,
    pub steps: u64,
}

impl Machine {
    /// Runs one thread to its end. `masks` holds each lane's sample mask, which is 0 in an empty or helper lane.
    /// Returns the masks as the thread left them.
    pub fn run(&mut self, shader: Shader, payload: Payload, masks: Lanes, stage: &mut dyn Stage) -> Result<Lanes> {
        let _ = (shader, payload, masks, stage);
        Err(Error::unsupported("shaders yet"))
    }

    /// Counts a fixed-function unit's work, such as a packet, against the step budget, so that no job runs for ever.
    pub fn step(&mut self, steps: u64) -> Result {
        self.steps += steps;
        if self.steps > self.budget { Err(Error::OutOfSteps { budget: self.budget }) } else { Ok(()) }
    }

    /// Tells the cycle model that what follows waits for every thread so far, as rendering waits for binning.
    pub fn wait_for_threads(&mut self) {}
}
