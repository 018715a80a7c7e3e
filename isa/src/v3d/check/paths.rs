//! Follows every path through a program.
//!
//! A walk runs straight on until it meets a *join*: a branch target, or the position just after one at which the
//! paths' recent pasts no longer differ. There its thread is merged with those that came before, and it goes on only
//! if that added something. So each instruction is visited a bounded number of times.

use super::effects::Effects;
use super::thread::{Hazards, Queues, Thread};
use super::trace::{Section, Trace};
use super::{Context, Rule, Violation};
use crate::v3d::{Branch, BranchCond, CodeTarget, Instruction, UniformTarget};
use alloc::collections::{BTreeMap, BTreeSet};
use alloc::vec::Vec;
use bitvec::vec::BitVec;

/// The different queue states followed through one position. Only code whose queues depend on its path has several.
const MAX_QUEUE_STATES: usize = 32;

/// Where a path has got to. The rest of its state is its [`Thread`].
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Position {
    index: usize,
    /// The branch whose delay slots are running.
    branch: Option<usize>,
    /// The index in the link register.
    link: Option<usize>,
}

struct Visit {
    queues: Queues,
    hazards: Hazards,
}

struct Walker<'a> {
    code: &'a [Instruction],
    context: &'a Context<'a>,
    violations: &'a mut BTreeSet<Violation>,
    is_join: BitVec,
    visits: BTreeMap<(Position, Trace), Vec<Visit>>,
    /// The visits still to walk on from. Taking them in address order lets paths meet before they go further.
    pending: BTreeSet<(Position, Trace, usize)>,
    uniform_pointers: BTreeMap<Position, u32>,
}

pub(super) fn check(code: &[Instruction], context: &Context<'_>, violations: &mut BTreeSet<Violation>) {
    let mut walker = Walker {
        code,
        context,
        violations,
        is_join: joins(code),
        visits: BTreeMap::new(),
        pending: BTreeSet::new(),
        uniform_pointers: BTreeMap::new(),
    };
    walker.arrive(Position { index: 0, branch: None, link: None }, Thread::new(context), 0);
    while let Some((position, trace, visit)) = walker.pending.pop_first() {
        let Visit { queues, hazards } = walker.visits[&(position, trace)][visit];
        walker.walk(position, Thread { trace, queues, hazards });
    }
}

fn joins(code: &[Instruction]) -> BitVec {
    let mut is_join = BitVec::repeat(false, code.len());
    let targets =
        code.iter().enumerate().filter_map(|(index, instruction)| instruction.as_branch()?.target_index(index));
    for target in targets.filter_map(|target| usize::try_from(target).ok()) {
        for index in [target, target + Trace::MEMORY] {
            if index < code.len() {
                is_join.set(index, true);
            }
        }
    }
    is_join
}

impl Walker<'_> {
    fn report(&mut self, rule: Rule, index: usize) {
        self.violations.insert(Violation { index, rule });
    }

    /// Brings a path from instruction `from` to a join, or past the end of the program.
    fn arrive(&mut self, position: Position, mut thread: Thread, from: usize) {
        if position.index >= self.code.len() {
            let missed_last_switch = thread.trace.section == Section::Early && from + 1 == position.index;
            return self.report(if missed_last_switch { Rule::Ts2 } else { Rule::End1 }, from);
        }
        match (self.uniform_pointers.get(&position).copied(), thread.queues.uniform) {
            (Some(first), pointer) => {
                if pointer.is_some_and(|pointer| pointer != first) {
                    self.report(Rule::Br8, position.index);
                }
                thread.queues.uniform = Some(first);
            }
            (None, Some(pointer)) => self.uniform_pointers.extend([(position, pointer)]),
            (None, None) => {}
        }

        let Thread { trace, queues, hazards } = thread;
        let visits = self.visits.entry((position, trace)).or_default();
        let changed = match visits.iter().position(|visit| visit.queues == queues) {
            Some(found) => {
                let merged = visits[found].hazards.merged(hazards);
                (core::mem::replace(&mut visits[found].hazards, merged) != merged).then_some(found)
            }
            None => (visits.len() < MAX_QUEUE_STATES).then(|| {
                visits.push(Visit { queues, hazards });
                visits.len() - 1
            }),
        };
        self.pending.extend(changed.map(|visit| (position, trace, visit)));
    }

    fn walk(&mut self, mut position: Position, mut thread: Thread) {
        let context = self.context;
        loop {
            let index = position.index;
            let now = Effects::of(&self.code[index], context.version);
            thread.step(&now, context, &mut |rule| self.report(rule, index));
            if thread.has_ended() {
                return;
            }

            position.index += 1;
            let due = position.branch.take_if(|branch| *branch + Branch::DELAY_SLOTS == index);
            if now.branch.is_some() && position.branch.is_none() {
                position.branch = Some(index);
            }
            if let Some((at, branch)) = due.and_then(|at| Some((at, self.code[at].as_branch()?))) {
                self.take_branch(branch, at, position, thread);
                if branch.cond == BranchCond::Always {
                    return;
                }
            }
            if self.is_join.get(position.index).as_deref() != Some(&false) {
                return self.arrive(position, thread, index);
            }
        }
    }

    /// `after` is the position after the delay slots of the branch at index `at`.
    fn take_branch(&mut self, branch: &Branch, at: usize, after: Position, mut thread: Thread) {
        let (target, link) = match branch.target {
            CodeTarget::Relative(_) => {
                (branch.target_index(at).map(|target| usize::try_from(target).unwrap_or(usize::MAX)), after.link)
            }
            CodeTarget::Link => (after.link, None),
            CodeTarget::Absolute(_) | CodeTarget::Register(_) => (None, None),
        };
        let Some(index) = target else { return };
        thread.queues.uniform = match branch.uniforms {
            None => thread.queues.uniform,
            Some(UniformTarget::Relative) => thread.queues.uniform.and_then(|next| self.moved_pointer(next)),
            Some(_) => None,
        };
        let link = if branch.link { Some(after.index) } else { link };
        self.arrive(Position { index, branch: None, link }, thread, at);
    }

    /// The branch's own word is the one before `next`, as its delay slots read none (BR4).
    fn moved_pointer(&self, next: u32) -> Option<u32> {
        let bytes = (*self.context.uniforms.get(next.checked_sub(1)? as usize)?)?;
        Some(next.wrapping_add_signed(bytes as i32 / 4))
    }
}
