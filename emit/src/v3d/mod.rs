//! V3D's instructions, and its rules for branches and the thread end.

mod detour;
mod end;
mod slot;

pub(crate) use detour::Detour;

use crate::layout::Exit;
use crate::{Chip, Emitted, EncodeError, Homes};
use alloc::vec::Vec;
use qpuc_isa::v3d::{
    Alu, AluInstruction, AluOp, Branch, BranchCond, Dest, Instruction, Magic, Op, Peripheral, Signals, UniformTarget,
    Version,
};
use qpuc_mir::Machine;
use qpuc_regalloc::{Bundle, Move};
use slot::{Slot, on_alu, readable};

#[derive(Clone, Copy)]
pub(crate) struct V3d<'a> {
    pub machine: &'a Machine,
    pub version: Version,
}

impl Chip for V3d<'_> {
    type Instruction = AluInstruction;

    const NOP: Slot = Slot::bare(AluInstruction::NOP);
    const BRANCHES_MOVE_STREAM: bool = true;
    const FIRST_BRANCH: usize = 0;

    fn slots(&self, bundles: &[Bundle], homes: &Homes) -> impl Iterator<Item = Slot> {
        bundles.iter().map(|bundle| Slot::of(bundle, homes, self.version))
    }

    /// No copy moves up past a detour.
    fn writes(slot: &Slot, home: Dest) -> bool {
        slot.detour.is_some() || slot.instruction.dests().contains(&home)
    }

    fn reads(slot: &Slot, home: Dest) -> bool {
        slot.instruction.sources().any(|source| source == readable(home))
    }

    fn with_copy(&self, slot: &Slot, Move { from, to }: Move) -> Option<AluInstruction> {
        [Alu::Mul, Alu::Add].into_iter().filter(|&alu| slot.instruction.op(alu).is_nop()).find_map(|alu| {
            let mut instruction = slot.instruction;
            *instruction.op_mut(alu) = on_alu(AluOp::new(Op::Mov, to, &[readable(from)]), alu, self.version);
            instruction.encode(self.version).is_ok().then_some(instruction)
        })
    }

    /// The next instruction, on some path, might be a branch (BR7).
    fn may_end_block(slot: &Slot) -> bool {
        !slot.ops().contains(&Op::Setmsf)
    }

    fn may_branch_at(&self, body: &[Slot], position: usize, exit: &Exit) -> bool {
        let from = |back: usize| body.iter().skip(position.saturating_sub(back));
        let is_conditional = exit.cond != BranchCond::Always;
        !(from(0).any(|slot| {
            slot.ends_switch || is_conditional && slot.sets_flags() || exit.moves_stream && slot.word.is_some()
        }) || from(1).any(|slot| slot.ops().contains(&Op::Setmsf))
            || from(2).any(|slot| slot.signals(Signals::LDVARY))
            || from(3).any(|slot| slot.instruction.writes(Magic::Unifa)))
    }

    fn speculative_writes(&self, slot: &Slot) -> Option<u64> {
        let is_plain = |op: Op| {
            !matches!(op, Op::Setmsf | Op::Multop | Op::V8dot)
                && !op.sets_dot_mode()
                && op.peripheral().is_none_or(|unit| unit == Peripheral::Sfu)
        };
        let only_computes = slot.instruction.signals.is_empty()
            && slot.detour.is_none()
            && !slot.sets_flags()
            && slot.ops().into_iter().all(is_plain)
            && slot.instruction.dests().into_iter().all(|dest| dest.magic().is_none());
        only_computes.then(|| slot.registers_written())
    }

    fn add_thread_end(&self, body: &mut Vec<Slot>, _address: usize) {
        end::add_thread_end(body, self);
    }

    #[inline(always)]
    fn append(&self, slot: &Slot, out: &mut Emitted) -> Result<(), EncodeError> {
        if let Some(detour) = slot.detour {
            return detour.append(slot.word, self.version, out);
        }
        out.waits_at_barrier |= slot.instruction.writes(Magic::Syncb);
        out.nops += u32::from(Instruction::from(slot.instruction).is_nop());
        out.words.push(slot.instruction.encode(self.version)?);
        out.stream.extend(slot.word);
        Ok(())
    }

    fn branch(&self, exit: &Exit, from: usize, to: usize) -> Result<u64, EncodeError> {
        let uniforms = exit.moves_stream.then_some(UniformTarget::Relative);
        let branch = Branch {
            cond: exit.cond,
            ignored: exit.ignored,
            uniforms,
            ..Branch::to(Branch::relative_target(from, to))
        };
        Ok(Instruction::from(branch).encode(self.version)?)
    }
}
