//! The rough model of V3D, where an immediate or the load of a uniform takes a bundle's signal field.

use super::timetable::{ADD, Chain, MUL, PERIPHERAL, SIGNAL, UnitChoices};
use crate::schedule::tables::cache_index;
use qpuc_isa::v3d::{Alu, Magic, Op, Peripheral, Signals, Version};
use qpuc_mir::{Action, Dst, Inst, Src, UniformWord};

const RECENT_WORDS: usize = 16;
/// How far a write of `unifa` ranks ahead of a switch: enough to read a lookup's two coordinates in between.
pub(super) const POINTER_CLEARANCE: u32 = 5;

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
    let is_row_access = matches!(peripheral, Some(Peripheral::VpmLoad | Peripheral::VpmStore));
    for src in inst.srcs {
        match src {
            // A row's number is mostly in a register by then.
            Src::Word(word) if is_row_access && word.small_immediate().is_some() => {}
            Src::Word(word) if word.small_immediate().is_some() => fixed = SIGNAL,
            Src::Word(word @ (UniformWord::Constant(bits) | UniformWord::Driver(bits))) => {
                loads += usize::from(recent[cache_index::<RECENT_WORDS>(bits)].replace(word) != Some(word));
            }
            _ => {}
        }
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

/// A write of `unifa` cannot be beside a switch's signal or in its delay slots (TS10). So one that ranks just ahead of
/// a switch would hold that up, and is given a lead that takes it clear of the lookup's last instructions.
pub(super) fn keep_pointers_from_switches(insts: &[Inst], leads: &mut [u32]) {
    let mut switches = (0..insts.len()).filter(|&at| matches!(insts[at].action, Action::Switch { .. })).peekable();
    // The lead of the stream's latest access, which the next one must not pass.
    let mut limit = u32::MAX;
    for (position, inst) in insts.iter().enumerate() {
        let sets_pointer = inst.dst == Dst::Magic(Magic::Unifa);
        if sets_pointer && inst.uses().next().is_none() {
            while switches.next_if(|&switch| leads[switch] > leads[position]).is_some() {}
            let Some(&switch) = switches.peek() else { return };
            leads[position] = leads[position].max(limit.min(leads[switch] + POINTER_CLEARANCE));
        }
        if sets_pointer || inst.action == Action::Signal(Signals::LDUNIFARF) {
            limit = leads[position];
        }
    }
}
