//! On V3D, spends spare registers on innermost loops' uniforms, which are then loaded once and not in each iteration.
//!
//! A load is a signal, and so competes with immediates and lookups' results for room in a bundle. It also keeps a
//! bundle out of the delay slots of the branch that repeats the loop (BR4).
//!
//! **Invariant.** A word is loaded at the end of the one block that enters its loop, so it is live only in that loop.
//!
//! ```text
//! block0: jump block1                      block0: k = 0.3; jump block1
//! block1: y = x * 0.3            =>        block1: y = x * k
//!         branch block1, block2                    branch block1, block2
//! ```

use super::expand::Sequence;
use crate::pressure::Pressure;
use alloc::vec::Vec;
use arrayvec::ArrayVec;
use core::cmp::Reverse;
use qpuc_mir::{BlockId, Dst, EntityRef, Inst, Liveness, Src, Transfer, UniformWord};

/// The most words that a loop keeps. Each costs up to an instruction before it.
const MOST_WORDS: usize = 6;
/// What is left for pairing, which moves work early only where a register is free.
const SPARE_REGISTERS: u32 = 2;

/// A loop with no other inside it, as the positions of its first block and of the last that repeats it.
#[derive(Clone, Copy)]
pub(super) struct InnerLoop {
    pub header: usize,
    pub last: usize,
}

/// Keeps to `limit` live values, and brings the liveness up to date.
pub(crate) fn keep_words_in_registers(sequence: &mut Sequence, liveness: &mut Liveness, limit: u32) {
    let Sequence { function, insts, .. } = sequence;
    let loops = inner_loops(function.blocks.values().map(|block| &block.transfer));
    // A function that keeps values in memory has no registers to spare.
    if loops.is_empty() || function.scratch_words > 0 {
        return;
    }
    let mut pressure = Pressure::new(function);
    let known_values = function.vreg_count;
    for InnerLoop { header, last } in loops {
        let (entry, blocks) = (BlockId::new(header - 1), (header..=last).map(BlockId::new));
        if !matches!(function.blocks[entry].transfer, Transfer::Jump { target, .. } if target.index() == header) {
            continue;
        }
        let mut words = first_words(&insts[BlockId::new(header)]);
        if words.is_empty() {
            continue;
        }
        let peaks = blocks.clone().map(|block| pressure.measure_insts(&insts[block], &liveness.live_out[block]));
        let peak = peaks.fold(liveness.live_out[entry].len() as u32, u32::max);
        words.truncate(limit.saturating_sub(peak + SPARE_REGISTERS) as usize);
        for word in words {
            let register = function.new_vreg();
            insts[entry].push(Inst::mov(Dst::Reg(register), word));
            for block in blocks.clone() {
                let readers = insts[block].iter_mut().filter(|inst| may_read_register(inst));
                let reads = readers.flat_map(|inst| &mut inst.srcs).filter(|src| **src == word);
                reads.for_each(|src| *src = Src::Reg(register));
            }
        }
    }
    if function.vreg_count > known_values {
        *liveness = Liveness::of(function, |block| insts[block].iter());
    }
}

pub(super) fn inner_loops<'a>(transfers: impl Iterator<Item = &'a Transfer>) -> Vec<InnerLoop> {
    let mut loops = Vec::new();
    for (last, transfer) in transfers.enumerate() {
        let header = transfer.successors().map(BlockId::index).find(|&next| next <= last);
        loops.extend(header.map(|header| InnerLoop { header, last }));
    }
    qpuc_mir::sort_by(&mut loops, |a, b| (a.header, Reverse(a.last)).cmp(&(b.header, Reverse(b.last))));
    loops.dedup_by_key(|found| found.header);
    let is_inner = |index: usize| loops.get(index + 1).is_none_or(|next| next.header > loops[index].last);
    (0..loops.len()).filter(|&index| is_inner(index)).map(|index| loops[index]).collect()
}

/// The first distinct operands that would take loads. Those are the ones that keep bundles out of delay slots.
fn first_words(insts: &[Inst]) -> ArrayVec<Src, MOST_WORDS> {
    let mut words = ArrayVec::new();
    for src in insts.iter().filter(|inst| may_read_register(inst)).flat_map(|inst| inst.srcs) {
        if is_loaded(src) && !words.is_full() && !words.contains(&src) {
            words.push(src);
        }
    }
    words
}

/// A plain copy of a word is left alone, as a signal does that with no ALU.
fn may_read_register(inst: &Inst) -> bool {
    inst.op().is_some() && *inst != Inst::mov(inst.dst, inst.srcs[0])
}

/// Whether the operand would take a load from the stream, of a word that is the same wherever it is read.
fn is_loaded(src: Src) -> bool {
    let Src::Word(word @ (UniformWord::Constant(_) | UniformWord::Driver(_))) = src else { return false };
    word.small_immediate().is_none()
}
