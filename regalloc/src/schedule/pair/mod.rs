//! Packs each block's instructions into bundles. Every instruction in turn takes the earliest bundle that has room for
//! it, and that its operands, the peripherals and the register count allow. This is the first-come, first-served method
//! of microcode compaction (Landskov and others, "Local Microcode Compaction Techniques", 1980).
//!
//! ```text
//! instructions        bundle   add ALU      mul ALU
//! x = a + b           0        x = a + b    z = a * b     z moves up, as it needs nothing from x or y
//! y = x - a           1        y = x - a
//! z = a * b
//! ```
//!
//! **Invariant.** After each instruction, the bundles so far are correct code for the instructions so far, and fit the
//! registers. An instruction never changes its bundle. Placing one early makes its result live for longer, so it is
//! allowed only where a register is free. A new bundle at the end has just the pressure of the given order, so pairing
//! fails only where that order, with the uniforms and copies that it needs, does not fit.
//!
//! Registers are counted here, on a [`timeline`], and named later. What "room" means depends on how operands reach the
//! ALUs, so each family of chips has its own [`BlockPairer`]: [`v3d`] and [`vc4`].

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

/// How many bundles from the end an instruction may be placed. It bounds the search, and so keeps pairing linear.
const WINDOW: usize = 40;
/// The bundles that a thread switch takes: the one that signals it, and the *delay slots* that still run after that.
const SWITCH_SPAN: usize = 1 + Instruction::SWITCH_DELAY_SLOTS;

#[derive(Default)]
pub(crate) struct Paired {
    pub bundles: PrimaryMap<BlockId, Vec<Bundle>>,
    /// Each value's home, if that is outside the general registers. It covers the values that pairing added.
    pub homes: PrimaryMap<Vreg, Option<Dest>>,
    /// On a chip with two register files: which of them each other value is in.
    pub files: PrimaryMap<Vreg, u8>,
}

/// The block that is being paired.
struct Block<'a> {
    id: BlockId,
    insts: &'a [Inst],
    phis: &'a [Vreg],
    live_in: &'a [Vreg],
    live_out: &'a [Vreg],
    ends_thread: bool,
}

/// Pairs one block after another. Each step gives `None` if it finds no register.
trait BlockPairer {
    fn begin(&mut self, block: &Block<'_>) -> Option<()>;

    /// Puts the instruction in a bundle. `next_switch` is the position of the next thread switch, or is beyond the
    /// block.
    fn place(&mut self, inst: &Inst, position: usize, next_switch: usize) -> Option<()>;

    fn finish(&mut self, block: &Block<'_>) -> Option<Vec<Bundle>>;

    /// Where the values are, once every block is done. The caller fills in the bundles.
    fn homes(&self) -> Paired;
}

/// Gives `None` if the registers of this many threads do not suffice.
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
        Family::V3d(version) => {
            pair_blocks(v3d::Pairer::new(sequence, webs, machine, version, threads), sequence, liveness)
        }
        Family::Vc4 => pair_blocks(vc4::Pairer::new(sequence, webs, machine, threads), sequence, liveness),
    }
}

fn pair_blocks(mut pairer: impl BlockPairer, sequence: &Sequence, liveness: &Liveness) -> Option<Paired> {
    let mut bundles = PrimaryMap::with_capacity(sequence.function.blocks.len());
    for (id, block) in &sequence.function.blocks {
        let (insts, live_in, live_out) = (&sequence.insts[id], &liveness.live_in[id], &liveness.live_out[id]);
        let block =
            Block { id, insts, phis: &block.phis, live_in, live_out, ends_thread: block.transfer == Transfer::End };
        pairer.begin(&block)?;
        let mut next_switch = 0;
        for (position, inst) in insts.iter().enumerate() {
            if position == 0 || position > next_switch {
                let is_switch = |inst: &Inst| matches!(inst.action, Action::Switch { .. });
                next_switch = position + insts[position..].iter().position(is_switch).unwrap_or(insts.len());
            }
            pairer.place(inst, position, next_switch)?;
        }
        bundles.push(pairer.finish(&block)?);
    }
    Some(Paired { bundles, ..pairer.homes() })
}
