//! Loop optimisations.

use crate::fold::Range;
use alloc::vec::Vec;
use qpuc_ir::Value;

/// What the simplifier is told about a loop.
#[derive(Clone, Debug, Default)]
pub struct LoopPlan {
    /// How many copies of the body to put in line.
    pub unrolled: u32,
    /// The ranges of phis that count.
    pub ranges: Vec<(Value, Range)>,
}
