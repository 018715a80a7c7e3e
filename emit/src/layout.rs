//! Decides which blocks remain and which branches join them.

use crate::moves::add_moves;
use crate::{Chip, SPARE_SLOTS, Slot, Workload, register_bit};
use alloc::{vec, vec::Vec};
use core::mem::take;
use qpuc_isa::v3d::{BranchCond, FlagTest, FlagUse, IgnoredLanes};
use qpuc_mir::{BlockId, EntityRef, Machine, Transfer, Vote};
use qpuc_regalloc::{AllocatedBlock, Allocation, Move};

/// A branch's delay slots hold this many copies.
const SPECULATED_MOVES: usize = 6;

pub(crate) struct Layout<I> {
    pub blocks: Vec<Block<I>>,
}

pub(crate) struct Block<I> {
    pub body: Vec<Slot<I>>,
    /// The branches that follow the body.
    pub leaves: Vec<Leave>,
    pub ends_thread: bool,
    /// It is entered only by falling out of the block before.
    pub only_falls_in: bool,
}

#[derive(Clone, Copy)]
pub(crate) struct Leave {
    pub target: usize,
    pub cond: BranchCond,
    /// The test that the block last pushed.
    pub test: Option<FlagTest>,
    pub ignored: IgnoredLanes,
    /// It skips or repeats reads of the uniform stream (BR8).
    pub moves_stream: bool,
    /// The registers that must survive if it is taken.
    pub live: u64,
}

impl<I> Layout<I> {
    pub fn of<C: Chip<Instruction = I>>(
        chip: &C,
        allocation: &Allocation,
        machine: &Machine,
        workload: Workload,
    ) -> Self {
        let (mut bodies, live_in) = bodies(chip, allocation, machine);
        let destinations = destinations(allocation, &bodies);
        let kept = reachable(allocation, &destinations);
        let mut numbers = vec![0; bodies.len()];
        kept.iter().enumerate().for_each(|(number, id)| numbers[id.index()] = number);

        // Only spills can leave a fragment's uniform values undefined in lanes with no pixel. Elsewhere the payload is.
        let all_lanes_agree = workload == Workload::Fragments && allocation.fills == 0;
        let mut blocks = Vec::with_capacity(kept.len());
        for (number, &id) in kept.iter().enumerate() {
            let leave = |to: BlockId, cond, ignored| {
                let target = numbers[destinations[to.index()].index()];
                let test = (cond != BranchCond::Always).then(|| last_test(&allocation.blocks[id])).flatten();
                Leave { target, cond, test, ignored, moves_stream: C::BRANCHES_MOVE_STREAM, live: live_in[to.index()] }
            };
            let mut leaves = match allocation.blocks[id].transfer {
                Transfer::End => Vec::new(),
                Transfer::Jump { target, .. } => vec![leave(target, BranchCond::Always, IgnoredLanes::None)],
                Transfer::Branch { vote, expected, any, otherwise } => {
                    let ignored = match vote {
                        Vote::Uniform if all_lanes_agree => IgnoredLanes::None,
                        Vote::Uniform | Vote::Live => IgnoredLanes::Pixels,
                    };
                    let conds = [[BranchCond::AnyNotA, BranchCond::AllA], [BranchCond::AnyA, BranchCond::AllNotA]];
                    let [if_any, if_none] = conds[usize::from(expected)];
                    let (mut first, mut second) = (leave(any, if_any, ignored), leave(otherwise, if_none, ignored));
                    if first.target == number + 1 || second.target <= number {
                        (first, second) = (second, first);
                    }
                    let second = Leave { cond: BranchCond::Always, ignored: IgnoredLanes::None, ..second };
                    if first.target == second.target { vec![second] } else { vec![first, second] }
                }
            };
            if leaves.last().is_some_and(|last| last.target == number + 1) {
                leaves.pop();
            }
            let ends_thread = allocation.blocks[id].transfer == Transfer::End;
            blocks.push(Block { body: take(&mut bodies[id.index()]), leaves, ends_thread, only_falls_in: true });
        }
        let targets: Vec<usize> = blocks.iter().flat_map(|block| &block.leaves).map(|leave| leave.target).collect();
        targets.into_iter().for_each(|target| blocks[target].only_falls_in = false);
        if C::BRANCHES_MOVE_STREAM && machine.board_tested && workload == Workload::Compute {
            leave_stream_alone(&mut blocks);
        }
        Self { blocks }
    }
}

fn last_test(block: &AllocatedBlock) -> Option<FlagTest> {
    let mut operations = block.bundles.iter().rev().flat_map(|bundle| bundle.each_operation());
    operations.find_map(|operation| if let FlagUse::Push(test) = operation.flags { Some(test) } else { None })
}

type Bodies<I> = Vec<Vec<Slot<I>>>;

/// Each block's instructions, and the registers that are live into it. An edge that needs only a few copies has them
/// made before the branch, if the other edge does not mind.
fn bodies<C: Chip>(chip: &C, allocation: &Allocation, machine: &Machine) -> (Bodies<C::Instruction>, Vec<u64>) {
    let mut live_in: Vec<u64> = allocation.blocks.values().map(|block| block.live_in).collect();
    let mut moves: Vec<&[Move]> = allocation.blocks.values().map(|block| &block.moves[..]).collect();
    let mut bodies = Vec::with_capacity(allocation.blocks.len());
    for (id, block) in &allocation.blocks {
        let mut body = Vec::with_capacity(if block.bundles.is_empty() { 0 } else { block.bundles.len() + SPARE_SLOTS });
        body.extend(chip.slots(&block.bundles, &allocation.homes));
        add_moves(chip, &mut body, moves[id.index()], machine);
        if let Transfer::Branch { any, otherwise, .. } = block.transfer {
            for (edge, other) in [(any, otherwise), (otherwise, any)] {
                let copies = moves[edge.index()];
                let written = copies.iter().fold(0, |set, copy| set | register_bit(copy.to));
                let is_bare = allocation.blocks[edge].bundles.is_empty() && copies.len() <= SPECULATED_MOVES;
                if is_bare && written & live_in[other.index()] == 0 {
                    add_moves(chip, &mut body, take(&mut moves[edge.index()]), machine);
                    live_in[edge.index()] |= written;
                }
            }
        }
        if block.transfer != Transfer::End && body.last().is_some_and(|slot| !C::may_end_block(slot)) {
            body.push(C::NOP);
        }
        bodies.push(body);
    }
    (bodies, live_in)
}

/// By block: where a jump to it really goes, past empty blocks.
fn destinations<I>(allocation: &Allocation, bodies: &Bodies<I>) -> Vec<BlockId> {
    let mut destinations: Vec<BlockId> = allocation.blocks.keys().collect();
    for (id, block) in allocation.blocks.iter().rev().filter(|(id, _)| id.index() > 0 && bodies[id.index()].is_empty())
    {
        if let Transfer::Jump { target, .. } = block.transfer {
            destinations[id.index()] = destinations[target.index()];
        }
    }
    destinations
}

fn reachable(allocation: &Allocation, destinations: &[BlockId]) -> Vec<BlockId> {
    let mut reached = vec![false; destinations.len()];
    let mut pending = vec![BlockId::new(0)];
    while let Some(id) = pending.pop() {
        if !core::mem::replace(&mut reached[id.index()], true) {
            pending.extend(allocation.blocks[id].transfer.successors().map(|next| destinations[next.index()]));
        }
    }
    allocation.blocks.keys().filter(|id| reached[id.index()]).collect()
}

/// Spares the uniform, and the limits on the delay slots, of each branch that passes no read of the stream.
fn leave_stream_alone<I>(blocks: &mut [Block<I>]) {
    let reads: Vec<bool> = blocks.iter().map(|block| block.body.iter().any(|slot| slot.word.is_some())).collect();
    blocks.iter_mut().flat_map(|block| &mut block.leaves).for_each(|leave| leave.moves_stream = false);
    // A branch that moves the stream reads it too, which other branches may pass.
    let mut changed = true;
    while take(&mut changed) {
        let mut readers_before = vec![0];
        for (number, block) in blocks.iter().enumerate() {
            let is_reader = reads[number] || block.leaves.iter().any(|leave| leave.moves_stream);
            readers_before.push(readers_before[number] + usize::from(is_reader));
        }
        for (number, block) in blocks.iter_mut().enumerate() {
            let any_moves = block.leaves.iter().any(|leave| leave.moves_stream);
            for leave in block.leaves.iter_mut().filter(|leave| !leave.moves_stream) {
                leave.moves_stream = any_moves || readers_before[leave.target] != readers_before[number + 1];
                changed |= leave.moves_stream;
            }
        }
    }
}
