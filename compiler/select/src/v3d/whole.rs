//! Finds the values that matter in dead quads too, which a spill does not keep.
//!
//! A reduction or a scan gives idle lanes its identity, and then passes partial results through all 16. So each step,
//! and whatever it is made from back to that filling, must be *whole*. A plain shuffle is read only in live lanes.
//!
//! ```text
//! a = fill_inactive x, 0     whole, though x is not
//! b = rotate a, 15           whole
//! c = select lane < 1, 0, b  whole, and so is the lane's number
//! d = a + c                  whole, as the next step rotates it
//! ```

use super::V3d;
use crate::selector::Selector;
use alloc::vec::Vec;
use qpuc_ir::{Function, MachineOp, MachineValue, Op, PrimaryMap, TmuRegister, Value, table};
use qpuc_mir::{Inst, Vreg};

/// The least that a value is made of.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Origin {
    Constants,
    LaneNumber,
    Filling,
    Anything,
}

impl Selector<'_, V3d<'_>> {
    /// Runs once every instruction is selected.
    pub(super) fn find_whole_values(&mut self) {
        let function = self.function;
        let is_filling = |op: &Op| matches!(op, Op::Machine(MachineOp::FillInactive));
        if !function.any(is_filling) {
            return;
        }
        let register = |value: Value| self.values[value].src.reg();
        // These end the search.
        self.out.whole_values.extend(function.values().filter(|&at| is_filling(&function[at].op)).filter_map(register));

        let mut definers = table(self.out.vreg_count, None);
        for group in self.out.blocks.values().flat_map(|block| &block.groups) {
            self.out.insts_of(group).iter().flat_map(Inst::defs).for_each(|vreg| definers[vreg] = Some(*group));
        }
        let mut pending: Vec<Vreg> = steps_and_offsets(function).into_iter().filter_map(register).collect();
        while let Some(vreg) = pending.pop() {
            if let (true, Some(group)) = (self.out.whole_values.insert(vreg), definers[vreg]) {
                pending.extend(self.out.insts_of(&group).iter().flat_map(Inst::uses));
            }
        }
    }
}

/// The moves between lanes in reductions and scans, and the offsets of detours, whose branches read the first quad.
fn steps_and_offsets(function: &Function) -> Vec<Value> {
    let (mut origins, mut found) = (PrimaryMap::<Value, Origin>::with_capacity(function.len()), Vec::new());
    for (value, inst) in function.iter() {
        let args = function.args(value);
        let of = |arg: &Value| origins[*arg];
        let origin = match inst.op {
            Op::Const(_) | Op::Undef => Origin::Constants,
            Op::Machine(MachineOp::Value(MachineValue::Lane)) => Origin::LaneNumber,
            Op::Machine(MachineOp::FillInactive) => Origin::Filling,
            Op::Alu(_) => args.iter().map(of).max().unwrap_or(Origin::Constants),
            Op::Machine(MachineOp::Rotate(_) | MachineOp::Shuffle)
                if of(&args[0]) == Origin::Filling && args[1..].iter().all(|arg| of(arg) == Origin::LaneNumber) =>
            {
                found.push(value);
                Origin::Filling
            }
            Op::Machine(MachineOp::Lookup(lookup)) => {
                let after_tables = lookup.registers.iter().zip(&args[1..]);
                found.extend(after_tables.filter(|operand| *operand.0 == TmuRegister::Table).map(|operand| *operand.1));
                Origin::Anything
            }
            _ => Origin::Anything,
        };
        origins.push(origin);
    }
    found
}
