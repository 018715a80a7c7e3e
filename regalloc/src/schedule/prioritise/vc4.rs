//! The rough model of VC4, where a uniform is an operand and a special function has r4 to wait for.

use super::{ADD, Chain, MUL, PERIPHERAL, SIGNAL};
use qpuc_isa::vc4::{Acc, Input, Magic};
use qpuc_mir::{Action, Inst, Src};

/// The bundle's one word of the stream.
const UNIFORM: u8 = 16;

pub(super) fn extra_latency(inst: &Inst) -> u32 {
    if inst.conversions.special.is_some() { 2 } else { 0 }
}

/// Two sets of units, either of which will do.
#[inline(never)]
pub(super) fn units(inst: &Inst) -> [u8; 2] {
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

#[inline(never)]
pub(super) fn chains(inst: &Inst) -> u8 {
    let is_switch = matches!(inst.action, Action::Switch { .. });
    let writes_vpm = inst.port_written().map(Magic::is_vpm);
    let members = [
        (
            Chain::Tmu,
            matches!(inst.action, Action::Signal(_)) || writes_vpm == Some(false) || inst.reads_port(Input::SampleMask),
        ),
        (Chain::Varying, inst.reads_port(Input::Varying) || inst.reads_port(Acc::R5)),
        (Chain::Stream, writes_vpm == Some(true) || inst.reads_port(Input::Vpm) || inst.is_fence()),
        (Chain::Flags, inst.flags.sets_flags() || inst.reads_flags()),
    ];
    members.into_iter().fold(0, |set, (chain, is_member)| set | u8::from(is_member || is_switch) << chain as u8)
}
