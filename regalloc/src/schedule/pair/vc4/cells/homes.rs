//! Which file or accumulator a cell would like, and which have room for it.

use super::{CellId, Cells, Family, Hand, Moves, UNPACK_LEANING};
use crate::schedule::pair::timeline::{Fast, Home, Timeline};
use qpuc_isa::vc4::File;

/// The most bundles that an accumulator is held for, and the most instructions that it waits for a last read.
const FAST_SPAN: usize = 24;
/// The most bundles over which a value changes file.
const FILE_SPAN: usize = 160;
const ACCUMULATORS: u8 = 0b1111;
/// Registers of file A that are kept for packs and unpacks. The last is only for values that must be there.
const KEPT_IN_A: u8 = 3;
/// How many of a value's readers have a say in its file.
const MOST_VOTES: usize = 8;

impl Cells<'_> {
    pub(super) fn files_by_preference(&self, cell: CellId, in_use: [u8; 2]) -> [u8; 2] {
        let family = &self.families[self.family(cell.index())];
        let entry = |at: u32| self.partners.get(at as usize);
        let partners = core::iter::successors(entry(family.partner), |partner| entry(partner.1)).take(MOST_VOTES);
        let vote = |partner: &(u32, u32)| {
            let Family { file, leaning, .. } = self.families[partner.0 as usize];
            file.map_or(-leaning.signum(), |file| if file == File::B as u8 { 3 } else { -3 })
        };
        let leaning = partners.map(vote).fold(family.leaning, i16::saturating_add);
        let first = match family.file {
            Some(file) if self.cells[cell.index()].is_pinned => file,
            _ => u8::from(leaning < 0 || leaning == 0 && in_use[1] <= in_use[0]),
        };
        [first, 1 - first]
    }

    /// The bundles after which the cell is live once the instruction is at `time`, and whether reads are to come.
    #[inline(always)]
    fn stretch(&self, id: CellId, hand: &Hand, time: usize, timeline: &Timeline) -> (core::ops::Range<usize>, bool) {
        let cell = &self.cells[id.index()];
        let is_open = cell.reads_left > hand.reads_of(id);
        let is_written = hand.written == id;
        let end = if is_open { timeline.len() } else { (cell.last_read as usize).max(time + usize::from(is_written)) };
        (if cell.is_placed { cell.born as usize } else { time }..end, is_open)
    }

    pub fn first_home(&mut self, id: CellId, hand: &Hand, time: usize, timeline: &Timeline) -> Option<Home> {
        if self.preference.0 != Some(id) {
            self.preference = (Some(id), self.files_by_preference(id, timeline.open_registers()));
        }
        let (cell, files) = (&self.cells[id.index()], self.preference.1);
        let (stretch, _) = self.stretch(id, hand, time, timeline);
        // The result can take over the register of an operand that dies here.
        let is_freed = |file: u8| {
            hand.used[..2].iter().any(|&source| {
                let Some(operand) = self.cells.get(source.index()) else { return false };
                (operand.is_placed && operand.home == Home::File(file))
                    && (operand.last_read as usize <= time && operand.reads_left == hand.reads_of(source))
            })
        };
        let has = |file: u8, wanted: u8| timeline.file_has(file, stretch.clone(), wanted);
        let has_room = |file: u8, wanted: u8| has(file, wanted) || is_freed(file) && has(file, wanted - 1);
        if cell.needs_file_a {
            return has_room(0, 1).then_some(Home::File(0));
        }
        let wants_a = self.families[self.family(id.index())].leaning >= UNPACK_LEANING;
        let roomy = files
            .into_iter()
            .find(|&file| has_room(file, if file == 0 { 1 + if wants_a { 1 } else { KEPT_IN_A } } else { 1 }));
        let file = roomy.or_else(|| files.into_iter().find(|&file| has_room(file, 1)));
        file.map(Home::File).or_else(|| self.accumulator_for(id, hand, time, 0, timeline))
    }

    fn accumulator_for(&self, id: CellId, hand: &Hand, time: usize, claimed: u8, timeline: &Timeline) -> Option<Home> {
        let (cell, (stretch, is_open)) = (&self.cells[id.index()], self.stretch(id, hand, time, timeline));
        let last_reader = cell.last_reader as usize;
        // One accumulator is never promised to a read that is still to come, so that a copy can always have it.
        let may_wait = last_reader < self.next_switch.min(self.position + FAST_SPAN)
            && (last_reader <= self.position || ((timeline.open_fast() | claimed) & ACCUMULATORS).count_ones() < 3);
        if cell.leaves || stretch.len() > FAST_SPAN || is_open && !may_wait {
            return None;
        }
        Fast::any_of(ACCUMULATORS & !claimed & !timeline.fast_in_use(stretch)).map(Home::Fast)
    }

    /// That file, or else an accumulator, if the cell is not there yet and has room there beside the moves so far.
    #[inline]
    pub fn other_home(
        &self,
        id: CellId,
        file: Option<File>,
        hand: &Hand,
        time: usize,
        moves: &Moves,
        timeline: &Timeline,
    ) -> Option<Home> {
        let cell = &self.cells[id.index()];
        let now = if let Home::File(file) = cell.home { Some(File::ALL[usize::from(file)]) } else { None };
        if cell.is_pinned || now == file {
            return None;
        }
        let (mut claimed, mut in_files) = (0, [0; 2]);
        let mut claim = |other: CellId| match self.home(other) {
            _ if other == id => {}
            Home::Fast(fast) => claimed |= fast.bit(),
            Home::File(file) => in_files[usize::from(file)] += 1,
        };
        moves.iter().for_each(|&(moved, _)| claim(moved));
        hand.new.into_iter().for_each(claim);
        let Some(file) = file.map(|file| file as u8) else {
            return self.accumulator_for(id, hand, time, claimed, timeline);
        };
        let (stretch, is_open) = self.stretch(id, hand, time, timeline);
        let wanted = 1 + u8::from(file == 0 && is_open) + in_files[usize::from(file)];
        (stretch.len() <= FILE_SPAN && timeline.file_has(file, stretch, wanted)).then_some(Home::File(file))
    }
}
