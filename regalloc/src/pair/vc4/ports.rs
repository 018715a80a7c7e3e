//! Whether a bundle works as it stands, and which values to move if its ports clash.

use super::Pairer;
use super::cells::{CellId, Moves};
use crate::allocation::{Operation, Read};
use crate::pair::timeline::{Fast, Home};
use arrayvec::ArrayVec;
use qpuc_isa::v3d::Signals;
use qpuc_isa::vc4::{File, Input, Magic, Operand, Pack, Unpack};
use qpuc_mir::{Action, Dst, Inst};

const FILE_A: Home = Home::File(File::A as u8);

/// Why a bundle does not work.
#[derive(Clone, Copy)]
pub(super) enum Clash {
    /// One of these must leave its port, or its place.
    Ports([Option<CellId>; 2]),
    /// Only an accumulator will do for this one.
    NeedsAccumulator(CellId),
}

/// No move helps.
const HOPELESS: Clash = Clash::Ports([None; 2]);

pub(super) fn immediate(read: Read) -> Option<u32> {
    match read {
        Read::Immediate(small) => Some(small.bits()),
        Read::Port(Operand::Imm(small)) => Some(small.bits()),
        _ => None,
    }
}

/// What has a port.
#[derive(Clone, Copy, PartialEq)]
enum User {
    Cell(CellId, Unpack),
    Other(Option<Operand>),
}

/// The two files' read ports, or their write ports.
#[derive(Default)]
struct Ports([Option<User>; 2]);

impl Ports {
    fn claim(&mut self, file: usize, user: User) -> Result<(), Clash> {
        let holder = *self.0[file].get_or_insert(user);
        if holder == user { Ok(()) } else { Err(between([Some(user), Some(holder)])) }
    }
}

fn between([first, second]: [Option<User>; 2]) -> Clash {
    let cell = |user| if let Some(User::Cell(cell, _)) = user { Some(cell) } else { None };
    Clash::Ports([cell(first), cell(second)])
}

fn blame(is_fine: bool, cell: CellId) -> Result<(), Clash> {
    if is_fine { Ok(()) } else { Err(Clash::Ports([Some(cell), None])) }
}

impl Pairer<'_> {
    /// The limits that no choice of registers changes: one signal or immediate, and one access to a unit (H4, H5).
    pub(super) fn shares_units(&self, time: usize) -> bool {
        let (bundle, _) = self.timeline.at(time);
        let is_load = bundle.signals.intersects(Signals::LDTMU | Signals::LDTLB);
        let (mut coupled, mut packs, mut fields) = (u8::from(is_load), 0, u8::from(!bundle.signals.is_empty()));
        let (mut reads_vpm, mut writes_vpm, mut holds_vpm) = (false, false, bundle.signals.contains(Signals::LDTMU));
        let (mut small, mut reads_uniform, mut takes_uniform, mut bars_immediate) = (None, false, false, false);
        for operation in bundle.each_operation() {
            let has_uniform = operation.reads.contains(&Read::Port(Operand::UNIFORM));
            for bits in operation.reads.into_iter().filter_map(immediate) {
                fields += u8::from(small.replace(bits) != Some(bits));
            }
            reads_uniform |= has_uniform;
            coupled += u8::from(operation.reads.contains(&Read::Port(Input::MutexAcquire.into())));
            reads_vpm |= operation.reads.contains(&Read::Port(Input::Vpm.into()));
            packs += u8::from(operation.conversions.pack != Pack::None);
            fields += u8::from(matches!(operation.action, Action::Rotate(_)));
            coupled += u8::from(operation.conversions.special.is_some());
            match operation.dst {
                Dst::Port(Magic::Vpm) => writes_vpm = true,
                Dst::Port(Magic::VpmReadSetup | Magic::VpmWriteSetup) => holds_vpm = true,
                // Linux takes this only as a plain sum (K19).
                Dst::Port(Magic::UniformPointer) => fields += 1,
                Dst::Port(magic) => {
                    let is_direct = magic.launches_lookup() && operation.is_direct_read();
                    coupled += 1;
                    bars_immediate |= is_direct;
                    takes_uniform |= magic.tmu().is_some() && !is_direct;
                }
                _ => {}
            }
        }
        let rotates = bundle.each_operation().any(|operation| matches!(operation.action, Action::Rotate(_)));
        coupled.max(packs).max(fields) <= 1
            && !(holds_vpm && (reads_vpm || writes_vpm))
            && (self.machine.board_tested || !(reads_vpm && writes_vpm))
            && !(takes_uniform && reads_uniform)
            && !(bars_immediate && (small.is_some() || rotates))
    }

    pub(super) fn clash(&self, time: usize) -> Option<Clash> {
        self.check_reads(time).and_then(|()| self.check_writes(time)).err()
    }

    fn check_reads(&self, time: usize) -> Result<(), Clash> {
        let (bundle, _) = self.timeline.at(time);
        let mut ports = Ports::default();
        let mut either_port = ArrayVec::<Operand, 4>::new();
        // An unpack of r4 and a unorm pack need one mode, and the other unpacks and packs need the other.
        let mut modes = [false; 2];
        let mut r4_unpack = None;
        for operation in bundle.each_operation() {
            let (rotates, pack) = (matches!(operation.action, Action::Rotate(_)), operation.conversions.pack);
            modes[usize::from(pack.is_unorm())] |= pack != Pack::None;
            if rotates {
                ports.claim(File::B as usize, User::Other(None))?;
            }
            for operand in 0..2 {
                let unpack = operation.conversions.unpacks[operand];
                match operation.reads[operand] {
                    Read::None => {}
                    Read::Immediate(_) | Read::Port(Operand::Imm(_)) => {
                        ports.claim(File::B as usize, User::Other(None))?
                    }
                    Read::Port(operand) => match (operand, operand.file()) {
                        (_, Some(file)) => ports.claim(file as usize, User::Other(Some(operand)))?,
                        (Operand::Input(_), _) if !either_port.contains(&operand) => either_port.push(operand),
                        _ => {}
                    },
                    Read::Value(name) => {
                        let (cell, home) = self.cells.place_of(name);
                        let is_fresh = || time > 0 && self.cells.is_written_by(cell, self.timeline.at(time - 1).0);
                        let is_r4 = home == Home::Fast(Fast::R4);
                        modes[usize::from(is_r4)] |= unpack != Unpack::None;
                        blame(unpack == Unpack::None || is_r4 || home == FILE_A, cell)?;
                        match home {
                            Home::File(_) if rotates || is_fresh() => return Err(Clash::NeedsAccumulator(cell)),
                            Home::File(file) => ports.claim(file.into(), User::Cell(cell, unpack))?,
                            _ if is_r4 && (rotates || *r4_unpack.get_or_insert(unpack) != unpack) => {
                                return Err(HOPELESS);
                            }
                            _ if rotates && is_fresh() => return Err(HOPELESS),
                            _ => {}
                        }
                    }
                }
            }
        }
        if modes == [true; 2] {
            return Err(HOPELESS);
        }
        let taken = usize::from(ports.0[0].is_some()) + usize::from(ports.0[1].is_some());
        if taken + either_port.len() > 2 { Err(between(ports.0)) } else { Ok(()) }
    }

    fn check_writes(&self, time: usize) -> Result<(), Clash> {
        let mut ports = Ports::default();
        for Operation { dst, conversions, .. } in self.timeline.at(time).0.each_operation() {
            match *dst {
                Dst::Port(magic) => {
                    magic.file().map_or(Ok(()), |file| ports.claim(file as usize, User::Other(None)))?
                }
                Dst::Reg(name) => {
                    let (cell, home) = self.cells.place_of(name);
                    blame(conversions.pack == Pack::None || conversions.pack.is_unorm() || home == FILE_A, cell)?;
                    if let Home::File(file) = home {
                        ports.claim(file.into(), User::Cell(cell, Unpack::None))?;
                    }
                }
                _ => {}
            }
        }
        Ok(())
    }

    /// Gives the result of `inst`, which is in the bundle already, a home, and moves values until the bundle works.
    pub(super) fn find_homes(&mut self, inst: &Inst, time: usize) -> Option<Moves> {
        let mut moves = Moves::new();
        if let Some(cell) = self.cells.new_cell(inst) {
            let home = self.cells.first_home(cell, inst, time, &self.timeline)?;
            self.cells.set_home(cell, home);
        }
        self.resolve(inst, time, &mut moves).then_some(moves)
    }

    fn resolve(&mut self, inst: &Inst, time: usize, moves: &mut Moves) -> bool {
        let (cells, may_be_in_file) = match self.clash(time) {
            None => return true,
            Some(Clash::Ports(cells)) => (cells, true),
            Some(Clash::NeedsAccumulator(cell)) => ([Some(cell), None], false),
        };
        for cell in cells.into_iter().flatten() {
            if moves.is_full() || moves.iter().any(|&(moved, _)| moved == cell) {
                continue;
            }
            for home in [Some(File::A), Some(File::B), None].into_iter().skip(if may_be_in_file { 0 } else { 2 }) {
                let Some(home) = self.cells.other_home(cell, home, inst, time, moves, &self.timeline) else { continue };
                moves.push((cell, self.cells.set_home(cell, home)));
                // An accumulator takes no port, so only a pack or an unpack can mind it.
                let still_works = matches!(home, Home::Fast(_)) && !self.cells.is_converted(cell)
                    || self.cells.bundles_of(cell).all(|other| other == time || self.clash(other).is_none());
                if still_works && self.resolve(inst, time, moves) {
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
