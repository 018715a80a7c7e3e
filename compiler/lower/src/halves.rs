//! Keeps the intermediate results of half-precision arithmetic as singles.
//!
//! A QPU computes in single precision. It widens a half for nothing as it reads it, but rounding a result to a half
//! takes an operation. Arithmetic that is not `exact` may be contracted, so a chain of it is rounded only at its end.
//!
//! **Invariant.** Only inexact arithmetic sees an unrounded result. A store, a conversion, a comparison, a `floor` or an
//! exact operation reads the rounded one, and a conversion to a half always rounds. What a comparison or a `floor` has
//! seen rounded, all its readers do, or `x - floor(x)` could be negative.
//!
//! ```text
//! s = phi(0, t)                 S = phi(0, T)
//! t = s + a * b        =>       T = S + widen(a) * widen(b)
//! store t                       store round(T)
//! ```
//!
//! Capitals are *twins*: singles that stand for halves. Phis, selects and changes of sign only pass a value on, and get
//! a twin if an operand has one. Under [`ShaderFlags::ROUNDED_HALVES`] only a product stays unrounded, and only for a
//! sum, as in a fused multiply-add.

use alloc::vec::Vec;
use qpuc_ir::{
    AluOp, Emit, Function, Inst, Kind, Marks, Op, PrimaryMap, Rewriter, Shader, ShaderFlags, Step, Type, Value, rewrite,
};
use qpuc_opt::remove_dead;

const HALF: Type = Type::scalar(16);

pub fn widen_halves(shader: &mut Shader) {
    let function = &mut shader.main;
    if !function.iter().any(|(_, inst)| may_stay_wide(inst)) {
        return;
    }
    let plan = Plan::of(function, shader.flags.contains(ShaderFlags::ROUNDED_HALVES));
    let mut widener = Widener { twins: function.table(None), plan };
    rewrite(function, |out, inst, _| widener.visit(out, inst));
    // Each twin was made beside its half, and most of the halves now have no reader.
    remove_dead(function);
}

/// Whether it is inexact arithmetic on halves, in which a small change to an operand makes a small change to the result.
fn may_stay_wide(inst: &Inst) -> bool {
    use AluOp::{Fadd, Fcos, Fdiv, Fexp2, Flog2, Fmax, Fmin, Fmul, Fpow, Frcp, Frsqrt, Fsin, Fsqrt, Fsub};
    let Op::Alu(op) = inst.op else { return false };
    inst.ty == HALF
        && !inst.exact
        && matches!(
            op,
            Fadd | Fsub | Fmul | Fdiv | Fmin | Fmax | Frcp | Fsqrt | Frsqrt | Fexp2 | Flog2 | Fpow | Fsin | Fcos
        )
}

/// The phis that an instruction's operands go to, in order.
fn receivers(
    function: &Function,
    partners: &PrimaryMap<Value, Value>,
    jump: Value,
) -> impl Iterator<Item = Value> + use<> {
    let marker = match function[jump].op {
        Op::Loop => Some(jump),
        Op::Continue(target) => Some(target),
        Op::Exit(target) => Some(partners[target]),
        _ => None,
    };
    marker.map(|marker| function.phis_after(marker)).into_iter().flatten()
}

struct Plan {
    partners: PrimaryMap<Value, Value>,
    only_fuses: bool,
    has_twin: Marks<Value>,
    /// Values that may be 16-bit integers. Those that look like NaNs would not survive being widened and rounded.
    may_be_integer: Marks<Value>,
    is_tested: Marks<Value>,
}

impl Plan {
    fn of(function: &Function, only_fuses: bool) -> Self {
        let partners = function.partners();
        // Each half with a value that passes it on.
        let mut copies = Vec::new();
        for (value, inst) in function.iter() {
            let args = function.args(value);
            match inst.op {
                Op::Alu(AluOp::Select) => copies.extend([(args[1], value), (args[2], value)]),
                Op::Alu(AluOp::Fneg | AluOp::Fabs) => copies.push((args[0], value)),
                _ => copies.extend(args.iter().copied().zip(receivers(function, &partners, value))),
            }
        }
        copies.retain(|&(source, _)| function[source].ty == HALF);
        qpuc_ir::sort(&mut copies);

        let is_arithmetic = |value: &Value| may_stay_wide(&function[*value]);
        let has_twin = reach(function, if only_fuses { &[] } else { &copies }, is_arithmetic);
        let may_be_integer = reach(function, &copies, |&value| match function[value].op {
            Op::Phi | Op::Undef | Op::Alu(AluOp::Select) => false,
            Op::Const(bits) => qpuc_ir::float_from_bits(16, bits).is_nan(),
            Op::Alu(op) => op.result() != Some(Kind::Float),
            _ => true,
        });
        Self { partners, only_fuses, has_twin, may_be_integer, is_tested: tested(function) }
    }
}

/// The values that are compared or rounded to whole numbers, and their factors, as in `x - y * floor(x / y)`.
fn tested(function: &Function) -> Marks<Value> {
    use AluOp::{Fabs, Fceil, Fdiv, Feq, Ffloor, Fle, Flt, Fmul, Fne, Fneg, Fround, Ftrunc};
    let mut tested = Marks::new(function.len());
    for value in function.values().rev() {
        let tests_operands = match function[value].op {
            Op::Alu(Feq | Fne | Flt | Fle | Ffloor | Fceil | Ftrunc | Fround) => true,
            Op::Alu(Fneg | Fabs | Fmul | Fdiv) => tested.contains(value),
            _ => false,
        };
        if tests_operands {
            tested.extend(function.args(value).iter().copied());
        }
    }
    tested
}

/// The values that pass the test, and all that the sorted `copies` lead to from them.
fn reach(function: &Function, copies: &[(Value, Value)], is_start: impl FnMut(&Value) -> bool) -> Marks<Value> {
    let mut reached = Marks::new(function.len());
    let mut pending: Vec<Value> = function.values().filter(is_start).collect();
    while let Some(value) = pending.pop() {
        if !reached.contains(value) {
            reached.insert(value);
            let first = copies.partition_point(|&(source, _)| source < value);
            pending.extend(copies[first..].iter().take_while(|copy| copy.0 == value).map(|copy| copy.1));
        }
    }
    reached
}

struct Widener {
    plan: Plan,
    /// By old value: its twin in the new function.
    twins: PrimaryMap<Value, Option<Value>>,
}

impl Widener {
    fn visit(&mut self, out: &mut Rewriter<'_>, inst: &Inst) -> Step {
        let (old, value) = (out.old, out.current);
        let args = old.args(value);
        let reads_floats = matches!(inst.op, Op::Alu(op) if op.operands()[0] == Some(Kind::Float));
        let mut phis = receivers(old, &self.plan.partners, value);
        let mut operands = Vec::with_capacity(args.len());
        for &arg in args {
            operands.push(self.narrow(out, arg, reads_floats));
            // A phi's twin comes directly after it.
            if phis.next().is_some_and(|phi| self.plan.has_twin.contains(phi)) {
                operands.push(self.wide(out, arg, inst));
            }
        }
        let copy = out.emit(inst.op.retargeted(|construct| out.moved(construct)), inst.ty, &operands);
        if self.plan.has_twin.contains(value) {
            let widen = |&arg: &Value| if old[arg].ty == HALF { self.wide(out, arg, inst) } else { out.moved(arg) };
            let singles: Vec<Value> = args.iter().map(widen).collect();
            self.twins[value] = Some(out.emit(inst.op, Type::B32, &singles));
        }
        Step::Replace(copy)
    }

    /// An old value at its own width. Each reader rounds for itself, so that a loop does not round what is read after it.
    fn narrow(&self, out: &mut Rewriter<'_>, value: Value, as_float: bool) -> Value {
        match self.twins[value] {
            Some(twin) if as_float || !self.plan.may_be_integer.contains(value) => out.convert(AluOp::F2f, 16, twin),
            _ => out.moved(value),
        }
    }

    /// An old half as a single, for this reader.
    fn wide(&self, out: &mut Rewriter<'_>, half: Value, reader: &Inst) -> Value {
        let fuses = out.old[half].op == Op::Alu(AluOp::Fmul) && matches!(reader.op, Op::Alu(AluOp::Fadd | AluOp::Fsub));
        let stays_wide = (fuses || !self.plan.only_fuses) && !self.plan.is_tested.contains(half);
        self.twins[half].filter(|_| stays_wide).unwrap_or_else(|| {
            let rounded = self.narrow(out, half, true);
            out.convert(AluOp::F2f, 32, rounded)
        })
    }
}
