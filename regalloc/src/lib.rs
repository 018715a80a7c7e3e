//! Internal to qpuc, with no stable interface: ordering, pairing and register allocation.
//!
//! Pressure is known before any register is chosen, so nothing is ever coloured twice. [`PASSES`] lists the steps,
//! [`threads`] runs them at each thread count that is worth trying, and [`check`] confirms the result independently.

#![no_std]
#![forbid(unsafe_code)]

extern crate alloc;

mod allocation;
mod assign;
mod check;
mod copies;
mod pressure;
mod print;
mod schedule;
mod spill;
mod threads;
mod webs;

pub use allocation::{AllocatedBlock, Allocation, Bundle, Move, Operation, Read};
pub use check::{CheckError, Fault, Meaning, Mismatch, WrongMeaning, WrongValue, check, check_relief};

use qpuc_mir::{Function, Machine, Vreg, Watch};

/// The step that has no listing of its own, only the notes of its decisions.
pub const CHOOSE_THREADS: &str = "choose_threads";

/// The steps in order, by the names under which a [`Watch`] is shown their results.
pub const PASSES: &[(&str, &str)] = &[
    ("evict", "In a very large function, send the values that reach furthest to scratch memory"),
    (CHOOSE_THREADS, "Try the steps below at each thread count, and keep the best; prints only its decisions"),
    ("order", "Arrange each block's groups so that few values are live"),
    ("recompute", "Make values again where they are read, to reach more threads or to avoid spills"),
    ("spill", "Keep in scratch memory what still does not fit"),
    ("unshare", "On VC4, which cannot spill, make whole expressions again instead of keeping their results"),
    ("batch", "Spend spare registers on lookups that share a switch, and on reading `unifa` in sequence"),
    ("expand", "Place thread switches, and drop the tests and pointer writes that repeat"),
    ("prioritise", "Put the most urgent instructions first"),
    ("pair", "Pack operations and signals into instructions, counting registers without naming them"),
    ("assign", "Name the registers"),
];

#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[error("the shader needs {missing} more than the {available} registers that it can have")]
pub struct OutOfRegisters {
    pub available: u32,
    pub missing: u32,
    /// A value that is made where the most are live.
    pub value: Option<Vreg>,
}

#[derive(Clone, Debug, PartialEq, thiserror::Error)]
pub enum AllocateError {
    #[error(transparent)]
    OutOfRegisters(#[from] OutOfRegisters),
    #[error(transparent)]
    Fault(#[from] Fault),
}

/// With `checks`, the function is validated and each step's result is confirmed against it.
pub fn allocate(
    mut function: Function,
    machine: &Machine,
    watch: Watch<'_>,
    checks: bool,
) -> Result<Allocation, AllocateError> {
    let checks = check::Checks::new(&function, checks)?;
    webs::share_constants(&mut function);
    checks.after("share_constants", &function);
    let evicted = spill::evict(&mut function, machine);
    if evicted.spills > 0 {
        tracing::debug!("evicting far-reaching values takes {} stores and {} fills", evicted.spills, evicted.fills);
        watch.after("evict", &function);
        checks.after("evict", &function);
    }
    checks.verdict()?;
    let allocation = threads::choose_threads(function, machine, watch, &checks);
    // A failed check stops the search, which then seems to have run out of registers.
    checks.verdict()?;
    let allocation = allocation?;
    Ok(Allocation { spills: allocation.spills + evicted.spills, fills: allocation.fills + evicted.fills, ..allocation })
}
