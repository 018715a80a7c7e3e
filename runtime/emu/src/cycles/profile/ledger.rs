//! What a profile needs to know of one thread.

use super::lanes::{ActiveLanes, Vote};
use crate::vector::{LANES, LaneMask, lanes_of};

/// Where an event of the timeline came from.
#[derive(Clone, Copy)]
pub(super) struct Site {
    /// A position among the books' spans.
    pub span: u32,
    /// For a lookup, the instruction there that launched it.
    pub instruction: u8,
}

/// The clocks that the QPU lost to an event: before the thread could go on to it, and in it.
#[derive(Clone, Copy)]
pub(super) struct Delay {
    pub before: u32,
    pub within: u32,
}

#[derive(Default)]
pub(crate) struct Ledger {
    /// One of each for each event.
    pub(super) sites: Vec<Site>,
    pub(super) delays: Vec<Delay>,
    /// The slots that the timeline had counted since its last event, when the books last looked.
    pub(super) open_slots: u32,
    pub(super) active: ActiveLanes,
    /// The lanes that have held an invocation since then.
    pub(super) live: LaneMask,
    /// The address of its first instruction.
    pub(super) code: u32,
    /// For a fragment thread, the top left pixel of each quad.
    pub(super) quads: Option<[[i32; 2]; 4]>,
    /// By lane, the instructions in which it was active, but for the latest, which all had the same lanes.
    work: [u64; LANES],
    latest: (LaneMask, u64),
}

impl Ledger {
    pub(super) fn new(code: u32, live: LaneMask, quads: Option<[[i32; 2]; 4]>) -> Self {
        Self { code, live, quads, sites: Vec::with_capacity(64), ..Self::default() }
    }

    pub fn branch(&mut self, vote: Vote) {
        self.active.pending = Some(vote);
    }

    /// Notes that the next event's instructions ran from `start` to `due`, and that the event ended at `end`.
    /// `charged` is the time up to which the QPU's clocks are in some ledger.
    #[inline(never)]
    pub fn played(&mut self, [start, due, end]: [u64; 3], charged: &mut u64) {
        let short = |clocks: u64| clocks.try_into().unwrap_or(u32::MAX);
        if self.delays.is_empty() {
            // Until now the QPU had no such thread.
            *charged = start;
            self.delays.reserve(self.sites.len());
        }
        self.delays.push(Delay { before: short(start - *charged), within: short(end - due) });
        *charged = end;
    }

    #[inline]
    pub(super) fn count_work(&mut self, lanes: LaneMask, instructions: u64) {
        if lanes != self.latest.0 {
            self.work = self.work();
            self.latest = (lanes, 0);
        }
        self.latest.1 += instructions;
    }

    /// By lane, the instructions in which it was active.
    pub(super) fn work(&self) -> [u64; LANES] {
        let mut work = self.work;
        lanes_of(self.latest.0).for_each(|lane| work[lane] += self.latest.1);
        work
    }
}
