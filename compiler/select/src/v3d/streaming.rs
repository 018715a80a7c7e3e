//! Chooses the uniform loads that are better made by the TMU than through `unifa`.
//!
//! Pointing `unifa` at new memory stalls the whole QPU, while another thread runs during a lookup. So a loop that walks
//! through a buffer, and waits for lookups anyway, does better to make one more. `unifa` keeps the loads that do not
//! move with their loop, and those with neighbours, which share one write of the pointer.

use alloc::vec::Vec;
use qpuc_ir::{AluOp, Function, MachineOp, Marks, Op, Value};
use qpuc_opt::{Divergence, is_fixed};

struct OpenLoop {
    opener: Value,
    /// The constructs that are open around it.
    depth: usize,
    /// Its uniform loads whose addresses it computes, each after that address less any fixed offset.
    loads: Vec<(Value, Value)>,
    lookups: usize,
}

pub(super) fn streaming_loads(function: &Function, divergence: &Divergence) -> Marks<Value> {
    let (mut chosen, mut loops, mut depth) = (Marks::new(function.len()), Vec::<OpenLoop>::new(), 0);
    for (value, inst) in function.iter() {
        match (&inst.op, loops.last_mut()) {
            (Op::If | Op::Block, _) => depth += 1,
            (Op::Loop, _) => {
                loops.push(OpenLoop { opener: value, depth, loads: Vec::new(), lookups: 0 });
                depth += 1;
            }
            (Op::End, _) => {
                depth -= 1;
                if loops.last().is_some_and(|open| open.depth == depth) {
                    chosen.extend(loops.pop().into_iter().flat_map(OpenLoop::chosen));
                }
            }
            (Op::Machine(MachineOp::Load { read_only: true, .. }), Some(open)) if !divergence.is_divergent(value) => {
                let base = without_offset(function, function.args(value)[0]);
                if base > open.opener && !is_fixed(&function[base].op) {
                    open.loads.push((base, value));
                }
            }
            (Op::Machine(MachineOp::Load { .. } | MachineOp::Lookup(_)), Some(open)) => open.lookups += 1,
            _ => {}
        }
    }
    chosen
}

impl OpenLoop {
    /// The loads without neighbours, unless they would more than double the TMU's work.
    fn chosen(mut self) -> Vec<Value> {
        qpuc_ir::sort(&mut self.loads);
        let alone = self.loads.chunk_by(|a, b| a.0 == b.0).filter(|run| run.len() == 1);
        let alone: Vec<Value> = alone.map(|run| run[0].1).collect();
        if alone.len() <= self.lookups { alone } else { Vec::new() }
    }
}

fn without_offset(function: &Function, address: Value) -> Value {
    match function.alu(address) {
        Some((AluOp::Iadd, &[base, offset])) if is_fixed(&function[offset].op) => base,
        Some((AluOp::Iadd, &[offset, base])) if is_fixed(&function[offset].op) => base,
        _ => address,
    }
}
