//! A block's bundles so far, and what is live after each of them.

use super::{SWITCH_SPAN, WINDOW};
use crate::allocation::Bundle;
use alloc::vec::Vec;
use core::ops::Range;
use qpuc_isa::v3d::{FlagUse, Peripherals, Signals, SmallImm, Version};

pub(super) const BOTH_ALUS: u8 = 0b11;

/// State outside the register file, all of which a thread switch destroys: one bit of a set.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Fast(u8);

impl Fast {
    /// The accumulator that never holds a value whose last read is still to be placed, unless it must.
    pub const RESERVED: Self = Self(4);
    /// On VC4, where it takes only what units send back.
    pub const R4: Self = Self(4);
    pub const IMPLICIT: Self = Self(5);
    /// The first half of a 32-bit multiply.
    pub const PRODUCT: Self = Self(6);
    /// Flag B, from a push to its last reader (TS6).
    pub const FLAG_B: Self = Self(7);

    pub const fn index(self) -> u8 {
        self.0
    }

    pub const fn bit(self) -> u8 {
        1 << self.0
    }

    /// The highest member of a set.
    pub fn any_of(set: u8) -> Option<Self> {
        set.checked_ilog2().map(|index| Self(index as u8))
    }
}

/// Where a value is counted.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Home {
    /// V3D has only file 0.
    File(u8),
    Fast(Fast),
}

impl From<Option<Fast>> for Home {
    #[inline]
    fn from(fast: Option<Fast>) -> Self {
        fast.map_or(Self::File(0), Self::Fast)
    }
}

/// What pairing knows of a bundle beyond its contents.
#[derive(Clone, Copy, Default)]
pub(super) struct Slot {
    pub peripherals: Peripherals,
    pub immediate: Option<SmallImm>,
    /// A bit for each ALU that is taken by an operation that cannot move to the other.
    pub closed_alus: u8,
    /// How many bundles after a `thrsw` it is, within the delay slots.
    pub switch_offset: Option<u8>,
    /// What is live after it: a count for each file, and a set of [`Fast`].
    registers: [u8; 2],
    fast: u8,
}

/// A value occupies its home after each bundle from the one that writes it up to, but not including, the last that
/// reads it. While reads are still to be placed it is open, and occupies bundles that do not exist yet.
pub(super) struct Timeline {
    bundles: Vec<Bundle>,
    slots: Vec<Slot>,
    open_registers: [u8; 2],
    open_fast: u8,
    /// The bundles before this one take nothing more.
    fence: usize,
    /// Of each file.
    capacity: u8,
}

impl Timeline {
    pub fn new(capacity: u8) -> Self {
        Self { bundles: Vec::new(), slots: Vec::new(), open_registers: [0; 2], open_fast: 0, fence: 0, capacity }
    }

    /// Makes room for a block of this many instructions. Many blocks are only edges, and have none.
    pub fn reserve(&mut self, insts: usize) {
        let room = if insts == 0 { 0 } else { insts + SWITCH_SPAN };
        self.bundles.reserve_exact(room);
        self.slots.reserve(room);
    }

    pub fn begin(&mut self, live: [usize; 2]) -> Option<()> {
        self.slots.clear();
        self.fence = 0;
        self.open_registers = live.map(|live| live as u8);
        live.iter().all(|&live| live <= self.capacity.into()).then_some(())
    }

    pub fn capacity(&self) -> u8 {
        self.capacity
    }

    pub fn open_registers(&self) -> [u8; 2] {
        self.open_registers
    }

    pub fn open_fast(&self) -> u8 {
        self.open_fast
    }

    pub fn finish(&mut self) -> Vec<Bundle> {
        core::mem::take(&mut self.bundles)
    }

    #[inline]
    pub fn len(&self) -> usize {
        self.bundles.len()
    }

    #[inline]
    pub fn window_start(&self) -> usize {
        self.len().saturating_sub(WINDOW).max(self.fence)
    }

    /// Closes the bundles so far to all later instructions.
    pub fn fence(&mut self) {
        self.fence = self.len();
    }

    #[inline(always)]
    pub fn reach(&mut self, time: usize) {
        while self.len() <= time {
            self.bundles.push(Bundle::EMPTY);
            self.slots.push(Slot { registers: self.open_registers, fast: self.open_fast, ..Slot::default() });
        }
    }

    #[inline]
    pub fn at(&self, time: usize) -> (&Bundle, &Slot) {
        (&self.bundles[time], &self.slots[time])
    }

    #[inline]
    pub fn at_mut(&mut self, time: usize) -> (&mut Bundle, &mut Slot) {
        (&mut self.bundles[time], &mut self.slots[time])
    }

    #[inline(always)]
    pub fn accepts_signal(&self, time: usize, signal: Signals, version: Version) -> bool {
        let (bundle, slot) = self.at(time);
        !bundle.signals.intersects(signal)
            && (bundle.signals | signal).is_encodable(version, slot.immediate.is_some())
            && !(signal.has_dest() && bundle.each_operation().any(|operation| operation.flags != FlagUse::None))
    }

    /// Takes a register, or the given state, from `start` until `end` or until it is released.
    #[inline(always)]
    pub fn occupy(&mut self, home: impl Into<Home>, start: usize, end: Option<usize>) {
        let stretch = start..end.unwrap_or(self.len());
        match home.into() {
            Home::Fast(fast) => {
                self.slots[stretch].iter_mut().for_each(|slot| slot.fast |= fast.bit());
                self.open_fast |= if end.is_none() { fast.bit() } else { 0 };
            }
            Home::File(file) => {
                self.slots[stretch].iter_mut().for_each(|slot| slot.registers[usize::from(file)] += 1);
                self.open_registers[usize::from(file)] += u8::from(end.is_none());
            }
        }
    }

    /// Undoes [`Self::occupy`].
    #[inline(always)]
    pub fn vacate(&mut self, home: impl Into<Home>, start: usize, end: Option<usize>) {
        let stretch = start..end.unwrap_or(self.len());
        match home.into() {
            Home::Fast(fast) => {
                self.slots[stretch].iter_mut().for_each(|slot| slot.fast &= !fast.bit());
                self.open_fast &= if end.is_none() { !fast.bit() } else { u8::MAX };
            }
            Home::File(file) => {
                self.slots[stretch].iter_mut().for_each(|slot| slot.registers[usize::from(file)] -= 1);
                self.open_registers[usize::from(file)] -= u8::from(end.is_none());
            }
        }
    }

    /// Closes an open value, whose last read is at `end`.
    #[inline]
    pub fn release(&mut self, home: impl Into<Home>, end: usize) {
        self.vacate(home, end, None);
    }

    /// The bundles that might be the first after a switch, best first. A switch that waits for no lookup takes the
    /// scoreboard, which holds up other fragments, so it goes late.
    pub fn switch_boundaries(&self, earliest: usize, is_waiting: bool) -> impl Iterator<Item = usize> + use<> {
        let earliest = earliest.max(self.window_start());
        let latest = if is_waiting { 0 } else { self.len().saturating_sub(SWITCH_SPAN) };
        (earliest..=latest).rev().chain(earliest.max(latest + 1)..)
    }

    /// The set of state in use anywhere in the stretch.
    #[inline]
    pub fn fast_in_use(&self, stretch: Range<usize>) -> u8 {
        self.slots[stretch].iter().fold(0, |all, slot| all | slot.fast)
    }

    /// Nothing outside the register file can live past this bundle.
    pub fn seal(&mut self, time: usize) {
        self.slots[time].fast = u8::MAX;
        self.bundles[time].ends_switch = true;
    }

    /// The first bundle in the window from which nothing else uses this state.
    pub fn free_from(&self, fast: Fast) -> usize {
        let start = self.window_start();
        start + self.slots[start..].iter().rposition(|slot| slot.fast & fast.bit() != 0).map_or(0, |last| last + 1)
    }

    #[inline]
    pub fn has_registers(&self, stretch: Range<usize>, wanted: u8) -> bool {
        self.file_has(0, stretch, wanted)
    }

    #[inline]
    pub fn file_has(&self, file: u8, stretch: Range<usize>, wanted: u8) -> bool {
        self.slots[stretch].iter().all(|slot| slot.registers[usize::from(file)] + wanted <= self.capacity)
    }

    #[inline]
    pub fn is_full(&self) -> bool {
        self.open_registers[0] >= self.capacity
    }

    /// The first bundle from `time` after which a new value always has a register, given that it can take over
    /// another's from `inherits_from` on. One is left for uniforms.
    #[inline]
    pub fn room_from(&self, time: usize, inherits_from: Option<usize>) -> usize {
        let end = inherits_from.unwrap_or(usize::MAX).min(self.len());
        let is_crowded = |at: &usize| self.slots[*at].registers[0] + u8::from(at + 1 < self.len()) >= self.capacity;
        (time..end).rev().find(is_crowded).map_or(time, |at| at + 1)
    }
}
