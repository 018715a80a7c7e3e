//! Tidies the expanded blocks, in one backward walk over each.
//!
//! - An instruction that only a dropped test or pointer write read is dropped too.
//! - A conditional write leaves its `prior` in the other lanes by sharing a register with it. If the prior is read
//!   again later, or is a constant, the write gets a copy to overwrite:
//!
//! ```text
//! x = a if true, else b                  c = b
//! y = x + b                  becomes     x = a if true, else c
//!                                        y = x + b
//! ```

use super::Sequence;
use alloc::vec::Vec;
use core::mem::replace;
use cranelift_entity::packed_option::PackedOption;
use qpuc_mir::{BlockId, Dst, Inst, Liveness, SecondaryMap, Src, Vreg, table};

enum Edit {
    Remove,
    InsertBefore(Inst),
}

/// Returns the liveness of the result.
pub(crate) fn sweep(sequence: &mut Sequence) -> Liveness {
    let Sequence { function, insts, .. } = sequence;
    let liveness = Liveness::of(function, |block| insts[block].iter());
    let mut liveness_is_stale = false;
    // The last block in which the walk saw each value read. Naming the block saves clearing the table for each.
    let mut read_in: SecondaryMap<Vreg, PackedOption<BlockId>> = table(function.vreg_count, None.into());
    let mut edits = Vec::new();
    for id in function.blocks.keys() {
        let here = PackedOption::from(id);
        for &vreg in &liveness.live_out[id] {
            read_in[vreg] = here;
        }
        for (position, inst) in insts[id].iter_mut().enumerate().rev() {
            if inst.dst.reg().is_some_and(|vreg| read_in[vreg] != here) {
                liveness_is_stale |= inst.uses().any(|vreg| liveness.live_in[id].binary_search(&vreg).is_ok());
                if inst.is_removable() {
                    edits.push((position, Edit::Remove));
                    continue;
                }
                (inst.dst, inst.prior) = (Dst::None, Src::None);
            }
            let needs_copy = match inst.prior {
                Src::None => false,
                Src::Reg(prior) => read_in[prior] == here,
                Src::Word(_) | Src::Port(_) => true,
            };
            inst.for_each_use(|vreg| read_in[vreg] = here);
            if needs_copy {
                let copy = function.new_vreg();
                let prior = replace(&mut inst.prior, Src::Reg(copy));
                edits.push((position, Edit::InsertBefore(Inst::mov(Dst::Reg(copy), prior))));
            }
        }
        if !edits.is_empty() {
            insts[id] = edited(&insts[id], &edits);
            edits.clear();
        }
    }
    if liveness_is_stale { Liveness::of(function, |block| insts[block].iter()) } else { liveness }
}

/// Applies edits, which are listed from the last position to the first.
fn edited(old: &[Inst], edits: &[(usize, Edit)]) -> Vec<Inst> {
    let mut new = Vec::with_capacity(old.len() + edits.len());
    let mut done = 0;
    for &(position, ref edit) in edits.iter().rev() {
        new.extend_from_slice(&old[done..position]);
        done = position;
        match edit {
            Edit::Remove => done += 1,
            Edit::InsertBefore(copy) => new.push(*copy),
        }
    }
    new.extend_from_slice(&old[done..]);
    new
}
