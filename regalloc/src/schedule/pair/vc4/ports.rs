//! Whether a bundle's ports can carry its values from where they live, and which values to move if they clash.
//!
//! A check names the one or two cells at fault. The search tries each in file A, in file B and in an accumulator, and
//! checks again, depth first, for as many moves as [`Moves`] holds. Say that `v` and `w` are both in file A:
//!
//! ```text
//! 0   w = u + u      with u in file B
//! 1   ...
//! 2   x = v + w      clashes: two reads of file A
//! ```
//!
//! `w` is tried in file B. That has a register free over its life, bundle 0 can write there, and bundle 2 now works, so
//! the move stands. If the other operation of bundle 0 wrote file B too, `w` would try an accumulator, and then `v`
//! would have its turn.
//!
//! **Invariant.** A move stands only if every other bundle that reads or writes the cell still works. A search that
//! fails leaves every cell that had a home where it was.

use super::Pairer;
use super::cells::{CellId, InstCells, Moves};
use super::traffic::{CellRead, CellWrite, Traffic};
use crate::schedule::pair::timeline::{Home, Volatile};
use qpuc_isa::vc4::{File, Unpack};

const FILE_A: Home = Home::File(File::A as u8);

/// Why a bundle does not work.
#[derive(Clone, Copy)]
struct Clash {
    /// Moving one of these may help. Either can be [`CellId::NONE`].
    cells: [CellId; 2],
    /// The other file would be no better, as the cell is rotated or was written in the bundle before.
    needs_accumulator: bool,
}

impl Clash {
    /// No move helps.
    const HOPELESS: Self = Self::between(CellId::NONE, CellId::NONE);

    const fn between(first: CellId, second: CellId) -> Self {
        Self { cells: [first, second], needs_accumulator: false }
    }
}

impl Pairer<'_> {
    /// Brings the traffic up to date for a bundle that has been edited, and says whether the bundle still works.
    pub(super) fn recheck(&mut self, time: usize) -> bool {
        let (bundle, _) = self.timeline.at(time);
        self.traffic[time] = Traffic::of(bundle, &self.cells);
        self.bundle_works(time)
    }

    pub(super) fn bundle_works(&self, time: usize) -> bool {
        let (bundle, _) = self.timeline.at(time);
        self.traffic[time].shares_units(bundle.signals, self.machine) && self.check(time).is_ok()
    }

    /// Checks the bundle's ports against the present homes of its cells.
    fn check(&self, time: usize) -> Result<(), Clash> {
        let traffic = &self.traffic[time];
        self.check_reads(traffic, self.traffic.get(time.wrapping_sub(1)).unwrap_or(&Traffic::NONE))?;
        self.check_writes(traffic)
    }

    #[inline(always)]
    fn check_reads(&self, traffic: &Traffic, previous: &Traffic) -> Result<(), Clash> {
        // The cell that has each file's read port, and how many ports nothing has yet.
        let (mut holders, mut spare) = ([CellId::NONE; 2], traffic.spare_read_ports());
        let mut converts = false;
        for &CellRead { cell, unpack, rotates } in traffic.reads() {
            converts |= unpack != Unpack::None;
            let Home::File(file) = self.cells.home(cell) else {
                converts |= rotates;
                continue;
            };
            if rotates || previous.writes_to(cell) {
                return Err(Clash { needs_accumulator: true, ..Clash::between(cell, CellId::NONE) });
            }
            let file = usize::from(file & 1);
            if holders[file] != cell {
                if holders[file] != CellId::NONE || traffic.other_reads[file] > 0 {
                    return Err(Clash::between(cell, holders[file]));
                }
                (holders[file], spare) = (cell, spare - 1);
            }
        }
        if converts {
            self.check_conversions(traffic, previous)?;
        }
        if spare < 0 { Err(Clash::between(holders[0], holders[1])) } else { Ok(()) }
    }

    /// Only file A and r4 can be unpacked, one of them in one way. A rotation reads neither r4 nor a fresh value.
    #[inline(never)]
    fn check_conversions(&self, traffic: &Traffic, previous: &Traffic) -> Result<(), Clash> {
        let (mut modes, mut unpacks) = (traffic.pack_modes, [None; 2]);
        for &CellRead { cell, unpack, rotates } in traffic.reads() {
            let home = self.cells.home(cell);
            let is_r4 = home == Home::Volatile(Volatile::R4);
            let agrees = match is_r4 || home == FILE_A {
                true => *unpacks[usize::from(is_r4)].get_or_insert(unpack) == unpack,
                false => unpack == Unpack::None,
            };
            if !agrees {
                return Err(if is_r4 { Clash::HOPELESS } else { Clash::between(cell, CellId::NONE) });
            }
            // An unpack of r4 needs the mode of a unorm pack.
            modes[usize::from(is_r4)] |= unpack != Unpack::None;
            if rotates && (is_r4 || previous.writes_to(cell)) {
                return Err(Clash::HOPELESS);
            }
        }
        if modes == [true; 2] { Err(Clash::HOPELESS) } else { Ok(()) }
    }

    #[inline(always)]
    fn check_writes(&self, traffic: &Traffic) -> Result<(), Clash> {
        let mut holders = [CellId::NONE; 2];
        for CellWrite { cell, needs_file_a } in traffic.writes {
            if cell == CellId::NONE {
                continue;
            }
            let home = self.cells.home(cell);
            if needs_file_a && home != FILE_A {
                return Err(Clash::between(cell, CellId::NONE));
            }
            let Home::File(file) = home else { continue };
            let file = usize::from(file & 1);
            if ![cell, CellId::NONE].contains(&holders[file]) || traffic.other_writes[file] > 0 {
                return Err(Clash::between(cell, holders[file]));
            }
            holders[file] = cell;
        }
        Ok(())
    }

    /// Gives the instruction's result a home, and moves cells until the bundle works. The bundle's traffic must include
    /// the instruction already. `moves` is left empty if that fails.
    pub(super) fn find_homes(&mut self, inst_cells: &InstCells, time: usize, moves: &mut Moves) -> bool {
        if let Some(cell) = inst_cells.new {
            let Some(home) = self.cells.first_home(cell, inst_cells, time, &self.timeline) else { return false };
            self.cells.set_home(cell, home);
        }
        self.resolve(inst_cells, time, moves)
    }

    #[inline(always)]
    fn resolve(&mut self, inst_cells: &InstCells, time: usize, moves: &mut Moves) -> bool {
        match self.check(time) {
            Ok(()) => true,
            Err(clash) => self.move_one(clash, inst_cells, time, moves),
        }
    }

    /// Tries each move that might settle the clash, and keeps the first from which the whole bundle can be made to
    /// work.
    fn move_one(&mut self, clash: Clash, inst_cells: &InstCells, time: usize, moves: &mut Moves) -> bool {
        for cell in clash.cells {
            if cell == CellId::NONE || moves.is_full() || moves.iter().any(|&(moved, _)| moved == cell) {
                continue;
            }
            // `None` asks for an accumulator.
            let files: &[Option<File>] =
                if clash.needs_accumulator { &[None] } else { &[Some(File::A), Some(File::B), None] };
            for &file in files {
                let Some(home) = self.cells.other_home(cell, file, inst_cells, time, moves, &self.timeline) else {
                    continue;
                };
                moves.push((cell, self.cells.set_home(cell, home)));
                // An accumulator takes no port, so only a pack or an unpack can mind it.
                let still_works = matches!(home, Home::Volatile(_)) && !self.cells.is_converted(cell)
                    || self.cells.bundles_of(cell).all(|other| other == time || self.check(other).is_ok());
                if still_works && self.resolve(inst_cells, time, moves) {
                    return true;
                }
                if let Some((cell, before)) = moves.pop() {
                    self.cells.set_home(cell, before);
                }
            }
        }
        false
    }
}
