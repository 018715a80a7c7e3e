//! What a bundle asks of the ports and the units, whichever homes its values have.

use super::cells::{CellId, Cells};
use crate::allocation::{Bundle, Operation, Read};
use qpuc_isa::v3d::Signals;
use qpuc_isa::vc4::{File, Input, Magic, Operand, Pack, Unpack};
use qpuc_mir::{Action, Dst, Machine};

/// In a list by file, the place of what can come through either.
const EITHER: usize = 2;

#[derive(Clone, Copy)]
pub(super) struct CellRead {
    pub cell: CellId,
    pub unpack: Unpack,
    pub rotates: bool,
}

/// Each move of a value has its bundles tested again, which is far quicker on this than on their operations.
#[derive(Clone, Copy)]
pub(super) struct Traffic {
    reads: [CellRead; 4],
    read_count: u8,
    /// The cells written, and whether a pack needs each in file A.
    pub writes: [(CellId, bool); 2],
    /// By file: how many things other than cells need its port.
    pub other_reads: [u8; 3],
    pub other_writes: [u8; 3],
    /// A unorm pack needs one of the instruction's two modes, and any other pack the other.
    pub pack_modes: [bool; 2],
    pub immediate: Option<u32>,
    /// A bit for each [`Input`].
    inputs: u16,
    /// How many accesses it makes to the units that share one path, and how many things want the signal's field.
    coupled: u8,
    fields: u8,
    packs: u8,
    writes_vpm: bool,
    holds_vpm: bool,
    takes_uniform: bool,
    bars_immediate: bool,
}

impl Traffic {
    pub const NONE: Self = Self {
        reads: [CellRead { cell: CellId::NONE, unpack: Unpack::None, rotates: false }; 4],
        read_count: 0,
        writes: [(CellId::NONE, false); 2],
        other_reads: [0; 3],
        other_writes: [0; 3],
        pack_modes: [false; 2],
        immediate: None,
        inputs: 0,
        coupled: 0,
        fields: 0,
        packs: 0,
        writes_vpm: false,
        holds_vpm: false,
        takes_uniform: false,
        bars_immediate: false,
    };

    pub fn of(bundle: &Bundle, cells: &Cells<'_>) -> Self {
        let mut traffic = Self::NONE;
        bundle.each_operation().for_each(|operation| traffic.add(operation, cells));
        traffic
    }

    pub fn add(&mut self, operation: &Operation, cells: &Cells<'_>) {
        let (conversions, rotates) = (&operation.conversions, matches!(operation.action, Action::Rotate(_)));
        self.add_read(operation.reads[0], conversions.unpacks[0], rotates, cells);
        self.add_read(operation.reads[1], conversions.unpacks[1], rotates, cells);
        self.fields += u8::from(rotates);
        self.other_reads[File::B as usize] += u8::from(rotates);
        self.coupled += u8::from(conversions.special.is_some());
        let mut needs_file_a = false;
        if conversions.pack != Pack::None {
            needs_file_a = !conversions.pack.is_unorm();
            self.pack_modes[usize::from(!needs_file_a)] = true;
            self.packs += 1;
        }
        match operation.dst {
            Dst::Reg(name) => self.writes = [self.writes[1], (cells.cell_of(name), needs_file_a)],
            Dst::Port(magic) => self.add_write(magic, operation),
            _ => {}
        }
    }

    #[inline(always)]
    fn add_read(&mut self, read: Read, unpack: Unpack, rotates: bool, cells: &Cells<'_>) {
        let bits = match read {
            Read::Value(name) => {
                self.reads[usize::from(self.read_count)] = CellRead { cell: cells.cell_of(name), unpack, rotates };
                return self.read_count += 1;
            }
            Read::Port(Operand::Input(input)) => {
                self.other_reads[port(input.file())] += u8::from(!self.reads_input(input));
                self.coupled += u8::from(input == Input::MutexAcquire);
                return self.inputs |= 1 << input as u8;
            }
            Read::Immediate(small) => small.bits(),
            Read::Port(Operand::Imm(small)) => small.bits(),
            Read::None | Read::Port(_) => return,
        };
        let is_new = u8::from(self.immediate.replace(bits) != Some(bits));
        self.fields += is_new;
        self.other_reads[File::B as usize] += is_new;
    }

    fn add_write(&mut self, magic: Magic, operation: &Operation) {
        self.other_writes[port(magic.file())] += 1;
        match magic {
            Magic::Vpm => self.writes_vpm = true,
            Magic::VpmReadSetup | Magic::VpmWriteSetup => self.holds_vpm = true,
            // Linux takes this only as a plain sum (K19).
            Magic::UniformPointer => self.fields += 1,
            _ => {
                let is_direct = magic.launches_lookup() && operation.is_direct_read();
                self.coupled += 1;
                self.bars_immediate |= is_direct;
                self.takes_uniform |= magic.tmu().is_some() && !is_direct;
            }
        }
    }

    pub fn reads(&self) -> &[CellRead] {
        &self.reads[..self.read_count.into()]
    }

    fn reads_input(&self, input: Input) -> bool {
        self.inputs >> input as u8 & 1 != 0
    }

    pub fn writes_to(&self, cell: CellId) -> bool {
        self.writes[0].0 == cell || self.writes[1].0 == cell
    }

    /// How many read ports are left once all but the cells have theirs.
    pub fn spare_read_ports(&self) -> i8 {
        2 - self.other_reads.iter().sum::<u8>() as i8
    }

    /// The limits that no choice of registers changes: one signal or immediate, and one access to a unit (H4, H5).
    #[inline]
    pub fn shares_units(&self, signals: Signals, machine: &Machine) -> bool {
        let coupled = self.coupled + u8::from(signals.intersects(Signals::LDTMU | Signals::LDTLB));
        let fields = self.fields + u8::from(!signals.is_empty());
        let ([reads_a, reads_b, _], [writes_a, writes_b, _]) = (self.other_reads, self.other_writes);
        let (reads_vpm, holds_vpm) = (self.reads_input(Input::Vpm), self.holds_vpm | signals.contains(Signals::LDTMU));
        coupled | fields | self.packs | reads_a | reads_b | writes_a | writes_b <= 1
            && !(holds_vpm && (reads_vpm || self.writes_vpm))
            && (machine.board_tested || !(reads_vpm && self.writes_vpm))
            && !(self.takes_uniform && self.reads_input(Input::Uniform))
            && !(self.bars_immediate && self.takes_immediate_port())
    }

    fn takes_immediate_port(&self) -> bool {
        self.immediate.is_some() || self.reads().iter().any(|read| read.rotates)
    }
}

fn port(file: Option<File>) -> usize {
    file.map_or(EITHER, |file| file as usize)
}
