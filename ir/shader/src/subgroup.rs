//! Operations across the active invocations of a subgroup, which has 16.

use crate::AluOp;

keywords! {
    pub enum Scan {
        Reduce = "reduce",
        Inclusive = "inclusive",
        Exclusive = "exclusive",
    }
}

/// Operands and results are scalars.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum SubgroupOp {
    /// True in the lowest active invocation.
    Elect,
    Any,
    All,
    /// Whether the operand has the same bits in all.
    AllEqual,
    /// The same, compared as floats.
    AllFloatEqual,
    /// A 32-bit word with a bit set for each active invocation whose boolean operand is true.
    Ballot,
    BroadcastFirst,
    /// Operands: the value, and the invocation to take it from.
    Shuffle,
    /// Operands: the value, and which invocation of the same quad to take it from, helpers included.
    QuadShuffle,
    /// Combines the operand with a commutative operation, within clusters of this many invocations.
    Combine {
        op: AluOp,
        scan: Scan,
        cluster: u8,
    },
}
