//! The arithmetic that all chips share: the table of operations, and selects as conditional writes.

use crate::chip::Chip;
use crate::selector::Selector;
use qpuc_ir::{AluOp, Op, Value, sign_extend};
use qpuc_isa::v3d::{Op as Qpu, SmallImm, Unpack};
use qpuc_mir::{Action, Dst, GroupKind, Inst, Src, UniformWord};

/// The sign bit of a float or an integer.
pub(crate) const SIGN: u32 = 1 << 31;

/// The operations that are one instruction with the same operands, on a chip whose lowering leaves them.
#[inline(always)]
fn direct(op: AluOp) -> Option<Qpu> {
    Some(match op {
        AluOp::Fadd => Qpu::Fadd,
        AluOp::Fsub => Qpu::Fsub,
        AluOp::Fmul => Qpu::Fmul,
        AluOp::Fmin => Qpu::Fmin,
        AluOp::Fmax => Qpu::Fmax,
        AluOp::Ffloor => Qpu::Ffloor,
        AluOp::Fceil => Qpu::Fceil,
        AluOp::Ftrunc => Qpu::Ftrunc,
        AluOp::Fround => Qpu::Fround,
        AluOp::Frcp => Qpu::Recip,
        AluOp::Frsqrt => Qpu::Rsqrt,
        AluOp::Fexp2 => Qpu::Exp,
        AluOp::Flog2 => Qpu::Log,
        AluOp::FsinPi => Qpu::Sin,
        AluOp::Iadd => Qpu::Add,
        AluOp::Isub => Qpu::Sub,
        AluOp::Umul24 => Qpu::Umul24,
        AluOp::Imul24 => Qpu::Smul24,
        AluOp::Ineg => Qpu::Neg,
        AluOp::Imin => Qpu::Min,
        AluOp::Imax => Qpu::Max,
        AluOp::Umin => Qpu::Umin,
        AluOp::Umax => Qpu::Umax,
        AluOp::And => Qpu::And,
        AluOp::Or => Qpu::Or,
        AluOp::Xor => Qpu::Xor,
        AluOp::Not => Qpu::Not,
        AluOp::Shl => Qpu::Shl,
        AluOp::Ushr => Qpu::Shr,
        AluOp::Ishr => Qpu::Asr,
        AluOp::Ror => Qpu::Ror,
        AluOp::Clz => Qpu::Clz,
        AluOp::F2i => Qpu::Ftoiz,
        AluOp::F2u => Qpu::Ftouz,
        AluOp::I2f => Qpu::Itof,
        AluOp::U2f => Qpu::Utof,
        AluOp::PackHalves => Qpu::Vfpack,
        _ => return None,
    })
}

/// An equal instruction that needs no uniform, or runs on either ALU.
#[inline(always)]
fn cheapen(inst: Inst) -> Inst {
    let (Some(op), [a, Src::Word(UniformWord::Constant(bits))]) = (inst.op(), inst.srcs) else { return inst };
    let is_small = |bits| SmallImm::from_bits(bits).is_some();
    let with = |op, b| Inst { action: Action::Alu(op), srcs: [a, b], ..inst };
    match op {
        Qpu::Shl if bits == 1 && a.reg().is_some() => with(Qpu::Add, a),
        // Only the low five bits of a count matter, so the immediates -16 to -1 stand for 16 to 31.
        Qpu::Shl | Qpu::Shr | Qpu::Asr | Qpu::Ror => with(op, Src::constant(sign_extend(5, bits.into()) as u32)),
        Qpu::Add | Qpu::Fadd | Qpu::Fsub if is_small(bits) || inst.unpacks[1] != Unpack::None => inst,
        Qpu::Add if is_small(bits.wrapping_neg()) => with(Qpu::Sub, Src::constant(bits.wrapping_neg())),
        Qpu::Fadd if is_small(bits ^ SIGN) => with(Qpu::Fsub, Src::constant(bits ^ SIGN)),
        Qpu::Fsub if is_small(bits ^ SIGN) => with(Qpu::Fadd, Src::constant(bits ^ SIGN)),
        _ => inst,
    }
}

impl<C: Chip> Selector<'_, C> {
    /// Gives `None` if the chip cannot do it.
    #[inline(never)]
    pub(super) fn arithmetic(&mut self, value: Value, op: AluOp) -> Option<()> {
        let args = self.function.args(value);
        match (self.function[value].ty.bits, op) {
            (1 | 32, AluOp::Select) => self.select_value(value, args[0], args[1], args[2]),
            (1, _) => self.boolean(value, op, args)?,
            (32, AluOp::Mov) => {
                let copy = Inst::mov(Dst::None, self.src(args[0]));
                self.define(value, copy);
            }
            (32, _) if C::arithmetic(self, value, op, args) => {}
            (32, _) => {
                let inst = self.operation(direct(op)?, args);
                self.define(value, cheapen(inst));
            }
            _ => return None,
        }
        Some(())
    }

    pub(super) fn unary(&mut self, value: Value, op: Qpu, operand: Value) {
        let inst = self.operation(op, &[operand]);
        self.define(value, inst);
    }

    /// An instruction with no destination yet, as [`Chip::operation`] makes it.
    #[inline(always)]
    pub(super) fn operation(&mut self, op: Qpu, operands: &[Value]) -> Inst {
        C::operation(self, op, operands)
    }

    /// A select is a conditional write: one operand is in the register beforehand, and the other overwrites it.
    #[inline(never)]
    fn select_value(&mut self, value: Value, condition: Value, if_true: Value, if_false: Value) {
        let where_true = self.select_cost(value, if_true, if_false) <= self.select_cost(value, if_false, if_true);
        let (written, prior) = if where_true { (if_true, if_false) } else { (if_false, if_true) };
        let prior = if self.function[prior].op == Op::Undef { Src::None } else { self.src(prior) };
        let write = self.deliver(written, Dst::None);
        let mut test = self.test(condition);
        test.negated ^= !where_true;
        let write = Inst { dst: self.result(value), prior, flags: test.holds(), ..write };
        self.add_tested(GroupKind::Pure, Some(&test), &[write]);
    }

    /// Ranks one way round of a select, by the moves that it needs. Between equals, it favours updating a loop's
    /// variable in place.
    #[inline(always)]
    fn select_cost(&self, select: Value, written: Value, prior: Value) -> (u8, bool) {
        let dies_here = self.values[prior].last_user == Some(select) && self.values[prior].src.reg().is_some();
        let copies_prior = !dies_here && !matches!(self.function[prior].op, Op::Undef);
        let copies_written = self.own_producer(written).is_none();
        let is_in_place = dies_here && matches!(self.function[prior].op, Op::Phi);
        (u8::from(copies_prior) + u8::from(copies_written), !is_in_place)
    }
}
