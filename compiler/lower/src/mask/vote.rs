//! Votes on a mask. A branch hears only the lanes that have a sample, so helpers speak through their neighbours.

use super::Masker;
use alloc::vec::Vec;
use qpuc_ir::{AluOp, Emit, MachineOp, Op, SubgroupOp, Type, Value};

impl Masker<'_> {
    /// Whether any of the lanes is active. `asker` is the old instruction that wants to know.
    pub(super) fn any(&mut self, lanes: Value, asker: Value) -> Value {
        let mut heard = lanes;
        if self.helpers.join(asker) {
            let running = self.still_running(lanes);
            heard = self.anywhere_in_quad(running);
        }
        self.out.emit(Op::Subgroup(SubgroupOp::Any), Type::BOOL, &[heard])
    }

    /// Spreads a condition over each quad, with the only operations that look at a neighbour. If a lane has 1.0 where
    /// the condition holds, that or its derivative is other than zero exactly if it holds in either lane of the pair.
    fn anywhere_in_quad(&mut self, condition: Value) -> Value {
        let (one, zero) = (self.out.float(32, 1.0), self.out.word(0));
        let mut number = self.out.select(condition, one, zero);
        for derivative in [Op::Ddx, Op::Ddy] {
            let difference = self.out.emit(derivative, Type::B32, &[number]);
            number = self.out.or(number, difference);
        }
        self.out.with_constant(AluOp::Ine, number, 0)
    }

    /// The lanes, without those that a `terminate` has ended.
    pub(super) fn still_running(&mut self, lanes: Value) -> Value {
        let Some(running) = self.running else { return lanes };
        let running = self.load(running, Type::BOOL);
        self.out.and(lanes, running)
    }

    /// Gives the lanes that a `terminate` ends, and takes them out of those that are running.
    pub(super) fn terminate(&mut self, terminate: Value, condition: Value) -> Value {
        let ending = self.out.and(self.mask, condition);
        if let Some(running) = self.running.filter(|_| self.helpers.join(terminate)) {
            let spared = self.out.not(ending);
            let left = self.still_running(spared);
            self.store(running, left);
        }
        ending
    }

    /// A loop whose lanes stay together may be waiting for a vote, which nobody would win once all are discarded.
    pub(super) fn leave_if_no_lane_lives(&mut self, opener: Value) {
        let samples = self.out.emit(Op::Machine(MachineOp::SampleMask), Type::B32, &[]);
        let lives = self.out.with_constant(AluOp::Ine, samples, 0);
        let any_lives = self.out.emit(Op::Subgroup(SubgroupOp::Any), Type::BOOL, &[lives]);
        let none_lives = self.out.not(any_lives);
        let results = self.old.phis_after(self.structure.at(opener).end);
        let zeros = Vec::from_iter(results.map(|phi| self.out.constant(self.old[phi].ty.bits, 0)));
        let test = self.out.effect(Op::If, &[none_lives]);
        self.out.effect(Op::Exit(self.moved[opener]), &zeros);
        self.close_if(test);
    }
}
