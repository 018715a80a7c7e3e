//! Relief: lowers the number of live values to a limit, by letting values leave their registers between uses.
//!
//! [`gaps`] lists the stretches in which each value is live but idle, and [`choose`] picks the cheapest that are enough.
//! At the end of a chosen gap the value comes back under a new name: [`recompute`] makes it again, and [`store`] reads
//! it from scratch memory. With two registers:
//!
//! ```text
//!                   live     recomputed          spilled
//! a = eidx          a        a = eidx            a = eidx; store a
//! b = tidx          a b      b = tidx            b = tidx
//! c = shl b, 1      a b c    c = shl b, 1        c = shl b, 1
//! d = add b, c      a d      d = add b, c        d = add b, c
//!                            a2 = eidx           a2 = fill
//! e = add a, d      e        e = add a2, d       e = add a2, d
//! ```
//!
//! A value is in a register at all the edges of blocks where it is live, or at none. So a new name never leaves its
//! block, and the function stays in SSA form with no new phis.
//!
//! Groups that were selected keep their positions in [`Function::insts`] and only have operands renamed. All else is
//! added after them. [`check`](crate::check) relies on that to tell the two apart.

mod choose;
mod evict;
mod gaps;
mod recompute;
mod scratch;
mod slots;
mod store;
mod unshare;

pub(crate) use evict::evict;
pub(crate) use gaps::frequency;
pub(crate) use recompute::recompute;
pub(crate) use store::spill;
pub(crate) use unshare::unshare;

use alloc::vec::Vec;
use core::mem::take;
use gaps::{Gap, Gaps};
use qpuc_mir::{EntityRef, Function, Group, Inst, PrimaryMap, Vreg};

/// A way to bring values back.
trait Restorer {
    /// Adds groups that give the value, to stand before the group at `position`, and returns its new name.
    fn restore(&mut self, function: &mut Function, value: Vreg, position: u32, out: &mut Vec<Group>) -> Vreg;

    /// Adds what must come before `next`, which is `None` at the end of a block.
    fn before(&mut self, _function: &mut Function, _next: Option<&Group>, _out: &mut Vec<Group>) {}
}

/// Brings each value back where a chosen gap ends in a read, and gives the reads from there on its new name.
fn restore_after_gaps(function: &mut Function, gaps: &Gaps, chosen: &[Gap], restorer: &mut impl Restorer) {
    let mut due: Vec<(u32, Vreg)> =
        chosen.iter().filter(|gap| gap.ends_in_read).map(|gap| (gap.to, gap.value)).collect();
    qpuc_mir::sort(&mut due);
    let mut due = due.into_iter().peekable();
    let mut names: PrimaryMap<Vreg, Vreg> = (0..function.vreg_count).map(Vreg::new).collect();
    for id in function.blocks.keys() {
        let mut out = Vec::new();
        for (position, group) in (gaps.entries[id] + 1..).zip(take(&mut function.blocks[id].groups)) {
            restorer.before(function, Some(&group), &mut out);
            while let Some((_, value)) = due.next_if(|&(at, _)| at == position) {
                names[value] = restorer.restore(function, value, position, &mut out);
            }
            for vreg in function.insts[group.range()].iter_mut().flat_map(Inst::uses_mut) {
                *vreg = names[*vreg];
            }
            out.push(group);
        }
        restorer.before(function, None, &mut out);
        function.blocks[id].groups = out;
    }
    debug_assert!(due.next().is_none(), "a gap ends in a read where there is no group");
}
