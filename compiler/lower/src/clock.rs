//! The shader clock. The QPU has none, so each subgroup counts its work, in a word after its private arrays.
//!
//! The estimated cost of each straight run of code is added where that run ends: at a branch or a jump, or at a read
//! of the clock. All active lanes store the same sum, so they agree on the time, and it never runs backwards.

use crate::operations::Lowering;
use crate::term::Term;
use qpuc_ir::{MachineOp, Op, Value};

const STORE: Op = Op::Machine(MachineOp::Store { bytes: 4 });

impl<'a> Lowering<'a> {
    fn clock_address(&self) -> Term<'a> {
        self.thread_scratch() + 64 * self.shader.scratch_bytes.div_ceil(4)
    }

    pub fn start_clock(&self) {
        self.code.effect(STORE, &[self.clock_address(), self.code.word(0)]);
    }

    /// Comes before each instruction of the old function is lowered.
    pub fn count_work(&mut self, value: Value) {
        self.uncounted_work += qpuc_opt::cost(self.old, value);
        let ends_run = matches!(self.old[value].op, Op::If | Op::Loop | Op::Exit(_) | Op::Continue(_));
        if ends_run && self.uncounted_work > 0 {
            self.read_clock();
        }
    }

    /// Brings the count up to date, and gives it.
    pub fn read_clock(&mut self) -> Term<'a> {
        let (address, work) = (self.clock_address(), core::mem::take(&mut self.uncounted_work));
        let time = self.code.machine(MachineOp::Load { bytes: 4, read_only: false }, &[address]) + work;
        self.code.effect(STORE, &[address, time]);
        time.resize(64)
    }
}
