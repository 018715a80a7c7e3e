//! Where values live on VC4.
//!
//! A *cell* is what takes one register: a value, together with the values that overwrite it in part, by a conditional
//! or a packed write. Most cells are one value.
//!
//! ```text
//! x = a + b
//! y = c if true, else x      x and y are one cell, which lives from the write of x to the last read of y
//! ```
//!
//! **Invariant.** A cell that has been written has one [`Home`] for its whole life, and is counted there on the
//! timeline. It lists every bundle that reads or writes it, so that those can be checked if it moves. A cell that an
//! earlier block or a phi relies on is *pinned*, and never moves.
//!
//! While a bundle is being tried, a move only changes the cell's home, and is noted in [`Moves`]. The timeline catches
//! up in [`commit`], once the bundle is known to work.

mod arrivals;
mod commit;
mod homes;
mod preference;

use crate::allocation::Bundle;
use crate::schedule::expand::Sequence;
use crate::schedule::pair::timeline::{Home, Timeline};
use crate::schedule::pair::{Block, Paired};
use crate::schedule::tables::{LinkedLists, ListHead};
use crate::webs::Webs;
use alloc::vec::Vec;
use arrayvec::ArrayVec;
use arrivals::R4Stay;
use core::iter::repeat_n;
use cranelift_entity::{PrimaryMap, entity_impl};
use preference::WebState;
use qpuc_isa::v3d::{Acc, Dest};
use qpuc_isa::vc4::{File, Pack, Unpack};
use qpuc_mir::{EntityRef, Inst, Vreg};

const FILE_A: u8 = File::A as u8;
const FILE_B: u8 = File::B as u8;
/// The most cells that may move to make one bundle work.
const MOST_MOVES: usize = 3;

/// A cell has the number of its first value.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) struct CellId(u32);
entity_impl!(CellId, "cell");

impl CellId {
    /// No cell. Unlike an `Option`, it keeps the checks of ports to plain comparisons.
    pub const NONE: Self = Self(u32::MAX);

    fn of(first: Vreg) -> Self {
        Self(first.as_u32())
    }

    fn first_value(self) -> Vreg {
        Vreg::from_u32(self.0)
    }
}

/// The cells of the instruction that is being placed.
pub(super) struct InstCells {
    /// Its two operands, and what it overwrites in part. These and `written` are [`CellId::NONE`] where it has none.
    used: [CellId; 3],
    written: CellId,
    /// The written cell, if this is its first write, so that it needs a home.
    pub new: Option<CellId>,
}

impl InstCells {
    fn reads_of(&self, cell: CellId) -> u32 {
        self.used.map(|used| u32::from(used == cell)).iter().sum()
    }
}

/// The cells that have moved for the instruction being placed, each with the home that it left.
pub(super) type Moves = ArrayVec<(CellId, Home), MOST_MOVES>;

#[derive(Clone, Copy)]
struct Cell {
    home: Home,
    /// It has a register, from the bundle `born` on.
    is_placed: bool,
    born: u32,
    /// The first bundle that may read it, if it is in an accumulator.
    ready: u32,
    /// The latest bundle that needs it so far.
    last_read: u32,
    /// Reads still to be placed, and one more if it leaves the block.
    reads_left: u32,
    /// The position of its last reader among the block's instructions.
    last_reader: u32,
    /// It is live out of the block, so it cannot be in an accumulator.
    leaves: bool,
    /// Another block, or a phi, relies on its file.
    is_pinned: bool,
    /// It is written with a pack, or is to be read with an unpack, that only file A allows.
    needs_file_a: bool,
    /// Some instruction that reads it has an unpack.
    is_unpacked: bool,
    r4_stay: Option<R4Stay>,
    /// It is a copy of an attribute word, which its own bundle can read at the port.
    is_attribute: bool,
    /// The bundles that read or write it, in [`Cells::accesses`].
    bundles: ListHead,
}

impl Cell {
    /// Its last read, unless more are to be placed.
    fn end(&self) -> Option<usize> {
        (self.reads_left == 0).then_some(self.last_read as usize)
    }

    const UNSEEN: Self = Self {
        home: Home::File(FILE_A),
        is_placed: false,
        born: 0,
        ready: 0,
        last_read: 0,
        reads_left: 0,
        last_reader: 0,
        leaves: false,
        is_pinned: false,
        needs_file_a: false,
        is_unpacked: false,
        r4_stay: None,
        is_attribute: false,
        bundles: ListHead::EMPTY,
    };
}

/// A map with room for the values that pairing adds.
fn with_room<K: EntityRef, V>(entries: impl ExactSizeIterator<Item = V>) -> PrimaryMap<K, V> {
    let mut list = Vec::with_capacity(entries.len() + entries.len() / 2);
    list.extend(entries);
    list.into()
}

pub(super) struct Cells<'a> {
    webs: &'a Webs,
    cell_of: PrimaryMap<Vreg, CellId>,
    /// A cell is reset in each block where it is live.
    cells: PrimaryMap<CellId, Cell>,
    /// Each value's final home, which is set when the block that defines it is done.
    settled: PrimaryMap<Vreg, Home>,
    web_states: PrimaryMap<Vreg, WebState>,
    /// For each web, the webs that are read beside it.
    partners: LinkedLists<Vreg>,
    /// For each cell, the bundles of this block that read or write it.
    accesses: LinkedLists<u32>,
    /// The files that the latest new cell prefers, which are kept while one bundle after another is tried for it.
    preference: (CellId, [u8; 2]),
    /// The position of the instruction being placed, and that of the next thread switch.
    pub position: usize,
    pub next_switch: usize,
}

impl<'a> Cells<'a> {
    pub fn new(sequence: &Sequence, webs: &'a Webs) -> Self {
        let count = sequence.function.vreg_count;
        let mut cells = Self {
            webs,
            cell_of: with_room((0..count as u32).map(CellId)),
            cells: with_room(repeat_n(Cell::UNSEEN, count)),
            settled: with_room(repeat_n(Home::File(FILE_A), count)),
            web_states: with_room(repeat_n(WebState::UNSEEN, count)),
            partners: LinkedLists::with_capacity(2 * count),
            accesses: LinkedLists::with_capacity(3 * count),
            preference: (CellId::NONE, [FILE_A, FILE_B]),
            position: 0,
            next_switch: 0,
        };
        for insts in sequence.insts.values() {
            for inst in insts {
                cells.note_pulls(inst);
            }
        }
        for &(vreg, register) in &sequence.function.payload {
            // Registers are numbered from the two files in turn.
            let (file, web) = (register.index() % 2, cells.web_of(vreg));
            cells.settled[vreg] = Home::File(file);
            cells.web_states[web].file = Some(file);
        }
        cells
    }

    fn of(&self, vreg: Vreg) -> &Cell {
        &self.cells[self.cell_of[vreg]]
    }

    fn of_mut(&mut self, vreg: Vreg) -> &mut Cell {
        &mut self.cells[self.cell_of[vreg]]
    }

    /// Makes the value the first of a new cell.
    fn reset(&mut self, vreg: Vreg) -> &mut Cell {
        let (id, web) = (CellId::of(vreg), self.web_of(vreg));
        self.cell_of[vreg] = id;
        self.web_states[web].free_at = 0;
        self.cells[id] = Cell::UNSEEN;
        &mut self.cells[id]
    }

    /// Finds the block's cells and counts their reads. Returns how many registers of each file are in use as it starts.
    pub fn begin(&mut self, block: &Block<'_>, capacity: u8) -> [usize; 2] {
        self.accesses.clear();
        (self.position, self.next_switch) = (0, usize::MAX);
        for &vreg in block.live_in.iter().chain(block.phis) {
            let home = self.settled[vreg];
            *self.reset(vreg) = Cell { home, is_placed: true, is_pinned: true, ..Cell::UNSEEN };
        }
        for (position, inst) in (0..).zip(block.insts) {
            let unpacks = !matches!(inst.conversions.unpacks, [Unpack::None, Unpack::None]);
            inst.for_each_use(|vreg| {
                let cell = self.of_mut(vreg);
                (cell.reads_left, cell.last_reader) = (cell.reads_left + 1, position);
                cell.is_unpacked |= unpacks;
            });
            let Some(dst) = inst.dst.reg() else { continue };
            match inst.prior.reg() {
                Some(prior) => self.cell_of[dst] = self.cell_of[prior],
                None => _ = self.reset(dst),
            }
            self.of_mut(dst).needs_file_a |= inst.conversions.pack != Pack::None && !inst.conversions.pack.is_unorm();
        }
        for &vreg in block.live_out {
            let is_in_web = self.webs.web(vreg).is_some();
            let cell = self.of_mut(vreg);
            (cell.reads_left, cell.leaves, cell.is_pinned) = (cell.reads_left + 1, true, cell.is_pinned || is_in_web);
        }

        self.place_entering(block, capacity)
    }

    /// Counts the values that enter the block in each file, and gives each phi a file.
    fn place_entering(&mut self, block: &Block<'_>, capacity: u8) -> [usize; 2] {
        let mut live = [0; 2];
        for &vreg in block.live_in {
            if let (Home::File(file), true) = (self.of(vreg).home, self.has_reads_left(vreg)) {
                live[usize::from(file)] += 1;
            }
        }
        for &phi in block.phis {
            if !self.has_reads_left(phi) {
                continue;
            }
            // The preferred file is taken unless it would be the more overfull. File A keeps a register for packs.
            let shortage =
                |file: u8| (live[usize::from(file)] + 1 + usize::from(file == FILE_A)).saturating_sub(capacity.into());
            let [preferred, other] = self.files_by_preference(CellId::of(phi), live.map(|count| count as u8));
            let file = if shortage(preferred) <= shortage(other) { preferred } else { other };
            self.set_home(CellId::of(phi), Home::File(file));
            self.settled[phi] = Home::File(file);
            live[usize::from(file)] += 1;
        }
        live
    }

    /// Fixes the homes of the values that a finished block defines.
    pub fn settle(&mut self, bundles: &[Bundle]) {
        for bundle in bundles {
            bundle.for_each_def(|vreg| self.settled[vreg] = self.of(vreg).home);
        }
    }

    pub fn homes(&self) -> Paired {
        let home = |home: &Home| match *home {
            Home::File(file) => (None, file),
            Home::Volatile(volatile) => (Acc::new(volatile.index()).map(Dest::Acc), 0),
        };
        let (homes, files): (Vec<_>, Vec<_>) = self.settled.values().map(home).unzip();
        Paired { homes: homes.into(), files: files.into(), ..Paired::default() }
    }

    /// A new value, which the instruction being placed reads this many times.
    pub fn temporary(&mut self, reads: u32, needs_file_a: bool) -> Vreg {
        let vreg = Vreg::new(self.cells.len());
        self.cell_of.push(CellId::of(vreg));
        self.cells.push(Cell { reads_left: reads, last_reader: self.position as u32, needs_file_a, ..Cell::UNSEEN });
        self.settled.push(Home::File(FILE_A));
        self.web_states.push(WebState::UNSEEN);
        vreg
    }

    pub fn has_reads_left(&self, vreg: Vreg) -> bool {
        self.of(vreg).reads_left > 0
    }

    /// Whether anything but the instruction reads the value.
    pub fn outlives(&self, vreg: Vreg, inst: &Inst) -> bool {
        self.of(vreg).reads_left as usize > inst.srcs.iter().filter(|src| src.reg() == Some(vreg)).count()
    }

    /// An operand that must be copied, because both are pinned in the same file.
    pub fn stuck_operand(&self, inst: &Inst) -> Option<usize> {
        let pinned = |operand: usize| {
            let vreg = inst.srcs[operand].reg()?;
            let cell = self.of(vreg);
            (cell.is_pinned && cell.is_placed && cell.r4_stay.is_none()).then(|| (self.cell_of(vreg), cell.home))
        };
        match (pinned(0), pinned(1)) {
            (Some((first, home)), Some((second, other))) if first != second && home == other => Some(1),
            _ => None,
        }
    }

    /// The first bundle that may write the value: after the reads of what it overwrites, and of its web's earlier
    /// members.
    pub fn writable_from(&self, dst: Vreg) -> usize {
        self.of(dst).last_read.max(self.web_states[self.web_of(dst)].free_at) as usize
    }

    pub fn cell_of(&self, name: Vreg) -> CellId {
        self.cell_of[name]
    }

    pub fn home(&self, cell: CellId) -> Home {
        self.cells[cell].home
    }

    /// Whether it may have a pack or an unpack of file A.
    pub fn is_converted(&self, cell: CellId) -> bool {
        self.cells[cell].needs_file_a || self.cells[cell].is_unpacked
    }

    /// The bundles that read or write the cell. One is listed for each access.
    pub fn bundles_of(&self, cell: CellId) -> impl Iterator<Item = usize> {
        self.accesses.iter(self.cells[cell].bundles).map(|time| time as usize)
    }

    /// The bundle that writes the value, if that is all that has happened to it and one read is to come.
    pub fn only_write(&self, vreg: Vreg) -> Option<usize> {
        let cell = self.of(vreg);
        let is_untouched = self.bundles_of(self.cell_of[vreg]).take(2).count() == 1;
        (cell.reads_left == 1 && is_untouched && !cell.is_pinned && cell.r4_stay.is_none())
            .then_some(cell.born as usize)
    }

    /// Frees the home of a value whose write has been sent to a peripheral instead.
    pub fn forget(&mut self, vreg: Vreg, timeline: &mut Timeline) {
        let cell = self.of_mut(vreg);
        cell.reads_left = 0;
        timeline.release(cell.home, cell.born as usize);
    }

    pub fn cells_of(&self, inst: &Inst) -> InstCells {
        let cell = |vreg: Option<Vreg>| vreg.map_or(CellId::NONE, |vreg| self.cell_of(vreg));
        let (used, written) =
            ([cell(inst.srcs[0].reg()), cell(inst.srcs[1].reg()), cell(inst.prior.reg())], cell(inst.dst.reg()));
        let is_new = self.cells.get(written).is_some_and(|cell| !cell.is_placed);
        InstCells { used, written, new: is_new.then_some(written) }
    }

    /// Changes a cell's home, but not the timeline. Returns the home that it had.
    pub fn set_home(&mut self, cell: CellId, home: Home) -> Home {
        core::mem::replace(&mut self.cells[cell].home, home)
    }
}
