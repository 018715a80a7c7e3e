//! Finds the values that are better merged where they are made than at their loop's `continue`.
//!
//! If a loop's variable is also one of its results, the lanes that have left keep their results in it. So its next
//! value is merged with the old one by a select. When that waits for the `continue`, both values hold a register until
//! then, and a loop with many variables needs twice as many registers. Merged at once, the new value can take the old
//! one's register.
//!
//! ```text
//! %a2 = fadd %a, %x                     %a2 = fadd %a, %x
//! %b2 = fmul %b, %a2                    %a3 = select mask, %a2, %a      %a and %a2 end here
//! %a3 = select mask, %a2, %a     =>     %b2 = fmul %b, %a3
//! %b3 = select mask, %b2, %b            %b3 = select mask, %b2, %b
//! continue %a3, %b3                     continue %a3, %b3
//! ```
//!
//! The invariant: an early merge is under the same mask as the `continue`. The merged value then differs from the
//! plain one only in inactive lanes, so every later user may read it instead. The `continue` still makes its own
//! select, which the optimiser folds into this one.

use alloc::vec::Vec;
use qpuc_ir::{Effects, EntityRef, Function, Op, SecondaryMap, Value};
use qpuc_opt::{Divergence, Structure};

/// A loop with fewer variables than this has registers to spare. Its merges stay at the end, where they do not
/// lengthen the chains of arithmetic.
const CROWDED_LOOP_VARIABLES: usize = 16;

/// For each value that is to be merged at once: the phi of the loop that it is the next value of.
pub(super) fn early_merges(
    function: &Function,
    structure: &Structure,
    divergence: &Divergence,
) -> SecondaryMap<Value, Option<Value>> {
    let mut merges = SecondaryMap::new();
    for (index, construct) in structure.loops() {
        let opener = construct.opener;
        let is_crowded = function.args(opener).len() >= CROWDED_LOOP_VARIABLES;
        if !is_crowded || construct.continues != 1 || !divergence.lanes_part(opener) {
            continue;
        }
        let mut only_continue = opener;
        let mut results = Vec::new();
        for jump in structure.jumps_to(index) {
            match function[jump].op {
                Op::Continue(_) => only_continue = jump,
                _ => results.extend_from_slice(function.args(jump)),
            }
        }
        qpuc_ir::sort(&mut results);

        let last_change_of_mask = last_control_before(function, only_continue);
        for (phi, &next) in function.phis_after(opener).zip(function.args(only_continue)) {
            let has_same_mask = next > last_change_of_mask;
            let is_divergent_arithmetic = matches!(function[next].op, Op::Alu(_)) && divergence.is_divergent(next);
            if has_same_mask && is_divergent_arithmetic && results.binary_search(&phi).is_ok() {
                merges[next] = Some(phi);
            }
        }
    }
    merges
}

/// The last marker or jump before a jump. There is always one, as a jump stands inside a construct.
fn last_control_before(function: &Function, jump: Value) -> Value {
    let mut earlier = (0..jump.index()).rev().map(Value::new);
    earlier.find(|&value| function[value].op.effects() == Effects::Control).expect("an opener comes before a jump")
}
