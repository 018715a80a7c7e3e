//! What a thread did, as far as its timing goes.

use std::ops::Range;

use super::cache::{Cache, EMPTY, LINE_BYTES};
use super::fetch::{CODE_LINES, UNIFORM_LINES};
use super::profile::Ledger;
use crate::code::INSTRUCTION_BYTES;

/// The issue slots in which a stream refills its queue from a new address, beyond the three that code must leave.
/// Neither is published. qpuc sets `unifa` more often than Mesa does, so that has the higher guess.
const NEW_UNIFA_SLOTS: u32 = 2;
const MOVED_STREAM_SLOTS: u32 = 1;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Access {
    /// Anything that returns words.
    Load,
    Store,
    Prefetch,
}

/// A point at which a thread's timing depends on more than its own instructions.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Event {
    Lookup {
        clocks: u16,
        misses: u16,
        access: Access,
    },
    /// Reads of lines that the QPU's own caches may lack.
    Code(Lines),
    Stream(u32),
    Unifa(u32),
    /// The shared cache lacks that `unifa` line too.
    WaitForMemory,
    WaitForResult,
    WaitForStores,
    /// It takes in the read of code before it, and the wait after it, which has nothing left to wait for.
    Switch {
        code: Lines,
        for_result: bool,
    },
    Barrier,
    End,
}

impl Event {
    #[inline]
    pub fn lookup(clocks: u32, misses: u32, access: Access) -> Self {
        let short = |count: u32| count.try_into().unwrap_or(u16::MAX);
        Self::Lookup { clocks: short(clocks), misses: short(misses), access }
    }
}

/// Up to 63 lines in a row: the first, above their number.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct Lines(u32);

impl Lines {
    #[inline(always)]
    pub(super) fn range(self) -> Range<u32> {
        self.0 / LINE_BYTES..self.0 / LINE_BYTES + self.0 % LINE_BYTES
    }
}

/// Each with the instruction slots since the one before.
pub(super) type Events = Vec<(u32, Event)>;

pub(crate) struct Timeline {
    /// How many such threads a QPU holds.
    pub(super) ways: u32,
    pub(super) events: Events,
    pub(super) slots: u32,
    /// Only in a profile.
    pub ledger: Option<Box<Ledger>>,
    code: Held<CODE_LINES>,
    stream: Held<UNIFORM_LINES>,
    /// The line that each stream last read.
    stream_line: u32,
    unifa_line: u32,
}

impl Timeline {
    pub(super) fn new(ways: u32, events: Events, ledger: Option<Box<Ledger>>) -> Self {
        Self {
            ways,
            events,
            slots: 0,
            ledger,
            code: Held::NONE,
            stream: Held::NONE,
            stream_line: EMPTY,
            unifa_line: EMPTY,
        }
    }

    /// Counts instructions, and stalls of a fixed length.
    #[inline]
    pub fn issue(&mut self, slots: u32) {
        self.slots = self.slots.saturating_add(slots);
    }

    #[inline(always)]
    pub fn push(&mut self, event: Event) {
        match (self.events.last_mut(), event) {
            (Some((_, Event::Switch { for_result: waits @ false, .. })), Event::WaitForResult) => *waits = true,
            _ => self.events.push((std::mem::take(&mut self.slots), event)),
        }
    }

    /// Lets the QPU's other threads run.
    #[inline(always)]
    pub fn switch(&mut self, at_barrier: bool) {
        (self.code, self.stream) = (Held::NONE, Held::NONE);
        if at_barrier {
            return self.push(Event::Barrier);
        }
        let mut code = Lines::default();
        if let (0, Some(&(slots, Event::Code(lines)))) = (self.slots, self.events.last()) {
            (self.slots, code) = (slots, lines);
            self.events.pop();
        }
        self.push(Event::Switch { code, for_result: false });
    }

    /// Notes from 1 to 255 instructions in a row.
    #[inline(always)]
    pub fn read_code(&mut self, address: u32, instructions: u32) {
        let first = address / LINE_BYTES;
        let lines = (address % LINE_BYTES + instructions * INSTRUCTION_BYTES).div_ceil(LINE_BYTES);
        if !self.code.add(first, lines) {
            self.push(Event::Code(Lines(first * LINE_BYTES + lines)));
        }
    }

    #[inline(always)]
    pub fn read_stream(&mut self, address: u32) {
        if address / LINE_BYTES != self.stream_line {
            self.enter_stream_line(address / LINE_BYTES);
        }
    }

    #[inline(never)]
    fn enter_stream_line(&mut self, line: u32) {
        self.stream_line = line;
        if !self.stream.add(line, 1) {
            self.push(Event::Stream(line));
        }
    }

    #[inline(always)]
    pub fn read_unifa(&mut self, address: u32, shared: &mut Cache) {
        if address / LINE_BYTES != self.unifa_line {
            self.enter_unifa_line(address, shared);
        }
    }

    #[inline(never)]
    fn enter_unifa_line(&mut self, address: u32, shared: &mut Cache) {
        (self.unifa_line, self.stream) = (address / LINE_BYTES, Held::NONE);
        self.push(Event::Unifa(self.unifa_line));
        shared.touch(address);
        if shared.take_misses() > 0 {
            self.push(Event::WaitForMemory);
        }
    }

    #[inline]
    pub fn set_unifa(&mut self) {
        self.issue(NEW_UNIFA_SLOTS);
    }

    #[inline]
    pub fn move_stream(&mut self) {
        self.issue(MOVED_STREAM_SLOTS);
    }
}

/// Lines that a cache of `LINES` surely holds: the thread has read them since its last switch, and nothing `LINES` or
/// more from any of them. Reading them again needs no event, so a small loop adds none however long it runs.
#[derive(Clone, Copy)]
struct Held<const LINES: u32> {
    start: u32,
    end: u32,
    /// A bit for each, by its number modulo 64.
    mask: u64,
}

impl<const LINES: u32> Held<LINES> {
    const NONE: Self = Self { start: u32::MAX, end: 0, mask: 0 };

    /// Returns whether it had all of them already.
    #[inline(always)]
    fn add(&mut self, first: u32, lines: u32) -> bool {
        let new = Self { start: first, end: first + lines, mask: ((1u64 << lines) - 1).rotate_left(first) };
        let both = Self { start: self.start.min(new.start), end: self.end.max(new.end), mask: self.mask | new.mask };
        let fits = both.end - both.start <= LINES;
        let had = fits && both.mask == self.mask;
        *self = if fits { both } else { new };
        had
    }
}
