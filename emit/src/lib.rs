//! Internal to qpuc, with no stable interface: layout, delay slots and encoding.

#![no_std]
#![forbid(unsafe_code)]

extern crate alloc;

mod branch;
mod end;
mod layout;
mod moves;
mod slot;

use alloc::{vec, vec::Vec};
use layout::{Layout, Leave};
use qpuc_isa::v3d::{Branch, BranchCond, Instruction, UniformTarget};
use qpuc_mir::{Machine, Word};
use qpuc_regalloc::Allocation;
use slot::Slot;

/// What the program is launched as, so far as that limits its branches.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Workload {
    Compute,
    Vertices,
    Fragments,
}

#[derive(Clone, Debug, Default)]
pub struct Emitted {
    pub instructions: Vec<Instruction>,
    /// The uniform stream, in code order.
    pub stream: Vec<Word>,
}

/// Where a block starts.
#[derive(Clone, Copy, Default)]
struct Address {
    instruction: usize,
    word: usize,
}

pub fn emit(allocation: &Allocation, machine: &Machine, workload: Workload) -> Emitted {
    let _span = tracing::trace_span!("emit").entered();
    let Layout { mut blocks } = Layout::of(allocation, machine, workload);
    let mut out = Emitted::default();
    out.instructions.reserve(blocks.iter().map(|block| block.body.len() + 4).sum());
    let mut starts = vec![Address::default(); blocks.len()];
    let mut branches: Vec<(Address, Leave)> = Vec::new();
    for index in 0..blocks.len() {
        starts[index] = out.address();
        let Some((block, later)) = blocks[index..].split_first_mut() else { break };
        if block.ends_thread {
            end::add_thread_end(&mut block.body, machine);
        }
        for leave in &block.leaves {
            let falls_through = block.leaves.len() == 1 && leave.cond != BranchCond::Always;
            let next = later.first_mut().filter(|next| falls_through && next.only_falls_in);
            let position = branch::make_room(&mut block.body, leave, next);
            block.body.drain(..position).for_each(|slot| out.push(slot));
            branches.push((out.address(), *leave));
            let placeholder = leave.moves_stream.then_some(Word::Constant(0));
            out.push(Slot { word: placeholder, ..Slot::NOP });
            block.body.drain(..).for_each(|slot| out.push(slot));
        }
        block.body.drain(..).for_each(|slot| out.push(slot));
    }
    for (from, leave) in branches {
        let to = starts[leave.target];
        let target = Branch::relative_target(from.instruction, to.instruction);
        let uniforms = leave.moves_stream.then_some(UniformTarget::Relative);
        out.instructions[from.instruction] =
            Branch { cond: leave.cond, ignored: leave.ignored, uniforms, ..Branch::to(target) }.into();
        if leave.moves_stream {
            out.stream[from.word] = Word::Constant((4 * to.word as u32).wrapping_sub(4 * (from.word as u32 + 1)));
        }
    }
    out
}

impl Emitted {
    fn address(&self) -> Address {
        Address { instruction: self.instructions.len(), word: self.stream.len() }
    }

    fn push(&mut self, slot: Slot) {
        self.instructions.push(slot.instruction.into());
        self.stream.extend(slot.word);
    }
}
