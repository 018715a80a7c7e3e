//! Plays timelines on the QPUs, always taking the event that comes next in modelled time.

use std::collections::VecDeque;

use super::{Access, CLOCKS_PER_INSTRUCTION, Chip, Event, Timeline};

/// A slice's QPUs share one TMU.
const QPUS_PER_SLICE: usize = 4;
/// A QPU has room for four 4-way threads, two 2-way ones, or on VC4 one that is not threaded.
const QUARTERS: u32 = 4;
/// Even an empty lookup passes its four quads through the TMU.
const LEAST_LOOKUP_CLOCKS: u64 = 4;
/// How far the TMU and memory may fall behind before a launch stalls its QPU.
const TMU_BACKLOG_CLOCKS: u64 = 64;
const MEMORY_BACKLOG_CLOCKS: u64 = 512;
const NEVER: u64 = u64::MAX;

struct Resident {
    quarters: u32,
    events: VecDeque<(u32, Event)>,
    /// When it can run again, which is `NEVER` while it waits at a barrier.
    ready: u64,
    /// When the lookups that it has not read yet return.
    results: VecDeque<u64>,
    stores_done: u64,
    /// The threads that it meets at barriers: their name, and their number.
    gang: (u64, usize),
}

#[derive(Default)]
struct Core {
    clock: u64,
    threads: Vec<Resident>,
    running: Option<usize>,
    /// When its next event falls.
    due: u64,
}

impl Core {
    fn occupied(&self) -> u32 {
        self.threads.iter().map(|thread| thread.quarters).sum()
    }

    fn readiest(&self) -> Option<usize> {
        (0..self.threads.len()).min_by_key(|&index| self.threads[index].ready)
    }

    fn plan(&mut self) {
        self.due = match self.running {
            Some(index) => {
                let slots = self.threads[index].events.front().map_or(0, |&(slots, _)| slots);
                self.clock + u64::from(slots) * u64::from(CLOCKS_PER_INSTRUCTION)
            }
            None => self.readiest().map_or(NEVER, |index| self.threads[index].ready.max(self.clock)),
        };
    }
}

pub(crate) struct Scheduler {
    chip: Chip,
    cores: Vec<Core>,
    /// When each slice's TMU, and memory, finish the work that they have been given.
    tmus_free: Vec<u64>,
    memory_free: u64,
    now: u64,
    gangs: u64,
}

impl Scheduler {
    pub fn new(chip: Chip) -> Self {
        let cores: Vec<_> = (0..chip.qpus).map(|_| Core { due: NEVER, ..Core::default() }).collect();
        let tmus_free = vec![0; cores.len().div_ceil(QPUS_PER_SLICE)];
        Self { chip, cores, tmus_free, memory_free: 0, now: 0, gangs: 0 }
    }

    /// Starts threads that meet at barriers, each as soon as a QPU has room.
    pub fn start(&mut self, gang: impl ExactSizeIterator<Item = Timeline>) {
        self.gangs += 1;
        let name = (self.gangs, gang.len());
        for Timeline { ways, events, .. } in gang {
            let quarters = QUARTERS / ways;
            // Neighbouring threads go to different slices, which spreads the load on the TMUs.
            let emptiest = |cores: &[Core]| {
                (0..cores.len()).min_by_key(|&index| (cores[index].occupied(), index % QPUS_PER_SLICE)).unwrap_or(0)
            };
            while self.cores[emptiest(&self.cores)].occupied() + quarters > QUARTERS && self.play_until_an_end() {}
            let (index, results) = (emptiest(&self.cores), VecDeque::new());
            let thread =
                Resident { quarters, events: events.into(), ready: self.now, results, stores_done: 0, gang: name };
            self.cores[index].threads.push(thread);
            self.cores[index].plan();
        }
    }

    /// Plays every thread to its end.
    pub fn drain(&mut self) {
        while self.play_until_an_end() {}
        self.now = self.cores.iter().map(|core| core.clock).fold(self.now.max(self.memory_free), u64::max);
    }

    pub fn now(&self) -> u64 {
        self.now
    }

    /// Returns false if nothing is left to play.
    fn play_until_an_end(&mut self) -> bool {
        loop {
            let index = (0..self.cores.len()).min_by_key(|&index| self.cores[index].due).unwrap_or(0);
            let core = &mut self.cores[index];
            if core.due == NEVER {
                return false;
            }
            (core.clock, self.now) = (core.due, self.now.max(core.due));
            let ended = match core.running {
                Some(thread) => self.play(index, thread),
                None => {
                    core.running = core.readiest();
                    false
                }
            };
            self.cores[index].plan();
            if ended {
                return true;
            }
        }
    }

    /// Plays the running thread's next event. Returns whether that was its end.
    fn play(&mut self, index: usize, running: usize) -> bool {
        let core = &mut self.cores[index];
        let thread = &mut core.threads[running];
        match thread.events.pop_front().map_or(Event::End, |(_, event)| event) {
            Event::Lookup { clocks, misses, access } => {
                let tmu_free = &mut self.tmus_free[index / QPUS_PER_SLICE];
                let started = core.clock.max(*tmu_free);
                *tmu_free = started + u64::from(clocks).max(LEAST_LOOKUP_CLOCKS);
                let done = *tmu_free + u64::from(self.chip.hit_latency);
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
            Event::WaitForResult => core.clock = core.clock.max(thread.results.pop_front().unwrap_or(0)),
            Event::WaitForStores => core.clock = core.clock.max(thread.stores_done),
            Event::Switch => {
                thread.ready = core.clock.max(thread.results.front().copied().unwrap_or(thread.stores_done));
                core.running = None;
            }
            Event::Barrier => {
                (thread.ready, core.running) = (NEVER, None);
                let gang = thread.gang;
                self.release_if_gathered(gang);
            }
            Event::End => {
                core.threads.remove(running);
                core.running = None;
                return true;
            }
        }
        false
    }

    fn release_if_gathered(&mut self, gang: (u64, usize)) {
        let waits = |thread: &Resident| thread.gang == gang && thread.ready == NEVER;
        if self.cores.iter().flat_map(|core| &core.threads).filter(|thread| waits(thread)).count() < gang.1 {
            return;
        }
        for core in &mut self.cores {
            core.threads.iter_mut().filter(|thread| waits(thread)).for_each(|thread| thread.ready = self.now);
            core.plan();
        }
    }
}
