//! The cycle model. It is an estimate: no memory latency of these GPUs is public.
//!
//! Threads run for their results first, and each leaves a [`Timeline`]. The [`Scheduler`] then plays those on the
//! QPUs, so the model sees only what was executed, and never who compiled it.

mod cache;
mod chip;
mod fetch;
pub(crate) mod profile;
mod scheduler;
mod timeline;

pub(crate) use self::cache::{Cache, LINE_BYTES};
pub(crate) use self::chip::Chip;
pub use self::chip::Rates;
pub(crate) use self::scheduler::Scheduler;
pub(crate) use self::timeline::{Access, Event, Timeline};

const CLOCKS_PER_INSTRUCTION: u32 = 4;
/// From the TMU's last clock on a lookup to its result, if the shared cache has the data.
const HIT_LATENCY: u32 = 40;
