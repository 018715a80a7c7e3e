//! Turns structured control flow, all of it uniform by now, into blocks and edges.
//!
//! Blocks are made in the order of the IR, which is their final order. A forward edge therefore leaves a block before
//! its target exists. It points at [`later`] until then, and is *resolved* when the walk starts the target.
//!
//! ```text
//! if %c               block0: branch on c to block1, or else later      block2, resolved at `else`
//!   exit %a     =>    block1: jump later(a)                             block3, resolved at `end`
//! else
//!   exit %b           block2: jump later(b)                             block3, resolved at `end`
//! end
//! %r = phi            block3(r):
//! ```
//!
//! A block has at most one unresolved edge. Each arm of an `if` starts a block of its own, so only a jump ever carries
//! values to phis, and there is always a place for the moves that it may need.

use crate::chip::Chip;
use crate::selector::Selector;
use alloc::{vec, vec::Vec};
use hashbrown::HashMap;
use qpuc_ir::{EntityRef, Function, Op, SubgroupOp, Value};
use qpuc_mir::{Block, BlockId, GroupKind, Inst, Src, Transfer, Vote, Vreg};

/// An open construct.
pub(crate) struct Frame {
    opener: Value,
    /// The block that ends with an `if`'s branch, or a loop's first block.
    head: BlockId,
    loop_depth: u8,
    /// The blocks that jump to its end, which does not exist yet.
    exits: Vec<BlockId>,
}

/// Stands for a block that does not exist yet. Nothing jumps to the first block.
fn later() -> BlockId {
    BlockId::new(0)
}

/// Each `if` that has an arm which leaves a loop, with the condition that leads there. A loop may be endless for the
/// fragments that were discarded before it, so a thread that has no others must take such an arm.
pub(super) fn loop_exits(function: &Function) -> HashMap<Value, bool> {
    struct Open {
        opener: Value,
        is_in_first_arm: bool,
        innermost_loop: Option<Value>,
    }
    let mut exits = HashMap::new();
    let mut open: Vec<Open> = Vec::new();
    for (value, inst) in function.iter() {
        match (inst.op, open.last_mut()) {
            (Op::Loop, _) => open.push(Open { opener: value, is_in_first_arm: true, innermost_loop: Some(value) }),
            (Op::If | Op::Block, outer) => {
                let innermost_loop = outer.and_then(|outer| outer.innermost_loop);
                open.push(Open { opener: value, is_in_first_arm: true, innermost_loop });
            }
            (Op::Else, Some(current)) => current.is_in_first_arm = false,
            (Op::End, _) => _ = open.pop(),
            (Op::Exit(target), Some(current)) if Some(target) <= current.innermost_loop => {
                exits.insert(current.opener, current.is_in_first_arm);
            }
            _ => {}
        }
    }
    exits
}

impl<C: Chip> Selector<'_, C> {
    pub(super) fn start_block(&mut self, phis: Vec<Vreg>) {
        let loop_depth = self.frames.last().map_or(0, |frame| frame.loop_depth);
        let block =
            Block { phis, groups: Vec::new(), transfer: Transfer::End, loop_depth, runs_once: self.frames.is_empty() };
        self.block = self.out.blocks.push(block);
    }

    pub(super) fn control(&mut self, value: Value, args: &[Value]) {
        match self.function[value].op {
            Op::If => {
                self.branch(args[0], self.loop_exits.get(&value).copied());
                self.open(value, self.block, 0);
                self.start_block(Vec::new());
            }
            Op::Else => {
                self.start_block(Vec::new());
                if let Some(frame) = self.frames.last() {
                    self.resolve(frame.head);
                }
            }
            Op::Block => self.open(value, self.block, 0),
            Op::Loop => {
                self.jump(None, args);
                let before = self.block;
                self.open(value, self.out.blocks.next_key(), 1);
                self.start_block_with_phis(value);
                self.resolve(before);
            }
            Op::Continue(target) => self.jump(self.frame(target).map(|frame| self.frames[frame].head), args),
            Op::Exit(target) => {
                self.jump(None, args);
                if let Some(frame) = self.frame(target) {
                    self.frames[frame].exits.push(self.block);
                }
            }
            _ => {
                let exits = self.frames.pop().map_or(Vec::new(), |frame| frame.exits);
                self.start_block_with_phis(value);
                exits.into_iter().for_each(|exit| self.resolve(exit));
            }
        }
    }

    /// `loops` is 1 for a loop, and otherwise 0.
    fn open(&mut self, opener: Value, head: BlockId, loops: u8) {
        let loop_depth = self.frames.last().map_or(0, |frame| frame.loop_depth).saturating_add(loops);
        self.frames.push(Frame { opener, head, loop_depth, exits: Vec::new() });
    }

    /// The position of an open construct in `frames`.
    fn frame(&self, opener: Value) -> Option<usize> {
        self.frames.binary_search_by_key(&opener, |frame| frame.opener).ok()
    }

    fn start_block_with_phis(&mut self, marker: Value) {
        let phis = self.function.phis_after(marker).filter_map(|phi| self.result(phi).reg()).collect();
        self.start_block(phis);
    }

    /// Points the unresolved edge of `from` at the current block.
    fn resolve(&mut self, from: BlockId) {
        let edge = match &mut self.out.blocks[from].transfer {
            Transfer::Jump { target, .. } => target,
            Transfer::Branch { any, .. } if *any == later() => any,
            Transfer::Branch { otherwise, .. } => otherwise,
            Transfer::End => unreachable!("the block has ended with a jump or a branch"),
        };
        debug_assert_eq!(*edge, later(), "an edge is resolved once");
        *edge = self.block;
    }

    /// Ends the block with a branch that goes on to the next block where the condition holds. A thread whose
    /// lanes are all discarded acts as if the condition were `when_dead`, if that is given.
    ///
    /// A branch asks whether a flag is set in any lane, so `all(x)` becomes `not any(not x)`. When only live lanes are
    /// asked, a dead thread answers no. So the question is turned round if that answer would go against `when_dead`.
    fn branch(&mut self, condition: Value, when_dead: Option<bool>) {
        let (root, mut negated) = self.without_nots(condition);
        let (vote, test) = match self.function[root].op {
            Op::Subgroup(op @ (SubgroupOp::Any | SubgroupOp::All)) if self.values[root].src == Src::None => {
                let mut test = self.test(self.function.args(root)[0]);
                test.negated ^= op == SubgroupOp::All;
                negated ^= op == SubgroupOp::All;
                (Vote::Live, test)
            }
            _ => {
                let mut test = self.test(root);
                let flips = when_dead.is_some_and(|holds| holds != negated);
                test.negated ^= flips;
                negated ^= flips;
                (if when_dead.is_some() { Vote::Live } else { Vote::Uniform }, test)
            }
        };
        let expected = !test.negated;
        self.add_tested(GroupKind::Branch, Some(&test), &[]);
        let next = self.out.blocks.next_key();
        let (any, otherwise) = if negated { (later(), next) } else { (next, later()) };
        self.out.blocks[self.block].transfer = Transfer::Branch { vote, expected, any, otherwise };
    }

    /// Ends the block with a jump to `target`, or with an unresolved one.
    fn jump(&mut self, target: Option<BlockId>, args: &[Value]) {
        // Booleans are joined bit by bit, so even an undefined one must be true or false.
        let is_undefined =
            |this: &Self, arg: Value| this.function[arg].op == Op::Undef && this.function[arg].ty.bits != 1;
        let args = args.iter().map(|&arg| if is_undefined(self, arg) { Src::None } else { self.src(arg) }).collect();
        let head = self.frames.last().map(|frame| frame.head);
        self.jump_with(target, args, head);
    }

    /// Constants are put in registers first. If the block has nothing else to do and `head` branches to it, that
    /// happens before the branch, so that the block may vanish.
    fn jump_with(&mut self, target: Option<BlockId>, mut args: Vec<Src>, head: Option<BlockId>) {
        let is_bare = self.out.blocks[self.block].groups.is_empty();
        let branches_here = |head: &BlockId| match self.out.blocks[*head].transfer {
            Transfer::Branch { any, otherwise, .. } => any == self.block || otherwise == self.block,
            Transfer::Jump { .. } | Transfer::End => false,
        };
        let head = head.filter(|head| is_bare && branches_here(head));
        for arg in args.iter_mut().filter(|arg| matches!(arg, Src::Word(_))) {
            let (dst, src) = self.temporary();
            let group = self.out.add_group(GroupKind::Pure, &[Inst::mov(dst, *arg)]);
            *arg = src;
            match head {
                Some(head) => {
                    // The branch's test stays the last group of its block.
                    let groups = &mut self.out.blocks[head].groups;
                    groups.insert(groups.len() - 1, group);
                }
                None => self.out.blocks[self.block].groups.push(group),
            }
        }
        self.out.blocks[self.block].transfer = Transfer::Jump { target: target.unwrap_or(later()), args };
    }

    /// Only a branch can ask all lanes, so a vote that is wanted as a value takes one.
    pub(super) fn vote_register(&mut self, vote: Value) -> Src {
        let loop_depth = self.out.blocks[self.block].loop_depth;
        self.branch(vote, None);
        let head = self.block;
        // The `if` is not in the IR, so its opener is a position beyond the end.
        self.frames.push(Frame { opener: Value::new(self.function.len()), head, loop_depth, exits: Vec::new() });
        self.start_block(Vec::new());
        self.jump_with(None, vec![Src::constant(1)], None);
        let if_true = self.block;
        self.start_block(Vec::new());
        self.resolve(head);
        self.jump_with(None, vec![Src::constant(0)], Some(head));
        let if_false = self.block;
        self.frames.pop();
        let phi = self.out.new_vreg();
        self.start_block(vec![phi]);
        self.resolve(if_true);
        self.resolve(if_false);
        Src::Reg(phi)
    }
}
