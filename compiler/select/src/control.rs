//! Structured control flow, all of it uniform by now, to blocks and edges.

use super::Selector;
use alloc::{vec, vec::Vec};
use hashbrown::HashMap;
use qpuc_ir::{EntityRef, Function, Op, SubgroupOp, Value};
use qpuc_mir::{Block, BlockId, GroupKind, Inst, Src, Transfer, Vote, Vreg};

/// An open construct.
pub(super) struct Frame {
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
    let mut exits = HashMap::new();
    // Each open construct, whether this is its first arm, and the innermost loop.
    let mut open: Vec<(Value, bool, Option<Value>)> = Vec::new();
    for (value, inst) in function.iter() {
        match (inst.op, open.last_mut()) {
            (Op::Loop, _) => open.push((value, true, Some(value))),
            (Op::If | Op::Block, outer) => {
                let innermost = outer.and_then(|outer| outer.2);
                open.push((value, true, innermost));
            }
            (Op::Else, Some(top)) => top.1 = false,
            (Op::End, _) => drop(open.pop()),
            (Op::Exit(target), Some(&mut (opener, is_first, Some(innermost)))) if target <= innermost => {
                exits.insert(opener, is_first);
            }
            _ => {}
        }
    }
    exits
}

impl Selector<'_> {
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

    fn open(&mut self, opener: Value, head: BlockId, loops: u8) {
        let loop_depth = self.frames.last().map_or(0, |frame| frame.loop_depth).saturating_add(loops);
        self.frames.push(Frame { opener, head, loop_depth, exits: Vec::new() });
    }

    fn frame(&self, opener: Value) -> Option<usize> {
        self.frames.binary_search_by_key(&opener, |frame| frame.opener).ok()
    }

    fn start_block_with_phis(&mut self, marker: Value) {
        let phis = self.function.phis_after(marker).filter_map(|phi| self.result(phi).reg()).collect();
        self.start_block(phis);
    }

    /// Points the open edge of `from` at the current block.
    fn resolve(&mut self, from: BlockId) {
        match &mut self.out.blocks[from].transfer {
            Transfer::Jump { target, .. } => *target = self.block,
            Transfer::Branch { any, otherwise, .. } => *if *any == later() { any } else { otherwise } = self.block,
            Transfer::End => {}
        }
    }

    /// Ends the block with a branch that goes on to the next block where the condition holds. A thread whose
    /// lanes are all discarded acts as if the condition were `when_dead`, if that is given.
    fn branch(&mut self, condition: Value, when_dead: Option<bool>) {
        let (root, mut negated) = self.without_nots(condition);
        let (vote, test) = match self.function[root].op {
            Op::Subgroup(op @ (SubgroupOp::Any | SubgroupOp::All)) if self.values[root.index()].src == Src::None => {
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
        let branches_here = |head: &BlockId| matches!(self.out.blocks[*head].transfer, Transfer::Branch { any, otherwise, .. } if any == self.block || otherwise == self.block);
        let head = head.filter(|head| is_bare && branches_here(head));
        for arg in args.iter_mut().filter(|arg| matches!(arg, Src::Word(_))) {
            let (dst, src) = self.temporary();
            let group = self.out.add_group(GroupKind::Pure, &[Inst::mov(dst, core::mem::replace(arg, src))]);
            let groups = &mut self.out.blocks[head.unwrap_or(self.block)].groups;
            groups.insert(groups.len() - usize::from(head.is_some()), group);
        }
        self.out.blocks[self.block].transfer = Transfer::Jump { target: target.unwrap_or(later()), args };
    }

    /// Only a branch can ask all lanes, so a vote that is wanted as a value takes one.
    pub(super) fn vote_register(&mut self, vote: Value) -> Src {
        let loop_depth = self.out.blocks[self.block].loop_depth;
        self.branch(vote, None);
        let head = self.block;
        self.frames.push(Frame { opener: Value::new(self.function.len()), head, loop_depth, exits: Vec::new() });
        let arms = [1, 0].map(|truth| {
            self.start_block(Vec::new());
            if truth == 0 {
                self.resolve(head);
            }
            self.jump_with(None, vec![Src::constant(truth)], Some(head).filter(|_| truth == 0));
            self.block
        });
        self.frames.pop();
        let phi = self.out.new_vreg();
        self.start_block(vec![phi]);
        arms.into_iter().for_each(|arm| self.resolve(arm));
        Src::Reg(phi)
    }
}
