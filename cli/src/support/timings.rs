//! `--timings`: the time in each pass, from its `tracing` span.

use super::output;
use anyhow::Result;
use cpu_time::ThreadTime;
use std::cell::RefCell;
use std::collections::BTreeMap;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Duration;
use tracing::field::{Field, Visit};
use tracing::span::{Attributes, Id, Record};
use tracing::{Dispatch, Event, Metadata, Subscriber};

/// Collects the spans of all threads. A pass's time leaves out that of the passes within it, so the rows add up.
#[derive(Clone, Default)]
pub struct Timings(Arc<Mutex<Vec<Pass>>>);

struct Pass {
    name: String,
    runs: u64,
    time: Duration,
}

/// A span that this thread is in.
struct Open {
    id: Id,
    start: ThreadTime,
    within: Duration,
}

thread_local! {
    static OPEN: RefCell<Vec<Open>> = const { RefCell::new(Vec::new()) };
}

impl Timings {
    pub fn start() -> Result<Self> {
        let timings = Self::default();
        let started = tracing::dispatcher::set_global_default(Dispatch::new(timings.clone()));
        started.map(|()| timings).map_err(|error| anyhow::anyhow!("{error}"))
    }

    fn passes(&self) -> MutexGuard<'_, Vec<Pass>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Prints the table on standard error, slowest first.
    pub fn print(&self) {
        let passes = self.passes();
        let total: Duration = passes.iter().map(|pass| pass.time).sum();
        let rows: BTreeMap<_, _> = passes.iter().map(|pass| ((pass.time, &pass.name), pass.runs)).collect();
        output::note(format_args!("{:24} {:>8} {:>12} {:>6}", "pass", "runs", "cpu_us", "share"));
        for ((time, name), runs) in rows.into_iter().rev() {
            let share = 100.0 * time.div_duration_f64(total.max(Duration::from_nanos(1)));
            output::note(format_args!("{name:24} {runs:8} {:12} {share:5.1}%", time.as_micros()));
        }
        output::note(format_args!("{:33} {:12}", "total", total.as_micros()));
    }
}

/// A span is called by its `name` field, if it has one.
struct Name(String);

impl Visit for Name {
    fn record_str(&mut self, field: &Field, value: &str) {
        if field.name() == "name" {
            value.clone_into(&mut self.0);
        }
    }

    fn record_debug(&mut self, _: &Field, _: &dyn std::fmt::Debug) {}
}

/// All spans of one name have one id: the pass's position, counted from 1.
impl Subscriber for Timings {
    fn enabled(&self, metadata: &Metadata<'_>) -> bool {
        metadata.is_span()
    }

    fn new_span(&self, span: &Attributes<'_>) -> Id {
        let mut name = Name(span.metadata().name().into());
        span.record(&mut name);
        let mut passes = self.passes();
        let index = passes.iter().position(|pass| pass.name == name.0).unwrap_or_else(|| {
            passes.push(Pass { name: name.0, runs: 0, time: Duration::ZERO });
            passes.len() - 1
        });
        Id::from_u64(index as u64 + 1)
    }

    fn enter(&self, id: &Id) {
        OPEN.with_borrow_mut(|open| {
            open.push(Open { id: id.clone(), start: ThreadTime::now(), within: Duration::ZERO });
        });
    }

    fn exit(&self, _: &Id) {
        OPEN.with_borrow_mut(|open| {
            let Some(Open { id, start, within }) = open.pop() else { return };
            let time = start.elapsed();
            let pass = &mut self.passes()[id.into_u64() as usize - 1];
            pass.time += time.saturating_sub(within);
            // The pipeline and the pass may each open a span for one run.
            pass.runs += u64::from(open.last().is_none_or(|outer| outer.id != id));
            if let Some(outer) = open.last_mut() {
                outer.within += time;
            }
        });
    }

    fn record(&self, _: &Id, _: &Record<'_>) {}

    fn record_follows_from(&self, _: &Id, _: &Id) {}

    fn event(&self, _: &Event<'_>) {}
}
