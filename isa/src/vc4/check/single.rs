//! The rules about one instruction alone.

use super::Rule;
use crate::vc4::{Acc, Cond, Dest, Input, Instruction, Magic, Operand, Pack, Signal, Unpack, Write};

pub(super) fn check(instruction: &Instruction, report: &mut impl FnMut(Rule)) {
    let writes = instruction.writes();
    let writes_to = |wanted: &[Magic]| instruction.magic_writes().any(|magic| wanted.contains(&magic));
    let moves_vpm_data = instruction.reads_input(Input::Vpm) || writes_to(&[Magic::Vpm]);
    let blocks_vpm = instruction.signal().tmu().is_some() || writes_to(&[Magic::VpmReadSetup, Magic::VpmWriteSetup]);
    let writes_r5 = writes.iter().any(|write| write.happens() && write.dest.operand() == Some(Acc::R5.into()));
    report_if! { report;
        Enc1 if instruction.encode().is_err();
        H4 if closely_coupled_accesses(instruction) > 1;
        H5 if moves_vpm_data && blocks_vpm;
        H10 if writes_r5 && instruction.reads_input(Input::Varying);
        H27 if writes.iter().any(|write| write.cond != Cond::Always && write.dest.magic().is_some_and(is_queue));
        H28 if writes.iter().any(has_misplaced_pack);
        H29 if collide(writes);
    }
    if let Some(alu) = instruction.as_alu() {
        let rotates_fully = |(operand, _)| matches!(operand, Operand::Acc(acc) if acc < Acc::R4);
        let unpacks_input = |(operand, unpack)| matches!(operand, Operand::Input(_)) && unpack != Unpack::None;
        report_if! { report;
            H9 if alu.rotation.is_some() && !alu.mul.sources().all(rotates_fully);
            H35 if alu.sources().any(unpacks_input);
        }
    }
}

/// Whether the instruction waits for the scoreboard, if the thread does not yet hold it.
pub(super) fn accesses_tile_buffer(instruction: &Instruction) -> bool {
    let signal = instruction.signal();
    signal.loads_tlb() || signal == Signal::WaitScoreboard || instruction.magic_writes().any(writes_tile)
}

/// A stencil setup only sets state.
fn writes_tile(magic: Magic) -> bool {
    magic.is_tlb() && magic != Magic::TlbStencil
}

fn closely_coupled_accesses(instruction: &Instruction) -> usize {
    let writes =
        instruction.magic_writes().filter(|&magic| magic.tmu().is_some() || magic.is_sfu() || writes_tile(magic));
    let semaphore = matches!(instruction, Instruction::LoadImm(load) if load.semaphore().is_some());
    let others = [instruction.signal().writes_r4(), instruction.reads_input(Input::MutexAcquire), semaphore];
    writes.count() + others.into_iter().filter(|&happens| happens).count()
}

fn is_queue(magic: Magic) -> bool {
    magic.tmu().is_some() || magic == Magic::Vpm
}

fn has_misplaced_pack(write: &Write) -> bool {
    match write.dest {
        Dest::Discard | Dest::Reg(_) => false,
        _ if !write.pack.is_unorm() => write.pack != Pack::None,
        dest => write.pack.is_partial() && dest.magic().is_some(),
    }
}

fn collide([add, mul]: [Write; 2]) -> bool {
    let same_storage = add.dest.operand().is_some() && add.dest.operand() == mul.dest.operand();
    let clash = if same_storage { add.cond != mul.cond.inverse() } else { add.dest == mul.dest };
    add.happens() && mul.happens() && clash
}
