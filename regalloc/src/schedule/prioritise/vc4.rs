//! The rough model of VC4, where a uniform is an operand and a special function has r4 to wait for.

use super::timetable::{ADD, Chain, MUL, PERIPHERAL, SIGNAL, UNIFORM, UnitChoices};
use qpuc_isa::vc4::{Acc, Input, Magic};
use qpuc_mir::{Action, Inst, Src};

/// A special function's result comes this many bundles later than an ALU's (H2).
const SPECIAL_DELAY: u32 = 2;

/// How much longer than one bundle the instruction's readers must wait. It is 0 for every instruction of V3D.
pub(super) fn extra_latency(inst: &Inst) -> u32 {
    if inst.conversions.special.is_some() { SPECIAL_DELAY } else { 0 }
}

/// The units that the instruction needs.
#[inline(never)]
pub(super) fn units(inst: &Inst) -> UnitChoices {
    let is_long = |src: &Src| matches!(src, Src::Word(word) if word.small_immediate().is_none());
    let is_peripheral = inst.conversions.special.is_some() || inst.port_written().is_some_and(|magic| !magic.is_vpm());
    let fixed = if inst.config.is_some() || inst.srcs.iter().any(is_long) { UNIFORM } else { 0 }
        | if is_peripheral { PERIPHERAL } else { 0 };
    match (inst.action, inst.vc4_alus()) {
        (Action::Switch { .. }, _) => [0; 2],
        (Action::Signal(_), _) => [SIGNAL | PERIPHERAL; 2],
        (_, [true, true]) => [MUL | fixed, ADD | fixed],
        (_, [on_add, _]) => [if on_add { ADD } else { MUL } | fixed; 2],
    }
}

/// The set of chains that the instruction is in. A switch loses all state outside the files, so it is in every one.
#[inline(never)]
pub(super) fn chains(inst: &Inst) -> u8 {
    if matches!(inst.action, Action::Switch { .. }) {
        return Chain::Tmu.bit() | Chain::Varying.bit() | Chain::Stream.bit() | Chain::Flags.bit();
    }
    let mut chains = match inst.port_written().map(Magic::is_vpm) {
        Some(true) => Chain::Stream.bit(),
        Some(false) => Chain::Tmu.bit(),
        None => 0,
    };
    if matches!(inst.action, Action::Signal(_)) || inst.reads_port(Input::SampleMask) {
        chains |= Chain::Tmu.bit();
    }
    if inst.reads_port(Input::Varying) || inst.reads_port(Acc::R5) {
        chains |= Chain::Varying.bit();
    }
    if inst.reads_port(Input::Vpm) || inst.is_fence() {
        chains |= Chain::Stream.bit();
    }
    if inst.flags.sets_flags() || inst.reads_flags() {
        chains |= Chain::Flags.bit();
    }
    chains
}
