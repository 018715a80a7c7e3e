//! Fits the copies that phis need into the idle ALUs at the end of a block.

use crate::slot::{Slot, on_alu, readable};
use alloc::vec::Vec;
use qpuc_isa::v3d::{Alu, AluOp, Dest, Op};
use qpuc_mir::Machine;
use qpuc_regalloc::Move;

/// How many instructions back a copy may go.
const REACH: usize = 8;

pub(crate) fn add_moves(body: &mut Vec<Slot>, moves: &[Move], machine: &Machine) {
    let own_work = body.len();
    for &Move { from, to } in moves {
        // The scratch location is free only after the block's own work.
        let is_scratch = |home: Dest| !matches!(home, Dest::Rf(_)) || home == machine.implicit();
        let floor = if is_scratch(from) || is_scratch(to) { own_work } else { body.len().saturating_sub(REACH) };
        let first_open = (floor..body.len()).rev().find_map(|position| {
            let dests = body[position].instruction.dests();
            let overwrites = dests.contains(&from) || dests.contains(&to);
            (overwrites || body[position].reads(to)).then_some(position + usize::from(overwrites))
        });
        let copy = AluOp::new(Op::Mov, to, &[readable(from)]);
        if !body[first_open.unwrap_or(floor)..].iter_mut().any(|slot| try_add(slot, copy, machine)) {
            let mut slot = Slot::NOP;
            slot.instruction.mul = copy;
            body.push(slot);
        }
    }
}

fn try_add(slot: &mut Slot, copy: AluOp, machine: &Machine) -> bool {
    [Alu::Mul, Alu::Add].into_iter().any(|alu| {
        let mut instruction = slot.instruction;
        let is_idle = instruction.op(alu).is_nop();
        *instruction.op_mut(alu) = on_alu(copy, alu, machine.version);
        let fits = is_idle && instruction.encode(machine.version).is_ok();
        if fits {
            slot.instruction = instruction;
        }
        fits
    })
}
