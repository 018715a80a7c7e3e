//! Confirms that every read sees the value that the selected function meant, on every path.
//!
//! The proof has three links. None uses the liveness, gaps, classes or counts that produced the allocation.
//!
//! 1. [`values`] compares the selected function with the *relieved* one, which is what remains after recomputing and
//!    spilling. It follows each operand back through copies, repeated groups and words of scratch memory.
//! 2. [`scratch`] confirms that scheduling kept the order of the stores and fills of each word.
//! 3. [`registers`] runs the paired code on the names of values, to see that each is in its register when it is read.
//!
//! The idea is that of regalloc2's checker. That pairing gives each operation the operands of its instruction is not
//! checked here, nor is anything that emission does.

mod outline;
mod registers;
mod scratch;
#[cfg(test)]
mod tests;
mod values;

pub use registers::WrongValue;
pub use values::{Meaning, Mismatch, WrongMeaning};

use crate::Allocation;
use alloc::boxed::Box;
use core::cell::OnceCell;
use qpuc_mir::{BlockId, Function, Invalid, Machine, validate};

/// A bug in the compiler.
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
pub enum CheckError {
    #[error(transparent)]
    Invalid(#[from] Invalid),
    #[error(transparent)]
    Meaning(#[from] WrongMeaning),
    #[error("scheduling changed the stores and fills of scratch word {word} in {block}")]
    ScratchOrder { block: BlockId, word: u32 },
    #[error(transparent)]
    Register(#[from] WrongValue),
}

/// `allocation` was scheduled from `relieved`, which was made from the valid function `selected`.
pub fn check(
    selected: &Function,
    relieved: &Function,
    allocation: &Allocation,
    machine: &Machine,
) -> Result<(), CheckError> {
    check_relief(selected, relieved)?;
    check_schedule(selected, relieved, allocation, machine)
}

fn check_schedule(
    selected: &Function,
    relieved: &Function,
    allocation: &Allocation,
    machine: &Machine,
) -> Result<(), CheckError> {
    scratch::check_order(selected, relieved, allocation)?;
    Ok(registers::check(allocation, machine)?)
}

/// The first link alone. Groups that both functions have must lie at the same positions in [`Function::insts`].
pub fn check_relief(selected: &Function, relieved: &Function) -> Result<(), CheckError> {
    validate(relieved)?;
    Ok(values::check(selected, relieved)?)
}

/// The first check that failed, and the step whose result it was.
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
#[error("after `{step}`: {error}")]
pub struct Fault {
    pub step: &'static str,
    pub error: Box<CheckError>,
}

/// Checks each step's result as it comes, or does nothing. Once one has failed, every check gives `None`.
pub(crate) struct Checks {
    /// `None` if checks are off.
    selected: Option<Function>,
    fault: OnceCell<Fault>,
}

impl Checks {
    pub fn new(selected: &Function, are_on: bool) -> Result<Self, Fault> {
        if are_on {
            validate(selected).map_err(|invalid| Fault { step: "select", error: Box::new(invalid.into()) })?;
        }
        Ok(Self { selected: are_on.then(|| selected.clone()), fault: OnceCell::new() })
    }

    /// For a step that rewrites the function's groups.
    #[inline]
    pub fn after(&self, step: &'static str, function: &Function) -> Option<()> {
        self.run(step, |selected| check_relief(selected, function))
    }

    #[inline]
    pub fn after_assignment(&self, relieved: &Function, allocation: &Allocation, machine: &Machine) -> Option<()> {
        self.run("assign", |selected| check_schedule(selected, relieved, allocation, machine))
    }

    pub fn has_failed(&self) -> bool {
        self.fault.get().is_some()
    }

    pub fn verdict(&self) -> Result<(), Fault> {
        self.fault.get().cloned().map_or(Ok(()), Err)
    }

    #[inline]
    fn run(&self, step: &'static str, check: impl FnOnce(&Function) -> Result<(), CheckError>) -> Option<()> {
        if let (Some(selected), None) = (&self.selected, self.fault.get()) {
            if let Err(error) = check(selected) {
                self.fault.get_or_init(|| Fault { step, error: Box::new(error) });
            }
        }
        (!self.has_failed()).then_some(())
    }
}
