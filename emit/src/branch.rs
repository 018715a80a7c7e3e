//! Fills a branch's delay slots.

use crate::layout::{Block, Leave};
use crate::slot::Slot;
use alloc::vec::Vec;
use qpuc_isa::v3d::{Branch, BranchCond, Magic, Op, Peripheral, Signals};

/// Returns where in `body` the branch goes, having made what follows that position exactly its delay slots: the
/// block's own last instructions, then those of the next block that do no harm if the branch is taken, then nops.
pub(crate) fn make_room(body: &mut Vec<Slot>, leave: &Leave, next: Option<&mut Block>) -> usize {
    let len = body.len();
    let position = (len.saturating_sub(Branch::DELAY_SLOTS)..).find(|&position| may_branch_at(body, position, leave));
    let position = position.unwrap_or(len);
    body.resize(len.max(position), Slot::NOP);
    let end = position + Branch::DELAY_SLOTS;
    if let Some(next) = next {
        let harmless = next.body.iter().take(end - body.len()).take_while(|slot| is_harmless(slot, leave)).count();
        body.extend(next.body.drain(..harmless));
    }
    body.resize(end, Slot::NOP);
    position
}

fn may_branch_at(body: &[Slot], position: usize, leave: &Leave) -> bool {
    let from = |back: usize| body.iter().skip(position.saturating_sub(back));
    let is_conditional = leave.cond != BranchCond::Always;
    !(from(0).any(|slot| {
        slot.ends_switch || is_conditional && slot.sets_flags() || leave.moves_stream && slot.word.is_some()
    }) || from(1).any(|slot| slot.ops().contains(&Op::Setmsf))
        || from(2).any(|slot| slot.signals(Signals::LDVARY))
        || from(3).any(|slot| slot.instruction.writes(Magic::Unifa)))
}

fn is_harmless(slot: &Slot, leave: &Leave) -> bool {
    let is_plain =
        |op: Op| !matches!(op, Op::Setmsf | Op::Multop) && op.peripheral().is_none_or(|unit| unit == Peripheral::Sfu);
    slot.instruction.signals.is_empty()
        && !slot.sets_flags()
        && slot.ops().into_iter().all(is_plain)
        && slot.instruction.dests().into_iter().all(|dest| dest.magic().is_none())
        && slot.registers_written() & leave.live == 0
}
