//! What the backend needs to know of a chip, as data.
//!
//! A chip is one row of facts, and shared code asks for the fact that it depends on. Where the families differ in kind,
//! a pass has a type for each and matches on [`Machine::family`] to choose. No fact stands in for the family.

use crate::{Function, Group, Inst};
use qpuc_isa::Family;
use qpuc_isa::v3d::{Acc, Dest, Version};

/// How many threads share a QPU, and so its registers and TMU queues.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Threads {
    One = 1,
    Two = 2,
    Four = 4,
}

#[derive(Clone, Copy, Debug)]
pub struct Machine {
    pub family: Family,
    /// The two ways in which a program can run. A lone thread never switches.
    pub most_threads: Threads,
    pub fewest_threads: Threads,
    /// What the threads of a QPU share out: registers, and entries of the TMU's queues.
    registers: u8,
    queue_entries: usize,
    /// Values that find no register can wait in memory.
    pub can_spill: bool,
    /// Flag A survives a branch and a thread switch, and there is a flag B, which survives only a branch (TS6).
    pub keeps_flags: bool,
    /// A switch may follow a tile access.
    pub switches_after_tile: bool,
    /// Accumulators that hold any value, from r0 up.
    pub accumulators: u8,
    /// Distinct registers and immediates that one instruction can read.
    pub read_ports: usize,
    /// Both ALUs' operands may name an instruction's one immediate.
    pub shares_immediate: bool,
    /// The lowest register that may hold a value. Those below it take the implicit loads.
    pub first_register: u8,
    /// A bit for each register that the next thread's launch writes during the last three instructions (END3, END5,
    /// H13).
    pub launch_registers: u64,
    /// The last three instructions may write no register (END2).
    pub quiet_end: bool,
    /// Every varying is read before the first switch, and on V3D none in either delay slot (VA5, VA8).
    pub varyings_before_switch: bool,
    /// A switch's delay slots may hold special functions (TS8).
    pub sfu_in_switch_slots: bool,
    /// Features that no production driver uses, but a test on real boards does, may be used.
    pub board_tested: bool,
}

impl Machine {
    pub const V3D42: Self = Self {
        family: Family::V3d(Version::V42),
        most_threads: Threads::Four,
        fewest_threads: Threads::Two,
        registers: 128,
        queue_entries: 16,
        can_spill: true,
        keeps_flags: true,
        switches_after_tile: true,
        accumulators: 5,
        read_ports: 2,
        shares_immediate: true,
        first_register: 0,
        launch_registers: 0b111,
        quiet_end: true,
        varyings_before_switch: true,
        sfu_in_switch_slots: true,
        board_tested: true,
    };

    pub const V3D71: Self = Self {
        family: Family::V3d(Version::V71),
        accumulators: 0,
        read_ports: 4,
        shares_immediate: false,
        first_register: 1,
        launch_registers: 0b1110,
        quiet_end: false,
        varyings_before_switch: false,
        sfu_in_switch_slots: false,
        ..Self::V3D42
    };

    pub const VC4: Self = Self {
        family: Family::Vc4,
        most_threads: Threads::Two,
        fewest_threads: Threads::One,
        registers: 64,
        queue_entries: 8,
        can_spill: false,
        keeps_flags: false,
        switches_after_tile: false,
        accumulators: 4,
        launch_registers: 0b11 << 28,
        quiet_end: false,
        ..Self::V3D42
    };

    pub const fn of(family: Family) -> Self {
        match family {
            Family::V3d(Version::V42) => Self::V3D42,
            Family::V3d(Version::V71) => Self::V3D71,
            Family::Vc4 => Self::VC4,
        }
    }

    #[must_use]
    pub const fn with_board_tested(self, board_tested: bool) -> Self {
        Self { board_tested, ..self }
    }

    pub const fn registers(&self, threads: Threads) -> u8 {
        self.registers / threads as u8
    }

    /// How many values the register file can hold.
    pub const fn capacity(&self, threads: Threads) -> u8 {
        self.registers(threads) - self.first_register
    }

    /// The most entries that a thread's unread lookups may take. On V3D it is also the most writes in one (TM1).
    pub const fn queue_depth(&self, threads: Threads) -> usize {
        self.queue_entries / threads as usize
    }

    /// On V3D a lookup takes an entry for each result word (TM2). On VC4 it takes one for each write (H24), and no
    /// fewer than two, as half as many lookups fit (H25).
    #[inline]
    pub fn queue_entries(&self, function: &Function, lookup: &Group) -> usize {
        match self.family {
            Family::V3d(_) => function.result_words(lookup),
            Family::Vc4 => function.insts_of(lookup).iter().filter_map(Inst::port_written).count().max(2),
        }
    }

    /// Where `ldunif` and a varying's constant term land. Nothing stays there across a switch or out of a block.
    pub const fn implicit(&self) -> Dest {
        match self.family {
            Family::V3d(version) => version.implicit_dest(),
            Family::Vc4 => Dest::Acc(Acc::R5),
        }
    }
}
