//! Takes the constant terms of an offset into its access's `base`, so that neighbouring accesses share the rest, and
//! works out the alignment.

use super::Folder;
use qpuc_ir::{AluOp, Emit, MemoryAccess, Type, Value};

/// How far into an offset constants are looked for.
const LEVELS: u32 = 5;

impl Folder {
    /// Gives the new offset.
    pub(super) fn fold_address(&mut self, memory: &mut MemoryAccess, offset: Value) -> Value {
        if self.ty(offset) != Type::B32 {
            return offset;
        }
        let constant = self.constant_term(offset, LEVELS);
        let variable = if constant == 0 { offset } else { self.variable_term(offset, LEVELS) };
        memory.base = memory.base.wrapping_add(constant);
        let modulus = 1 << self.range(variable).alignment().min(4);
        if modulus > memory.align_mul {
            (memory.align_mul, memory.align_offset) = (modulus, memory.base % modulus);
        }
        variable
    }

    fn constant_term(&self, value: Value, levels: u32) -> u32 {
        let function = self.function();
        let of = |operand: Value| self.constant_term(operand, levels - 1);
        match function.alu(value).filter(|_| levels > 0) {
            Some((AluOp::Iadd, &[a, b])) => of(a).wrapping_add(of(b)),
            Some((AluOp::Imul, &[a, b])) => function.constant(b).map_or(0, |factor| of(a).wrapping_mul(factor as u32)),
            Some((AluOp::Shl, &[a, b])) => function.constant(b).map_or(0, |count| of(a).wrapping_shl(count as u32)),
            _ => function.constant(value).unwrap_or(0) as u32,
        }
    }

    /// The value less its constant term.
    fn variable_term(&mut self, value: Value, levels: u32) -> Value {
        if self.constant_term(value, levels) == 0 {
            return value;
        }
        let Some((op, &[a, b])) = self.function().alu(value) else { return self.word(0) };
        let a = self.variable_term(a, levels - 1);
        let b = if op == AluOp::Iadd { self.variable_term(b, levels - 1) } else { b };
        self.alu(op, &[a, b])
    }
}
