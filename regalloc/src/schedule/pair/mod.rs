//! Packs each block's instructions into bundles: every instruction in turn takes the earliest bundle that has room
//! for it and that its operands, the peripherals and the register count allow.
//!
//! An instruction can always go in a new bundle at the end, where the pressure is that of the given order, so hoisting
//! never runs the allocator out of registers. Values are only counted here, on a [`timeline`]. What "room" means
//! depends on how operands reach the ALUs, and that is a [`Packer`] for each family of chips.

mod timeline;
mod v3d;
mod vc4;

pub(crate) use v3d::is_tmu_input;

use crate::allocation::Bundle;
use crate::schedule::expand::Sequence;
use crate::webs::Webs;
use alloc::vec::Vec;
use cranelift_entity::PrimaryMap;
use qpuc_isa::Family;
use qpuc_isa::v3d::{Dest, Instruction};
use qpuc_mir::{Action, BlockId, Inst, Liveness, Machine, Threads, Transfer, Vreg};

/// How far back an instruction may be hoisted.
const WINDOW: usize = 40;
/// A thread switch and its delay slots.
const SWITCH_SPAN: usize = 1 + Instruction::SWITCH_DELAY_SLOTS;

#[derive(Default)]
pub(crate) struct Paired {
    pub bundles: PrimaryMap<BlockId, Vec<Bundle>>,
    /// By value: its home, if that is outside the general registers.
    pub homes: Vec<Option<Dest>>,
    /// By value, on a chip with two files: which of them it is in otherwise.
    pub files: Vec<u8>,
}

struct Block<'a> {
    id: BlockId,
    insts: &'a [Inst],
    phis: &'a [Vreg],
    live_in: &'a [Vreg],
    live_out: &'a [Vreg],
    ends_thread: bool,
}

/// Each step gives `None` if it finds no register.
trait Packer {
    fn begin(&mut self, block: &Block<'_>) -> Option<()>;

    /// Both positions are among the block's instructions.
    fn place(&mut self, inst: &Inst, position: usize, next_switch: usize) -> Option<()>;

    fn finish(&mut self, block: &Block<'_>) -> Option<Vec<Bundle>>;

    /// All but the bundles.
    fn homes(&self) -> Paired;
}

#[inline(never)]
pub(crate) fn pair(
    sequence: &Sequence,
    liveness: &Liveness,
    webs: &Webs,
    machine: &Machine,
    threads: Threads,
) -> Option<Paired> {
    let _span = tracing::trace_span!("pair").entered();
    match machine.family {
        Family::V3d(version) => pack(v3d::Pairer::new(sequence, webs, machine, version, threads), sequence, liveness),
        Family::Vc4 => pack(vc4::Pairer::new(sequence, webs, machine, threads), sequence, liveness),
    }
}

fn pack(mut packer: impl Packer, sequence: &Sequence, liveness: &Liveness) -> Option<Paired> {
    let mut bundles = PrimaryMap::with_capacity(sequence.function.blocks.len());
    for (id, block) in &sequence.function.blocks {
        let (insts, live_in, live_out) = (&sequence.insts[id], &liveness.live_in[id], &liveness.live_out[id]);
        let block =
            Block { id, insts, phis: &block.phis, live_in, live_out, ends_thread: block.transfer == Transfer::End };
        packer.begin(&block)?;
        let mut next_switch = 0;
        for (position, inst) in insts.iter().enumerate() {
            if position == 0 || position > next_switch {
                let is_switch = |inst: &Inst| matches!(inst.action, Action::Switch { .. });
                next_switch = position + insts[position..].iter().position(is_switch).unwrap_or(insts.len());
            }
            packer.place(inst, position, next_switch)?;
        }
        bundles.push(packer.finish(&block)?);
    }
    Some(Paired { bundles, ..packer.homes() })
}
