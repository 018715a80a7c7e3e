//! Recognises stores and fills by their instructions, in groups and again in paired code.

use super::CheckError;
use super::outline::Outline;
use crate::allocation::{Allocation, Bundle, Operation, Read};
use alloc::collections::{BTreeMap, BTreeSet};
use alloc::vec::Vec;
use qpuc_isa::v3d::{FlagUse, Magic, Op, Signals};
use qpuc_mir::{Action, Dst, Function, Group, GroupKind, Inst, MemoryEffect, Src, UniformWord, Vreg};

/// A word of scratch memory has four bytes for each of sixteen lanes.
const WORD_BYTES: u32 = 64;
/// The TMU's configuration for a plain 32-bit access by whole quads.
const WHOLE_QUADS: UniformWord = UniformWord::Constant(0xffff_ff7f);

#[derive(Clone, Copy)]
pub(super) struct Access {
    /// The value that should be the address of each lane's first word.
    pub base: Vreg,
    pub word: u32,
    /// `None` for a fill.
    pub stored: Option<Vreg>,
}

impl Access {
    /// Only a group that selection did not make can be one.
    pub fn of(selected: &Function, relieved: &Function, group: &Group) -> Option<Self> {
        let (launch, stored) = match (group.kind, relieved.insts_of(group)) {
            _ if !is_added(selected, group) => return None,
            (GroupKind::Lookup(MemoryEffect::Reads), [launch, result]) if result.is_lookup_result() => (launch, None),
            (GroupKind::Lookup(MemoryEffect::Writes), [data, launch])
                if *data == Inst::mov(Dst::Magic(Magic::Tmud), data.srcs[0]) =>
            {
                (launch, Some(data.srcs[0].reg()?))
            }
            _ => return None,
        };
        let [Src::Reg(base), Src::Word(UniformWord::Constant(offset))] = launch.srcs else { return None };
        let sum = Inst::alu(Op::Add, Dst::Magic(Magic::Tmuau), Src::Reg(base), Src::constant(offset));
        let is_plain = *launch == Inst { config: Some(WHOLE_QUADS), ..sum } && offset % WORD_BYTES == 0;
        is_plain.then_some(Self { base, word: offset / WORD_BYTES, stored })
    }
}

/// Whether the group lies beyond the instructions that selection made.
pub(super) fn is_added(selected: &Function, group: &Group) -> bool {
    group.range().end > selected.insts.len()
}

/// Whether the value is `(tidx * bytes per thread + address) + (eidx << 2)`.
pub(super) fn computes_base(outline: &Outline<'_>, value: Vreg) -> bool {
    let operands = |src: Src, op: Op| {
        let inst = outline.inst(src.reg()?)?;
        (*inst == Inst::alu(op, inst.dst, inst.srcs[0], inst.srcs[1])).then_some(inst.srcs)
    };
    let constants = || {
        let [start, lane_offset] = operands(Src::Reg(value), Op::Add)?;
        let [thread_offset, address] = operands(start, Op::Add)?;
        let [thread, stride] = operands(thread_offset, Op::Umul24)?;
        let [lane, shift] = operands(lane_offset, Op::Shl)?;
        operands(thread, Op::Tidx)?;
        operands(lane, Op::Eidx)?;
        Some([address, stride, shift])
    };
    let expected = [UniformWord::ScratchAddress, UniformWord::ScratchBytesPerThread, UniformWord::Constant(2)];
    constants() == Some(expected.map(Src::Word))
}

/// By word: what each of a block's accesses stores, in order, with `None` for a fill.
type History = BTreeMap<u32, Vec<Option<Vreg>>>;

/// Accesses to different words may change places. Those to one word may not.
pub(super) fn check_order(selected: &Function, relieved: &Function, allocation: &Allocation) -> Result<(), CheckError> {
    for (id, block) in &relieved.blocks {
        let (mut expected, mut bases) = (History::new(), BTreeSet::new());
        for access in block.groups.iter().filter_map(|group| Access::of(selected, relieved, group)) {
            expected.entry(access.word).or_default().push(access.stored);
            bases.insert(access.base);
        }
        if bases.is_empty() {
            continue;
        }
        let found = paired_history(&allocation.blocks[id].bundles, &bases);
        if let Some(&word) = expected.keys().chain(found.keys()).find(|word| expected.get(word) != found.get(word)) {
            return Err(CheckError::ScratchOrder { block: id, word });
        }
    }
    Ok(())
}

fn paired_history(bundles: &[Bundle], bases: &BTreeSet<Vreg>) -> History {
    let mut history = History::new();
    // The constants that have been loaded from the uniform stream or added up, and the data that waits for a launch.
    let mut constants = BTreeMap::new();
    let mut data = None;
    for bundle in bundles {
        for operation in bundle.each_operation() {
            match (operation.dst, operation.action, operation.reads) {
                (Dst::Magic(Magic::Tmud), _, [source, _]) => data = source.value(),
                (Dst::Magic(Magic::Tmuau), Action::Alu(Op::Add), [Read::Value(base), offset])
                    if bases.contains(&base) =>
                {
                    let stored = data.take();
                    if let Some(offset) = constant(offset, &constants) {
                        history.entry(offset / WORD_BYTES).or_default().push(stored);
                    }
                }
                (Dst::Magic(magic), ..) if magic.launches_lookup() => data = None,
                (Dst::Reg(value), ..) => constants.extend(sum(operation, &constants).map(|bits| (value, bits))),
                _ => {}
            }
        }
        let into_register = bundle.signal_dst.reg().filter(|_| bundle.signals.contains(Signals::LDUNIFRF));
        if let (Some(value), Some(UniformWord::Constant(bits))) = (bundle.loaded.or(into_register), bundle.word) {
            constants.insert(value, bits);
        }
    }
    history
}

fn constant(read: Read, constants: &BTreeMap<Vreg, u32>) -> Option<u32> {
    match read {
        Read::Immediate(small) => Some(small.bits()),
        _ => constants.get(&read.value()?).copied(),
    }
}

/// Pairing makes the numbers of a vertex's rows from other constants, and an offset may share one.
fn sum(operation: &Operation, constants: &BTreeMap<Vreg, u32>) -> Option<u32> {
    let [a, b] = operation.reads.map(|read| constant(read, constants));
    match (operation.action, operation.flags) {
        (Action::Alu(Op::Mov), FlagUse::None) => a,
        (Action::Alu(Op::Add), FlagUse::None) => Some(a?.wrapping_add(b?)),
        (Action::Alu(Op::Sub), FlagUse::None) => Some(a?.wrapping_sub(b?)),
        _ => None,
    }
}
