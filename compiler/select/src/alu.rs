//! Arithmetic: the operation table, operand modifiers, and selects as conditional writes.

use super::Selector;
use qpuc_ir::{AluOp, EntityRef, Op, Type, Value};
use qpuc_isa::v3d::{Alu, Op as Qpu, Pack, SmallImm, Unpack};
use qpuc_mir::{Dst, GroupKind, Inst, Src};

const SIGN: u32 = 1 << 31;

/// The operations that are one instruction with the same operands.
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

fn modifier(op: AluOp) -> Option<Unpack> {
    match op {
        AluOp::Fabs => Some(Unpack::Abs),
        AluOp::HalfLow => Some(Unpack::L),
        AluOp::HalfHigh => Some(Unpack::H),
        _ => None,
    }
}

impl Selector<'_> {
    #[inline(always)]
    pub(super) fn alu(&mut self, value: Value, op: AluOp, args: &[Value]) -> Option<()> {
        let inst = match op {
            AluOp::Select => {
                self.select_value(value, args[0], args[1], args[2]);
                return Some(());
            }
            _ if self.function[value].ty == Type::BOOL => return self.boolean(value, op, args),
            AluOp::Mov => Inst::mov(Dst::None, self.src(args[0])),
            AluOp::Fneg => Inst::alu(Qpu::Xor, Dst::None, self.src(args[0]), Src::constant(SIGN)),
            AluOp::Fabs | AluOp::HalfLow | AluOp::HalfHigh => self.operation(Qpu::Fmov, &[value]),
            AluOp::Imul => {
                let (a, b, dst) = (self.src(args[0]), self.src(args[1]), self.result(value));
                self.add(
                    GroupKind::Pure,
                    &[Inst::alu(Qpu::Multop, Dst::None, a, b), Inst::alu(Qpu::Umul24, dst, a, b)],
                );
                return Some(());
            }
            AluOp::Ror if !self.machine.board_tested && self.version.is_some() => {
                self.rotate_by_shifts(args[0], args[1])
            }
            AluOp::Fmul => self.operation(Qpu::Fmul, &[args[0], args[1]]),
            _ => match self.fused(value, op, args) {
                Some(inst) => inst,
                None => {
                    let inst = self.operation(direct(op)?, args);
                    self.cheapen(inst)
                }
            },
        };
        self.define(value, inst);
        Some(())
    }

    pub(super) fn unary(&mut self, value: Value, op: Qpu, operand: Value) {
        let inst = self.operation(op, &[operand]);
        self.define(value, inst);
    }

    fn has_form(&self, op: Qpu, unpacks: [Unpack; 2]) -> bool {
        self.version.is_some_and(|version| Alu::ALL.iter().any(|&alu| op.accepts(version, alu, Pack::None, unpacks)))
    }

    /// An instruction with no destination yet, whose operands have the modifiers that it can apply itself.
    #[inline]
    pub(super) fn operation(&mut self, op: Qpu, operands: &[Value]) -> Inst {
        if self.version.is_none() {
            return self.vc4_operation(op, operands);
        }
        let mut inst = Inst::alu(op, Dst::None, Src::None, Src::None);
        for (position, &(mut operand)) in operands.iter().enumerate() {
            if let Some((unpack, inner)) =
                self.function.alu(operand).and_then(|(op, args)| Some((modifier(op)?, args[0])))
            {
                let mut unpacks = inst.unpacks;
                unpacks[position] = unpack;
                if self.has_form(op, unpacks) {
                    (inst.unpacks, operand) = (unpacks, inner);
                }
            }
            inst.srcs[position] = self.src(operand);
        }
        inst
    }

    /// Two operations of the IR that are one instruction.
    fn fused(&mut self, value: Value, op: AluOp, args: &[Value]) -> Option<Inst> {
        let bound = |args: &[Value]| self.function.constant(args[1]).map(|bits| f32::from_bits(bits as u32));
        let (low, high, operand) = match (op, self.function.alu(args[0])) {
            _ if self.version.is_none() => return None,
            (AluOp::F2i, Some((AluOp::Fround, inner))) => return Some(self.operation(Qpu::Ftoin, inner)),
            (AluOp::Fmin, Some((AluOp::Fmax, inner))) => (bound(inner)?, bound(args)?, inner[0]),
            (AluOp::Fmax, Some((AluOp::Fmin, inner))) => (bound(args)?, bound(inner)?, inner[0]),
            (AluOp::Fmax, _) => (bound(args)?, f32::INFINITY, args[0]),
            _ => return None,
        };
        let clamp = match (low, high) {
            (0.0, 1.0) => Unpack::Sat,
            (-1.0, 1.0) => Unpack::Nsat,
            (0.0, f32::INFINITY) => Unpack::Max0,
            _ => return None,
        };
        // What the clamps make of a NaN is not known.
        let unpacks = [clamp, Unpack::None];
        let allowed = !self.function[value].exact && self.has_form(Qpu::Fmov, unpacks);
        allowed.then(|| Inst { unpacks, ..Inst::alu(Qpu::Fmov, Dst::None, self.src(operand), Src::None) })
    }

    /// An equal instruction that needs no uniform, or runs on either ALU.
    fn cheapen(&self, inst: Inst) -> Inst {
        let (Some(op), [a, b]) = (inst.op(), inst.srcs) else { return inst };
        if op == Qpu::Fmax && a == b && self.version.is_some() && inst.unpacks[0] == inst.unpacks[1] {
            // With equal operands the word would mean `fmin`, which is as good.
            return Inst { action: qpuc_mir::Action::Alu(Qpu::Fmin), ..inst };
        }
        let Src::Word(qpuc_mir::UniformWord::Constant(bits)) = b else { return inst };
        let is_small = |bits| SmallImm::from_bits(bits).is_some();
        let with = |op, b| Inst { action: qpuc_mir::Action::Alu(op), srcs: [a, b], ..inst };
        match op {
            Qpu::Shl if bits == 1 && a.reg().is_some() => with(Qpu::Add, a),
            // Counts wrap, so the negative immediates stand for 16 to 31.
            Qpu::Shl | Qpu::Shr | Qpu::Asr | Qpu::Ror => with(op, Src::constant(((bits as i32) << 27 >> 27) as u32)),
            _ if is_small(bits) || inst.unpacks[1] != Unpack::None => inst,
            Qpu::Add if is_small(bits.wrapping_neg()) => with(Qpu::Sub, Src::constant(bits.wrapping_neg())),
            Qpu::Fadd if is_small(bits ^ SIGN) => with(Qpu::Fsub, Src::constant(bits ^ SIGN)),
            Qpu::Fsub if is_small(bits ^ SIGN) => with(Qpu::Fadd, Src::constant(bits ^ SIGN)),
            Qpu::And
                if bits == 0xffff
                    && self.machine.board_tested
                    && self.has_form(Qpu::Mov, [Unpack::Ul, Unpack::None]) =>
            {
                Inst { unpacks: [Unpack::Ul, Unpack::None], ..Inst::mov(Dst::None, a) }
            }
            _ => inst,
        }
    }

    fn rotate_by_shifts(&mut self, bits: Value, count: Value) -> Inst {
        let (bits, count) = (self.src(bits), self.src(count));
        let [(to_back, back), (to_low, low), (to_high, high)] = [(); 3].map(|()| self.temporary());
        let halves = [
            Inst::alu(Qpu::Neg, to_back, count, Src::None),
            Inst::alu(Qpu::Shr, to_low, bits, count),
            Inst::alu(Qpu::Shl, to_high, bits, back),
        ];
        halves.iter().for_each(|inst| self.add(GroupKind::Pure, &[*inst]));
        Inst::alu(Qpu::Or, Dst::None, low, high)
    }

    /// One operand is in the register beforehand, and the other overwrites it under the condition.
    #[inline(never)]
    fn select_value(&mut self, value: Value, condition: Value, if_true: Value, if_false: Value) {
        let extra_instructions = |written: Value, prior: Value| {
            let dies_here =
                self.values[prior.index()].last_user == Some(value) && self.values[prior.index()].src.reg().is_some();
            let is_free = dies_here || self.function[prior].op == Op::Undef;
            // A loop's variable should be updated in place.
            let is_carried = dies_here && self.function[prior].op == Op::Phi;
            2 * u8::from(!is_free) + 2 * u8::from(self.own_producer(written).is_none()) + u8::from(!is_carried)
        };
        let where_true = extra_instructions(if_true, if_false) <= extra_instructions(if_false, if_true);
        let (written, prior) = if where_true { (if_true, if_false) } else { (if_false, if_true) };
        let prior = if self.function[prior].op == Op::Undef { Src::None } else { self.src(prior) };
        let write = self.deliver(written, Dst::None);
        let mut test = self.test(condition);
        test.negated ^= !where_true;
        let write = Inst { dst: self.result(value), prior, flags: test.holds(), ..write };
        self.add_tested(GroupKind::Pure, Some(&test), &[write]);
    }
}
