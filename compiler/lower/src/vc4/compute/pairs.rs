//! Two invocations in each lane, for a workgroup that must meet at barriers and has more invocations than the GPU has lanes.
//!
//! Control flow that leads to a barrier is the same for the whole workgroup, so the two share it, with phis for each.
//! Whatever lies between two pieces of that is run for one invocation and then for the other.
//!
//! ```text
//! loop { a; barrier; b }      becomes      loop { a(first); a(second); barrier; b(first); b(second) }
//! ```

use super::{INDEX, is_barrier};
use alloc::vec::Vec;
use bitvec::vec::BitVec;
use core::iter::successors;
use qpuc_ir::{AluOp, Builder, Emit, Function, Op, SecondaryMap, Value, table};
use qpuc_opt::{Divergence, Structure};

/// The constructs that the two invocations share: those that hold a barrier, and those that a jump leaves on its way
/// to one that is shared.
fn shared_constructs(function: &Function, structure: &Structure) -> BitVec {
    let mut shared = BitVec::repeat(false, structure.constructs.len());
    let around = |value| successors(structure.owner(value), |&index| structure.constructs[index].parent);
    let meetings = function.iter().filter(|(_, inst)| is_barrier(&inst.op) || inst.op == Op::Return);
    meetings.flat_map(|(value, _)| around(value)).for_each(|index| shared.set(index, true));
    // A parent has a lower number than its children, so one pass finds them all.
    for target in 0..shared.len() {
        if shared[target] {
            let crossed = structure.jumps_to(target).flat_map(|jump| around(jump).take_while(|&index| index > target));
            crossed.for_each(|index| shared.set(index, true));
        }
    }
    shared
}

/// The second invocation's index is `distance` more than the first's. `None` if they might part on the way to a barrier.
pub(super) fn pair_up(old: &Function, distance: u32) -> Option<Function> {
    let (structure, divergence) = (Structure::of(old), Divergence::of(old, |_| None));
    let shared = shared_constructs(old, &structure);
    if shared.iter_ones().any(|index| divergence.lanes_part(structure.constructs[index].opener)) {
        return None;
    }
    let is_shared = |value: Value| match old[value].op {
        Op::If | Op::Else | Op::Block | Op::Loop | Op::End => shared[structure.index(value)],
        Op::Exit(target) | Op::Continue(target) => shared[structure.index(target)],
        op => is_barrier(&op) || op == Op::Return,
    };
    let mut copier =
        Copier { old, out: Builder::with_capacity(2 * old.len()), moved: table(old.len(), [Value::from_u32(0); 2]) };
    let mut rest = old.values();
    while let Some(first) = rest.clone().next() {
        // Both copies of a shared construct's phis must come before anything else.
        let only_phis = old[first].op == Op::Phi;
        let length =
            rest.clone().take_while(|&value| !is_shared(value) && (!only_phis || old[value].op == Op::Phi)).count();
        if length == 0 {
            copier.share(first);
        }
        for (copy, distance) in [0, distance].into_iter().enumerate() {
            rest.clone().take(length).for_each(|value| copier.copy(value, copy, distance));
        }
        rest.nth(length.saturating_sub(1));
    }
    Some(copier.out.function)
}

struct Copier<'a> {
    old: &'a Function,
    out: Builder,
    /// What each old value is for the two invocations.
    moved: SecondaryMap<Value, [Value; 2]>,
}

impl Copier<'_> {
    /// Emits an instruction with its operands for each of these invocations in turn.
    fn emit(&mut self, value: Value, copies: &[usize]) -> Value {
        let (inst, moved) = (&self.old[value], &self.moved);
        (self.out.exact, self.out.line) = (inst.exact, inst.line);
        let args = copies.iter().flat_map(|&copy| self.old.args(value).iter().map(move |&arg| moved[arg][copy]));
        self.out.emit(inst.op.retargeted(|target| moved[target][copies[0]]), inst.ty, &Vec::from_iter(args))
    }

    fn share(&mut self, value: Value) {
        let copies: &[usize] = if self.old[value].op == Op::If { &[0] } else { &[0, 1] };
        self.moved[value] = [self.emit(value, copies); 2];
    }

    fn copy(&mut self, value: Value, copy: usize, distance: u32) {
        let new = self.emit(value, &[copy]);
        self.moved[value][copy] =
            if self.old[value].op == INDEX { self.out.with_constant(AluOp::Iadd, new, distance.into()) } else { new };
    }
}
