//! Where each value is live but idle.
//!
//! Positions run through the whole function: each block has one for its entry, one for each group and one for its exit.
//! A value's gaps lie between the groups that write or read it and the edges of blocks. They never overlap, and giving
//! one up lowers the pressure by one at each of its positions.
//!
//! ```text
//! 0  entry
//! 1  a = eidx
//! 2  b = tidx         a has the gap 2..4, which ends in a read
//! 3  c = shl b, 1     b has the empty gap 3..3
//! 4  d = add a, c
//! 5  exit             if a is live out, it also has 5..6, which is at an edge
//! ```

use crate::pressure::Pressure;
use alloc::{vec, vec::Vec};
use core::ops::RangeInclusive;
use cranelift_entity::SecondaryMap;
use qpuc_mir::{Block, BlockId, EntityRef, Function, Liveness, Vreg, table};

/// How many times more often a loop's body is taken to run than the code around it.
const TRIPS: u64 = 8;
/// Deeper loops count as this deep, so that costs do not overflow.
const DEEPEST_LOOP: u8 = 10;

/// How often the block is taken to run.
pub(crate) fn frequency(block: &Block) -> u64 {
    TRIPS.pow(block.loop_depth.min(DEEPEST_LOOP).into())
}

/// The positions `from..to`, all in one block. It may be empty.
#[derive(Clone, Copy)]
pub(super) struct Gap {
    pub value: Vreg,
    pub from: u32,
    pub to: u32,
    /// The group at `to` reads the value. Otherwise it leaves the block.
    pub ends_in_read: bool,
    /// It takes in the block's entry or exit.
    pub at_edge: bool,
}

impl Gap {
    /// The positions just before which the value is live.
    pub fn span(&self) -> RangeInclusive<u32> {
        self.from..=self.to - u32::from(!self.ends_in_read)
    }
}

pub(super) struct Gaps {
    /// Sorted by value, and then by position.
    all: Vec<Gap>,
    /// By value: its first entry in `all`.
    firsts: Vec<u32>,
    /// The position of each block's entry.
    pub entries: SecondaryMap<BlockId, u32>,
    /// The position that defines each value. A phi has none.
    pub definitions: SecondaryMap<Vreg, Option<u32>>,
    /// By position: the values live there, and how often it runs.
    pub pressure: Vec<u32>,
    pub weights: Vec<u64>,
}

impl Gaps {
    pub fn of(function: &Function, liveness: &Liveness) -> Self {
        let count = function.vreg_count;
        let (mut all, mut pressure, mut weights) = (Vec::new(), Vec::new(), Vec::new());
        let mut entries = SecondaryMap::with_capacity(function.blocks.len());
        let mut definitions = table(count, None);
        let mut meter = Pressure::new(function);
        let mut idle_from = table(count, 0);
        for (id, block) in &function.blocks {
            let entry = pressure.len() as u32;
            entries[id] = entry;
            meter.measure(function, liveness, id, &block.groups);
            pressure.push((liveness.live_in[id].len() + block.phis.len()) as u32);
            pressure.extend(&meter.profile);
            pressure.push(liveness.live_out[id].len() as u32);
            weights.resize(pressure.len(), frequency(block));

            liveness.live_in[id].iter().chain(&block.phis).for_each(|&vreg| idle_from[vreg] = entry);
            for &(vreg, _) in function.payload.iter().filter(|_| entry == 0) {
                (definitions[vreg], idle_from[vreg]) = (Some(0), 1);
            }
            for (position, group) in (entry + 1..).zip(&block.groups) {
                for inst in function.insts_of(group) {
                    for value in inst.uses() {
                        let from = core::mem::replace(&mut idle_from[value], position + 1);
                        if from <= position {
                            all.push(Gap { value, from, to: position, ends_in_read: true, at_edge: from == entry });
                        }
                    }
                    for vreg in inst.defs() {
                        (definitions[vreg], idle_from[vreg]) = (Some(position), position + 1);
                    }
                }
            }
            let until = |to, value: Vreg| Gap { value, from: idle_from[value], to, ends_in_read: false, at_edge: true };
            all.extend(liveness.live_out[id].iter().map(|&value| until(pressure.len() as u32, value)));
            // A phi that nothing reads is still written.
            let is_unread = |phi: &&Vreg| idle_from[**phi] == entry && !liveness.is_live_out(id, **phi);
            all.extend(block.phis.iter().filter(is_unread).map(|&phi| until(entry + 1, phi)));
        }
        qpuc_mir::sort_by(&mut all, |a, b| a.value.cmp(&b.value));
        debug_assert!(all.is_sorted_by(|a, b| a.value != b.value || a.to <= b.from), "two gaps of a value overlap");
        let mut firsts = vec![0; count + 1];
        all.iter().for_each(|gap| firsts[gap.value.index() + 1] += 1);
        (0..count).for_each(|value| firsts[value + 1] += firsts[value]);
        Self { all, firsts, entries, definitions, pressure, weights }
    }

    pub fn of_value(&self, value: Vreg) -> &[Gap] {
        &self.all[self.firsts[value.index()] as usize..self.firsts[value.index() + 1] as usize]
    }

    pub fn is_live_before(&self, value: Vreg, position: u32) -> bool {
        let gaps = self.of_value(value);
        gaps[..gaps.partition_point(|gap| gap.from <= position)]
            .last()
            .is_some_and(|gap| gap.span().contains(&position))
    }
}
