//! What the device has spent on each pipeline.

use crate::{Counters, Driver, Error, Resident, Submission, lock};
use std::collections::{BTreeMap, BTreeSet};
use std::sync::Mutex;
use std::time::Duration;

/// The jobs of one pipeline.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Usage {
    /// The [`Resident`]'s name. Draws share a job, which goes under all their names, joined by ` + `.
    pub name: String,
    /// How many there were.
    pub jobs: u64,
    /// What they took.
    pub counters: Counters,
    /// The same, by [`Driver::timestamp`].
    pub time: Duration,
}

#[derive(Default)]
pub(crate) struct Tally {
    /// Held while a job runs, so that the counters move for that job alone.
    turn: Mutex<()>,
    by_name: Mutex<Option<BTreeMap<String, Usage>>>,
}

impl Driver {
    /// Starts keeping what [`Self::usage`] gives.
    pub fn count_usage(&self) {
        lock(&self.shared.tally.by_name).get_or_insert_default();
    }

    /// In order of name.
    pub fn usage(&self) -> Vec<Usage> {
        lock(&self.shared.tally.by_name).iter().flat_map(BTreeMap::values).cloned().collect()
    }

    /// Runs a job, and charges it to these pipelines.
    pub(crate) fn submit(&self, submission: &Submission, pipelines: &[Resident]) -> Result<(), Error> {
        let _turn = lock(&self.shared.tally.turn);
        let start = self.timestamp();
        let (before, result, after) = (self.counters(), self.device.submit(submission), self.counters());
        #[cfg(feature = "emulator")]
        self.add_to_profile(pipelines, after.cycles - before.cycles);
        if let Some(by_name) = &mut *lock(&self.shared.tally.by_name) {
            let name = match pipelines {
                [] => "(no shader)".into(),
                _ => Vec::from_iter(BTreeSet::from_iter(pipelines.iter().map(Resident::name))).join(" + "),
            };
            let usage = by_name.entry(name.clone()).or_insert(Usage { name, ..Usage::default() });
            usage.jobs += 1;
            usage.time += Duration::from_nanos(self.timestamp() - start);
            usage.counters.issued += after.issued - before.issued;
            usage.counters.cycles += after.cycles - before.cycles;
        }
        result
    }
}
