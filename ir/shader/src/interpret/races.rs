//! Finding accesses to one byte that no barrier orders.
//!
//! Each byte remembers one summary of its reads and one of its writes. An access replaces the summary if it is ordered
//! after it, and otherwise widens it to the smallest group that holds both.

use crate::AtomicOp;
use alloc::{boxed::Box, vec::Vec};

/// An invocation, and the times of the last barriers that it passed. Time counts barriers.
#[derive(Clone, Copy)]
pub(super) struct Actor {
    /// Its workgroup, subgroup and invocation.
    pub path: [u32; 3],
    pub now: u32,
    /// Of its workgroup and of its subgroup.
    pub barriers: [u32; 2],
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Touch {
    Read,
    /// Writes of what the byte already holds may race with each other harmlessly.
    Write {
        changes: bool,
    },
    Atomic {
        op: AtomicOp,
        result_used: bool,
    },
}

#[derive(Clone, Copy)]
struct Summary {
    path: [u32; 3],
    /// How much of the path all the accesses share.
    shared: u8,
    time: u32,
}

impl Summary {
    fn shared_with(&self, actor: &Actor) -> u8 {
        self.path.iter().zip(actor.path).take(self.shared.into()).take_while(|(a, b)| *a == b).count() as u8
    }

    fn precedes(&self, actor: &Actor) -> bool {
        let shared = usize::from(self.shared_with(actor));
        shared == 3 || actor.barriers[..shared].iter().any(|&barrier| self.time < barrier)
    }
}

fn races(summary: Option<Summary>, actor: &Actor) -> bool {
    summary.is_some_and(|summary| !summary.precedes(actor))
}

fn record(summary: &mut Option<Summary>, actor: &Actor) {
    let shared = summary.filter(|earlier| !earlier.precedes(actor)).map_or(3, |earlier| earlier.shared_with(actor));
    *summary = Some(Summary { path: actor.path, shared, time: actor.now });
}

#[derive(Clone, Copy, Default)]
struct History {
    reads: Option<Summary>,
    writes: Option<Summary>,
    /// The last write, if it was atomic.
    atomic: Option<Touch>,
}

#[derive(PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Verdict {
    Ordered,
    /// Atomics meet, and their order shows.
    OrderDependent,
    Race,
}

const PAGE: usize = 64;

/// The history of a region's bytes.
#[derive(Default)]
pub(super) struct Shadow(Vec<Option<Box<[History; PAGE]>>>);

impl Shadow {
    pub fn touch(&mut self, byte: usize, actor: &Actor, touch: Touch) -> Verdict {
        if self.0.len() <= byte / PAGE {
            self.0.resize(byte / PAGE + 1, None);
        }
        let history = &mut self.0[byte / PAGE].get_or_insert_with(|| Box::new([History::default(); PAGE]))[byte % PAGE];
        let (read, written) = (races(history.reads, actor), races(history.writes, actor));
        let verdict = match touch {
            Touch::Read if written => Verdict::Race,
            Touch::Write { changes } if (changes && (read || written)) || (written && history.atomic.is_some()) => {
                Verdict::Race
            }
            Touch::Atomic { .. } if read || (written && history.atomic.is_none()) => Verdict::Race,
            Touch::Atomic { op, result_used } if written => {
                let commutes = !matches!(op, AtomicOp::Exchange | AtomicOp::CompareExchange);
                let is_hidden = commutes && !result_used && history.atomic == Some(touch);
                if is_hidden { Verdict::Ordered } else { Verdict::OrderDependent }
            }
            _ => Verdict::Ordered,
        };
        if touch == Touch::Read {
            record(&mut history.reads, actor);
        } else {
            record(&mut history.writes, actor);
            history.atomic = matches!(touch, Touch::Atomic { .. }).then_some(touch);
        }
        verdict
    }
}
