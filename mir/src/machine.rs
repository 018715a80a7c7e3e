//! What the backend needs to know of a chip, as data.

use qpuc_isa::v3d::{Dest, Version};

/// How many threads share a QPU, and so its registers and TMU queues.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Threads {
    Two = 2,
    Four = 4,
}

impl Threads {
    pub const fn registers(self) -> u8 {
        128 / self as u8
    }

    /// The most register writes in one lookup (TM1), and the most unread result words (TM2).
    pub const fn queue_depth(self) -> usize {
        16 / self as usize
    }
}

#[derive(Clone, Copy, Debug)]
pub struct Machine {
    pub version: Version,
    /// Accumulators that hold any value, from r0 up.
    pub accumulators: u8,
    /// Distinct registers and immediates that one instruction can read.
    pub read_ports: usize,
    /// Both ALUs' operands may name an instruction's one immediate.
    pub shares_immediate: bool,
    /// The lowest register that may hold a value. Those below it take the implicit loads.
    pub first_register: u8,
    /// Registers below this take the next thread's payload during the last three instructions (END3, END5).
    pub payload_registers: u8,
    /// The last three instructions may write no register (END2).
    pub quiet_end: bool,
    /// Every varying is read before the first switch, and none in either delay slot (VA5, VA8).
    pub varyings_before_switch: bool,
    /// A switch's delay slots may hold special functions (TS8).
    pub sfu_in_switch_slots: bool,
    /// Features that no production driver uses, but a test on real boards does, may be used.
    pub board_tested: bool,
}

impl Machine {
    pub const fn new(version: Version, board_tested: bool) -> Self {
        match version {
            Version::V42 => Self {
                version,
                accumulators: 5,
                read_ports: 2,
                shares_immediate: true,
                first_register: 0,
                payload_registers: 3,
                quiet_end: true,
                varyings_before_switch: true,
                sfu_in_switch_slots: true,
                board_tested,
            },
            Version::V71 => Self {
                version,
                accumulators: 0,
                read_ports: 4,
                shares_immediate: false,
                first_register: 1,
                payload_registers: 4,
                quiet_end: false,
                varyings_before_switch: false,
                sfu_in_switch_slots: false,
                board_tested,
            },
        }
    }

    /// How many values the register file can hold.
    pub const fn capacity(&self, threads: Threads) -> u8 {
        threads.registers() - self.first_register
    }

    /// Where `ldunif` and a varying's constant term land. Nothing stays there across a switch or out of a block.
    pub const fn implicit(&self) -> Dest {
        self.version.implicit_dest()
    }
}
