//! Small tables that several steps of scheduling share.

use alloc::vec::Vec;
use qpuc_mir::{Inst, Src, UniformWord};

/// Many short lists in one allocation. The owner of each list keeps its [`ListHead`].
pub(super) struct LinkedLists<T> {
    /// An item, and the rest of its list.
    entries: Vec<(T, ListHead)>,
}

#[derive(Clone, Copy)]
pub(super) struct ListHead(u32);

impl ListHead {
    pub const EMPTY: Self = Self(u32::MAX);
}

impl<T: Copy> LinkedLists<T> {
    pub fn with_capacity(items: usize) -> Self {
        Self { entries: Vec::with_capacity(items) }
    }

    /// Forgets all lists. Their heads must not be used again.
    pub fn clear(&mut self) {
        self.entries.clear();
    }

    #[inline(always)]
    pub fn push(&mut self, list: &mut ListHead, item: T) {
        let head = ListHead(self.entries.len() as u32);
        self.entries.push((item, *list));
        *list = head;
    }

    /// The list's items, newest first.
    #[inline(always)]
    pub fn iter(&self, mut list: ListHead) -> impl Iterator<Item = T> {
        core::iter::from_fn(move || self.pop(&mut list))
    }

    /// Takes the newest item off a list.
    #[inline(always)]
    pub fn pop(&self, list: &mut ListHead) -> Option<T> {
        let &(item, rest) = self.entries.get(list.0 as usize)?;
        *list = rest;
        Some(item)
    }
}

/// A time for each row of the VPM, the memory that holds a vertex's inputs and outputs. Accesses to different rows may
/// pass each other. A row of `None` is not known until run time, so it conflicts with every row.
#[derive(Default)]
pub(super) struct VpmRows {
    by_row: Vec<u32>,
    unknown_row: u32,
    any_row: u32,
}

impl VpmRows {
    /// The table grows by this many rows at once.
    const GROWTH: usize = 32;
    /// Greater row numbers count as unknown, which bounds the table.
    const MOST_ROWS: u32 = 4096;

    /// The row that a V3D load or store names.
    #[inline]
    pub fn row_of(inst: &Inst) -> Option<usize> {
        match inst.srcs[0] {
            Src::Word(UniformWord::Constant(row)) if row < Self::MOST_ROWS => Some(row as usize),
            _ => None,
        }
    }

    pub fn clear(&mut self) {
        self.by_row.clear();
        (self.unknown_row, self.any_row) = (0, 0);
    }

    /// The greatest time recorded for an access that conflicts with one to this row, or 0.
    #[inline]
    pub fn conflict(&self, row: Option<usize>) -> u32 {
        match row {
            Some(row) => self.by_row.get(row).copied().unwrap_or(0).max(self.unknown_row),
            None => self.any_row,
        }
    }

    #[inline]
    pub fn record(&mut self, row: Option<usize>, time: u32) {
        self.any_row = self.any_row.max(time);
        match row {
            Some(row) => {
                if row >= self.by_row.len() {
                    self.by_row.resize(row + Self::GROWTH, 0);
                }
                self.by_row[row] = time;
            }
            None => self.unknown_row = time,
        }
    }
}

/// Where a word goes in a cache of `ENTRIES`, a power of two. This is Fibonacci hashing (Knuth, volume 3, 6.4).
#[inline(always)]
pub(super) fn cache_index<const ENTRIES: usize>(bits: u32) -> usize {
    const MULTIPLIER: u32 = 0x9e37_79b1;
    (bits.wrapping_mul(MULTIPLIER) >> (u32::BITS - ENTRIES.ilog2())) as usize
}
