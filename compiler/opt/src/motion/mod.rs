//! Code motion: out of loops, and down to where a value is needed.

mod hoist;
mod lift;
mod pressure;
mod sink;

pub use hoist::hoist_invariants;
pub use lift::lift_addresses;
pub use pressure::Pressure;
pub use sink::sink;

use crate::cost::is_fixed;
use alloc::vec::Vec;
use qpuc_ir::{EntityRef, Function, Marks, Op, Value};

/// Whether a value can be had again at any time for next to nothing, so that it need not hold a register.
fn is_free(op: &Op) -> bool {
    is_fixed(op) || matches!(op, Op::Undef | Op::Resource(_))
}

/// Puts each instruction of `moves`, given as (anchor, instruction), just before its anchor, which stays where it is.
/// Those with the same anchor keep their order.
fn reorder(function: &mut Function, mut moves: Vec<(Value, Value)>) {
    if moves.is_empty() {
        return;
    }
    qpuc_ir::sort(&mut moves);
    let old = &*function;
    let mut leaves = Marks::new(old.len());
    leaves.extend(moves.iter().map(|&(_, value)| value));
    let (mut new, mut moved) = (Function::with_capacity(old.len()), old.table(Value::new(0)));
    let mut copy = |value: Value| moved[value] = new.push_copy(old, value, &moved);
    let mut moves = moves.into_iter().peekable();
    for value in old.values() {
        while let Some((_, arrival)) = moves.next_if(|&(anchor, _)| anchor == value) {
            copy(arrival);
        }
        if !leaves.contains(value) {
            copy(value);
        }
    }
    *function = new;
}
