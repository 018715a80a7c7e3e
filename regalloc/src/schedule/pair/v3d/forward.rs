//! Saves the move of a value to the TMU, by having the operation that computes it write there instead. Selection does
//! that for plain arithmetic, which it can move into the lookup's group. But the last sum of a varying must stay where
//! the varying is read, so only pairing can tell whether the lookup may have its input by then.
//!
//! ```text
//! t = product + constant             tmut = product + constant
//! tmut = t                    =>
//! ```

use super::{Demand, Pairer, is_tmu_input, peripherals};
use qpuc_isa::v3d::{FlagUse, Magic, Signals};
use qpuc_mir::{Action, Dst, Inst};

/// Whether it tells a lookup where to go. A store's data keeps its move, by which the checker knows a spill.
fn is_coordinate(inst: &Inst) -> bool {
    is_tmu_input(inst) && inst.dst != Dst::Magic(Magic::Tmud)
}

impl Pairer<'_> {
    /// If the instruction is such a move, and its operand is computed from `floor` on, says in which bundle.
    #[inline]
    pub(super) fn forward(&mut self, inst: &Inst, floor: usize) -> Option<usize> {
        let vreg = inst.srcs[0].reg().filter(|_| is_coordinate(inst) && *inst == Inst::mov(inst.dst, inst.srcs[0]))?;
        let value = self.values[vreg];
        let time = value.born as usize;
        let is_last_read = value.reads_left == 1 && value.may_use_accumulator && !value.is_rotated;
        if !is_last_read || time < floor.max(self.timeline.window_start()) || value.is_read {
            return None;
        }
        let alu = self.timeline.at(time).0.operations.iter().position(|operation| {
            operation.is_some_and(|operation| {
                matches!(operation.action, Action::Alu(op) if op.peripheral().is_none())
                    && (operation.dst, operation.flags) == (Dst::Reg(vreg), FlagUse::None)
            })
        })?;
        let demand = Demand { alus: 1 << alu, peripherals: peripherals(inst) };
        if !self.admits(inst, demand, Signals::empty(), false, time) {
            return None;
        }
        let (bundle, usage) = self.timeline.at_mut(time);
        bundle.operations[alu].as_mut()?.dst = inst.dst;
        usage.peripherals = usage.peripherals.union(demand.peripherals);
        self.timeline.vacate(value.volatile, time, None);
        self.values[vreg].reads_left = 0;
        Some(time)
    }
}
