//! `--log`: the passes' decisions, from their `tracing` events.

use super::output;
use anyhow::Result;
use std::fmt::Debug;
use std::sync::{Mutex, MutexGuard, PoisonError};
use tracing::field::Field;
use tracing::span::{Attributes, Id, Record};
use tracing::{Dispatch, Event, Metadata, Subscriber};

/// Prints each event on standard error, after the name of the program that the latest pass was for.
#[derive(Default)]
pub struct Log {
    program: Mutex<String>,
}

impl Log {
    pub fn start() -> Result<()> {
        let started = tracing::dispatcher::set_global_default(Dispatch::new(Self::default()));
        started.map_err(|error| anyhow::anyhow!("{error}"))
    }

    fn program(&self) -> MutexGuard<'_, String> {
        self.program.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

/// One compile runs its passes one after another, so spans need not be told apart.
impl Subscriber for Log {
    fn enabled(&self, metadata: &Metadata<'_>) -> bool {
        metadata.target().starts_with("qpuc")
    }

    fn new_span(&self, span: &Attributes<'_>) -> Id {
        span.record(&mut |field: &Field, value: &dyn Debug| {
            if field.name() == "program" {
                *self.program() = format!("{value:?}");
            }
        });
        Id::from_u64(1)
    }

    fn event(&self, event: &Event<'_>) {
        let mut line = format!("{}:", self.program());
        event.record(&mut |field: &Field, value: &dyn Debug| match field.name() {
            "message" => line += &format!(" {value:?}"),
            name => line += &format!(" {name}={value:?}"),
        });
        output::note(line);
    }

    fn enter(&self, _: &Id) {}

    fn exit(&self, _: &Id) {}

    fn record(&self, _: &Id, _: &Record<'_>) {}

    fn record_follows_from(&self, _: &Id, _: &Id) {}
}
