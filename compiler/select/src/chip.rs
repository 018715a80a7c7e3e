//! The seam between the selection that all chips share and that of each family.

use crate::condition::{Comparison, Condition, Term};
use crate::selector::{Lanes, Selector};
use qpuc_ir::{AluOp, Value};
use qpuc_isa::v3d::Op as Qpu;
use qpuc_mir::Inst;

/// What a family selects in its own way. A value of the type holds what it remembers during the walk.
///
/// The machine IR calls the operations that both families have by V3D's names.
pub(crate) trait Chip: Sized {
    /// Adds whatever must come before the shader's first instruction.
    fn prologue(selector: &mut Selector<'_, Self>);

    /// Selects arithmetic with a result of 32 bits. It gives false to leave the operation to the shared table.
    fn arithmetic(selector: &mut Selector<'_, Self>, value: Value, op: AluOp, args: &[Value]) -> bool;

    /// An instruction with no destination yet, which applies itself what modifiers of its operands it can.
    fn operation(selector: &mut Selector<'_, Self>, op: Qpu, operands: &[Value]) -> Inst;

    /// Selects what is neither arithmetic nor control flow. It gives `None` if the family has no such thing.
    fn other(selector: &mut Selector<'_, Self>, value: Value, args: &[Value], lanes: Lanes) -> Option<()>;

    /// The instruction that makes a comparison, or `None` to leave it to the shared table, which has the integers'.
    fn comparison(selector: &mut Selector<'_, Self>, op: AluOp, operands: [Value; 2]) -> Option<Comparison>;

    /// Whether several comparisons may be combined in the flags. If not, `and` and `or` work on registers.
    fn combines_comparisons(selector: &Selector<'_, Self>) -> bool;

    /// The steps that leave the conjunction of the terms, or its opposite, in flag A. It may reorder the terms.
    fn conjoin(selector: &mut Selector<'_, Self>, key: u32, terms: &mut [Term]) -> Condition;

    /// The operation that copies flag A, or its opposite, to a register, if there is one.
    fn flag_reader(selector: &Selector<'_, Self>, negated: bool) -> Option<Qpu>;

    /// Gives [`Selection::must_not_spill`](crate::Selection::must_not_spill), once the walk has ended.
    fn must_not_spill(&self) -> bool;
}
