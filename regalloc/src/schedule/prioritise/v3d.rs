//! The rough model of V3D, where an immediate or the load of a uniform takes a bundle's signal field.

use super::timetable::{ADD, Chain, MUL, PERIPHERAL, SIGNAL, UnitChoices};
use crate::schedule::tables::cache_index;
use qpuc_isa::v3d::{Alu, Magic, Op, Peripheral, Signals, Version};
use qpuc_mir::{Action, Dst, Inst, Src, UniformWord};

const RECENT_WORDS: usize = 16;

/// A cache of the uniforms that were read lately. Pairing will probably load each only once.
pub(super) type RecentWords = [Option<UniformWord>; RECENT_WORDS];

/// The units that the instruction needs, and how many uniforms must be loaded before it.
#[inline]
pub(super) fn units(
    inst: &Inst,
    peripheral: Option<Peripheral>,
    version: Version,
    recent: &mut RecentWords,
) -> (UnitChoices, usize) {
    let (mut fixed, mut loads) = (0, 0);
    for src in inst.srcs {
        match src {
            Src::Word(word) if word.small_immediate().is_some() => fixed = SIGNAL,
            Src::Word(word @ (UniformWord::Constant(bits) | UniformWord::Driver(bits))) => {
                loads += usize::from(recent[cache_index::<RECENT_WORDS>(bits)].replace(word) != Some(word));
            }
            _ => {}
        }
    }
    // A VPM store ends each chain of arithmetic. If stores queued, chains would rank by row and not by length.
    if peripheral == Some(Peripheral::VpmStore) {
        return ([0, 0], loads);
    }
    if peripheral.is_some() || matches!(inst.dst, Dst::Magic(magic) if magic != Magic::Unifa) {
        fixed |= PERIPHERAL;
    }
    let runs_on = |op: Op, alu| op == Op::Mov || op.runs_on(version, alu);
    let [first, second] = match (inst.action, inst.op()) {
        (Action::Switch { .. } | Action::Signal(Signals::WRTMUC), _) => [0, 0],
        (_, None) => [SIGNAL, SIGNAL],
        // The mul ALU has fewer uses, so it is the first choice.
        (_, Some(op)) => [if runs_on(op, Alu::Mul) { MUL } else { ADD }, if runs_on(op, Alu::Add) { ADD } else { MUL }],
    };
    ([first | fixed, second | fixed], loads)
}

/// The set of chains that the instruction is in.
#[inline]
pub(super) fn chains(inst: &Inst) -> u8 {
    let by_action = match inst.action {
        Action::Switch { .. } => Chain::Tmu.bit() | Chain::FlagB.bit() | Chain::Multiply.bit() | Chain::Varying.bit(),
        Action::Detour => Chain::Tmu.bit() | Chain::Multiply.bit(),
        Action::Signal(Signals::LDUNIFARF) => Chain::Stream.bit(),
        Action::Signal(_) => Chain::Tmu.bit(),
        Action::Varying(_) => Chain::Varying.bit(),
        Action::Alu(Op::Multop | Op::Umul24 | Op::Smul24) => Chain::Multiply.bit(),
        Action::Alu(Op::Setmsf | Op::Msf | Op::Tmuwt | Op::Ballot | Op::Bcastf | Op::Alleq | Op::Allfeq) => {
            Chain::Tmu.bit()
        }
        _ => 0,
    };
    let by_destination = match inst.dst {
        Dst::Magic(Magic::Unifa) => Chain::Stream.bit(),
        Dst::Magic(Magic::Tmud | Magic::Syncb) => Chain::Tmu.bit() | Chain::Data.bit(),
        Dst::Magic(_) => Chain::Tmu.bit(),
        _ => 0,
    };
    by_action | by_destination | if inst.flags.sets_flags() || inst.reads_flags() { Chain::Flags.bit() } else { 0 }
}
