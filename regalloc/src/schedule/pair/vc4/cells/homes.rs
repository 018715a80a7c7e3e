//! Which homes have room for a cell: its first, and another when it must move.
//!
//! The timeline does not yet show the instruction being placed, or the moves made for it. So each answer allows for the
//! life that the cell will have with that instruction, and for what those moves have claimed.

use super::preference::UNPACK_PULL;
use super::{CellId, Cells, FILE_A, InstCells, Moves};
use crate::schedule::pair::timeline::{Home, Timeline, Volatile};
use core::ops::Range;
use qpuc_isa::vc4::File;

/// The most bundles that an accumulator is held for, and the most instructions that it waits for a last read.
const ACCUMULATOR_SPAN: usize = 24;
/// The most bundles over which a value changes file.
const FILE_SPAN: usize = 160;
/// The set of r0 to r3.
const ACCUMULATORS: u8 = 0b1111;
/// At most this many accumulators wait for reads that are still to come, so that a copy can always have the last.
const MOST_WAITING: u32 = 3;
/// A new cell leaves this many registers of file A free for packs and unpacks, if it can.
const KEPT_IN_A: u8 = 3;
/// Even a cell that is to be unpacked, or an open one that moves there, leaves this many for those that must be there.
const LAST_KEPT_IN_A: u8 = 1;

impl Cells<'_> {
    /// The bundles after which the cell is live once the instruction is at `time`, and whether reads are to come.
    #[inline(always)]
    fn life(&self, id: CellId, inst_cells: &InstCells, time: usize, timeline: &Timeline) -> (Range<usize>, bool) {
        let cell = &self.cells[id];
        let is_open = cell.reads_left > inst_cells.reads_of(id);
        let is_written = inst_cells.written == id;
        let end = if is_open { timeline.len() } else { (cell.last_read as usize).max(time + usize::from(is_written)) };
        let start = if cell.is_placed { cell.born as usize } else { time };
        (start..end, is_open)
    }

    /// The home for a cell that is first written at `time`: a file with room to spare, in order of preference, or else
    /// a file with any room, or else an accumulator.
    pub fn first_home(&mut self, id: CellId, inst_cells: &InstCells, time: usize, timeline: &Timeline) -> Option<Home> {
        if self.preference.0 != id {
            self.preference = (id, self.files_by_preference(id, timeline.open_registers()));
        }
        let (cell, files) = (&self.cells[id], self.preference.1);
        let (life, _) = self.life(id, inst_cells, time, timeline);
        // The result can take over the register of an operand that dies here.
        let is_freed = |file: u8| {
            inst_cells.used[..2].iter().any(|&source| {
                let Some(operand) = self.cells.get(source) else { return false };
                (operand.is_placed && operand.home == Home::File(file))
                    && (operand.last_read as usize <= time && operand.reads_left == inst_cells.reads_of(source))
            })
        };
        let has = |file: u8, wanted: u8| timeline.file_has(file, life.clone(), wanted);
        let has_room = |file: u8, wanted: u8| has(file, wanted) || is_freed(file) && has(file, wanted - 1);
        if cell.needs_file_a {
            return has_room(FILE_A, 1).then_some(Home::File(FILE_A));
        }
        let is_drawn_to_a = self.web_states[self.web_of(id.first_value())].pull_to_a >= UNPACK_PULL;
        let kept_in_a = if is_drawn_to_a { LAST_KEPT_IN_A } else { KEPT_IN_A };
        for kept_in_a in [kept_in_a, 0] {
            for file in files {
                if has_room(file, if file == FILE_A { 1 + kept_in_a } else { 1 }) {
                    return Some(Home::File(file));
                }
            }
        }
        self.accumulator_for(id, inst_cells, time, 0, timeline)
    }

    /// An accumulator, outside the `claimed` set, that is free for the cell's whole life.
    fn accumulator_for(
        &self,
        id: CellId,
        inst_cells: &InstCells,
        time: usize,
        claimed: u8,
        timeline: &Timeline,
    ) -> Option<Home> {
        let (cell, (life, is_open)) = (&self.cells[id], self.life(id, inst_cells, time, timeline));
        let last_reader = cell.last_reader as usize;
        let waiting = ((timeline.open_volatile() | claimed) & ACCUMULATORS).count_ones();
        let may_wait = last_reader < self.next_switch.min(self.position + ACCUMULATOR_SPAN)
            && (last_reader <= self.position || waiting < MOST_WAITING);
        if cell.leaves || life.len() > ACCUMULATOR_SPAN || is_open && !may_wait {
            return None;
        }
        Volatile::highest_of(ACCUMULATORS & !claimed & !timeline.volatile_in_use(life)).map(Home::Volatile)
    }

    /// A home in that file, or in an accumulator for `None`, if the cell can move there beside the moves so far.
    #[inline]
    pub fn other_home(
        &self,
        id: CellId,
        file: Option<File>,
        inst_cells: &InstCells,
        time: usize,
        moves: &Moves,
        timeline: &Timeline,
    ) -> Option<Home> {
        let cell = &self.cells[id];
        let now = if let Home::File(file) = cell.home { Some(File::ALL[usize::from(file)]) } else { None };
        if cell.is_pinned || now == file {
            return None;
        }
        // The accumulators and registers that the instruction's result and the other moves are about to take.
        let (mut claimed, mut in_files) = (0, [0; 2]);
        let mut claim = |other: CellId| match self.home(other) {
            _ if other == id => {}
            Home::Volatile(volatile) => claimed |= volatile.bit(),
            Home::File(file) => in_files[usize::from(file)] += 1,
        };
        for &(moved, _) in moves {
            claim(moved);
        }
        if let Some(new) = inst_cells.new {
            claim(new);
        }
        let Some(file) = file.map(|file| file as u8) else {
            return self.accumulator_for(id, inst_cells, time, claimed, timeline);
        };
        let (life, is_open) = self.life(id, inst_cells, time, timeline);
        let kept = if file == FILE_A && is_open { LAST_KEPT_IN_A } else { 0 };
        let wanted = 1 + kept + in_files[usize::from(file)];
        (life.len() <= FILE_SPAN && timeline.file_has(file, life, wanted)).then_some(Home::File(file))
    }
}
