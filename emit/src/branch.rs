//! Fills a branch's delay slots.

use crate::layout::{Block, Leave};
use crate::{Chip, Slot};
use alloc::vec::Vec;
use qpuc_isa::v3d::Branch;

/// Returns where in `body` the branch goes, having made what follows that position exactly its delay slots: the
/// block's own last instructions, then those of the next block that do no harm if the branch is taken, then nops.
/// The body starts at `address`.
pub(crate) fn make_room<C: Chip>(
    chip: &C,
    body: &mut Vec<Slot<C::Instruction>>,
    address: usize,
    leave: &Leave,
    next: Option<&mut Block<C::Instruction>>,
) -> usize {
    let len = body.len();
    let first = len.saturating_sub(Branch::DELAY_SLOTS).max(C::FIRST_BRANCH.saturating_sub(address));
    let position = (first..).find(|&position| chip.may_branch_at(body, position, leave)).unwrap_or(len);
    body.resize(len.max(position), C::NOP);
    let end = position + Branch::DELAY_SLOTS;
    if let Some(next) = next {
        let harmless = next.body.iter().take(end - body.len()).take_while(|slot| chip.is_harmless(slot, leave)).count();
        body.extend(next.body.drain(..harmless));
    }
    body.resize(end, C::NOP);
    position
}
