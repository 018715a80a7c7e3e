//! The uniform stream, of which a bundle reads one word, and which Linux wants set again after every branch (K16).

use super::Pairer;
use crate::allocation::Read;
use crate::schedule::pair::Block;
use crate::schedule::pair::timeline::BOTH_ALUS;
use alloc::{vec, vec::Vec};
use qpuc_isa::v3d::{FlagUse, Op};
use qpuc_isa::vc4::{Alu, Magic, Operand};
use qpuc_mir::{BlockId, Conversions, Dst, EntityRef, Function, Inst, Src, Transfer, UniformWord};

/// The stream can be read this long after its pointer is written (H6).
const POINTER_LATENCY: usize = 3;
/// Loading this many constants, each in an instruction of its own, is no slower than setting the pointer.
const LOADED_CONSTANTS: usize = 2;

pub(super) struct Stream {
    /// By block: only the block before leads to it, and with no branch.
    runs_on: Vec<bool>,
    /// The first bundle of this block that may read the stream.
    opens_at: Option<usize>,
}

/// The words that are not small immediates.
fn long_words(inst: &Inst) -> impl Iterator<Item = (usize, UniformWord)> {
    inst.srcs.into_iter().enumerate().filter_map(|(operand, src)| match src {
        Src::Word(word) if word.small_immediate().is_none() => Some((operand, word)),
        _ => None,
    })
}

impl Stream {
    pub fn new(function: &Function) -> Self {
        let mut runs_on = vec![true; function.blocks.len()];
        for (id, block) in &function.blocks {
            let is_jump = matches!(block.transfer, Transfer::Jump { .. });
            for next in block.transfer.successors() {
                runs_on[next.index()] &= is_jump && next.index() == id.index() + 1;
            }
        }
        Self { runs_on, opens_at: Some(0) }
    }

    /// Whether the block may hold the program's first instructions.
    pub fn follows_start(&self, block: BlockId) -> bool {
        self.runs_on[..=block.index()].iter().all(|&runs_on| runs_on)
    }

    pub fn is_open(&self, time: usize) -> bool {
        self.opens_at.is_some_and(|first| time >= first)
    }

    /// Whether the instruction only copies a constant, which must then come in the instruction itself.
    pub fn loads_immediately(&self, inst: &Inst) -> bool {
        matches!(inst.srcs[0], Src::Word(UniformWord::Semaphore(_)))
            || self.opens_at.is_none() && long_words(inst).next().is_some() && is_copy(inst)
    }

    /// An operand that cannot come straight from the stream or an immediate.
    pub fn excess_word(&self, inst: &Inst) -> Option<usize> {
        let has_stream = self.opens_at.is_some() && inst.config.is_none();
        match inst.srcs {
            [Src::Word(first), Src::Word(second)] if first != second && !has_stream => {
                Some(long_words(inst).next().map_or(0, |(operand, _)| operand))
            }
            _ if !has_stream => long_words(inst).next().map(|(operand, _)| operand),
            [Src::Word(first), Src::Word(second)] if first != second => long_words(inst).nth(1).map(|_| 1),
            _ => None,
        }
    }
}

fn is_copy(inst: &Inst) -> bool {
    inst.op() == Some(Op::Mov)
        && matches!(inst.flags, FlagUse::None | FlagUse::If(_))
        && inst.conversions == Conversions::NONE
        && inst.config.is_none()
        && inst.dst.reg().is_some()
}

impl Pairer<'_> {
    pub(super) fn open_stream(&mut self, block: &Block<'_>) -> Option<()> {
        if self.stream.runs_on[block.id.index()] && self.stream.opens_at.is_some() {
            self.stream.opens_at = Some(0);
            return Some(());
        }
        let mut cost = 0;
        for inst in block.insts {
            let price = |(_, word)| match word {
                UniformWord::Semaphore(_) => 0,
                UniformWord::Constant(_) => 1,
                _ => 1 + LOADED_CONSTANTS,
            };
            cost += long_words(inst).map(price).sum::<usize>() + inst.config.map_or(0, |_| 1 + LOADED_CONSTANTS);
        }
        self.stream.opens_at = None;
        if cost > LOADED_CONSTANTS {
            let offset = self.cells.temporary(1, false);
            self.load_immediate(&Inst::mov(Dst::Reg(offset), Src::Word(UniformWord::StreamOffset)), 0)?;
            self.stream.opens_at = Some(0);
            let pointer = Dst::Port(Magic::UniformPointer);
            let time = self.place_operation(
                Inst::alu(Op::Add, pointer, Src::Reg(offset), Src::Word(UniformWord::StreamAddress)),
                0,
            )?;
            self.stream.opens_at = Some(time + POINTER_LATENCY);
        }
        Some(())
    }

    /// Copies a word in a bundle of its own.
    pub(super) fn load_immediate(&mut self, inst: &Inst, floor: usize) -> Option<usize> {
        let Src::Word(word) = inst.srcs[0] else { return None };
        let reads = [Read::Port(Operand::UNIFORM), Read::None];
        let first = self.earliest(inst).max(floor);
        let hand = self.cells.hand(inst);
        let time = (first..=first.max(self.timeline.len())).find(|&time| {
            self.reach(time);
            self.timeline.at(time).0.is_idle() && self.add_operation(inst, &hand, reads, 1 << Alu::Add as u8, time)
        })?;
        let (bundle, slot) = self.timeline.at_mut(time);
        (bundle.word, bundle.loads_immediate, slot.closed_alus) = (Some(word), true, BOTH_ALUS);
        self.ordering.record(inst, time);
        Some(time)
    }
}
