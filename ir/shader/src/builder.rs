//! Appending instructions to a function.

use crate::{AluOp, Function, Op, ResultWidth, Type, Value, float_to_bits};

macro_rules! alu_methods {
    ($($name:ident($($arg:ident),*) = $op:ident;)*) => {$(
        #[inline]
        fn $name(&mut self, $($arg: Value),*) -> Value {
            self.alu(AluOp::$op, &[$($arg),*])
        }
    )*};
}

/// Anything that instructions can be appended to. An implementation may hand back an equal value instead.
pub trait Emit {
    /// What has been built so far.
    fn function(&self) -> &Function;

    fn emit(&mut self, op: Op, ty: Type, args: &[Value]) -> Value;

    #[inline]
    fn ty(&self, value: Value) -> Type {
        self.function()[value].ty
    }

    /// An instruction with no result.
    #[inline]
    fn effect(&mut self, op: Op, args: &[Value]) -> Value {
        self.emit(op, Type::VOID, args)
    }

    /// A constant, cut to its width.
    #[inline]
    fn constant(&mut self, width: u8, bits: u64) -> Value {
        let ty = Type::scalar(width);
        self.emit(Op::Const(bits & ty.mask()), ty, &[])
    }

    #[inline]
    fn word(&mut self, bits: u32) -> Value {
        self.constant(32, bits.into())
    }

    #[inline]
    fn boolean(&mut self, truth: bool) -> Value {
        self.constant(1, truth.into())
    }

    /// A float constant of 16, 32 or 64 bits.
    fn float(&mut self, width: u8, number: f64) -> Value {
        self.constant(width, float_to_bits(width, number))
    }

    fn undef(&mut self, ty: Type) -> Value {
        self.emit(Op::Undef, ty, &[])
    }

    /// Arithmetic whose width follows from its operands. A conversion made this way gives 32 bits.
    #[inline]
    fn alu(&mut self, op: AluOp, args: &[Value]) -> Value {
        let bits = match op.result_width() {
            ResultWidth::Operand(position) => self.ty(args[position]).bits,
            ResultWidth::Fixed(bits) => bits,
            ResultWidth::Chosen => 32,
        };
        self.emit(Op::Alu(op), Type::scalar(bits), args)
    }

    fn convert(&mut self, op: AluOp, width: u8, value: Value) -> Value {
        self.emit(Op::Alu(op), Type::scalar(width), &[value])
    }

    /// Arithmetic on a value and a constant of the same width, or a 32-bit one if it is a shift count.
    fn with_constant(&mut self, op: AluOp, value: Value, bits: u64) -> Value {
        let constant = self.constant(if op.is_count(1) { 32 } else { self.ty(value).bits }, bits);
        self.alu(op, &[value, constant])
    }

    /// Float arithmetic on a value and a constant.
    fn with_float(&mut self, op: AluOp, value: Value, number: f64) -> Value {
        let constant = self.float(self.ty(value).bits, number);
        self.alu(op, &[value, constant])
    }

    /// A vector of these scalars; for one, a move.
    fn vec(&mut self, components: &[Value]) -> Value {
        let op = if components.len() == 1 { Op::Alu(AluOp::Mov) } else { Op::Vec };
        self.emit(op, Type::vector(self.ty(components[0]).bits, components.len() as u8), components)
    }

    /// One component of a vector. A scalar is its own first component.
    #[inline]
    fn extract(&mut self, vector: Value, component: u8) -> Value {
        let ty = self.ty(vector);
        match self.function()[vector].op {
            _ if ty.components == 1 => vector,
            Op::Vec => self.function().args(vector)[usize::from(component)],
            _ => self.emit(Op::Extract(component), ty.component(), &[vector]),
        }
    }

    /// Builds `if condition { body }`, where the body gives nothing back.
    fn when(&mut self, condition: Value, body: impl FnOnce(&mut Self))
    where
        Self: Sized,
    {
        let construct = self.effect(Op::If, &[condition]);
        body(self);
        self.effect(Op::Exit(construct), &[]);
        self.effect(Op::Else, &[]);
        self.effect(Op::Exit(construct), &[]);
        self.effect(Op::End, &[]);
    }

    alu_methods! {
        select(condition, if_true, if_false) = Select;
        fadd(a, b) = Fadd; fsub(a, b) = Fsub; fmul(a, b) = Fmul; fdiv(a, b) = Fdiv;
        fmin(a, b) = Fmin; fmax(a, b) = Fmax; fneg(a) = Fneg; fabs(a) = Fabs;
        feq(a, b) = Feq; fne(a, b) = Fne; flt(a, b) = Flt; fle(a, b) = Fle;
        iadd(a, b) = Iadd; isub(a, b) = Isub; imul(a, b) = Imul;
        ieq(a, b) = Ieq; ine(a, b) = Ine; ilt(a, b) = Ilt; ile(a, b) = Ile; ult(a, b) = Ult; ule(a, b) = Ule;
        and(a, b) = And; or(a, b) = Or; xor(a, b) = Xor; not(a) = Not;
        shl(a, count) = Shl; ushr(a, count) = Ushr; ishr(a, count) = Ishr;
    }
}

/// Appends exactly what it is given.
#[derive(Debug, Default)]
pub struct Builder {
    pub function: Function,
    /// What new instructions get for [`Inst::exact`](crate::Inst::exact).
    pub exact: bool,
    /// What new instructions get for [`Inst::line`](crate::Inst::line).
    pub line: u32,
}

impl Builder {
    pub fn with_capacity(insts: usize) -> Self {
        Self { function: Function::with_capacity(insts), ..Self::default() }
    }
}

impl Emit for Builder {
    #[inline]
    fn function(&self) -> &Function {
        &self.function
    }

    #[inline]
    fn emit(&mut self, op: Op, ty: Type, args: &[Value]) -> Value {
        self.function.push(op, ty, args, self.exact, self.line)
    }
}
