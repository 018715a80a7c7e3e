//! Fits the copies that phis need into the idle ALUs at the end of a block.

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
        // The scratch location is free only after the block's own work.
        let is_scratch = |home: Dest| !matches!(home, Dest::Rf(_)) || home == machine.implicit();
        let floor = if is_scratch(from) || is_scratch(to) { own_work } else { body.len().saturating_sub(REACH) };
        let first_open = (floor..body.len()).rev().find_map(|position| {
            let overwrites = C::writes(&body[position], from) || C::writes(&body[position], to);
            (overwrites || C::reads(&body[position], to)).then_some(position + usize::from(overwrites))
        });
        for position in first_open.unwrap_or(floor).. {
            body.resize(body.len().max(position + 1), C::NOP);
            let is_ready = position == 0 || C::slow_writes(&body[position - 1]) & register_bit(from) == 0;
            if let Some(instruction) = chip.with_copy(&body[position], copy).filter(|_| is_ready) {
                body[position].instruction = instruction;
                break;
            }
        }
    }
}
