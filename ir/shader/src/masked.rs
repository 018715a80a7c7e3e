//! The extra operands of a shader that has [`ShaderFlags::MASKED`](crate::ShaderFlags::MASKED).
//!
//! In such a shader all lanes go the same way at every branch. An operation that only some lanes should perform has a
//! boolean after its usual operands, its mask. [`MachineOp::Helpers`] may follow that.
//!
//! ```text
//! machine.store %address, %data, %mask
//! %word = machine.load %address, %mask, %helpers
//! ```

use crate::{Effects, Function, MachineOp, Op, SubgroupOp, Value};

/// The operands of an instruction that takes a mask, taken apart.
#[derive(Clone, Copy, Debug)]
pub struct MaskedOperands<'a> {
    /// Those that it has in a shader without masks.
    pub usual: &'a [Value],
    /// True in the lanes that perform it.
    pub mask: Value,
    /// Whether helper lanes perform it too, where the mask holds.
    pub with_helpers: bool,
}

impl Op {
    /// Whether the operation has a mask in a masked shader. Any other does no harm in an inactive lane, or has a
    /// condition of its own that the mask is folded into.
    #[inline]
    pub fn takes_mask(&self) -> bool {
        match self {
            Self::Machine(MachineOp::Lookup(lookup)) => lookup.effects == Effects::Writes,
            Self::Machine(op) => matches!(
                op,
                MachineOp::Load { .. }
                    | MachineOp::Store { .. }
                    | MachineOp::Atomic(_)
                    | MachineOp::StoreVpm
                    | MachineOp::FillInactive
            ),
            Self::Subgroup(op) => !matches!(op, SubgroupOp::Any | SubgroupOp::All),
            _ => false,
        }
    }
}

impl Function {
    /// Takes apart the operands of an instruction that [takes a mask](Op::takes_mask), in a masked shader. It gives
    /// `None` if there are too few to hold a mask.
    #[inline]
    pub fn masked_operands(&self, value: Value) -> Option<MaskedOperands<'_>> {
        let (&last, rest) = self.args(value).split_last()?;
        let with_helpers = matches!(self[last].op, Op::Machine(MachineOp::Helpers));
        let (&mask, usual) = if with_helpers { rest.split_last()? } else { (&last, rest) };
        Some(MaskedOperands { usual, mask, with_helpers })
    }
}
