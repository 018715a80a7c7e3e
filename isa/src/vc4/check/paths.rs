//! Follows every path through a program. Paths that reach an instruction in the same state go on as one, so each
//! instruction is visited a bounded number of times.

use super::thread::{Launch, Thread, Volatile};
use super::{Context, Rule, is_threaded};
use crate::vc4::{Branch, BranchCond, Instruction};
use alloc::collections::BTreeSet;
use alloc::vec;
use alloc::vec::Vec;

/// The different states followed through one instruction. Only code whose queues depend on its path has many.
const MAX_STATES: usize = 64;

#[derive(Clone, Copy, Default, PartialEq, Eq)]
struct State {
    thread: Thread,
    /// Where the branches are whose delay slots are running, the oldest first.
    branches: [Option<u32>; Branch::DELAY_SLOTS],
}

pub(super) fn check(code: &[Instruction], context: &Context, report: &mut impl FnMut(usize, Rule)) {
    let launch = Launch { context, threaded: is_threaded(code) };
    let mut states = vec![Vec::new(); code.len()];
    // Taking these in address order lets paths meet before they go further.
    let mut pending = BTreeSet::new();
    let Some(first) = states.first_mut() else { return report(0, Rule::H34) };
    pending.extend(arrive(first, State::default(), Volatile::default()).map(|visit| (0, visit)));
    while let Some((index, visit)) = pending.pop_first() {
        let (mut state, mut volatile) = states[index][visit];
        state.thread.step(&code[index], &mut volatile, &launch, &mut |rule| report(index, rule));
        if state.thread.trace.has_ended() {
            continue;
        }

        let due = core::mem::replace(&mut state.branches[0], code[index].as_branch().map(|_| index as u32));
        state.branches.rotate_left(1);
        let due = due.and_then(|at| Some((at as usize, code[at as usize].as_branch()?)));
        let falls_through = due.is_none_or(|(_, branch)| branch.cond != BranchCond::Always);
        let target = due.and_then(|(at, branch)| branch.target_index(at));
        for next in target.into_iter().chain(falls_through.then_some(index as i64 + 1)) {
            match usize::try_from(next).ok().filter(|&next| next < code.len()) {
                Some(next) => pending.extend(arrive(&mut states[next], state, volatile).map(|visit| (next, visit))),
                None => report(index, Rule::H34),
            }
        }
    }
}

/// Adds a path to an instruction's visits, and returns the visit to go on from if that taught anything.
fn arrive(visits: &mut Vec<(State, Volatile)>, state: State, volatile: Volatile) -> Option<usize> {
    match visits.iter().position(|(known, _)| *known == state) {
        Some(visit) => {
            let merged = visits[visit].1.merged(volatile);
            (core::mem::replace(&mut visits[visit].1, merged) != merged).then_some(visit)
        }
        None if visits.len() == MAX_STATES => None,
        None => {
            visits.reserve_exact(1);
            visits.push((state, volatile));
            Some(visits.len() - 1)
        }
    }
}
