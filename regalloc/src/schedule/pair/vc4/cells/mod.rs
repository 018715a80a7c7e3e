//! Where values live. A *cell* is a value together with those that overwrite it in part, as they share one register.

mod commit;
mod homes;

use crate::allocation::Bundle;
use crate::schedule::expand::Sequence;
use crate::schedule::pair::timeline::{Fast, Home, Timeline};
use crate::schedule::pair::{Block, Paired};
use crate::webs::Webs;
use alloc::vec::Vec;
use arrayvec::ArrayVec;
use core::iter::repeat_n;
use qpuc_isa::v3d::{Acc, Dest};
use qpuc_isa::vc4::{File, Pack, Unpack};
use qpuc_mir::{EntityRef, Inst, Src, Vreg};

/// How strongly an unpack draws its operand to file A.
const UNPACK_LEANING: i16 = 8;
const END: u32 = u32::MAX;

/// The number of a cell's first value.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct CellId(u32);

impl CellId {
    pub const NONE: Self = Self(END);

    fn of(first: Vreg) -> Self {
        Self(first.as_u32())
    }

    fn index(self) -> usize {
        self.0 as usize
    }
}

/// The cells of the instruction that is being placed.
pub(super) struct Hand {
    /// Its two sources, and what it overwrites in part.
    used: [CellId; 3],
    written: CellId,
    /// The cell that it is the first to write.
    pub new: Option<CellId>,
}

impl Hand {
    fn reads_of(&self, cell: CellId) -> u32 {
        self.used.map(|used| u32::from(used == cell)).iter().sum()
    }
}

/// Cells that have moved for the instruction in hand, each with the home that it left.
pub(super) type Moves = ArrayVec<(CellId, Home), 3>;

/// A value as r4 had it: under this name, from one bundle up to and including another.
#[derive(Clone, Copy)]
struct Passage {
    name: Vreg,
    from: u32,
    until: u32,
}

#[derive(Clone, Copy)]
struct Cell {
    home: Home,
    /// It has a register, from the bundle `born` on.
    is_placed: bool,
    born: u32,
    /// The first bundle that may read it, if it is in an accumulator.
    ready: u32,
    last_read: u32,
    /// Reads still to be placed, and one more if it leaves the block.
    reads_left: u32,
    /// The position of its last reader among the block's instructions.
    last_reader: u32,
    leaves: bool,
    /// Another block, or a phi, relies on its file.
    is_pinned: bool,
    needs_file_a: bool,
    is_unpacked: bool,
    passage: Option<Passage>,
    /// It is a copy of an attribute word, which its own bundle can read at the port.
    is_attribute: bool,
    /// Its latest entry in [`Cells::touches`].
    touch: u32,
}

impl Cell {
    /// Its last read, unless more are to be placed.
    fn end(&self) -> Option<usize> {
        (self.reads_left == 0).then_some(self.last_read as usize)
    }

    const UNSEEN: Self = Self {
        home: Home::File(0),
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
        passage: None,
        is_attribute: false,
        touch: END,
    };
}

/// What is known of a web, or of a value that is in none, throughout the function.
#[derive(Clone, Copy)]
struct Family {
    file: Option<u8>,
    /// Positive if its readers' other operands have file B's port, and negative if file A's.
    leaning: i16,
    /// Its latest entry in [`Cells::partners`].
    partner: u32,
    /// The bundle in which its last member in this block died.
    free_at: u32,
}

impl Family {
    const UNSEEN: Self = Self { file: None, leaning: 0, partner: END, free_at: 0 };
}

/// A list by value, with room for the copies that pairing adds.
fn with_room<T>(entries: impl ExactSizeIterator<Item = T>) -> Vec<T> {
    let mut list = Vec::with_capacity(entries.len() + entries.len() / 2);
    list.extend(entries);
    list
}

pub(super) struct Cells<'a> {
    webs: &'a Webs,
    /// By value.
    cell_of: Vec<CellId>,
    cells: Vec<Cell>,
    settled: Vec<Home>,
    families: Vec<Family>,
    /// Linked lists: a family that is read beside this one, and the next entry.
    partners: Vec<(u32, u32)>,
    /// Linked lists: a bundle that reads or writes the cell, and the next entry.
    touches: Vec<(u32, u32)>,
    /// The latest cell to be given a first home, and the files that it likes.
    preference: (Option<CellId>, [u8; 2]),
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
            settled: with_room(repeat_n(Home::File(0), count)),
            families: with_room(repeat_n(Family::UNSEEN, count)),
            partners: Vec::with_capacity(2 * count),
            touches: Vec::with_capacity(3 * count),
            preference: (None, [0, 1]),
            position: 0,
            next_switch: 0,
        };
        sequence.insts.values().flatten().for_each(|inst| cells.note_partners(inst));
        for &(vreg, register) in &sequence.function.payload {
            let (file, family) = (register.index() % 2, cells.family(vreg.index()));
            (cells.settled[vreg.index()], cells.families[family].file) = (Home::File(file), Some(file));
        }
        cells
    }

    fn family(&self, value: usize) -> usize {
        self.webs.web(Vreg::new(value)).unwrap_or(value)
    }

    fn note_partners(&mut self, inst: &Inst) {
        for operand in [0, 1] {
            let Some(own) = inst.srcs[operand].reg().map(|vreg| self.family(vreg.index())) else { continue };
            let mut leaning = if inst.conversions.unpacks[operand] == Unpack::None { 0 } else { UNPACK_LEANING };
            match inst.srcs[1 - operand] {
                Src::Word(word) => leaning += i16::from(word.small_immediate().is_some()),
                Src::Port(port) => leaning += port.file().map_or(0, |file| if file == File::B { 2 } else { -2 }),
                Src::Reg(other) if self.family(other.index()) != own => {
                    self.partners.push((self.family(other.index()) as u32, self.families[own].partner));
                    self.families[own].partner = self.partners.len() as u32 - 1;
                }
                _ => {}
            }
            self.families[own].leaning = self.families[own].leaning.saturating_add(leaning);
        }
    }

    fn of(&self, vreg: Vreg) -> &Cell {
        &self.cells[self.cell_of[vreg.index()].index()]
    }

    fn of_mut(&mut self, vreg: Vreg) -> &mut Cell {
        &mut self.cells[self.cell_of[vreg.index()].index()]
    }

    fn reset(&mut self, vreg: Vreg) -> &mut Cell {
        let family = self.family(vreg.index());
        (self.cell_of[vreg.index()], self.families[family].free_at) = (CellId::of(vreg), 0);
        self.cells[vreg.index()] = Cell::UNSEEN;
        &mut self.cells[vreg.index()]
    }

    /// Returns how many registers of each file are in use as the block starts.
    pub fn begin(&mut self, block: &Block<'_>, capacity: u8) -> Option<[usize; 2]> {
        self.touches.clear();
        (self.position, self.next_switch) = (0, usize::MAX);
        for &vreg in block.live_in.iter().chain(block.phis) {
            let home = self.settled[vreg.index()];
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
                Some(prior) => self.cell_of[dst.index()] = self.cell_of[prior.index()],
                None => _ = self.reset(dst),
            }
            self.of_mut(dst).needs_file_a |= inst.conversions.pack != Pack::None && !inst.conversions.pack.is_unorm();
        }
        for &vreg in block.live_out {
            let is_in_web = self.webs.web(vreg).is_some();
            let cell = self.of_mut(vreg);
            (cell.reads_left, cell.leaves, cell.is_pinned) = (cell.reads_left + 1, true, cell.is_pinned || is_in_web);
        }

        let mut live = [0; 2];
        for (position, &vreg) in block.live_in.iter().chain(block.phis).enumerate() {
            if position >= block.live_in.len() && self.has_reads_left(vreg) {
                let files = self.files_by_preference(CellId::of(vreg), live.map(|count| count as u8));
                let home =
                    Home::File(files.into_iter().min_by_key(|&file| {
                        (live[usize::from(file)] + usize::from(file == 0) + 1).max(capacity.into())
                    })?);
                self.set_home(CellId::of(vreg), home);
                self.settled[vreg.index()] = home;
            }
            if let (Home::File(file), true) = (self.of(vreg).home, self.has_reads_left(vreg)) {
                live[usize::from(file)] += 1;
            }
        }
        Some(live)
    }

    pub fn settle(&mut self, bundles: &[Bundle]) {
        for bundle in bundles {
            bundle.for_each_def(|vreg| self.settled[vreg.index()] = self.of(vreg).home);
        }
    }

    pub fn homes(&self) -> Paired {
        let home = |home: &Home| match *home {
            Home::File(file) => (None, file),
            Home::Fast(fast) => (Acc::new(fast.index()).map(Dest::Acc), 0),
        };
        let (homes, files) = self.settled.iter().map(home).unzip();
        Paired { homes, files, ..Paired::default() }
    }

    /// A new value, for the instruction in hand to read.
    pub fn temporary(&mut self, reads: u32, needs_file_a: bool) -> Vreg {
        let vreg = Vreg::new(self.cells.len());
        self.cell_of.push(CellId::of(vreg));
        self.cells.push(Cell { reads_left: reads, last_reader: self.position as u32, needs_file_a, ..Cell::UNSEEN });
        self.settled.push(Home::File(0));
        self.families.push(Family::UNSEEN);
        vreg
    }

    /// A name for what r4 will hold.
    pub fn name_in_r4(&mut self) -> Vreg {
        let name = self.temporary(0, false);
        *self.of_mut(name) = Cell { home: Home::Fast(Fast::R4), is_placed: true, is_pinned: true, ..Cell::UNSEEN };
        name
    }

    /// Lets the value be read under that name, from that bundle on.
    pub fn enter_r4(&mut self, value: Vreg, name: Vreg, from: usize) {
        self.of_mut(value).passage = Some(Passage { name, from: from as u32, until: END });
        self.of_mut(name).ready = from as u32;
    }

    pub fn leave_r4(&mut self, value: Vreg, last_bundle: usize) {
        self.of_mut(value).passage.iter_mut().for_each(|passage| passage.until = passage.until.min(last_bundle as u32));
    }

    /// The name to read, in the copy that takes the value out of r4.
    pub fn source_in_r4(&mut self, value: Vreg) -> Option<Vreg> {
        let name = self.of(value).passage?.name;
        self.of_mut(name).reads_left = END;
        Some(name)
    }

    pub fn has_reads_left(&self, vreg: Vreg) -> bool {
        self.of(vreg).reads_left > 0
    }

    /// Whether anything but the instruction reads the value.
    pub fn outlives(&self, vreg: Vreg, inst: &Inst) -> bool {
        self.of(vreg).reads_left as usize > inst.srcs.iter().filter(|src| src.reg() == Some(vreg)).count()
    }

    pub fn ready(&self, vreg: Vreg) -> usize {
        let cell = self.of(vreg);
        cell.passage.map_or(cell.ready - u32::from(cell.is_attribute), |passage| passage.from) as usize
    }

    pub fn arrives_at(&self, vreg: Vreg, time: usize) -> bool {
        self.of(vreg).is_attribute && self.of(vreg).born as usize == time
    }

    /// Whether it is a copy from a port or r4, and no read of it is to come.
    pub fn is_spent_copy(&self, vreg: Vreg) -> bool {
        let cell = self.of(vreg);
        (cell.is_attribute || cell.passage.is_some()) && cell.is_placed && cell.reads_left == 0
    }

    /// If a spent copy's readers all took the original, frees its register and gives its bundle.
    pub fn drop_unread_copy(&mut self, vreg: Vreg, timeline: &mut Timeline) -> Option<usize> {
        if self.bundles_of(self.cell_of[vreg.index()]).nth(1).is_some() {
            return None;
        }
        let cell = self.of_mut(vreg);
        cell.is_placed = false;
        timeline.vacate(cell.home, cell.born as usize, Some(cell.last_read as usize));
        Some(cell.born as usize)
    }

    /// An operand that is pinned where the instruction cannot read it.
    pub fn stuck_operand(&self, inst: &Inst) -> Option<usize> {
        let pinned = |operand: usize| {
            let vreg = inst.srcs[operand].reg()?;
            let cell = self.of(vreg);
            (cell.is_pinned && cell.is_placed && cell.passage.is_none()).then(|| (self.cell_of(vreg), cell.home))
        };
        match (pinned(0), pinned(1)) {
            (Some((first, home)), Some((second, other))) if first != second && home == other => Some(1),
            _ => None,
        }
    }

    /// The name under which that bundle can read the value.
    pub fn name_at(&self, vreg: Vreg, time: usize) -> Option<Vreg> {
        let cell = self.of(vreg);
        match cell.passage {
            Some(passage) if time as u32 <= passage.until => Some(passage.name),
            _ => (cell.is_placed && time as u32 >= cell.ready).then_some(vreg),
        }
    }

    pub fn writable_from(&self, dst: Vreg) -> usize {
        self.of(dst).last_read.max(self.families[self.family(dst.index())].free_at) as usize
    }

    pub fn cell_of(&self, name: Vreg) -> CellId {
        self.cell_of[name.index()]
    }

    pub fn home(&self, cell: CellId) -> Home {
        self.cells[cell.index()].home
    }

    /// Whether it may have a pack or an unpack of file A.
    pub fn is_converted(&self, cell: CellId) -> bool {
        self.cells[cell.index()].needs_file_a || self.cells[cell.index()].is_unpacked
    }

    pub fn bundles_of(&self, cell: CellId) -> impl Iterator<Item = usize> {
        let entry = |at: u32| self.touches.get(at as usize);
        core::iter::successors(entry(self.cells[cell.index()].touch), move |touch| entry(touch.1))
            .map(|touch| touch.0 as usize)
    }

    /// The bundle that writes the value, if that is all that has happened to it and one read is to come.
    pub fn only_write(&self, vreg: Vreg) -> Option<usize> {
        let cell = self.of(vreg);
        let is_untouched = self.bundles_of(self.cell_of[vreg.index()]).take(2).count() == 1;
        (cell.reads_left == 1 && is_untouched && !cell.is_pinned && cell.passage.is_none())
            .then_some(cell.born as usize)
    }

    /// For a value that turns out to need no register.
    pub fn forget(&mut self, vreg: Vreg, timeline: &mut Timeline) {
        let cell = self.of_mut(vreg);
        cell.reads_left = 0;
        timeline.release(cell.home, cell.born as usize);
    }

    pub fn hand(&self, inst: &Inst) -> Hand {
        let cell = |vreg: Option<Vreg>| vreg.map_or(CellId::NONE, |vreg| self.cell_of(vreg));
        let (used, written) =
            ([cell(inst.srcs[0].reg()), cell(inst.srcs[1].reg()), cell(inst.prior.reg())], cell(inst.dst.reg()));
        let is_new = self.cells.get(written.index()).is_some_and(|cell| !cell.is_placed);
        Hand { used, written, new: is_new.then_some(written) }
    }

    /// Returns the home that it had.
    pub fn set_home(&mut self, cell: CellId, home: Home) -> Home {
        core::mem::replace(&mut self.cells[cell.index()].home, home)
    }
}
