//! Values that are merged where they are made.
//!
//! Lanes that have left a loop keep their old values in its variables. If a new value is merged with the old one only
//! at the `continue`, both hold a register until then. Merged at once, it can take the old one's.

use alloc::{vec, vec::Vec};
use qpuc_ir::{Effects, EntityRef, Function, Op, Value};
use qpuc_opt::{Divergence, Structure};

/// With fewer variables than this, registers count for less than keeping the merges out of the chains of arithmetic.
const CROWDED: usize = 16;

/// By value: the loop's phi that it is the next value of, if it is to be merged with that at once.
pub(super) fn early_merges(function: &Function, structure: &Structure, divergence: &Divergence) -> Vec<Option<Value>> {
    let mut merges = vec![None; function.len()];
    for (index, construct) in structure.loops() {
        let (opener, jumps) = (construct.opener, structure.jumps_to(index));
        if function.args(opener).len() < CROWDED || construct.continues != 1 || !divergence.lanes_part(opener) {
            continue;
        }
        let Some(jump) = jumps.clone().find(|&jump| function[jump].op == Op::Continue(opener)) else { continue };
        let mut results = Vec::from_iter(jumps.filter(|&exit| exit != jump).flat_map(|exit| function.args(exit)));
        results.sort_unstable();
        // From here to the jump the mask does not change.
        let start = (0..jump.index()).rev().map(Value::new).find(|&at| function[at].op.effects() == Effects::Control);
        for (phi, &next) in function.phis_after(opener).zip(function.args(jump)) {
            let is_made_late = Some(next) > start && matches!(function[next].op, Op::Alu(_));
            if is_made_late && divergence.is_divergent(next) && results.binary_search(&&phi).is_ok() {
                merges[next.index()] = Some(phi);
            }
        }
    }
    merges
}
