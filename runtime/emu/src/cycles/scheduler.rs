//! Plays timelines on the QPUs, always taking the event that comes next in modelled time.
//!
//! Fetches, waits and switches concern no other QPU, so a QPU plays those as soon as they are next on it. The outcome is the same.

use std::collections::VecDeque;

use super::fetch::FetchCaches;
use super::profile::{Books, Ledger};
use super::timeline::Events;
use super::{Access, CLOCKS_PER_INSTRUCTION, Chip, Event, HIT_LATENCY, Timeline};
use crate::vector::LaneMask;

/// A slice's QPUs share one TMU.
const QPUS_PER_SLICE: usize = 4;
/// A QPU has room for four 4-way threads, two 2-way ones, or on VC4 one that is not threaded.
const QUARTERS: u32 = 4;
/// Even an empty lookup passes its four quads through the TMU.
const LEAST_LOOKUP_CLOCKS: u64 = 4;
/// How far the TMU and memory may fall behind before a launch stalls its QPU.
const TMU_BACKLOG_CLOCKS: u64 = 64;
const MEMORY_BACKLOG_CLOCKS: u64 = 512;
const MAX_QPUS: usize = 12;
const CORE_BITS: u32 = 4;
const NEVER: u64 = u64::MAX;

struct Resident {
    quarters: u32,
    events: Events,
    played: usize,
    /// When it can run again, which is `NEVER` while it waits at a barrier.
    ready: u64,
    /// When the lookups that it has not read yet return.
    results: VecDeque<u64>,
    stores_done: u64,
    /// The threads that it meets at barriers: their name, and their number.
    gang: (u64, usize),
    ledger: Option<Box<Ledger>>,
}

impl Resident {
    #[inline(always)]
    fn next_event(&self) -> (u32, Event) {
        self.events.get(self.played).copied().unwrap_or((0, Event::End))
    }

    /// Moves on from an event that was `due` after so many slots, and that held the QPU until `end`.
    #[inline(always)]
    fn pass(&mut self, slots: u32, [due, end]: [u64; 2], charged: &mut u64) {
        self.played += 1;
        if let Some(ledger) = &mut self.ledger {
            ledger.played([due - u64::from(slots) * u64::from(CLOCKS_PER_INSTRUCTION), due, end], charged);
        }
    }
}

#[derive(Default)]
struct Core {
    clock: u64,
    threads: Vec<Resident>,
    running: Option<usize>,
    /// The quarters that its threads take.
    occupied: u32,
    at_barriers: u32,
    caches: FetchCaches,
    /// In a profile, the time up to which its clocks are in some ledger.
    charged: u64,
}

impl Core {
    fn readiest(&self) -> Option<usize> {
        let (mut first, mut ready) = (0, self.threads.first()?.ready);
        for (index, thread) in self.threads.iter().enumerate().skip(1) {
            first = std::hint::select_unpredictable(thread.ready < ready, index, first);
            ready = ready.min(thread.ready);
        }
        Some(first)
    }

    /// Plays on up to the next event that others can see, or a choice of thread that they can change. Gives its time.
    #[inline(always)]
    fn plan(&mut self, now: u64) -> u64 {
        loop {
            let Some(running) = self.running else {
                let Some(index) = self.readiest() else { return NEVER };
                // A thread that starts or leaves a barrier from now on is ready no sooner than now.
                let ready = self.threads[index].ready;
                let may_change = self.occupied < QUARTERS || self.at_barriers > 0;
                if ready >= now && may_change {
                    return ready.max(self.clock);
                }
                (self.running, self.clock) = (Some(index), ready.max(self.clock));
                continue;
            };
            let thread = &mut self.threads[running];
            let (slots, event) = thread.next_event();
            let due = self.clock + u64::from(slots) * u64::from(CLOCKS_PER_INSTRUCTION);
            self.clock = match event {
                Event::Code(lines) => due + u64::from(self.caches.read_code(lines)),
                Event::Stream(line) => due + u64::from(self.caches.read_stream(line)),
                Event::Unifa(line) => due + u64::from(self.caches.read_unifa(line)),
                Event::WaitForResult => due.max(thread.results.pop_front().unwrap_or(0)),
                Event::WaitForStores => due.max(thread.stores_done),
                Event::Switch { code, for_result } => {
                    let due = due + u64::from(self.caches.read_code(code));
                    let result = if for_result { thread.results.pop_front() } else { thread.results.front().copied() };
                    thread.ready = due.max(result.unwrap_or(thread.stores_done));
                    self.running = None;
                    due
                }
                Event::Lookup { .. } | Event::WaitForMemory | Event::Barrier | Event::End => return due,
            };
            thread.pass(slots, [due, self.clock], &mut self.charged);
        }
    }
}

pub(crate) struct Scheduler {
    chip: Chip,
    cores: Vec<Core>,
    /// When each core's next event falls, above its number, so that the least of these is the next of all.
    dues: [u64; MAX_QPUS],
    /// The gangs that are gathering at a barrier: the name of each, and how many of its threads are there.
    gathering: Vec<(u64, usize)>,
    /// When each slice's TMU, and memory, finish the work that they have been given.
    tmus_free: Vec<u64>,
    memory_free: u64,
    now: u64,
    gangs: u64,
    /// The room that ended threads of this submit had for their events.
    spare: Vec<Events>,
    /// Only in a profile.
    pub books: Option<Box<Books>>,
}

impl Scheduler {
    pub fn new(chip: Chip) -> Self {
        let cores: Vec<_> = (0..chip.qpus).map(|_| Core::default()).collect();
        let tmus_free = vec![0; cores.len().div_ceil(QPUS_PER_SLICE)];
        Self {
            chip,
            cores,
            dues: [NEVER; MAX_QPUS],
            gathering: Vec::new(),
            tmus_free,
            memory_free: 0,
            now: 0,
            gangs: 0,
            spare: Vec::new(),
            books: None,
        }
    }

    /// The kernel empties the QPUs' caches before each submit.
    pub fn invalidate(&mut self) {
        for core in &mut self.cores {
            core.caches = FetchCaches::default();
        }
    }

    /// An empty timeline, for a thread of which a QPU holds this many. It starts at `code`, with those lanes.
    pub fn timeline(&mut self, ways: u32, code: u32, live: LaneMask) -> Timeline {
        let ledger = self.books.as_mut().and_then(|books| books.open(code, live));
        Timeline::new(ways, self.spare.pop().unwrap_or_else(|| Vec::with_capacity(64)), ledger)
    }

    /// Starts threads that meet at barriers, each as soon as a QPU has room.
    pub fn start(&mut self, gang: impl ExactSizeIterator<Item = Timeline>) {
        self.gangs += 1;
        let name = (self.gangs, gang.len());
        for Timeline { ways, events, ledger, .. } in gang {
            // Such a thread has only warmed the cache for a sample.
            if ledger.is_none() && self.books.is_some() {
                continue;
            }
            let quarters = QUARTERS / ways;
            let mut index = self.emptiest();
            while self.cores[index].occupied + quarters > QUARTERS && self.play_until_an_end() {
                index = self.emptiest();
            }
            let results = VecDeque::new();
            let thread =
                Resident { quarters, events, played: 0, ready: self.now, results, stores_done: 0, gang: name, ledger };
            self.cores[index].threads.push(thread);
            self.cores[index].occupied += quarters;
            self.plan(index);
        }
    }

    /// Neighbouring threads go to different slices, which spreads the load on the TMUs.
    fn emptiest(&self) -> usize {
        let rank = |(index, core): (usize, &Core)| {
            (core.occupied as usize * QPUS_PER_SLICE + index % QPUS_PER_SLICE) << CORE_BITS | index
        };
        self.cores.iter().enumerate().map(rank).min().unwrap_or(0) % (1 << CORE_BITS)
    }

    #[inline(always)]
    fn plan(&mut self, index: usize) {
        let due = self.cores[index].plan(self.now);
        self.dues[index] = if due == NEVER { NEVER } else { due << CORE_BITS | index as u64 };
    }

    /// Plays every thread to its end.
    pub fn drain(&mut self) {
        while self.play_until_an_end() {}
        self.spare.clear();
        self.now = self.cores.iter().map(|core| core.clock).fold(self.now.max(self.memory_free), u64::max);
    }

    pub fn now(&self) -> u64 {
        self.now
    }

    /// Returns false if nothing is left to play.
    fn play_until_an_end(&mut self) -> bool {
        loop {
            let next = least(&self.dues);
            if next == NEVER {
                return false;
            }
            let (due, index) = (next >> CORE_BITS, next as usize % (1 << CORE_BITS));
            let core = &mut self.cores[index];
            (core.clock, self.now) = (due, self.now.max(due));
            let ended = match core.running {
                Some(thread) => self.play(index, thread),
                None => {
                    core.running = core.readiest();
                    false
                }
            };
            self.plan(index);
            if ended {
                return true;
            }
        }
    }

    /// Plays the running thread's next event. Returns whether that was its end.
    fn play(&mut self, index: usize, running: usize) -> bool {
        let core = &mut self.cores[index];
        let thread = &mut core.threads[running];
        let ((slots, event), due) = (thread.next_event(), core.clock);
        match event {
            Event::Lookup { clocks, misses, access } => {
                let tmu_free = &mut self.tmus_free[index / QPUS_PER_SLICE];
                let started = core.clock.max(*tmu_free);
                *tmu_free = started + u64::from(clocks).max(LEAST_LOOKUP_CLOCKS);
                let done = *tmu_free + u64::from(HIT_LATENCY);
                core.clock = core.clock.max(started.saturating_sub(TMU_BACKLOG_CLOCKS));
                if misses > 0 {
                    core.clock = core.clock.max(self.memory_free.saturating_sub(MEMORY_BACKLOG_CLOCKS));
                    let per_four = if access == Access::Store { self.chip.write_clocks } else { self.chip.read_clocks };
                    self.memory_free =
                        self.memory_free.max(started) + u64::from((u32::from(misses) * per_four + 1) / 4);
                }
                match access {
                    Access::Load if misses > 0 => {
                        thread.results.push_back(done.max(self.memory_free) + u64::from(self.chip.miss_latency));
                    }
                    Access::Load => thread.results.push_back(done),
                    // A store only has to reach the cache.
                    Access::Store => thread.stores_done = done,
                    Access::Prefetch => {}
                }
            }
            Event::WaitForMemory => {
                self.memory_free = self.memory_free.max(core.clock) + u64::from(self.chip.read_clocks.div_ceil(4));
                core.clock = self.memory_free + u64::from(self.chip.miss_latency);
            }
            Event::Code(_)
            | Event::Stream(_)
            | Event::Unifa(_)
            | Event::WaitForResult
            | Event::WaitForStores
            | Event::Switch { .. } => {
                unreachable!("the core has played these")
            }
            Event::Barrier => {
                (thread.ready, core.running) = (NEVER, None);
                core.at_barriers += 1;
                thread.pass(slots, [due; 2], &mut core.charged);
                let gang = thread.gang;
                self.release_if_gathered(gang);
                return false;
            }
            Event::End => {
                thread.pass(slots, [due; 2], &mut core.charged);
                let Resident { quarters, mut events, ledger, .. } = core.threads.remove(running);
                if let Some((books, ledger)) = self.books.as_mut().zip(ledger) {
                    books.settle(ledger, &events);
                }
                core.occupied -= quarters;
                events.clear();
                self.spare.push(events);
                core.running = None;
                return true;
            }
        }
        thread.pass(slots, [due, core.clock], &mut core.charged);
        false
    }

    fn release_if_gathered(&mut self, gang: (u64, usize)) {
        let place = self.gathering.iter().position(|&(name, _)| name == gang.0);
        let arrived = 1 + place.map_or(0, |place| self.gathering.swap_remove(place).1);
        if arrived < gang.1 {
            return self.gathering.push((gang.0, arrived));
        }
        for index in 0..self.cores.len() {
            let Core { threads, at_barriers, .. } = &mut self.cores[index];
            let before = *at_barriers;
            for thread in threads.iter_mut().take_while(|_| before > 0).filter(|thread| thread.gang == gang) {
                (thread.ready, *at_barriers) = (self.now, *at_barriers - 1);
            }
            if *at_barriers != before {
                self.plan(index);
            }
        }
    }
}

/// As a tree, whose branches the host can follow side by side.
#[inline]
fn least(dues: &[u64; MAX_QPUS]) -> u64 {
    let (slices, _) = dues.as_chunks::<QPUS_PER_SLICE>();
    slices.iter().map(|&[a, b, c, d]| a.min(b).min(c.min(d))).fold(NEVER, u64::min)
}
