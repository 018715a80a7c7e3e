//! Places the thread end over the program's last instructions, where the rules allow.
//!
//! A thread ends two instructions after its last `thrsw`. The next thread's payload arrives meanwhile, so those three
//! may do little. The signal goes on the earliest instruction from which all the rest are allowed, and nops make up
//! the three.

use super::{Slot, V3d};
use crate::{Chip, register_bit};
use alloc::vec::Vec;
use qpuc_isa::v3d::{Instruction, Magic, Op, Peripheral, Signals};

const SPAN: usize = 1 + Instruction::SWITCH_DELAY_SLOTS;

pub(crate) fn add_thread_end(body: &mut Vec<Slot>, chip: &V3d<'_>) {
    put_output_first(body, chip);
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

/// On 7.1 the signal cannot go beside a write to a register, though such a write may follow it (END4). So if the last
/// three start with arithmetic, an output that does not need it moves ahead, and takes the signal:
///
/// ```text
/// fadd rf6, rf6, rf7                 vfpack tlb, rf4, rf5; thrsw
/// vfpack tlb, rf4, rf5       =>      fadd rf6, rf6, rf7
/// vfpack tlb, rf6, rf8               vfpack tlb, rf6, rf8
/// ```
fn put_output_first(body: &mut [Slot], chip: &V3d<'_>) {
    let [.., previous, arithmetic, output, last] = body else { return };
    let Some(written) = chip.speculative_writes(arithmetic).filter(|&written| written != 0) else { return };
    let only_outputs = (output.instruction.writes(Magic::Tlb) || output.ops().contains(&Op::Stvpmv))
        && output.ops().contains(&Op::Nop)
        && output.instruction.signals.is_empty()
        && !output.sets_flags();
    // A varying's constant term would land between the two (VA1), and the sample mask is read before any output.
    let may_swap = written & output.registers_read() == 0
        && !previous.signals(Signals::LDVARY)
        && !arithmetic.ops().contains(&Op::Msf);
    let fits = may_be_in_end(output, 0, chip) && may_be_in_end(arithmetic, 1, chip) && may_be_in_end(last, 2, chip);
    if only_outputs && may_swap && fits {
        core::mem::swap(arithmetic, output);
    }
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
