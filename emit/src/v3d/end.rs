//! Places the thread end over the program's last instructions, where the rules allow.
//!
//! A thread ends two instructions after its last `thrsw`. The next thread's payload arrives meanwhile, so those three
//! may do little. The signal goes on the earliest instruction from which all the rest are allowed, and nops make up
//! the three.

use super::{Slot, V3d};
use crate::{Chip, register_bit};
use alloc::vec::Vec;
use qpuc_isa::v3d::{Instruction, Op, Peripheral, Signals};

const SPAN: usize = 1 + Instruction::SWITCH_DELAY_SLOTS;

pub(crate) fn add_thread_end(body: &mut Vec<Slot>, chip: &V3d<'_>) {
    let len = body.len();
    let fits =
        |start: &usize| body[*start..].iter().enumerate().all(|(offset, slot)| may_be_in_end(slot, offset, chip));
    let start = (len.saturating_sub(SPAN)..len).find(fits).unwrap_or(len);
    // An instruction of its own for the `thrsw` pays if it lets more of the others into the delay slots.
    let fits_after_nop = |at: &usize| {
        body[*at..].iter().zip(1..).all(|(slot, offset)| may_be_in_end(slot, offset, chip))
            && !body[..*at].last().is_some_and(|slot| slot.signals(Signals::LDVARY))
    };
    let inserted = (len.saturating_sub(SPAN - 1)..start).find(fits_after_nop);
    inserted.into_iter().for_each(|at| body.insert(at, V3d::NOP));
    let start = inserted.unwrap_or(start);
    body.resize(start + SPAN, V3d::NOP);
    body[start].instruction.signals |= Signals::THRSW;
}

/// The rules for the instruction `offset` after the last `thrsw`, while the next thread's payload arrives.
fn may_be_in_end(slot: &Slot, offset: usize, chip: &V3d<'_>) -> bool {
    let mut instruction = slot.instruction;
    let V3d { machine, version } = *chip;
    let accesses = instruction.peripherals();
    let never = slot.ends_switch
        || slot.signals(Signals::THRSW | Signals::LDVARY)
        || slot.ops().contains(&Op::Vpmwt)
        || (slot.registers_read() | slot.registers_written()) & machine.launch_registers != 0
        || machine.quiet_end && (slot.registers_written() != 0 || offset == 2 && accesses.contains(Peripheral::Tmuwt));
    instruction.signals |= Signals::THRSW;
    !never
        && if offset == 0 {
            register_bit(instruction.add.dest) | register_bit(instruction.mul.dest) == 0
                && instruction.encode(version).is_ok()
        } else {
            slot.word.is_none() && (machine.sfu_in_switch_slots || !accesses.contains(Peripheral::Sfu))
        }
}
