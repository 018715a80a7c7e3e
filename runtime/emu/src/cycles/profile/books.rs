//! Gathers the ledgers of all threads into a profile.

use std::collections::{HashMap, VecDeque};

use rustc_hash::FxBuildHasher;

use super::ledger::{Delay, Ledger, Site};
use super::{Cost, Profile, Role, Sample, Split, Usage};
use crate::code::INSTRUCTION_BYTES;
use crate::cycles::{Access, CLOCKS_PER_INSTRUCTION, Event, Timeline};
use crate::vector::LaneMask;

const SLOT_CLOCKS: u64 = CLOCKS_PER_INSTRUCTION as u64;
/// No chip has more QPUs, and the first thread on each finds its instruction cache empty.
const FIRST_THREADS: u64 = 12;

/// Instructions that always run together, and so are counted together.
struct Span {
    address: u32,
    usages: Vec<Usage>,
    /// The slots that it always takes.
    slots: u64,
    issued: u64,
    /// By instruction: its active lanes less those of the one before, summed over the runs.
    lane_steps: Vec<i64>,
    /// By instruction: the waits for its lookup.
    waits: Vec<Split>,
    /// The time that belongs to all its instructions, and that which belongs to those that stream.
    shared: Split,
    streamed: Split,
}

/// What a thread waits for.
#[derive(Clone, Copy)]
enum Cause {
    Lookup { site: Site, misses: bool },
    Stall(Site),
    Stream { site: Site, misses: bool },
}

#[derive(Default)]
pub(crate) struct Books {
    pub sample: Option<Sample>,
    /// The thread that starts next is a fragment thread in this role, on these quads.
    next: Option<(Role, [[i32; 2]; 4])>,
    spans: Vec<Span>,
    /// By address, length, and whether the first instruction waits.
    known: HashMap<(u32, u8, bool), u32, FxBuildHasher>,
    profile: Profile,
}

impl Books {
    /// Announces a fragment thread, and says whether to run it.
    pub fn admit(&mut self, quads: [[i32; 2]; 4]) -> bool {
        let role = self.sample.map_or(Role::Timed, |sample| sample.role(quads[0]));
        self.profile.fragments.threads += 1;
        self.next = (role != Role::Skipped).then_some((role, quads));
        self.next.is_some()
    }

    /// The ledger of a new thread, unless its time does not count.
    pub fn open(&mut self, code: u32, live: LaneMask) -> Option<Box<Ledger>> {
        match self.next.take() {
            Some((Role::WarmsCache, _)) => None,
            next => Some(Box::new(Ledger::new(code, live, next.map(|(_, quads)| quads)))),
        }
    }

    /// Notes the instructions that a thread has just run, from `address` on. Those lanes are `live` after them.
    #[inline(never)]
    pub fn ran(
        &mut self,
        timeline: &mut Timeline,
        (address, first_waits): (u32, bool),
        usages: impl ExactSizeIterator<Item = Usage>,
        live: LaneMask,
    ) {
        let Timeline { events, slots, ledger: Some(ledger), .. } = timeline else { return };
        let index = *self.known.entry((address, usages.len() as u8, first_waits)).or_insert_with(|| {
            self.spans.push(Span::new(address, usages.collect()));
            self.spans.len() as u32 - 1
        });
        let span = &mut self.spans[index as usize];
        let mut launches = (0..).zip(&span.usages).filter(|(_, usage)| usage.launches_lookup).map(|(at, _)| at);
        let mut issued = u64::from(*slots);
        for &(slots, event) in &events[ledger.sites.len()..] {
            let launch = if matches!(event, Event::Lookup { .. }) { launches.next() } else { None };
            ledger.sites.push(Site { span: index, instruction: launch.unwrap_or(0) });
            issued += u64::from(slots);
        }
        let earlier = u64::from(std::mem::replace(&mut ledger.open_slots, *slots));
        span.streamed.stalls += SLOT_CLOCKS * issued.saturating_sub(earlier + span.slots);
        span.issued += 1;
        span.count_lanes(ledger);
        ledger.live = live;
    }

    /// Charges the waits of a thread that has been played to its end.
    #[inline(never)]
    pub fn settle(&mut self, mut ledger: Box<Ledger>, events: &[(u32, Event)]) {
        let (mut loads, mut last_store, mut asleep_for) = (VecDeque::new(), None, None);
        let (mut time, mut lines, mut backlog) = (Split::default(), [0; 2], [0; 2]);
        let mut fetching = 0;
        let delays = std::mem::take(&mut ledger.delays);
        for ((&(slots, event), &site), Delay { before, within }) in events.iter().zip(&ledger.sites).zip(delays) {
            time.arithmetic += SLOT_CLOCKS * u64::from(slots);
            time += self.charge(asleep_for.take().unwrap_or(Cause::Stall(site)), before.into());
            if matches!(event, Event::Code(_) | Event::Switch { .. }) {
                fetching += u64::from(within);
            }
            let cause = match event {
                Event::Lookup { misses, access, .. } => {
                    let cause = Cause::Lookup { site, misses: misses > 0 };
                    lines[usize::from(access == Access::Store)] += u64::from(misses);
                    match access {
                        Access::Load => loads.push_back(cause),
                        Access::Store => last_store = Some(cause),
                        Access::Prefetch => {}
                    }
                    backlog[usize::from(misses > 0)] += u64::from(within);
                    continue;
                }
                Event::WaitForResult => loads.pop_front(),
                Event::WaitForStores => last_store,
                Event::Unifa(_) => Some(Cause::Stream { site, misses: false }),
                Event::WaitForMemory => Some(Cause::Stream { site, misses: true }),
                Event::Switch { for_result, .. } => {
                    asleep_for = if for_result { loads.pop_front() } else { loads.front().copied() }.or(last_store);
                    None
                }
                Event::Barrier => {
                    asleep_for = Some(Cause::Stall(site));
                    None
                }
                Event::Code(_) | Event::Stream(_) | Event::End => None,
            };
            time += self.charge(cause.unwrap_or(Cause::Stall(site)), within.into());
        }
        for (misses, clocks) in [false, true].into_iter().zip(backlog).filter(|&(_, clocks)| clocks > 0) {
            time += self.share_backlog(events.iter().map(|&(_, event)| event).zip(&ledger.sites), misses, clocks);
        }
        if let Some(quads) = ledger.quads {
            let (fragments, clocks) = (&mut self.profile.fragments, time.total() as f64);
            fragments.timed += 1;
            fragments.warm_up_clocks += if fragments.timed <= FIRST_THREADS { fetching } else { 0 };
            fragments.time += time;
            fragments.squares += clocks * clocks;
            fragments.lines_read += lines[0];
            fragments.lines_written += lines[1];
            self.profile.pixels.entry(ledger.code).or_default().share_out(clocks, quads, ledger.work());
        }
    }

    /// A launch stalls while the TMU is far behind, or memory if it `misses`. That is the doing of all the thread's
    /// lookups, each by the work that it gave them, and not of the one that met the queue.
    fn share_backlog<'a>(
        &mut self,
        events: impl Iterator<Item = (Event, &'a Site)> + Clone,
        misses: bool,
        clocks: u64,
    ) -> Split {
        let lookups = events.filter_map(|(event, &site)| match event {
            Event::Lookup { clocks, misses: lines, .. } => {
                Some((site, u128::from(if misses { lines } else { clocks.max(1) })))
            }
            _ => None,
        });
        let all: u128 = lookups.clone().map(|(_, work)| work).sum();
        let (mut time, mut work_so_far) = (Split::default(), 0);
        for (site, work) in lookups {
            work_so_far += work;
            let reached = (u128::from(clocks) * work_so_far / all) as u64;
            time += self.charge(Cause::Lookup { site, misses }, reached - time.total());
        }
        time
    }

    #[inline]
    fn charge(&mut self, cause: Cause, clocks: u64) -> Split {
        let mut time = Split::default();
        if clocks == 0 {
            return time;
        }
        *match cause {
            Cause::Lookup { misses: true, .. } | Cause::Stream { misses: true, .. } => &mut time.memory,
            Cause::Lookup { .. } => &mut time.lookups,
            Cause::Stall(_) | Cause::Stream { .. } => &mut time.stalls,
        } = clocks;
        *match cause {
            Cause::Lookup { site, .. } => &mut self.spans[site.span as usize].waits[usize::from(site.instruction)],
            Cause::Stream { site, .. } => &mut self.spans[site.span as usize].streamed,
            Cause::Stall(site) => &mut self.spans[site.span as usize].shared,
        } += time;
        time
    }

    /// Ends a submit, after which the same addresses may hold other code.
    pub fn close_submit(&mut self) {
        self.known.clear();
        self.next = None;
        for span in self.spans.drain(..) {
            for (address, cost) in span.costs() {
                *self.profile.instructions.entry(address).or_default() += cost;
            }
        }
    }

    pub fn take(&mut self) -> Profile {
        std::mem::take(&mut self.profile)
    }
}

impl Span {
    fn new(address: u32, usages: Vec<Usage>) -> Self {
        Self {
            address,
            slots: usages.iter().map(|usage| 1 + u64::from(usage.waits)).sum(),
            issued: 0,
            lane_steps: vec![0; usages.len() + 1],
            waits: vec![Split::default(); usages.len()],
            shared: Split::default(),
            streamed: Split::default(),
            usages,
        }
    }

    fn address_of(&self, instruction: usize) -> u32 {
        self.address.wrapping_add(instruction as u32 * INSTRUCTION_BYTES)
    }

    #[inline]
    fn count_lanes(&mut self, ledger: &mut Ledger) {
        let mut first = 0;
        while first < self.usages.len() {
            let address = self.address_of(first);
            let (active, until) = ledger.active.reach(address);
            let end = self.usages.len().min(first + 1.max((until - address) / INSTRUCTION_BYTES) as usize);
            let lanes = active & ledger.live;
            self.lane_steps[first] += i64::from(lanes.count_ones());
            self.lane_steps[end] -= i64::from(lanes.count_ones());
            ledger.count_work(lanes, (end - first) as u64);
            first = end;
        }
        ledger.active.land(self.address_of(first), ledger.live);
    }

    /// Each instruction's address and cost.
    fn costs(&self) -> impl Iterator<Item = (u32, Cost)> {
        let part = |time: Split, index: u64, of: u64| time.map(|all| all * (index + 1) / of - all * index / of);
        let count = self.usages.len() as u64;
        let streaming = self.usages.iter().filter(|usage| usage.streams).count() as u64;
        let (mut lanes, mut streams_before) = (0, 0);
        self.usages.iter().enumerate().map(move |(index, usage)| {
            let (mut time, slot) = (self.waits[index], SLOT_CLOCKS * self.issued);
            *match usage {
                Usage { uses_tmu: true, .. } => &mut time.lookups,
                Usage { is_idle: true, .. } => &mut time.stalls,
                _ => &mut time.arithmetic,
            } += slot;
            time.stalls += slot * u64::from(usage.waits);
            time += part(self.shared, index as u64, count);
            if streaming == 0 {
                time += part(self.streamed, index as u64, count);
            } else if usage.streams {
                time += part(self.streamed, streams_before, streaming);
                streams_before += 1;
            }
            lanes += self.lane_steps[index];
            (self.address_of(index), Cost { issued: self.issued, lanes: lanes as u64, time })
        })
    }
}
