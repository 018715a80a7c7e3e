//! VC4's instructions, and its rules for branches and the thread end.

mod slot;

use crate::layout::Exit;
use crate::{Chip, Emitted, EncodeError, Homes, Workload};
use alloc::vec::Vec;
use qpuc_isa::v3d::{self, BranchCond as Vote};
use qpuc_isa::vc4::{Alu, AluOp, Branch, BranchCond, Dest, Flag, Input, Instruction, Magic, Operand, Signal};
use qpuc_mir::{Machine, vc4::number_of};
use qpuc_regalloc::{Bundle, Move};
use slot::Slot;

/// The scoreboard may be waited for from this address on (H16).
const FIRST_WAIT: usize = 2;
/// It is not taken longer than this before the colour is written.
const WAIT_LEAD: usize = 3;

pub(crate) struct Vc4<'a> {
    pub machine: &'a Machine,
    pub workload: Workload,
}

fn register_bits(operands: impl Iterator<Item = Operand>) -> u64 {
    operands.fold(
        0,
        |set, operand| if let Operand::Reg(register) = operand { set | 1 << number_of(register).index() } else { set },
    )
}

fn accesses_tile(slot: &Slot) -> bool {
    slot.instruction.signal().loads_tlb()
        || slot.instruction.magic_writes().any(|magic| magic.is_tlb() && magic != Magic::TlbStencil)
}

fn has_room_for_signal(slot: &Slot) -> bool {
    let sets_stream = slot.instruction.magic_writes().any(|magic| magic == Magic::UniformPointer);
    slot.instruction.as_alu().is_some_and(|alu| alu.signal == Signal::None && !alu.has_immediate() && !sets_stream)
}

fn set_signal(slot: &mut Slot, signal: Signal) {
    if let Instruction::Alu(alu) = &mut slot.instruction {
        alu.signal = signal;
    }
}

impl Vc4<'_> {
    /// Whether the last instruction can carry the end signal (H11 to H13). If it writes the tile buffer, an earlier
    /// one must wait for the scoreboard (H15), and is made to if it can.
    fn end_on_last(&self, body: &mut [Slot], address: usize) -> bool {
        let Some((last, earlier)) = body.split_last_mut() else { return false };
        let is_stream = |operand| matches!(operand, Operand::Input(input) if input == Input::Varying || input.is_vpm());
        let may_end = has_room_for_signal(last)
            && (last.word.is_none() && !last.ends_switch)
            && !(last.instruction.reads().any(is_stream) || last.instruction.magic_writes().any(Magic::is_vpm))
            && Self::slow_writes(last) | Self::slow_reads(last) & self.machine.launch_registers == 0;
        if !may_end || !accesses_tile(last) {
            return may_end;
        }
        if !self.machine.board_tested || earlier.iter().any(accesses_tile) {
            return self.machine.board_tested;
        }
        let since_switch =
            earlier.iter_mut().skip(FIRST_WAIT.saturating_sub(address)).rev().take_while(|slot| !slot.ends_switch);
        let waiter = since_switch.take(WAIT_LEAD).find(|slot| has_room_for_signal(slot));
        waiter.map(|slot| set_signal(slot, Signal::WaitScoreboard)).is_some()
    }
}

impl Chip for Vc4<'_> {
    type Instruction = Instruction;

    const NOP: Slot = Slot::bare(Instruction::NOP);
    const BRANCHES_MOVE_STREAM: bool = false;
    /// Rule K5.
    const FIRST_BRANCH: usize = 2;

    fn slots(&self, bundles: &[Bundle], homes: &Homes) -> impl Iterator<Item = Slot> {
        let mut tested = Flag::Zero;
        bundles.iter().map(move |bundle| slot::of(bundle, homes, &mut tested))
    }

    fn writes(slot: &Slot, home: v3d::Dest) -> bool {
        slot.instruction.writes().iter().any(|write| write.dest == slot::dest(home))
    }

    fn reads(slot: &Slot, home: v3d::Dest) -> bool {
        slot.instruction.reads().any(|read| read == slot::operand(home))
    }

    /// Rule H1.
    fn slow_writes(slot: &Slot) -> u64 {
        register_bits(slot.instruction.writes().into_iter().filter_map(|write| Dest::operand(write.dest)))
    }

    fn slow_reads(slot: &Slot) -> u64 {
        register_bits(slot.instruction.reads())
    }

    fn with_copy(&self, slot: &Slot, Move { from, to }: Move) -> Option<Instruction> {
        let instruction = slot.instruction.as_alu()?;
        [Alu::Mul, Alu::Add].into_iter().filter(|&alu| instruction.op(alu).is_nop()).find_map(|alu| {
            let mut instruction = *instruction;
            *instruction.op_mut(alu) = AluOp::mov(alu, slot::dest(to), slot::operand(from));
            instruction.encode().is_ok().then_some(instruction.into())
        })
    }

    /// Neither a switch nor a branch may be in the other's delay slots (K7).
    fn may_branch_at(&self, body: &[Slot], position: usize, exit: &Exit) -> bool {
        !body
            .iter()
            .skip(position)
            .any(|slot| slot.ends_switch || exit.cond != Vote::Always && slot.instruction.sets_flags())
    }

    fn add_thread_end(&self, body: &mut Vec<Slot>, address: usize) {
        if !self.end_on_last(body, address) {
            body.push(Self::NOP);
        }
        let end = body.len() - 1;
        body.extend([Self::NOP; Instruction::SWITCH_DELAY_SLOTS]);
        set_signal(&mut body[end], Signal::End);
        if self.workload == Workload::Fragments {
            set_signal(&mut body[end + Instruction::SWITCH_DELAY_SLOTS], Signal::UnlockScoreboard);
        }
    }

    fn append(&self, slot: &Slot, out: &mut Emitted) -> Result<(), EncodeError> {
        let mut instruction = slot.instruction;
        match (&mut instruction, slot.word) {
            // The stream goes on just after the word that holds its address (K18).
            (Instruction::LoadImm(load), Some(_)) => load.value = 4 * (out.stream.len() as u32 + 1),
            (_, word) => out.stream.extend(word),
        }
        out.nops += u32::from(instruction.is_nop());
        out.words.push(instruction.encode()?);
        Ok(())
    }

    fn branch(&self, exit: &Exit, from: usize, to: usize) -> Result<u64, EncodeError> {
        let cond = match (exit.cond, exit.test.map(slot::flag)) {
            (Vote::AnyA | Vote::AnyNotA, Some(flag)) => BranchCond::any(flag, exit.cond == Vote::AnyA),
            (Vote::AllA | Vote::AllNotA, Some(flag)) => BranchCond::all(flag, exit.cond == Vote::AllA),
            _ => BranchCond::Always,
        };
        Ok(Branch::between(cond, from, to).encode()?)
    }
}
