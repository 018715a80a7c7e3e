//! A summary of what a bundle asks of the ports and the units, whichever homes its values have.
//!
//! Each move of a value has its bundles checked again, which is far quicker on this than on their operations. The
//! bundle `x = a + 1; y = b * uniform` comes to: reads of the cells `a` and `b`, writes of `x` and `y`, file B's port
//! for the immediate, and either port for the uniform. So it works only if `a` and `b` are both in accumulators.

use super::cells::{CellId, Cells};
use crate::allocation::{Bundle, Operation, Read};
use qpuc_isa::v3d::Signals;
use qpuc_isa::vc4::{File, Input, Magic, Operand, Pack, Unpack};
use qpuc_mir::{Action, Dst, Machine};

/// In a list by file, the index for what can use the port of either.
const EITHER: usize = 2;
const READ_PORTS: i8 = 2;

#[derive(Clone, Copy)]
pub(super) struct CellRead {
    pub cell: CellId,
    pub unpack: Unpack,
    pub rotates: bool,
}

#[derive(Clone, Copy)]
pub(super) struct CellWrite {
    /// It is [`CellId::NONE`] in an unused entry.
    pub cell: CellId,
    /// The write is *packed*, that is, converted into some bytes of the register, in a way that only file A allows.
    pub needs_file_a: bool,
}

/// It is kept in step with the bundle's operations. Its signals are not included.
#[derive(Clone, Copy)]
pub(super) struct Traffic {
    reads: [CellRead; 4],
    read_count: u8,
    pub writes: [CellWrite; 2],
    /// By file: how many things other than cells need its port.
    pub other_reads: [u8; 3],
    pub other_writes: [u8; 3],
    /// One bit of a bundle chooses between packs and unpacks of file A, and those of the mul ALU's colours and r4. This
    /// says which of those two modes its packs need.
    pub pack_modes: [bool; 2],
    /// The bits of its small immediate.
    pub immediate: Option<u32>,
    /// A bit for each [`Input`].
    inputs: u16,
    /// How many accesses it makes to the TMU, the tile buffer, the special functions and the mutex, which allow one in
    /// all.
    unit_accesses: u8,
    /// How many things need the signal's field, as an immediate and a rotation do.
    signal_users: u8,
    packs: u8,
    writes_vpm: bool,
    /// How many times it sets up the VPM. It then cannot also access it, and no known program has two setups together.
    vpm_setups: u8,
    /// It writes a texture's coordinate, for which the TMU takes the bundle's word of the stream.
    takes_uniform: bool,
    /// It launches a direct read of memory, which may not share a bundle with an immediate.
    bars_immediate: bool,
}

impl Traffic {
    pub const NONE: Self = Self {
        reads: [CellRead { cell: CellId::NONE, unpack: Unpack::None, rotates: false }; 4],
        read_count: 0,
        writes: [CellWrite { cell: CellId::NONE, needs_file_a: false }; 2],
        other_reads: [0; 3],
        other_writes: [0; 3],
        pack_modes: [false; 2],
        immediate: None,
        inputs: 0,
        unit_accesses: 0,
        signal_users: 0,
        packs: 0,
        writes_vpm: false,
        vpm_setups: 0,
        takes_uniform: false,
        bars_immediate: false,
    };

    pub fn of(bundle: &Bundle, cells: &Cells<'_>) -> Self {
        let mut traffic = Self::NONE;
        bundle.each_operation().for_each(|operation| traffic.add(operation, cells));
        traffic
    }

    /// Adds what one more operation asks for.
    pub fn add(&mut self, operation: &Operation, cells: &Cells<'_>) {
        let (conversions, rotates) = (&operation.conversions, matches!(operation.action, Action::Rotate(_)));
        self.add_read(operation.reads[0], conversions.unpacks[0], rotates, cells);
        self.add_read(operation.reads[1], conversions.unpacks[1], rotates, cells);
        self.signal_users += u8::from(rotates);
        self.other_reads[File::B as usize] += u8::from(rotates);
        self.unit_accesses += u8::from(conversions.special.is_some());
        let mut needs_file_a = false;
        if conversions.pack != Pack::None {
            needs_file_a = !conversions.pack.is_unorm();
            self.pack_modes[usize::from(!needs_file_a)] = true;
            self.packs += 1;
        }
        match operation.dst {
            Dst::Reg(name) => self.writes = [self.writes[1], CellWrite { cell: cells.cell_of(name), needs_file_a }],
            Dst::Port(magic) => self.add_write(magic, operation),
            _ => {}
        }
    }

    #[inline(always)]
    fn add_read(&mut self, read: Read, unpack: Unpack, rotates: bool, cells: &Cells<'_>) {
        let bits = match read {
            Read::Value(name) => {
                self.reads[usize::from(self.read_count)] = CellRead { cell: cells.cell_of(name), unpack, rotates };
                self.read_count += 1;
                return;
            }
            Read::Port(Operand::Input(input)) => {
                self.other_reads[port(input.file())] += u8::from(!self.reads_input(input));
                self.unit_accesses += u8::from(input == Input::MutexAcquire);
                self.inputs |= 1 << input as u8;
                return;
            }
            Read::Immediate(small) => small.bits(),
            Read::Port(Operand::Imm(small)) => small.bits(),
            Read::None | Read::Port(_) => return,
        };
        let is_new = u8::from(self.immediate.replace(bits) != Some(bits));
        self.signal_users += is_new;
        self.other_reads[File::B as usize] += is_new;
    }

    fn add_write(&mut self, magic: Magic, operation: &Operation) {
        self.other_writes[port(magic.file())] += 1;
        match magic {
            Magic::Vpm => self.writes_vpm = true,
            Magic::VpmReadSetup | Magic::VpmWriteSetup => self.vpm_setups += 1,
            // Linux takes this only as a plain sum (K19).
            Magic::UniformPointer => self.signal_users += 1,
            _ => {
                let is_direct = magic.launches_lookup() && operation.is_direct_read();
                self.unit_accesses += 1;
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
        self.writes[0].cell == cell || self.writes[1].cell == cell
    }

    /// How many read ports are left once all but the cells have theirs.
    pub fn spare_read_ports(&self) -> i8 {
        READ_PORTS - self.other_reads.iter().sum::<u8>() as i8
    }

    /// Whether it keeps the limits that no choice of homes changes, such as one signal or immediate, and one access to
    /// a unit (H4, H5).
    #[inline]
    pub fn shares_units(&self, signals: Signals, machine: &Machine) -> bool {
        let unit_accesses = self.unit_accesses + u8::from(signals.intersects(Signals::LDTMU | Signals::LDTLB));
        let signal_users = self.signal_users + u8::from(!signals.is_empty());
        let ([reads_a, reads_b, _], [writes_a, writes_b, _]) = (self.other_reads, self.other_writes);
        let (reads_vpm, blocks_vpm) =
            (self.reads_input(Input::Vpm), (self.vpm_setups > 0) | signals.contains(Signals::LDTMU));
        // The bits of several counts, taken together, are at most 1 only if each count is.
        let all_counts = unit_accesses | signal_users | self.packs | reads_a | reads_b | writes_a | writes_b;
        all_counts | self.vpm_setups <= 1
            && !(blocks_vpm && (reads_vpm || self.writes_vpm))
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
