//! A device, and its one queue.

use crate::abilities::{Chip, Extension, Features, device_extensions};
use crate::command::CommandBuffer;
use crate::entry::{Owned, with_standard_floats};
use crate::error::{Error, Result};
use crate::instance::PhysicalDevice;
use crate::reports::Reports;
use crate::sync::{Fence, Semaphore};
use ash::vk;
use qpuc_driver::{CommandList, Driver};
use std::ffi::CStr;
use std::path::PathBuf;
use std::sync::{Arc, Mutex, MutexGuard};

pub struct Device {
    pub chip: Chip,
    pub driver: Driver,
    /// Those that the program has enabled.
    pub features: Features,
    pub dump: Option<PathBuf>,
    pub queue: Owned<vk::Queue>,
    pub reports: Reports,
}

impl Device {
    pub fn new(physical: &PhysicalDevice, extensions: &[&CStr], features: Features) -> Result<Self> {
        let PhysicalDevice { settings, chip } = physical;
        Extension::check(extensions, &device_extensions(chip))?;
        if let Some(name) = features.first_beyond(&Features::of(chip)) {
            let message = format!("the feature `{name}` is not supported");
            return Err(Error::new(vk::Result::ERROR_FEATURE_NOT_PRESENT, message));
        }
        let driver = settings.open()?;
        let thread = with_standard_floats(|| qpuc_driver::Queue::new(&driver));
        let queue = Owned::new(Queue { thread, gates: Mutex::default() });
        let reports = Reports::start(&driver, settings)?;
        Ok(Self { chip: *chip, driver, features, dump: settings.dump.clone(), queue, reports })
    }
}

/// One of a submit's batches. A binary semaphore's value is ignored.
pub struct Batch<'a> {
    pub waits: Vec<(&'a Arc<Semaphore>, u64)>,
    pub commands: Vec<&'a Arc<CommandBuffer>>,
    pub signals: Vec<(&'a Arc<Semaphore>, u64)>,
}

pub struct Queue {
    thread: qpuc_driver::Queue,
    /// The values of timeline semaphores that submitted work may still be waiting for.
    gates: Mutex<Vec<(qpuc_driver::Fence, u64)>>,
}

impl Queue {
    pub fn submit(&self, batches: &[Batch<'_>], fence: Option<&Arc<Fence>>) -> Result {
        // A submit that fails must leave its semaphores as they were, so what can fail comes first.
        let recorded = batches.iter().map(|batch| batch.commands.iter().map(|buffer| buffer.recorded()).collect());
        let recorded: Vec<Vec<_>> = recorded.collect::<Result<_>>()?;
        let (mut list, mut gates) = (CommandList::default(), self.closed_gates());
        for (Batch { waits, signals, .. }, commands) in batches.iter().zip(recorded) {
            for gate in waits.iter().filter_map(|(semaphore, value)| semaphore.gate(*value)) {
                list.wait(gate.0.clone(), gate.1);
                gates.push(gate);
            }
            commands.into_iter().for_each(|commands| list.call(commands.list.clone()));
            signals.iter().for_each(|(semaphore, value)| semaphore.record_signal(&mut list, *value));
        }
        fence.inspect(|fence| fence.record_set(&mut list, true));
        Ok(self.thread.submit(list)?)
    }

    pub fn wait_idle(&self) -> Result {
        Ok(self.thread.wait_idle()?)
    }

    /// Whether submitted work waits for a value that only a later call of the program's may give.
    pub fn may_stall(&self) -> bool {
        !self.closed_gates().is_empty()
    }

    fn closed_gates(&self) -> MutexGuard<'_, Vec<(qpuc_driver::Fence, u64)>> {
        let mut gates = self.gates.lock().unwrap();
        gates.retain(|(fence, value)| fence.value() < *value);
        gates
    }
}
