//! Moves loads earlier, as far as spare registers allow. There are two kinds of load, and each gains in its own way.
//!
//! - A *lookup* goes through the TMU, and the thread must switch before it reads the result. Lookups that are launched
//!   together, in a *batch*, share one switch.
//! - A *stream* reads words that are the same in all lanes, through the pointer `unifa`, which steps on by itself.
//!   Streams that are neighbours in memory, read in address order, share one write of the pointer.
//!
//! **Invariant.** Groups only move up, with everything that they read, and a lookup never passes a write that it could
//! see. A move is made only if the pressure that it is estimated to add leaves each group passed within the limit.
//!
//! The walk keeps the given order until it meets a load, and then looks ahead for others to bring up to it:
//!
//! ```text
//! given                            batched
//! s = lookup u                     s = lookup u
//! x = s * s     switch before      v = u + 1        comes along, as the lookup needs it
//! v = u + 1                        t = lookup v
//! t = lookup v                     x = s * s        switch before
//! y = x + t     switch before      y = x + t
//! ```
//!
//! Had `v` been made from `s`, nothing would have moved.

use super::defines_before_use;
use crate::pressure::Pressure;
use alloc::{borrow::Cow, vec::Vec};
use arrayvec::ArrayVec;
use core::{mem::take, ops::Range};
use cranelift_entity::PrimaryMap;
use qpuc_mir::{
    BlockId, Function, Group, GroupKind, Liveness, Machine, MemoryEffect, SecondaryMap, Threads, Vreg, table,
};

/// How many groups ahead a load may come from.
const REACH: usize = 256;
/// The most groups that may move at once: a lookup, and those that compute its operands.
const MOST_MOVED: usize = 24;
/// Most values that move with a lookup die in it. About one in this many is taken to live on.
const MOVED_PER_SURVIVOR: u32 = 4;
/// A batch is closed once this many lookups have failed to join it.
const MOST_MISSES: usize = 4;
/// The most lookups that may be launched before their results are collected (TM15).
pub(super) const LOOKUPS_IN_FLIGHT: usize = 8;
pub(super) const WORD_BYTES: u32 = 4;
/// Reading past this many unwanted bytes costs no more than setting the pointer and waiting for that.
pub(super) const STREAM_GAP: u32 = 2 * WORD_BYTES;
/// A stream at a lower address is read first, and holds up the one that is needed now. So it may be at most this many
/// bytes below that.
const MOST_BYTES_BELOW: u32 = 16;
/// A lower stream must also be needed soon anyway: within this many groups, and one more for each byte that it is
/// below.
const NEEDED_SOON: usize = 16;
/// Lists of a block's loads start with room for this many.
const USUAL_LOADS: usize = 32;

/// Each block's groups, in the order chosen.
pub(crate) type Orders<'a> = PrimaryMap<BlockId, Cow<'a, [Group]>>;

/// Chooses an order for each block that keeps to `limit` live values. With a limit of 0 nothing moves.
pub(crate) fn batch<'a>(
    function: &'a Function,
    liveness: &Liveness,
    machine: &Machine,
    threads: Threads,
    limit: u32,
) -> Orders<'a> {
    let _span = tracing::trace_span!("batch").entered();
    let mut batcher = None;
    let mut orders = PrimaryMap::with_capacity(function.blocks.len());
    for (id, block) in &function.blocks {
        let is_load = |group: &&Group| matches!(group.kind, GroupKind::Lookup(_) | GroupKind::Stream { .. });
        if limit == 0 || block.groups.iter().filter(is_load).take(2).count() < 2 {
            orders.push(Cow::Borrowed(&block.groups[..]));
            continue;
        }
        let batcher = batcher.get_or_insert_with(|| Batcher::new(function, machine, limit));
        batcher.pressure.measure(function, liveness, id, &block.groups);
        let order = batcher.block(&block.groups, threads);
        debug_assert_eq!(order.len(), block.groups.len(), "every group is placed once");
        debug_assert!(defines_before_use(function, order.iter().flat_map(|group| function.insts_of(group))));
        orders.push(Cow::Owned(order));
    }
    orders
}

#[derive(Clone, Copy, PartialEq)]
enum State {
    Waiting,
    /// A lookup of the batch being gathered. It has its place, but its results cannot be read yet.
    InFlight,
    Placed,
}

struct Batcher<'a> {
    function: &'a Function,
    machine: &'a Machine,
    groups: &'a [Group],
    /// Its profile is that of the given order, raised by each move so far.
    pressure: Pressure,
    limit: u32,
    /// The position of the group that defines each value, counted from 1 through all the blocks seen so far. So entries
    /// from earlier blocks are told apart without clearing the table.
    definers: SecondaryMap<Vreg, u32>,
    /// How many groups those earlier blocks had.
    earlier_groups: usize,
    /// The positions of the block's streams.
    streams: Vec<usize>,
    /// The positions of its lookups, and of the other groups that a lookup may not be able to pass.
    accesses: Vec<usize>,
    /// The offsets and positions of the streams that might join the one being placed, sorted.
    run: Vec<(u32, usize)>,
    /// By position in the given order.
    state: Vec<State>,
    order: Vec<Group>,
}

/// Which entries of a sorted list of positions come after `first`, and within reach of it.
fn ahead(positions: &[usize], first: usize) -> Range<usize> {
    positions.partition_point(|&position| position <= first)
        ..positions.partition_point(|&position| position < first + REACH)
}

impl<'a> Batcher<'a> {
    fn new(function: &'a Function, machine: &'a Machine, limit: u32) -> Self {
        let (pressure, definers) = (Pressure::new(function), table(function.vreg_count, 0));
        let (streams, accesses, run) =
            (Vec::with_capacity(USUAL_LOADS), Vec::with_capacity(USUAL_LOADS), Vec::with_capacity(USUAL_LOADS));
        let (state, order) = Default::default();
        Self {
            function,
            machine,
            groups: &[],
            pressure,
            limit,
            definers,
            earlier_groups: 0,
            streams,
            accesses,
            run,
            state,
            order,
        }
    }

    fn block(&mut self, groups: &'a [Group], threads: Threads) -> Vec<Group> {
        self.earlier_groups += self.groups.len();
        self.groups = groups;
        self.state.clear();
        self.state.resize(groups.len(), State::Waiting);
        self.order.reserve(groups.len());
        self.streams.clear();
        self.accesses.clear();
        for (position, group) in groups.iter().enumerate() {
            for inst in self.function.insts_of(group) {
                inst.for_each_def(|vreg| self.definers[vreg] = (self.earlier_groups + position + 1) as u32);
            }
            match group.kind {
                GroupKind::Stream { .. } => self.streams.push(position),
                GroupKind::Lookup(_) | GroupKind::SampleMask | GroupKind::Barrier => self.accesses.push(position),
                _ => {}
            }
        }
        for (position, group) in groups.iter().enumerate() {
            match group.kind {
                _ if self.state[position] != State::Waiting => {}
                GroupKind::Lookup(_) if self.function.result_words(group) > 0 => self.gather_lookups(position, threads),
                GroupKind::Stream { base, offset } => self.gather_stream(position, base, offset),
                _ => self.place(position),
            }
        }
        take(&mut self.order)
    }

    /// The position of the group in this block that defines the value.
    fn definer(&self, vreg: Vreg) -> Option<usize> {
        (self.definers[vreg] as usize).checked_sub(self.earlier_groups + 1)
    }

    #[inline]
    fn place(&mut self, position: usize) {
        debug_assert!(self.state[position] == State::Waiting, "a group is placed once");
        self.state[position] = State::Placed;
        self.order.push(self.groups[position]);
    }

    /// How many registers the group writes.
    fn results(&self, position: usize) -> u32 {
        self.function.insts_of(&self.groups[position]).iter().filter(|inst| inst.dst.reg().is_some()).count() as u32
    }

    /// Takes `count` registers from position `first` up to `position`, if they are free there.
    fn reserve(&mut self, first: usize, position: usize, count: u32) -> bool {
        let stretch = &mut self.pressure.profile[first..position];
        let fits = stretch.iter().all(|&live| live + count <= self.limit);
        if fits {
            stretch.iter_mut().for_each(|live| *live += count);
        }
        fits
    }

    /// Places a lookup, and then as many later ones as fit the TMU's queue and the registers.
    fn gather_lookups(&mut self, first: usize, threads: Threads) {
        self.place(first);
        self.state[first] = State::InFlight;
        let mut in_flight = ArrayVec::<usize, LOOKUPS_IN_FLIGHT>::from_iter([first]);
        let depth = self.machine.queue_depth(threads);
        let mut entries = self.machine.queue_entries(self.function, &self.groups[first]);
        let mut passed_write = false;
        let mut misses = 0;
        for access in ahead(&self.accesses, first) {
            if entries == depth || in_flight.is_full() || misses == MOST_MISSES {
                break;
            }
            let position = self.accesses[access];
            if self.state[position] != State::Waiting {
                continue;
            }
            let group = &self.groups[position];
            match group.kind {
                GroupKind::Barrier => break,
                GroupKind::Lookup(MemoryEffect::Writes) | GroupKind::SampleMask => passed_write = true,
                GroupKind::Lookup(effect) if effect == MemoryEffect::None || !passed_write => {
                    let more = self.machine.queue_entries(self.function, group);
                    if entries + more <= depth && self.hoist(first, position) {
                        self.state[position] = State::InFlight;
                        in_flight.push(position);
                        entries += more;
                    } else {
                        misses += 1;
                    }
                }
                _ => {}
            }
        }
        for position in in_flight {
            self.state[position] = State::Placed;
        }
    }

    /// Places a lookup now, with the arithmetic that it needs, unless that waits for the batch or takes too much room.
    fn hoist(&mut self, first: usize, lookup: usize) -> bool {
        // Find, breadth first, every group that the lookup depends on and whose results are not there yet.
        let mut moved = ArrayVec::<usize, MOST_MOVED>::from_iter([lookup]);
        let mut next = 0;
        while let Some(&member) = moved.get(next) {
            next += 1;
            for vreg in self.function.insts_of(&self.groups[member]).iter().flat_map(|inst| inst.uses()) {
                let Some(definer) = self.definer(vreg) else { continue };
                if self.state[definer] == State::Placed || moved.contains(&definer) {
                    continue;
                }
                let movable = matches!(self.groups[definer].kind, GroupKind::Pure | GroupKind::Stream { .. });
                if !movable || moved.try_push(definer).is_err() {
                    return false;
                }
            }
        }
        let survivors = (moved.len() as u32 + 1) / MOVED_PER_SURVIVOR;
        let fits = self.reserve(first, lookup, self.results(lookup) + survivors);
        if fits {
            qpuc_mir::sort(&mut moved);
            for member in moved {
                self.place(member);
            }
        }
        fits
    }

    /// Places a stream together with its neighbours in memory, in address order.
    fn gather_stream(&mut self, first: usize, base: u32, offset: u32) {
        let mut run = take(&mut self.run);
        run.clear();
        run.push((offset, first));
        for &position in &self.streams[ahead(&self.streams, first)] {
            match (self.groups[position].kind, self.state[position]) {
                (GroupKind::Stream { base: other, offset }, State::Waiting) if other == base => {
                    run.push((offset, position))
                }
                _ => {}
            }
        }
        qpuc_mir::sort(&mut run);

        // Grow the range `low..=high` outwards from the stream that is needed now.
        let start = run.partition_point(|&entry| entry < (offset, first));
        let (mut low, mut high) = (start, start);
        while let Some(&(above, position)) = run.get(high + 1) {
            if !(self.leads_to(run[high], above) && self.reserve_stream(first, position)) {
                break;
            }
            high += 1;
        }
        while low > 0 {
            let (below, position) = run[low - 1];
            let bytes = offset - below;
            let is_worth_the_wait = bytes <= MOST_BYTES_BELOW && position - first < NEEDED_SOON + bytes as usize;
            if !(is_worth_the_wait && self.leads_to(run[low - 1], run[low].0) && self.reserve_stream(first, position)) {
                break;
            }
            low -= 1;
        }
        for &(_, position) in &run[low..=high] {
            self.place(position);
        }
        self.run = run;
    }

    /// Whether `next_offset` is within the stream at this offset and position, or no more than a small gap beyond it.
    fn leads_to(&self, (offset, position): (u32, usize), next_offset: u32) -> bool {
        // The group is a write of the pointer, and then a load for each word.
        let words = self.groups[position].range().len() as u32 - 1;
        next_offset - offset <= WORD_BYTES * words + STREAM_GAP
    }

    /// Takes the registers for a stream to move up to `first`, if they are free and its address is known by then.
    fn reserve_stream(&mut self, first: usize, position: usize) -> bool {
        let mut uses = self.function.insts_of(&self.groups[position]).iter().flat_map(|inst| inst.uses());
        let is_ready = |definer: usize| self.state[definer] == State::Placed;
        uses.all(|vreg| self.definer(vreg).is_none_or(is_ready))
            && self.reserve(first, position, self.results(position))
    }
}
