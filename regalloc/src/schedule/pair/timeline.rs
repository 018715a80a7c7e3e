//! A block's bundles so far, and what is live after each of them.
//!
//! A value takes up its [`Home`] after each bundle from the one that writes it up to, but not including, the last that
//! reads it. So a result can have the register of an operand that dies. While some of its reads are still to be placed,
//! a value is *open*: it is counted to the end of the timeline, and in each bundle that is added.
//!
//! ```text
//!                      registers in use after the bundle
//! bundle               x open      once `z = x + 1`, its last read, is in bundle 1
//! 0   x = a + b        x           x
//! 1   ...              x           z
//! 2   ...              x           z
//! ```
//!
//! **Invariant.** Once an instruction is placed, no bundle has more values live in a file than the file can hold, and
//! no two values are in one accumulator. Registers of one file are interchangeable, so a count of them is enough.

use super::{SWITCH_SPAN, WINDOW};
use crate::allocation::Bundle;
use alloc::vec::Vec;
use core::ops::Range;
use qpuc_isa::v3d::{FlagUse, Peripherals, Signals, SmallImm, Version};

/// A set of ALUs has bit 0 for the add ALU, and bit 1 for the mul ALU.
pub(super) const BOTH_ALUS: u8 = 0b11;

/// A piece of state outside the register files, all of which a thread switch destroys. The numbers up to 4 are the
/// *accumulators* r0 to r4, which can be read without using a port. Sets of these are the bits of a `u8`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Volatile(u8);

impl Volatile {
    /// On V3D: the accumulator that is kept for a rotation's operand. Others have it only once all their reads are
    /// placed.
    pub const RESERVED: Self = Self(4);
    /// The accumulator in which special functions answer. On VC4 so do lookups and the tile buffer, and it holds
    /// nothing else.
    pub const R4: Self = Self(4);
    /// Where `ldunif` and a varying's constant term land: r5, or rf0 on V3D 7.1.
    pub const IMPLICIT: Self = Self(5);
    /// The first half of a 32-bit multiply.
    pub const PRODUCT: Self = Self(6);
    /// Flag B, from a push to its last reader (TS6).
    pub const FLAG_B: Self = Self(7);

    const fn is_accumulator(self) -> bool {
        self.0 < Self::IMPLICIT.0
    }

    pub const fn index(self) -> u8 {
        self.0
    }

    pub const fn bit(self) -> u8 {
        1 << self.0
    }

    /// The highest member of a set.
    pub fn highest_of(set: u8) -> Option<Self> {
        set.checked_ilog2().map(|index| Self(index as u8))
    }
}

/// Where a value is counted.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Home {
    /// Some register of this file. V3D has only file 0, and VC4 has A as 0 and B as 1.
    File(u8),
    Volatile(Volatile),
}

/// With V3D's one file, a home is some volatile state or else a register.
impl From<Option<Volatile>> for Home {
    #[inline]
    fn from(volatile: Option<Volatile>) -> Self {
        volatile.map_or(Self::File(0), Self::Volatile)
    }
}

/// What pairing knows of a bundle beyond its contents.
#[derive(Clone, Copy, Default)]
pub(super) struct Usage {
    /// On V3D: the units outside the QPU that it accesses.
    pub peripherals: Peripherals,
    /// On V3D: the small constant that it holds in place of a read port's address.
    pub immediate: Option<SmallImm>,
    /// The set of ALUs that can take no further operation. One whose operation could move to the other is not closed.
    pub closed_alus: u8,
    /// Its distance from the bundle that signals a thread switch, if it is that one or a delay slot.
    pub switch_offset: Option<u8>,
    /// What is live after it: a count for each file, and a set of [`Volatile`].
    registers: [u8; 2],
    volatile: u8,
}

/// Wherever a stretch of time has an `end` of `None`, the value is open.
pub(super) struct Timeline {
    bundles: Vec<Bundle>,
    /// By time, like the bundles.
    usage: Vec<Usage>,
    /// What the open values take up, and so what a new bundle starts with.
    open_registers: [u8; 2],
    open_volatile: u8,
    /// The bundles before this one take nothing more.
    fence: usize,
    /// How many values each file can hold.
    capacity: u8,
}

impl Timeline {
    pub fn new(capacity: u8) -> Self {
        Self { bundles: Vec::new(), usage: Vec::new(), open_registers: [0; 2], open_volatile: 0, fence: 0, capacity }
    }

    /// Makes room for a block of this many instructions. Many blocks are only edges, and have none.
    pub fn reserve(&mut self, insts: usize) {
        let room = if insts == 0 { 0 } else { insts + SWITCH_SPAN };
        self.bundles.reserve_exact(room);
        self.usage.reserve(room);
    }

    /// Starts a block with this many values live in each file, if they fit.
    pub fn begin(&mut self, live: [usize; 2]) -> Option<()> {
        self.usage.clear();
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

    pub fn open_volatile(&self) -> u8 {
        self.open_volatile
    }

    pub fn finish(&mut self) -> Vec<Bundle> {
        debug_assert!(self.usage.iter().all(|usage| usage.registers.iter().all(|&live| live <= self.capacity)));
        debug_assert_eq!(self.open_volatile, 0, "only registers carry values out of a block");
        core::mem::take(&mut self.bundles)
    }

    #[inline]
    pub fn len(&self) -> usize {
        self.bundles.len()
    }

    /// The earliest bundle that may still take an instruction.
    #[inline]
    pub fn window_start(&self) -> usize {
        self.len().saturating_sub(WINDOW).max(self.fence)
    }

    /// Closes the bundles so far to all later instructions.
    pub fn fence(&mut self) {
        self.fence = self.len();
    }

    /// Adds empty bundles until there is one at this time.
    #[inline(always)]
    pub fn extend_to(&mut self, time: usize) {
        while self.len() <= time {
            self.bundles.push(Bundle::EMPTY);
            self.usage.push(Usage { registers: self.open_registers, volatile: self.open_volatile, ..Usage::default() });
        }
    }

    /// The first bundle from `time` on in which one of these ALUs is not closed. It may be one that is still to be added.
    #[inline]
    pub fn first_open(&self, time: usize, alus: u8) -> usize {
        time + self.usage.iter().skip(time).take_while(|usage| alus & !usage.closed_alus == 0).count()
    }

    #[inline]
    pub fn at(&self, time: usize) -> (&Bundle, &Usage) {
        (&self.bundles[time], &self.usage[time])
    }

    #[inline]
    pub fn at_mut(&mut self, time: usize) -> (&mut Bundle, &mut Usage) {
        (&mut self.bundles[time], &mut self.usage[time])
    }

    /// On V3D: whether the bundle can have this signal too. Only some sets of signals have an encoding, and a signal's
    /// destination shares its bits with the ALUs' conditions.
    #[inline(always)]
    pub fn accepts_signal(&self, time: usize, signal: Signals, version: Version) -> bool {
        let (bundle, usage) = self.at(time);
        !bundle.signals.intersects(signal)
            && (bundle.signals | signal).is_encodable(version, usage.immediate.is_some())
            && !(signal.has_dest() && bundle.each_operation().any(|operation| operation.flags != FlagUse::None))
    }

    /// Takes a register, or the given state, from `start` until `end` or until it is released.
    #[inline(always)]
    pub fn occupy(&mut self, home: impl Into<Home>, start: usize, end: Option<usize>) {
        let stretch = start..end.unwrap_or(self.len());
        match home.into() {
            Home::Volatile(volatile) => {
                for usage in &mut self.usage[stretch] {
                    debug_assert!(
                        !volatile.is_accumulator() || usage.volatile & volatile.bit() == 0,
                        "{volatile:?} is taken"
                    );
                    usage.volatile |= volatile.bit();
                }
                self.open_volatile |= if end.is_none() { volatile.bit() } else { 0 };
            }
            Home::File(file) => {
                for usage in &mut self.usage[stretch] {
                    usage.registers[usize::from(file)] += 1;
                }
                self.open_registers[usize::from(file)] += u8::from(end.is_none());
            }
        }
    }

    /// Undoes [`Self::occupy`].
    #[inline(always)]
    pub fn vacate(&mut self, home: impl Into<Home>, start: usize, end: Option<usize>) {
        let stretch = start..end.unwrap_or(self.len());
        match home.into() {
            Home::Volatile(volatile) => {
                for usage in &mut self.usage[stretch] {
                    usage.volatile &= !volatile.bit();
                }
                self.open_volatile &= if end.is_none() { !volatile.bit() } else { u8::MAX };
            }
            Home::File(file) => {
                for usage in &mut self.usage[stretch] {
                    usage.registers[usize::from(file)] -= 1;
                }
                self.open_registers[usize::from(file)] -= u8::from(end.is_none());
            }
        }
    }

    /// Closes an open value, whose last read is at `end`.
    #[inline]
    pub fn release(&mut self, home: impl Into<Home>, end: usize) {
        self.vacate(home, end, None);
    }

    /// The bundles that might be the first after a switch, best first. A switch that awaits a lookup goes as early as
    /// it can. Any other is there to take the scoreboard, which holds up other fragments, so it goes as late as it can
    /// without adding bundles.
    pub fn switch_boundaries(&self, earliest: usize, awaits_lookup: bool) -> impl Iterator<Item = usize> + use<> {
        let earliest = earliest.max(self.window_start());
        let latest = if awaits_lookup { 0 } else { self.len().saturating_sub(SWITCH_SPAN) };
        let (existing, beyond) = (earliest..=latest, earliest.max(latest + 1)..);
        existing.rev().chain(beyond)
    }

    /// The set of state in use anywhere in the stretch.
    #[inline]
    pub fn volatile_in_use(&self, stretch: Range<usize>) -> u8 {
        self.usage[stretch].iter().fold(0, |all, usage| all | usage.volatile)
    }

    /// Records that the threads switch after this bundle. All volatile state counts as taken, so none can live past it.
    pub fn end_switch(&mut self, time: usize) {
        debug_assert_eq!(self.usage[time].volatile, 0, "a switch would destroy a live value");
        self.usage[time].volatile = u8::MAX;
        self.bundles[time].ends_switch = true;
    }

    /// The first bundle in the window from which nothing else uses this state.
    pub fn free_from(&self, volatile: Volatile) -> usize {
        let start = self.window_start();
        start
            + self.usage[start..]
                .iter()
                .rposition(|usage| usage.volatile & volatile.bit() != 0)
                .map_or(0, |last| last + 1)
    }

    /// [`Self::file_has`], for V3D's one file.
    #[inline]
    pub fn has_registers(&self, stretch: Range<usize>, wanted: u8) -> bool {
        self.file_has(0, stretch, wanted)
    }

    /// Whether the file has this many registers free after every bundle of the stretch.
    #[inline]
    pub fn file_has(&self, file: u8, stretch: Range<usize>, wanted: u8) -> bool {
        self.usage[stretch].iter().all(|usage| usage.registers[usize::from(file)] + wanted <= self.capacity)
    }

    /// On V3D: whether the open values take every register.
    #[inline]
    pub fn is_full(&self) -> bool {
        self.open_registers[0] >= self.capacity
    }

    /// On V3D: the first bundle from `time` on that can write a new open value. From `inherits_from` on, the value can
    /// take over the register of an operand. Before that it needs a free one after every bundle, and must leave one
    /// more for uniforms after all but the last.
    #[inline]
    pub fn room_from(&self, time: usize, inherits_from: Option<usize>) -> usize {
        let end = inherits_from.unwrap_or(usize::MAX).min(self.len());
        for at in (time..end).rev() {
            let kept_for_uniforms = u8::from(at + 1 < self.len());
            if self.usage[at].registers[0] + kept_for_uniforms >= self.capacity {
                return at + 1;
            }
        }
        time
    }
}
