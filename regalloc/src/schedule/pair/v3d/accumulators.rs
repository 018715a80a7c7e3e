//! Moving values from registers to accumulators, which V3D 4.2 has and 7.1 lacks.
//!
//! A value moves for its whole life, from the bundle that writes it. That only frees ports and a register in the
//! bundles that are already made, so none of them needs checking again.
//!
//! **Invariant.** A value moves only to an accumulator that is free throughout its life. If some of its reads are still
//! to be placed, they all come before the next thread switch, which would destroy it.

use super::Pairer;
use super::operands::{Load, Plan};
use super::values::{Value, reads_of};
use crate::allocation::Read;
use crate::schedule::pair::SWITCH_SPAN;
use crate::schedule::pair::timeline::Volatile;
use arrayvec::ArrayVec;
use qpuc_isa::v3d::Signals;
use qpuc_mir::{Inst, Vreg};

/// The most bundles that an accumulator is held for, and the most instructions that it waits for a last read.
pub(super) const ACCUMULATOR_SPAN: usize = 16;

impl Pairer<'_> {
    /// The distinct values that these reads take from registers.
    #[inline(always)]
    fn registers_among(&self, reads: [Read; 4]) -> ArrayVec<Vreg, 4> {
        let mut registers = ArrayVec::new();
        for read in reads {
            let Read::Value(vreg) = read else { continue };
            if self.values[vreg].volatile.is_none() && !registers.contains(&vreg) {
                registers.push(vreg);
            }
        }
        registers
    }

    /// What [`Self::plan_ports`] ensures of every bundle.
    pub(super) fn has_enough_ports(&self, time: usize) -> bool {
        let (bundle, usage) = self.timeline.at(time);
        let [add, mul] =
            bundle.operations.map(|operation| operation.map_or([Read::None; 2], |operation| operation.reads));
        let has_immediate = usage.immediate.is_some() || bundle.signals.contains(Signals::ROTATE);
        self.registers_among([add[0], add[1], mul[0], mul[1]]).len() + usize::from(has_immediate)
            <= self.machine.read_ports
    }

    /// Adds moves to accumulators to the plan until the bundle has enough read ports, or gives `None` if it cannot.
    #[inline(never)]
    pub(super) fn plan_ports(&self, plan: &mut Plan, inst: &Inst, signal: Signals, time: usize) -> Option<()> {
        let (bundle, _) = self.timeline.at(time);
        let Some(other) = bundle.operations[0].as_ref().or(bundle.operations[1].as_ref()) else { return Some(()) };
        let mut registers = self.registers_among([other.reads[0], other.reads[1], plan.reads[0], plan.reads[1]]);
        // An immediate, or a rotation's count of lanes, takes the place of a port's address.
        let has_immediate = plan.immediate.is_some() || (bundle.signals | signal).contains(Signals::ROTATE);
        let excess = (registers.len() + usize::from(has_immediate)).saturating_sub(self.machine.read_ports);
        if excess == 0 {
            return Some(());
        }
        let is_eligible = |value: &Value| value.may_use_accumulator && value.born as usize + ACCUMULATOR_SPAN >= time;
        registers.retain(|&mut vreg| is_eligible(&self.values[vreg]));
        if registers.len() < excess {
            return None;
        }
        // The timeline does not yet show what this plan takes: its kept loads, its result, and its earlier moves.
        let mut claimed = 0;
        for &load in &plan.loads {
            if let Load::Kept(vreg) = load {
                claimed |= self.values[vreg].volatile.map_or(0, Volatile::bit);
            }
        }
        if inst.dst.reg().is_some_and(|dst| self.values[dst].is_rotated) {
            claimed |= Volatile::RESERVED.bit();
        }
        // The youngest go first, as they hold an accumulator for the least time.
        while let Some(youngest) = (0..registers.len()).rev().max_by_key(|&at| self.values[registers[at]].born) {
            let vreg = registers[youngest];
            registers.retain(|other| *other != vreg);
            if let Some(volatile) = self.accumulator_for(vreg, self.end_of(vreg, time, inst), claimed) {
                claimed |= volatile.bit();
                plan.promotions.push((vreg, volatile));
                if plan.promotions.len() == excess {
                    return Some(());
                }
            }
        }
        None
    }

    /// The value's last read once `inst` is at `time`, or `None` if more are still to be placed.
    #[inline]
    fn end_of(&self, vreg: Vreg, time: usize, inst: &Inst) -> Option<usize> {
        let value = &self.values[vreg];
        (value.reads_left == reads_of(inst, vreg)).then_some(time.max(value.last_read as usize))
    }

    /// An accumulator, outside the `claimed` set, that is free for the value's whole life. That lasts until `end`, or
    /// is still open.
    #[inline]
    fn accumulator_for(&self, vreg: Vreg, end: Option<usize>, claimed: u8) -> Option<Volatile> {
        let value = &self.values[vreg];
        let life = value.born as usize..end.unwrap_or(self.timeline.len());
        if !value.may_use_accumulator || value.volatile.is_some() || life.len() > ACCUMULATOR_SPAN {
            return None;
        }
        let mut allowed = ((1 << self.machine.accumulators) - 1) & !claimed;
        if end.is_none() {
            let deadline = self.next_switch.min(self.position + ACCUMULATOR_SPAN);
            if value.last_reader as usize >= deadline {
                return None;
            }
            allowed &= !Volatile::RESERVED.bit();
        }
        if allowed == 0 {
            return None;
        }
        let free = allowed & !self.timeline.volatile_in_use(life);
        // While special functions are to come, r4 is the last choice.
        let preferred = if Some(self.position) < self.last_special { free & !Volatile::R4.bit() } else { free };
        Volatile::highest_of(preferred).or(Volatile::highest_of(free))
    }

    /// Moves a value from its register to an accumulator.
    #[inline(always)]
    pub(super) fn promote(&mut self, vreg: Vreg, volatile: Volatile) {
        let value = &mut self.values[vreg];
        let (born, end) = (value.born as usize, (value.reads_left == 0).then_some(value.last_read as usize));
        self.timeline.vacate(None, born, end);
        self.timeline.occupy(Some(volatile), born, end);
        value.volatile = Some(volatile);
    }

    /// Frees a register by moving a recent, short-lived value to an accumulator.
    #[cold]
    pub(super) fn make_room(&mut self) -> Option<()> {
        for time in (self.timeline.len().saturating_sub(ACCUMULATOR_SPAN)..self.timeline.len()).rev() {
            for vreg in self.timeline.at(time).0.defs() {
                if self.values[vreg].reads_left == 0 {
                    continue;
                }
                if let Some(accumulator) = self.accumulator_for(vreg, None, 0) {
                    self.promote(vreg, accumulator);
                    return Some(());
                }
            }
        }
        None
    }

    /// A thread ends with a switch signal and its delay slots, which emission lays over the last bundles if it can. So
    /// one of those is given room for the signal, and their results are kept out of the register file (END2, END4).
    #[inline(never)]
    pub(super) fn prepare_thread_end(&mut self) {
        let len = self.timeline.len();
        let last = len.saturating_sub(SWITCH_SPAN).max(self.hazards.after_switch)..len;
        for time in last.clone() {
            let (bundle, _) = self.timeline.at(time);
            let writes_register = bundle.each_operation().any(|operation| operation.dst.reg().is_some());
            if (self.machine.quiet_end || !writes_register) && self.admit_signal(time, Signals::THRSW) {
                break;
            }
        }
        for time in last.rev() {
            for vreg in self.timeline.at(time).0.defs() {
                let end = Some(self.values[vreg].last_read as usize);
                if let Some(volatile) = self.accumulator_for(vreg, end, 0) {
                    self.promote(vreg, volatile);
                }
            }
        }
    }
}
