//! The uniform stream: the list of constants and driver's words that a program reads in order, one in a bundle.
//!
//! Linux's validator wants the stream's pointer set again after every branch (K16). That takes two instructions, and
//! the first word comes three bundles later. So a block *opens* the stream only if it has enough words to gain by that.
//! Otherwise it loads each constant with an instruction that holds all 32 bits and does nothing else.
//!
//! ```text
//! a block with one constant       a block with three
//! t = load 2.5                    t = load offset
//! x = a * t                       pointer = t + address of the stream
//!                                 ...two bundles without a uniform...
//!                                 x = a * uniform
//! ```
//!
//! **Invariant.** No bundle reads the stream before it is open in its block, and none reads two different words.

use super::Pairer;
use crate::allocation::Read;
use crate::schedule::pair::Block;
use crate::schedule::pair::timeline::BOTH_ALUS;

use qpuc_isa::v3d::{FlagUse, Op};
use qpuc_isa::vc4::{Alu, Magic, Operand};
use qpuc_mir::{BlockId, Conversions, Dst, EntityRef, Function, Inst, Marks, Src, Transfer, UniformWord};

/// The stream can be read this long after its pointer is written (H6).
const POINTER_LATENCY: usize = 3;
/// Loading this many constants, each in an instruction of its own, is no slower than setting the pointer.
const LOADED_CONSTANTS: usize = 2;

pub(super) struct Stream {
    /// The blocks that a branch leads to, or a jump from any block but the one before.
    branch_targets: Marks<BlockId>,
    /// The blocks before this one run straight on from the program's start.
    first_branch_target: Option<BlockId>,
    /// The first bundle of this block that may read the stream, or `None` if the block leaves it closed.
    opens_at: Option<usize>,
}

/// The instruction's words that are too large for small immediates, each with the operand that it is.
fn stream_words(inst: &Inst) -> impl Iterator<Item = (usize, UniformWord)> {
    inst.srcs.into_iter().enumerate().filter_map(|(operand, src)| match src {
        Src::Word(word) if word.small_immediate().is_none() => Some((operand, word)),
        _ => None,
    })
}

impl Stream {
    pub fn new(function: &Function) -> Self {
        let mut branch_targets = Marks::new(function.blocks.len());
        for (id, block) in &function.blocks {
            let is_jump = matches!(block.transfer, Transfer::Jump { .. });
            for next in block.transfer.successors() {
                if !is_jump || next.index() != id.index() + 1 {
                    branch_targets.insert(next);
                }
            }
        }
        let first_branch_target = branch_targets.iter().next();
        Self { branch_targets, first_branch_target, opens_at: Some(0) }
    }

    /// Whether the block may hold the program's first instructions.
    pub fn follows_start(&self, block: BlockId) -> bool {
        self.first_branch_target.is_none_or(|target| block < target)
    }

    pub fn is_open(&self, time: usize) -> bool {
        self.opens_at.is_some_and(|first| time >= first)
    }

    /// Whether the instruction only copies a constant, which must then come in the instruction itself.
    pub fn loads_immediately(&self, inst: &Inst) -> bool {
        matches!(inst.srcs[0], Src::Word(UniformWord::Semaphore(_)))
            || self.opens_at.is_none() && stream_words(inst).next().is_some() && is_copy(inst)
    }

    /// An operand that must be copied first, as it can come neither straight from the stream nor as an immediate. The
    /// bundle has one of each, and its word of the stream may be closed or taken by the instruction's `config`.
    pub fn excess_word(&self, inst: &Inst) -> Option<usize> {
        let has_stream = self.opens_at.is_some() && inst.config.is_none();
        let has_two_words = matches!(inst.srcs, [Src::Word(first), Src::Word(second)] if first != second);
        if has_stream {
            return (has_two_words && stream_words(inst).count() == 2).then_some(1);
        }
        match stream_words(inst).next() {
            Some((operand, _)) => Some(operand),
            None => has_two_words.then_some(0),
        }
    }
}

/// Whether the instruction is a move that the encoding for loading 32 bits can express.
fn is_copy(inst: &Inst) -> bool {
    inst.op() == Some(Op::Mov)
        && matches!(inst.flags, FlagUse::None | FlagUse::If(_))
        && inst.conversions == Conversions::NONE
        && inst.config.is_none()
        && inst.dst.reg().is_some()
}

/// Whether a block has more constants than are worth loading one by one, or a word that only the stream can supply.
fn wants_stream(insts: &[Inst]) -> bool {
    let mut constants = 0;
    for inst in insts {
        for (_, word) in stream_words(inst) {
            match word {
                UniformWord::Semaphore(_) => {}
                UniformWord::Constant(_) => constants += 1,
                _ => return true,
            }
        }
        if inst.config.is_some() || constants > LOADED_CONSTANTS {
            return true;
        }
    }
    false
}

impl Pairer<'_> {
    /// Decides whether the block reads the stream, and if so sets the pointer, unless it is still right.
    pub(super) fn open_stream(&mut self, block: &Block<'_>) -> Option<()> {
        if !self.stream.branch_targets.contains(block.id) && self.stream.opens_at.is_some() {
            self.stream.opens_at = Some(0);
            return Some(());
        }
        self.stream.opens_at = None;
        if wants_stream(block.insts) {
            let offset = self.cells.temporary(1, false);
            self.load_immediate(&Inst::mov(Dst::Reg(offset), Src::Word(UniformWord::StreamOffset)), 0)?;
            // The sum itself takes the stream's address as a uniform.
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

    /// Places a move of a word as an instruction that holds the word itself, and so has a bundle to itself. Returns
    /// that.
    pub(super) fn load_immediate(&mut self, inst: &Inst, floor: usize) -> Option<usize> {
        let Src::Word(word) = inst.srcs[0] else { return None };
        let reads = [Read::Port(Operand::UNIFORM), Read::None];
        let first = self.earliest(inst).max(floor);
        let inst_cells = self.cells.cells_of(inst);
        let time = (first..=first.max(self.timeline.len())).find(|&time| {
            self.extend_to(time);
            self.timeline.at(time).0.is_idle()
                && self.add_operation(inst, &inst_cells, reads, 1 << Alu::Add as u8, time)
        })?;
        let (bundle, usage) = self.timeline.at_mut(time);
        (bundle.word, bundle.loads_immediate, usage.closed_alus) = (Some(word), true, BOTH_ALUS);
        self.hazards.record(inst, time);
        Some(time)
    }
}
