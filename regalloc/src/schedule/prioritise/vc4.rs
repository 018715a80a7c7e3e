//! The rough model of VC4, where a uniform is an operand and a special function has r4 to wait for.

use super::timetable::{ADD, Chain, MUL, PERIPHERAL, SIGNAL, UnitChoices};
use alloc::vec::Vec;
use qpuc_isa::v3d::Op;
use qpuc_isa::vc4::{Acc, Input, Magic, Pack};
use qpuc_mir::{Action, Inst, Src};

/// A special function's result comes this many bundles later than an ALU's (H2).
const SPECIAL_DELAY: u32 = 2;

// The units that only VC4 has.
/// The bundle's one word of the uniform stream.
const UNIFORM: u16 = 1 << 4;
const VPM_READ: u16 = 1 << 5;
const VPM_WRITE: u16 = 1 << 6;
/// Room for two operations. A move takes only one of these, and so leaves open which ALU it gets.
const OPERATIONS: [u16; 2] = [1 << 7, 1 << 8];

/// How much longer than one bundle the instruction's readers must wait. It is 0 for every instruction of V3D.
pub(super) fn extra_latency(inst: &Inst) -> u32 {
    // Two halves can be packed only in a register, which the next bundle cannot read (H1).
    if inst.conversions.special.is_some() { SPECIAL_DELAY } else { u32::from(inst.conversions.pack == Pack::HighHalf) }
}

/// The units that the instruction needs.
#[inline(never)]
pub(super) fn units(inst: &Inst) -> UnitChoices {
    let is_long = |src: &Src| matches!(src, Src::Word(word) if word.small_immediate().is_none());
    let written = match inst.port_written() {
        Some(Magic::Vpm) => VPM_WRITE,
        // A setup cannot be beside an access (H5).
        Some(magic) if magic.is_vpm() => VPM_READ | VPM_WRITE,
        None if inst.conversions.special.is_none() => 0,
        _ => PERIPHERAL,
    };
    let read = if inst.reads_port(Input::Vpm) { VPM_READ } else { 0 };
    let word = if inst.config.is_some() || inst.srcs.iter().any(is_long) { UNIFORM } else { 0 };
    let alu = match (inst.action, inst.vc4_alus()) {
        (Action::Switch { .. }, _) => return [0; 2],
        (Action::Signal(_), _) => return [SIGNAL | PERIPHERAL; 2],
        (_, [true, true]) => 0,
        (_, [true, false]) => ADD,
        (_, [false, _]) => MUL,
    };
    OPERATIONS.map(|room| room | alu | word | read | written)
}

/// Whether it goes before the others of its lead. Products are most often the bottleneck, and most need a port for a
/// uniform, so they get the first choice of ports and accumulators.
pub(super) fn wins_ties(inst: &Inst) -> bool {
    inst.is_plain() && inst.op() == Some(Op::Fmul) && inst.prior == Src::None
}

/// A vertex's outputs overwrite its inputs, and both go in the order of their rows. So the nth read of a block must come
/// before its nth write, but can follow the earlier ones.
#[derive(Default)]
pub(super) struct VpmOrder {
    unplaced_reads: usize,
    unplaced_writes: usize,
    /// By row, once the write is placed.
    write_leads: Vec<usize>,
}

impl VpmOrder {
    pub fn begin(&mut self, insts: &[Inst]) {
        self.unplaced_reads = insts.iter().filter(|inst| inst.reads_port(Input::Vpm)).count();
        self.unplaced_writes = insts.iter().filter(|inst| inst.port_written() == Some(Magic::Vpm)).count();
        self.write_leads.clear();
        self.write_leads.resize(self.unplaced_writes, 0);
    }

    /// For the last instruction that is still to be placed.
    pub fn least_lead(&self, inst: &Inst) -> usize {
        let row = inst.reads_port(Input::Vpm).then(|| self.unplaced_reads - 1);
        row.and_then(|row| self.write_leads.get(row)).map_or(0, |lead| lead + 1)
    }

    pub fn record(&mut self, inst: &Inst, lead: usize) {
        self.unplaced_reads -= usize::from(inst.reads_port(Input::Vpm));
        if inst.port_written() == Some(Magic::Vpm) {
            self.unplaced_writes -= 1;
            self.write_leads[self.unplaced_writes] = lead;
        }
    }
}

/// The set of chains that the instruction is in. A switch loses all state outside the files, so it is in every one.
#[inline(never)]
pub(super) fn chains(inst: &Inst) -> u8 {
    if matches!(inst.action, Action::Switch { .. }) {
        return Chain::Tmu.bit() | Chain::Varying.bit() | Chain::Stream.bit() | Chain::Flags.bit();
    }
    let mut chains = match inst.port_written() {
        Some(Magic::VpmReadSetup) => Chain::Varying.bit(),
        Some(magic) if magic.is_vpm() => Chain::Stream.bit(),
        Some(_) => Chain::Tmu.bit(),
        None => 0,
    };
    if matches!(inst.action, Action::Signal(_)) || inst.reads_port(Input::SampleMask) {
        chains |= Chain::Tmu.bit();
    }
    if inst.reads_port(Input::Varying) || inst.reads_port(Acc::R5) || inst.reads_port(Input::Vpm) {
        chains |= Chain::Varying.bit();
    }
    if inst.is_fence() {
        chains |= Chain::Stream.bit() | Chain::Varying.bit();
    }
    if inst.flags.sets_flags() || inst.reads_flags() {
        chains |= Chain::Flags.bit();
    }
    chains
}
