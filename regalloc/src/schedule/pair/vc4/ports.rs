//! Whether a bundle's ports can carry its values from where they live, and which values to move if they clash.

use super::Pairer;
use super::cells::{CellId, Hand, Moves};
use super::traffic::{CellRead, Traffic};
use crate::schedule::pair::timeline::{Fast, Home};
use qpuc_isa::vc4::{File, Unpack};

const FILE_A: Home = Home::File(File::A as u8);

/// Why a bundle does not work.
#[derive(Clone, Copy)]
struct Clash {
    /// One of these must leave its port, or its place.
    cells: [CellId; 2],
    /// Only an accumulator will do.
    is_too_fresh: bool,
}

impl Clash {
    /// No move helps.
    const HOPELESS: Self = Self::between(CellId::NONE, CellId::NONE);

    const fn between(first: CellId, second: CellId) -> Self {
        Self { cells: [first, second], is_too_fresh: false }
    }
}

impl Pairer<'_> {
    /// For a bundle that has changed otherwise than by gaining an operation. Says whether it still works.
    pub(super) fn survey(&mut self, time: usize) -> bool {
        let (bundle, _) = self.timeline.at(time);
        self.traffic[time] = Traffic::of(bundle, &self.cells);
        self.traffic[time].shares_units(bundle.signals, self.machine) && self.check(time).is_ok()
    }

    fn check(&self, time: usize) -> Result<(), Clash> {
        let traffic = &self.traffic[time];
        self.check_reads(traffic, self.traffic.get(time.wrapping_sub(1)).unwrap_or(&Traffic::NONE))?;
        self.check_writes(traffic)
    }

    #[inline(always)]
    fn check_reads(&self, traffic: &Traffic, previous: &Traffic) -> Result<(), Clash> {
        let (mut holders, mut spare) = ([CellId::NONE; 2], traffic.spare_read_ports());
        let mut converts = false;
        for &CellRead { cell, unpack, rotates } in traffic.reads() {
            converts |= unpack != Unpack::None;
            let Home::File(file) = self.cells.home(cell) else {
                converts |= rotates;
                continue;
            };
            if rotates || previous.writes_to(cell) {
                return Err(Clash { is_too_fresh: true, ..Clash::between(cell, CellId::NONE) });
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
            let is_r4 = home == Home::Fast(Fast::R4);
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
        for &(cell, needs_file_a) in traffic.writes.iter().filter(|write| write.0 != CellId::NONE) {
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

    /// Gives the result in hand, which the bundle's traffic has already, a home, and moves values until the bundle
    /// works. There are no moves if it fails.
    pub(super) fn find_homes(&mut self, hand: &Hand, time: usize, moves: &mut Moves) -> bool {
        if let Some(cell) = hand.new {
            let Some(home) = self.cells.first_home(cell, hand, time, &self.timeline) else { return false };
            self.cells.set_home(cell, home);
        }
        self.resolve(hand, time, moves)
    }

    #[inline(always)]
    fn resolve(&mut self, hand: &Hand, time: usize, moves: &mut Moves) -> bool {
        self.check(time).err().is_none_or(|clash| self.move_one(clash, hand, time, moves))
    }

    fn move_one(&mut self, clash: Clash, hand: &Hand, time: usize, moves: &mut Moves) -> bool {
        for cell in clash.cells {
            if cell == CellId::NONE || moves.is_full() || moves.iter().any(|&(moved, _)| moved == cell) {
                continue;
            }
            let homes: &[Option<File>] = &[Some(File::A), Some(File::B), None];
            for &home in &homes[if clash.is_too_fresh { 2 } else { 0 }..] {
                let Some(home) = self.cells.other_home(cell, home, hand, time, moves, &self.timeline) else { continue };
                moves.push((cell, self.cells.set_home(cell, home)));
                // An accumulator takes no port, so only a pack or an unpack can mind it.
                let still_works = matches!(home, Home::Fast(_)) && !self.cells.is_converted(cell)
                    || self.cells.bundles_of(cell).all(|other| other == time || self.check(other).is_ok());
                if still_works && self.resolve(hand, time, moves) {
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
