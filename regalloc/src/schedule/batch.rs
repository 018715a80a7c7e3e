//! Moves loads earlier, as far as spare registers allow, so that lookups share a thread switch and `unifa` is read
//! in sequence.

use crate::pressure::Pressure;
use alloc::{borrow::Cow, vec, vec::Vec};
use arrayvec::ArrayVec;
use core::{mem::take, ops::Range};
use cranelift_entity::PrimaryMap;
use qpuc_mir::{BlockId, EntityRef, Function, Group, GroupKind, Liveness, Machine, MemoryEffect, Threads, Vreg};

/// How many groups ahead a load may come from.
const REACH: usize = 256;
/// The most groups that may move with a load to compute its operands.
const CONE: usize = 24;
/// The most lookups between two drains of the TMU (TM15).
pub(crate) const LOOKUPS_IN_FLIGHT: usize = 8;
/// Reading past this many bytes costs no more than setting the pointer.
pub(crate) const STREAM_GAP: u32 = 4;

/// Each block's groups, in the order chosen.
pub(crate) type Orders<'a> = PrimaryMap<BlockId, Cow<'a, [Group]>>;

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
        orders.push(if limit == 0 || block.groups.iter().filter(is_load).nth(1).is_none() {
            Cow::Borrowed(&block.groups[..])
        } else {
            let batcher = batcher.get_or_insert_with(|| Batcher::new(function, machine, limit));
            batcher.pressure.measure(function, liveness, id, &block.groups);
            batcher.block(&block.groups, threads).into()
        });
    }
    orders
}

#[derive(Clone, Copy, PartialEq)]
enum State {
    Waiting,
    /// A lookup of the batch being gathered.
    InFlight,
    Placed,
}

struct Batcher<'a> {
    function: &'a Function,
    machine: &'a Machine,
    groups: &'a [Group],
    pressure: Pressure,
    limit: u32,
    /// By value: the position of the group that defines it, counted from 1 through all the blocks seen so far.
    definers: Vec<usize>,
    earlier_groups: usize,
    /// The positions of the streams, and of the groups that bear on lookups.
    streams: Vec<usize>,
    accesses: Vec<usize>,
    /// The offsets and positions of the streams that may join one.
    run: Vec<(u32, usize)>,
    state: Vec<State>,
    order: Vec<Group>,
}

/// The members of a sorted list of positions that may move to `first`.
fn ahead(positions: &[usize], first: usize) -> Range<usize> {
    positions.partition_point(|&position| position <= first)
        ..positions.partition_point(|&position| position < first + REACH)
}

impl<'a> Batcher<'a> {
    fn new(function: &'a Function, machine: &'a Machine, limit: u32) -> Self {
        let (pressure, definers) = (Pressure::new(function), vec![0; function.vreg_count]);
        let (streams, accesses, run) = (Vec::with_capacity(32), Vec::with_capacity(32), Vec::with_capacity(32));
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
                inst.for_each_def(|vreg| self.definers[vreg.index()] = self.earlier_groups + position + 1);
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
        self.definers[vreg.index()].checked_sub(self.earlier_groups + 1)
    }

    #[inline]
    fn place(&mut self, position: usize) {
        self.state[position] = State::Placed;
        self.order.push(self.groups[position]);
    }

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

    fn gather_lookups(&mut self, first: usize, threads: Threads) {
        self.place(first);
        self.state[first] = State::InFlight;
        let mut in_flight = ArrayVec::<usize, LOOKUPS_IN_FLIGHT>::from_iter([first]);
        let mut words = self.machine.queue_entries(self.function, &self.groups[first]);
        let mut passed_write = false;
        let mut misses = 0;
        for access in ahead(&self.accesses, first) {
            let position = self.accesses[access];
            let group = &self.groups[position];
            match group.kind {
                _ if words == self.machine.queue_depth(threads) || in_flight.is_full() || misses == 4 => break,
                _ if self.state[position] != State::Waiting => continue,
                GroupKind::Barrier => break,
                GroupKind::Lookup(MemoryEffect::Writes) | GroupKind::SampleMask => passed_write = true,
                GroupKind::Lookup(effect) if effect == MemoryEffect::None || !passed_write => {
                    let more = self.machine.queue_entries(self.function, group);
                    if words + more <= self.machine.queue_depth(threads) && self.hoist(first, position) {
                        self.state[position] = State::InFlight;
                        in_flight.push(position);
                        words += more;
                    } else {
                        misses += 1;
                    }
                }
                _ => {}
            }
        }
        in_flight.into_iter().for_each(|position| self.state[position] = State::Placed);
    }

    /// Places a lookup now, with the arithmetic that it needs, unless that waits for the batch or takes too much room.
    fn hoist(&mut self, first: usize, lookup: usize) -> bool {
        let mut cone = ArrayVec::<usize, CONE>::from_iter([lookup]);
        let mut next = 0;
        while let Some(&member) = cone.get(next) {
            next += 1;
            for vreg in self.function.insts_of(&self.groups[member]).iter().flat_map(|inst| inst.uses()) {
                let Some(definer) = self.definer(vreg) else { continue };
                if self.state[definer] == State::Placed || cone.contains(&definer) {
                    continue;
                }
                let movable = matches!(self.groups[definer].kind, GroupKind::Pure | GroupKind::Stream { .. });
                if !movable || cone.try_push(definer).is_err() {
                    return false;
                }
            }
        }
        // Most of what moves along dies in the lookup; a share is allowed for what does not.
        let fits = self.reserve(first, lookup, self.results(lookup) + (cone.len() as u32 + 1) / 4);
        if fits {
            cone.sort_unstable();
            cone.into_iter().for_each(|member| self.place(member));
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
        run.sort_unstable();
        let adjoin = |this: &Self, (low, position): (u32, usize), (high, _): (u32, usize)| {
            let bytes = 4 * (this.groups[position].range().len() as u32 - 1);
            high - low <= bytes + STREAM_GAP
        };
        let start = run.partition_point(|&entry| entry < (offset, first));
        let (mut low, mut high) = (start, start);
        while high + 1 < run.len()
            && adjoin(self, run[high], run[high + 1])
            && self.reserve_stream(first, run[high + 1].1)
        {
            high += 1;
        }
        // What lies below must be read first, which holds up the stream that is needed now.
        let is_due =
            |(below, position): (u32, usize)| offset - below <= 16 && position - first < (offset - below) as usize + 16;
        while low > 0
            && is_due(run[low - 1])
            && adjoin(self, run[low - 1], run[low])
            && self.reserve_stream(first, run[low - 1].1)
        {
            low -= 1;
        }
        run[low..=high].iter().for_each(|&(_, position)| self.place(position));
        self.run = run;
    }

    fn reserve_stream(&mut self, first: usize, position: usize) -> bool {
        let mut uses = self.function.insts_of(&self.groups[position]).iter().flat_map(|inst| inst.uses());
        let is_ready = |definer: usize| self.state[definer] == State::Placed;
        uses.all(|vreg| self.definer(vreg).is_none_or(is_ready))
            && self.reserve(first, position, self.results(position))
    }
}
