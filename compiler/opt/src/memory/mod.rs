//! Passes that leave fewer loads and stores.

mod combine;
mod join;
mod reductions;
mod slots;

pub use combine::{combine_accesses, shrink_loads};
pub use join::join_stores;
pub use reductions::shuffle_reductions;
pub use slots::forward_own_slots;
