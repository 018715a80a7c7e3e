//! Operations across the lanes of a thread.

use super::V3d;
use crate::selector::{Lanes, Selector};
use qpuc_ir::{SubgroupOp, Type, Value};
use qpuc_isa::v3d::{FlagUse, Op as Qpu, SmallImm};
use qpuc_mir::{Action, GroupKind, Inst, Src};

const LANES: u32 = 16;

impl Selector<'_, V3d<'_>> {
    fn has(&self, op: Qpu) -> bool {
        op.exists_on(self.chip.version)
    }

    pub(super) fn subgroup(&mut self, value: Value, op: SubgroupOp, args: &[Value], lanes: Lanes) -> Option<()> {
        let qpu = match op {
            SubgroupOp::Elect => {
                self.elect(value, lanes);
                return Some(());
            }
            SubgroupOp::Ballot => Qpu::Ballot,
            SubgroupOp::BroadcastFirst => Qpu::Bcastf,
            SubgroupOp::AllEqual => Qpu::Alleq,
            SubgroupOp::AllFloatEqual => Qpu::Allfeq,
            _ => return None,
        };
        self.has(qpu).then_some(())?;
        let mut operand = self.src(args[0]);
        if qpu == Qpu::Alleq && self.function[args[0]].ty == Type::BOOL {
            let (dst, low_bit) = self.temporary();
            self.add(GroupKind::Pure, &[Inst::alu(Qpu::And, dst, operand, Src::constant(1))]);
            operand = low_bit;
        }
        // In a fragment shader these would take in whole quads.
        let condition = match self.out.is_fragment {
            true => Some(self.active_lanes(lanes)),
            false => lanes.mask.map(|mask| self.test(mask)),
        };
        let flags = condition.as_ref().map_or(FlagUse::None, |condition| condition.holds());
        let inst = Inst { flags, ..Inst::alu(qpu, self.result(value), operand, Src::None) };
        self.add_tested(self.sample_mask_reader(), condition.as_ref(), &[inst]);
        Some(())
    }

    fn elect(&mut self, value: Value, lanes: Lanes) {
        let (active, (dst, rank)) = (self.active_lanes(lanes), self.temporary());
        self.add_tested(
            self.sample_mask_reader(),
            Some(&active),
            &[Inst::alu(Qpu::Flafirst, dst, Src::None, Src::None)],
        );
        let is_first = self.equals(rank, Src::constant(1));
        self.values[value].src = self.condition_register(&is_first);
    }

    pub(super) fn fill_inactive(&mut self, value: Value, if_active: Value, if_inactive: Value, lanes: Lanes) {
        let (prior, source, active) = (self.src(if_inactive), self.src(if_active), self.active_lanes(lanes));
        let write = Inst { prior, flags: active.holds(), ..Inst::mov(self.result(value), source) };
        self.add_tested(self.sample_mask_reader(), Some(&active), &[write]);
    }

    pub(super) fn shuffle(&mut self, value: Value, data: Value, lane: Value) -> Option<()> {
        let inst = self.operation(Qpu::Shuffle, &[data, lane]);
        self.has(Qpu::Shuffle).then(|| self.define(value, inst))
    }

    pub(super) fn rotate(&mut self, value: Value, data: Value, lanes: u8) {
        let (lanes, (to_first, first)) = (u32::from(lanes) % LANES, self.temporary());
        if lanes == 0 {
            self.values[value].src = self.src(data);
        } else if self.has(Qpu::Rot) && self.machine.board_tested {
            let inst = Inst::alu(Qpu::Rot, to_first, self.src(data), Src::constant(lanes));
            self.define(value, inst);
        } else if self.has(Qpu::Shuffle) {
            let (data, (to_lane, lane)) = (self.src(data), self.temporary());
            let own_lane = Inst::alu(Qpu::Eidx, to_first, Src::None, Src::None);
            self.add(GroupKind::Pure, &[own_lane, Inst::alu(Qpu::Add, to_lane, first, Src::constant(lanes))]);
            self.define(value, Inst::alu(Qpu::Shuffle, to_first, data, lane));
        } else {
            // The signal turns the other way, and only an accumulator turns as a whole.
            let turn = Action::Rotate(SmallImm::from_bits(LANES - lanes).unwrap_or(SmallImm::ZERO));
            let insts = [self.deliver(data, to_first), Inst { action: turn, ..Inst::mov(self.result(value), first) }];
            self.add(GroupKind::Pure, &insts);
        }
    }
}
