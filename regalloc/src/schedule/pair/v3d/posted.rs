//! V3D 4.2's second way to a special function: a write to the function's address *posts* the operand, and the result
//! comes to r4. The usual way takes the add ALU, which is the busier one. This takes either ALU, or neither if the
//! operation that makes the operand can post it.
//!
//! **Invariant.** r4 is taken from the bundle that posts until the result's last read, which is at least two bundles
//! later (SF1, SF2) and before the next thread switch. So one function is posted at a time.
//!
//! ```text
//! instructions       bundles, as usual         bundles, posted
//! x = a * b          0   x = a * b             0   exp = a * b
//! y = exp x          1   y = exp x             1
//! z = y + c          2                         2   z = r4 + c
//!                    3   z = y + c
//! ```

use super::accumulators::ACCUMULATOR_SPAN;
use super::{Demand, Pairer};
use crate::schedule::expand::Sequence;
use crate::schedule::pair::timeline::{BOTH_ALUS, Volatile};
use qpuc_isa::v3d::{FlagUse, Magic, Op, Peripheral, Peripherals, Signals};
use qpuc_mir::{Action, Dst, Inst, Machine, Src, Vreg};

/// A special function that may be posted.
#[derive(Clone, Copy)]
pub(super) struct Posting {
    address: Magic,
    result: Vreg,
    /// The first bundle from which r4 is free.
    earliest: usize,
}

pub(super) fn address_of(inst: &Inst) -> Option<Magic> {
    Some(match inst.action {
        Action::Alu(Op::Recip) => Magic::Recip,
        Action::Alu(Op::Rsqrt) => Magic::Rsqrt,
        Action::Alu(Op::Exp) => Magic::Exp,
        Action::Alu(Op::Log) => Magic::Log,
        Action::Alu(Op::Sin) => Magic::Sin,
        _ => return None,
    })
}

/// In a program that rotates, r4 and r0 trade names.
pub(super) fn may_post(sequence: &Sequence, machine: &Machine) -> bool {
    let rotates = || sequence.insts.values().flatten().any(|inst| matches!(inst.action, Action::Rotate(_)));
    machine.board_tested && machine.accumulators > Volatile::R4.index() && !rotates()
}

/// The position of a block's last special function, unless the mul ALU is the busier one. Posting would then take an
/// accumulator and gain nothing.
pub(super) fn last_to_post(insts: &[Inst]) -> Option<usize> {
    let last = insts.iter().rposition(|inst| address_of(inst).is_some())?;
    let balance = insts.iter().map(|inst| match inst.action {
        Action::Alu(Op::Fmul) => -1,
        Action::Alu(op) => i32::from(op != Op::Mov),
        _ => 0,
    });
    (balance.sum::<i32>() >= 0).then_some(last)
}

impl Pairer<'_> {
    #[inline]
    pub(super) fn posting(&self, inst: &Inst) -> Option<Posting> {
        let (address, result) = (address_of(inst).filter(|_| self.last_special.is_some())?, inst.dst.reg()?);
        let value = &self.values[result];
        let deadline = self.next_switch.min(self.position + ACCUMULATOR_SPAN);
        let is_short_lived =
            value.may_use_accumulator && value.reads_left > 0 && (value.last_reader as usize) < deadline;
        let is_bare = *inst == Inst::alu(inst.op()?, inst.dst, inst.srcs[0], Src::None);
        let is_free = self.timeline.open_volatile() & Volatile::R4.bit() == 0;
        (is_short_lived && is_bare && is_free).then(|| Posting {
            address,
            result,
            earliest: self.timeline.free_from(Volatile::R4),
        })
    }

    /// Has the operation that makes the operand post it, if nothing else reads that. Says whether it did.
    pub(super) fn post_at_source(&mut self, posting: Posting, inst: &Inst) -> bool {
        let Some(operand) = inst.srcs[0].reg() else { return false };
        let value = self.values[operand];
        let time = value.born as usize;
        if !value.may_use_accumulator || value.is_read || value.reads_left != 1 || !self.has_room(posting, time) {
            return false;
        }
        let (bundle, usage) = self.timeline.at_mut(time);
        let source = bundle.operations.iter_mut().flatten().find(|operation| operation.dst == Dst::Reg(operand));
        let Some(source) = source.filter(|source| source.flags == FlagUse::None) else { return false };
        source.dst = Dst::Magic(posting.address);
        usage.peripherals = usage.peripherals.with(Some(Peripheral::Sfu));
        self.timeline.vacate(value.volatile, time, None);
        self.values[operand].reads_left = 0;
        self.land_result(posting, time);
        true
    }

    /// Posts the operand by a move in this bundle, if it fits. Says whether it did.
    pub(super) fn post_by_move(&mut self, posting: Posting, inst: &Inst, time: usize) -> bool {
        let demand = Demand { alus: BOTH_ALUS, peripherals: Peripherals::NONE.with(Some(Peripheral::Sfu)) };
        if !self.has_room(posting, time) || self.timeline.at(time).1.closed_alus == BOTH_ALUS {
            return false;
        }
        // The move's own operands must not take r4.
        self.timeline.occupy(Some(Volatile::R4), time, Some(time + 1));
        let fits = self.try_operation(&Inst::mov(Dst::Magic(posting.address), inst.srcs[0]), demand, time);
        self.timeline.vacate(Some(Volatile::R4), time, Some(time + 1));
        if fits {
            self.land_result(posting, time);
        }
        fits
    }

    /// A bundle has one late result, which may be a varying's.
    fn has_room(&self, posting: Posting, time: usize) -> bool {
        time >= posting.earliest && {
            let (bundle, usage) = self.timeline.at(time);
            usage.peripherals.is_empty() && usage.switch_offset.is_none() && !bundle.signals.contains(Signals::LDVARY)
        }
    }

    fn land_result(&mut self, Posting { result, .. }: Posting, time: usize) {
        self.timeline.extend_to(time + 1);
        self.timeline.at_mut(time).0.late_result = Some(result);
        self.write(result, time, Some(Volatile::R4));
        self.values[result].ready += 1;
    }
}
