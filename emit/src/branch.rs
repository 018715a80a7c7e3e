//! Fills the three instructions after a branch, which run whether or not it is taken.
//!
//! No two other instructions change places: the branch only rises past the last few of its block, as far as the chip
//! allows. It cannot pass the test that it reads, nor a read of the uniform stream if it moves the stream.
//!
//! ```text
//! sub.pushz -, rf2, rf3            sub.pushz -, rf2, rf3
//! add rf1, rf1, 1                  b.anya done
//! b.anya done               =>     add rf1, rf1, 1      from before the branch
//! shl rf4, rf1, 2                  shl rf4, rf1, 2      from the next block, as rf4 is dead at `done`
//! mov tmud, rf4                    nop                  the write to the TMU would do harm
//!                                  mov tmud, rf4
//! ```

use crate::layout::{Block, Exit};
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
    exit: &Exit,
    next: Option<&mut Block<C::Instruction>>,
) -> usize {
    let len = body.len();
    let first = len.saturating_sub(Branch::DELAY_SLOTS).max(C::FIRST_BRANCH.saturating_sub(address));
    let position = (first..).find(|&position| chip.may_branch_at(body, position, exit)).unwrap_or(len);
    body.resize(len.max(position), C::NOP);
    let end = position + Branch::DELAY_SLOTS;
    if let Some(next) = next {
        let harmless = next.body.iter().take(end - body.len()).take_while(|slot| chip.is_harmless(slot, exit)).count();
        body.extend(next.body.drain(..harmless));
    }
    debug_assert!(body.len() <= end, "an instruction would be left after the delay slots");
    body.resize(end, C::NOP);
    position
}
