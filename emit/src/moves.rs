//! Fits the copies that phis need into the idle ALUs at the end of a block.
//!
//! The copies come in an order that is right when they run one by one. Each rises as far as it keeps that meaning: it
//! stays after the last write of its source or destination, and not before the last read of its destination. It may
//! share an instruction with that read, as both ALUs read before either writes.
//!
//! ```text
//! add rf1, rf2, 1                  add rf1, rf2, 1
//! add rf3, rf4, 1           =>     add rf3, rf4, 1 ; mov rf4, rf1
//! rf4 <- rf1
//! ```

use crate::{Chip, Slot, register_bit};
use alloc::vec::Vec;
use qpuc_isa::v3d::Dest;
use qpuc_mir::Machine;
use qpuc_regalloc::Move;

/// How many instructions back a copy may go.
const REACH: usize = 8;

pub(crate) fn add_moves<C: Chip>(chip: &C, body: &mut Vec<Slot<C::Instruction>>, moves: &[Move], machine: &Machine) {
    let own_work = body.len();
    for &copy @ Move { from, to } in moves {
        // The spare location that breaks a cycle of copies is free only after the block's own work.
        let is_spare = |home: Dest| !matches!(home, Dest::Rf(_)) || home == machine.implicit();
        let floor = if is_spare(from) || is_spare(to) { own_work } else { body.len().saturating_sub(REACH) };
        for position in earliest::<C>(body, floor, copy).. {
            body.resize(body.len().max(position + 1), C::NOP);
            let is_ready = position == 0 || C::slow_writes(&body[position - 1]) & register_bit(from) == 0;
            if let Some(instruction) = chip.with_copy(&body[position], copy).filter(|_| is_ready) {
                body[position].instruction = instruction;
                break;
            }
        }
    }
}

/// The first position, from `floor` on, at which the copy keeps its meaning.
fn earliest<C: Chip>(body: &[Slot<C::Instruction>], floor: usize, Move { from, to }: Move) -> usize {
    for position in (floor..body.len()).rev() {
        if C::writes(&body[position], from) || C::writes(&body[position], to) {
            return position + 1;
        }
        if C::reads(&body[position], to) {
            return position;
        }
    }
    floor
}
