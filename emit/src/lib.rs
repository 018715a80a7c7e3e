//! Internal to qpuc, with no stable interface: layout, delay slots and encoding.
//!
//! 1. [`layout`] puts each block on real registers, with the copies for phis fitted in by [`moves`], and decides which
//!    blocks and branches remain.
//! 2. Block by block, [`branch`] places each branch among its delay slots, the chip places the thread end, and the
//!    instructions are encoded.
//! 3. Once every block has its address, the branches are encoded, and their idle slots filled from their targets.
//!
//! The *uniform stream* is a list of words that instructions take in turn, with no address. It is built beside the code
//! and in the same order, so the stream's pointer is right at an instruction however that was reached, provided that a
//! branch moves the pointer past the words of the code that it skips. On V3D it does so by a word of its own:
//!
//! ```text
//! code                     stream
//!     bu.anya done         8          taken, it skips two words
//!     ldunif               100
//!     ldunif               200
//! done:
//!     ldunif               300
//! ```

#![no_std]
#![forbid(unsafe_code)]

extern crate alloc;

mod branch;
mod layout;
mod moves;
mod v3d;
mod vc4;

use alloc::{vec, vec::Vec};
use branch::Opening;
use layout::{Exit, Layout};
use qpuc_isa::Family;
use qpuc_isa::v3d::{Branch, Dest};
use qpuc_mir::{Machine, PrimaryMap, UniformWord, Vreg};
use qpuc_regalloc::{Allocation, Bundle, Move};

/// Room that is left after a block's instructions, for a branch or the end and their delay slots.
const SPARE_SLOTS: usize = 4;

/// The register or accumulator of each value.
type Homes = PrimaryMap<Vreg, Dest>;

/// What the program is launched as, so far as that limits its branches and its end.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Workload {
    Compute,
    Vertices,
    Fragments,
}

#[derive(Clone, Debug, Default)]
pub struct Emitted {
    pub words: Vec<u64>,
    /// The uniform stream, in code order.
    pub stream: Vec<UniformWord>,
    /// By instruction: a value that it makes or reads.
    pub subjects: Vec<Option<Vreg>>,
    pub nops: u32,
    pub waits_at_barrier: bool,
}

#[derive(Clone, Copy, Debug, thiserror::Error)]
pub enum EncodeError {
    #[error(transparent)]
    V3d(#[from] qpuc_isa::v3d::EncodeError),
    #[error(transparent)]
    Vc4(#[from] qpuc_isa::vc4::EncodeError),
}

/// An instruction on real registers, with the uniform that it reads.
#[derive(Clone, Copy, Debug)]
struct Slot<I> {
    instruction: I,
    word: Option<UniformWord>,
    /// The threads switch after it.
    ends_switch: bool,
    subject: Option<Vreg>,
    /// On V3D: it stands for these several instructions instead.
    detour: Option<v3d::Detour>,
}

impl<I> Slot<I> {
    const fn bare(instruction: I) -> Self {
        Self { instruction, word: None, ends_switch: false, subject: None, detour: None }
    }

    fn new(instruction: I, bundle: &Bundle) -> Self {
        Self {
            instruction,
            word: bundle.word,
            ends_switch: bundle.ends_switch,
            subject: bundle.subject(),
            detour: None,
        }
    }
}

/// A family of chips' instructions, and the rules that layout must keep for them.
trait Chip {
    type Instruction: Copy;

    const NOP: Slot<Self::Instruction>;
    /// A branch can take a word of the stream, and move the stream by it.
    const BRANCHES_MOVE_STREAM: bool;
    /// The lowest address that a branch may have.
    const FIRST_BRANCH: usize;

    fn slots(&self, bundles: &[Bundle], homes: &Homes) -> impl Iterator<Item = Slot<Self::Instruction>>;

    /// Whether it may write `home`, so that no copy from or to there can move up past it.
    fn writes(slot: &Slot<Self::Instruction>, home: Dest) -> bool;

    fn reads(slot: &Slot<Self::Instruction>, home: Dest) -> bool;

    /// A bit for each register that it writes and that the next instruction cannot read yet.
    fn slow_writes(_slot: &Slot<Self::Instruction>) -> u64 {
        0
    }

    /// A bit for each register that it reads, if that can be too soon.
    fn slow_reads(_slot: &Slot<Self::Instruction>) -> u64 {
        0
    }

    /// The instruction with the copy on an idle ALU, if that fits.
    fn with_copy(&self, slot: &Slot<Self::Instruction>, copy: Move) -> Option<Self::Instruction>;

    /// Whether it may be followed by any instruction at all, as the last of a block is.
    fn may_end_block(_slot: &Slot<Self::Instruction>) -> bool {
        true
    }

    /// Whether the branch may go before `body[position]`, with all that follows in its delay slots.
    fn may_branch_at(&self, body: &[Slot<Self::Instruction>], position: usize, exit: &Exit) -> bool;

    /// A bit for each register that the instruction writes, if it may be in any delay slot and does nothing else
    /// that outlasts its block. It can then run on a path that does not need it.
    fn speculative_writes(&self, _slot: &Slot<Self::Instruction>) -> Option<u64> {
        None
    }

    /// Ends the thread with `body`, which starts at `address`.
    fn add_thread_end(&self, body: &mut Vec<Slot<Self::Instruction>>, address: usize);

    /// Adds the instruction's word, and its uniform.
    fn append(&self, slot: &Slot<Self::Instruction>, out: &mut Emitted) -> Result<(), EncodeError>;

    /// Encodes a branch between two addresses.
    fn branch(&self, exit: &Exit, from: usize, to: usize) -> Result<u64, EncodeError>;
}

fn register_bit(home: Dest) -> u64 {
    if let Dest::Rf(register) = home { 1 << register.index() } else { 0 }
}

/// A position in both the code and the uniform stream.
#[derive(Clone, Copy, Default)]
struct Address {
    instruction: usize,
    word: usize,
}

/// A branch whose instruction and uniform are still blank.
struct Pending {
    from: Address,
    exit: Exit,
    /// How many of its last delay slots hold nops that the target's instructions may replace.
    idle: usize,
}

pub fn emit(allocation: &Allocation, machine: &Machine, workload: Workload) -> Result<Emitted, EncodeError> {
    let _span = tracing::trace_span!("emit").entered();
    match machine.family {
        Family::V3d(version) => emit_for(&v3d::V3d { machine, version }, allocation, machine, workload),
        Family::Vc4 => emit_for(&vc4::Vc4 { machine, workload }, allocation, machine, workload),
    }
}

fn emit_for<C: Chip>(
    chip: &C,
    allocation: &Allocation,
    machine: &Machine,
    workload: Workload,
) -> Result<Emitted, EncodeError> {
    let Layout { mut blocks } = Layout::of(chip, allocation, machine, workload);
    let length = blocks.iter().map(|block| block.body.len() + SPARE_SLOTS).sum();
    let (words, stream, subjects) =
        (Vec::with_capacity(length), Vec::with_capacity(length), Vec::with_capacity(length));
    let mut out = Emitted { words, stream, subjects, ..Emitted::default() };
    let mut starts = vec![Address::default(); blocks.len()];
    let mut openings = vec![Opening::default(); blocks.len()];
    let mut branches = Vec::new();
    // By block: the registers that its first instruction reads, and those that are still being written as it starts.
    // On VC4 a register cannot be read just after it is written (H1), so a nop must part the two where they meet.
    let mut first_reads = vec![0; blocks.len()];
    let mut in_flight = vec![0; blocks.len() + 1];
    for index in 0..blocks.len() {
        starts[index] = out.address();
        let Some((block, later)) = blocks[index..].split_first_mut() else { break };
        if block.body.first().is_some_and(|first| C::slow_reads(first) & in_flight[index] != 0) {
            block.body.insert(0, C::NOP);
        }
        first_reads[index] =
            block.body.first().map_or(if block.exits.is_empty() { u64::MAX } else { 0 }, C::slow_reads);
        if block.ends_thread {
            chip.add_thread_end(&mut block.body, out.words.len());
        }
        let mut last_writes = block.body.last().map_or(in_flight[index], C::slow_writes);
        if block.exits.is_empty() && !block.only_falls_in {
            openings[index] = Opening::of(chip, &block.body);
        }
        for (number, exit) in block.exits.iter().enumerate() {
            if exit.target <= index && last_writes & first_reads[exit.target] != 0 {
                block.body.push(C::NOP);
            }
            let position = branch::rise(chip, &mut block.body, out.words.len(), exit);
            if number == 0 {
                openings[index] = Opening::of(chip, &block.body[..position]);
            }
            // Only a block that is behind has its opening yet.
            let prefers_target = openings[exit.target].harmless_to(exit.live_if_untaken) > 0;
            let next = later.first_mut().filter(|_| block.exits.len() == 1 && !prefers_target);
            let idle = branch::complete_slots(chip, &mut block.body, position, exit, next);
            last_writes = block.body.last().map_or(0, C::slow_writes);
            in_flight[exit.target] |= last_writes;
            out.extend(chip, &block.body[..position])?;
            branches.push(Pending { from: out.address(), exit: *exit, idle });
            out.words.push(0);
            out.subjects.push(None);
            out.stream.extend(exit.moves_stream.then_some(UniformWord::Constant(0)));
            out.extend(chip, &block.body[position..])?;
            block.body.clear();
        }
        out.extend(chip, &block.body)?;
        in_flight[index + 1] |= last_writes;
    }
    resolve_branches(chip, &branches, &starts, &openings, &mut out)?;
    Ok(out)
}

/// Fills in the instructions and the uniforms that were left blank for the branches.
fn resolve_branches<C: Chip>(
    chip: &C,
    branches: &[Pending],
    starts: &[Address],
    openings: &[Opening],
    out: &mut Emitted,
) -> Result<(), EncodeError> {
    for &Pending { from, exit, idle } in branches {
        let to = starts[exit.target];
        let copies = openings[exit.target].harmless_to(exit.live_if_untaken).min(idle);
        let first_idle = from.instruction + 1 + Branch::DELAY_SLOTS - idle;
        (0..copies).for_each(|offset| out.replace_nop(first_idle + offset, to.instruction + offset));
        out.words[from.instruction] = chip.branch(&exit, from.instruction, to.instruction + copies)?;
        if exit.moves_stream {
            // The distance is in bytes, from just after the word that holds it.
            out.stream[from.word] =
                UniformWord::Constant((4 * to.word as u32).wrapping_sub(4 * (from.word as u32 + 1)));
        }
    }
    // Where branches cannot move the stream, a block sets the pointer itself, and takes the stream's address from
    // whatever word is next. After a loop's body that word must exist, so a copy of the address follows the last loop.
    let last_loop =
        branches.iter().rfind(|Pending { from, exit, .. }| starts[exit.target].instruction <= from.instruction);
    if last_loop.is_some_and(|Pending { from, .. }| {
        !C::BRANCHES_MOVE_STREAM && !out.stream[from.word..].contains(&UniformWord::StreamAddress)
    }) {
        out.stream.push(UniformWord::StreamAddress);
    }
    Ok(())
}

impl Emitted {
    fn address(&self) -> Address {
        Address { instruction: self.words.len(), word: self.stream.len() }
    }

    /// Overwrites the nop at one address with a copy of the instruction at another.
    fn replace_nop(&mut self, nop: usize, original: usize) {
        self.nops -= u32::from(self.words[nop] != self.words[original]);
        self.words[nop] = self.words[original];
        self.subjects[nop] = self.subjects[original];
    }

    #[inline(never)]
    fn extend<C: Chip>(&mut self, chip: &C, slots: &[Slot<C::Instruction>]) -> Result<(), EncodeError> {
        for slot in slots {
            chip.append(slot, self)?;
            self.subjects.resize(self.words.len(), slot.subject);
        }
        Ok(())
    }
}
