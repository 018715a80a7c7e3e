//! V3D's comparisons. An instruction can *push* its test into flag A, or *update* A by an `and` or a `nor` with it.

use super::V3d;
use crate::condition::{Comparison, Condition, Term};
use crate::selector::{Lanes, Selector};
use arrayvec::ArrayVec;
use qpuc_ir::{AluOp, Value};
use qpuc_isa::v3d::{FlagTest, FlagUpdate, FlagUse, Op as Qpu};
use qpuc_mir::{Dst, Inst, Src};

impl Condition {
    /// Adds a term. There is an update for each way in which the flag and the term may be inverted.
    fn and(&mut self, next: Comparison) {
        let update = match (self.inverted, next.inverted) {
            (false, false) => FlagUpdate::And,
            (false, true) => FlagUpdate::AndNot,
            (true, false) => FlagUpdate::NorNot,
            (true, true) => FlagUpdate::Nor,
        };
        self.steps.push(Inst { flags: FlagUse::Update(update, next.test), ..next.inst });
        self.inverted = false;
    }
}

impl Selector<'_, V3d<'_>> {
    pub(super) fn float_comparison(&mut self, op: AluOp, operands: [Value; 2]) -> Option<Comparison> {
        let (test, inverted) = match op {
            AluOp::Feq => (FlagTest::Zero, false),
            AluOp::Fne => (FlagTest::Zero, true),
            AluOp::Flt => (FlagTest::Negative, false),
            AluOp::Fle => (FlagTest::Carry, false),
            _ => return None,
        };
        Some(Comparison { inst: self.operation(Qpu::Fcmp, &operands), test, inverted })
    }

    /// Pushes the first term and updates with the others. Any test can be pushed, but only some are known to work in
    /// an update. So one of the rest goes first, and any more of them go through a register.
    #[inline]
    pub(super) fn push_and_update(&mut self, key: u32, terms: &mut [Term]) -> Condition {
        let board_tested = self.machine.board_tested;
        let can_update = |Term { comparison, .. }: &Term| {
            comparison.test == FlagTest::Zero || board_tested && comparison.inst.op() == Some(Qpu::Sub)
        };
        qpuc_ir::sort_by(terms, |a, b| can_update(a).cmp(&can_update(b)));
        let mut first = terms[0].comparison;
        first.inverted ^= terms[0].negated;
        let mut condition = Condition::starting_with(key, first);
        for term in &terms[1..] {
            let mut next =
                if can_update(term) { term.comparison } else { Comparison::is_not_zero(self.src(term.value)) };
            next.inverted ^= term.negated;
            condition.and(next);
        }
        condition
    }

    /// The lanes that hold an invocation and are in the mask.
    pub(super) fn active_lanes(&mut self, Lanes { mask, helpers }: Lanes) -> Condition {
        let mut earlier = ArrayVec::<Inst, 5>::new();
        let mut inst = Inst::alu(Qpu::Msf, Dst::None, Src::None, Src::None);
        if helpers {
            // Derivatives spread each lane's samples over its quad. This is made anew in each test, as the quads that
            // have no sample would lose it in a spill.
            let mut then = |inst: Inst| {
                let (dst, src) = self.temporary();
                earlier.push(Inst { dst, ..inst });
                src
            };
            let samples = then(inst);
            let own = then(Inst::alu(Qpu::Itof, Dst::None, samples, Src::None));
            let across = then(Inst::alu(Qpu::Fdx, Dst::None, own, Src::None));
            let row = then(Inst::alu(Qpu::Or, Dst::None, own, across));
            let down = then(Inst::alu(Qpu::Fdy, Dst::None, row, Src::None));
            inst = Inst::alu(Qpu::Or, Dst::None, row, down);
        }
        let mut condition =
            Condition::starting_with(self.new_key(), Comparison { inst, test: FlagTest::Zero, inverted: true });
        condition.steps = earlier.into_iter().chain(condition.steps).collect();
        if let Some(mask) = mask {
            condition.and(Comparison::is_not_zero(self.src(mask)));
        }
        condition
    }

    pub(super) fn equals(&mut self, a: Src, b: Src) -> Condition {
        self.tested(Inst::alu(Qpu::Sub, Dst::None, a, b), FlagTest::Zero)
    }
}
