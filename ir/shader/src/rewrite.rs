//! The frame of a pass: copy a function, replacing some instructions on the way.

use crate::{Builder, Emit, Function, Inst, Op, Type, Value};
use alloc::vec::Vec;
use core::convert::Infallible;
use cranelift_entity::{EntityRef, PrimaryMap};

/// What becomes of an instruction.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Step {
    Keep,
    /// Its uses take this value of the new function instead.
    Replace(Value),
    /// It has no uses left, and whatever was emitted does its work.
    Drop,
}

/// Builds the new function. What it emits inherits the current instruction's line and exactness.
pub struct Rewriter<'a> {
    pub old: &'a Function,
    /// The old instruction being visited.
    pub current: Value,
    pub builder: Builder,
    moved: PrimaryMap<Value, Value>,
}

impl Rewriter<'_> {
    /// What an earlier value of the old function has become.
    pub fn moved(&self, old: Value) -> Value {
        self.moved[old]
    }
}

impl Emit for Rewriter<'_> {
    #[inline]
    fn function(&self) -> &Function {
        &self.builder.function
    }

    #[inline]
    fn emit(&mut self, op: Op, ty: Type, args: &[Value]) -> Value {
        self.builder.emit(op, ty, args)
    }
}

/// Visits each instruction in order, with its operands as values of the new function, and says whether any changed.
/// Nothing may be emitted ahead of a phi. On an error the function is left as it was.
pub fn try_rewrite<E>(
    function: &mut Function,
    visit: impl FnMut(&mut Rewriter<'_>, &Inst, &[Value]) -> Result<Step, E>,
) -> Result<bool, E> {
    try_rewrite_where(function, |_, _| true, visit)
}

/// [`try_rewrite`] that keeps without a visit, and much sooner, each instruction that is not `wanted`.
pub fn try_rewrite_where<E>(
    function: &mut Function,
    mut wanted: impl FnMut(&Function, Value) -> bool,
    mut visit: impl FnMut(&mut Rewriter<'_>, &Inst, &[Value]) -> Result<Step, E>,
) -> Result<bool, E> {
    let old = &*function;
    let builder = Builder::with_capacity(old.len() + old.len() / 2);
    let mut rewriter = Rewriter { old, current: Value::new(0), builder, moved: old.table(Value::new(0)) };
    let mut args = Vec::with_capacity(16);
    let mut changed = false;
    for (value, inst) in old.iter() {
        let (mut step, mut exact) = (Step::Keep, inst.exact);
        if wanted(old, value) {
            args.clear();
            old.args(value).iter().for_each(|&arg| args.push(rewriter.moved(arg)));
            (rewriter.current, rewriter.builder.exact, rewriter.builder.line) = (value, inst.exact, inst.line);
            (step, exact) = (visit(&mut rewriter, inst, &args)?, rewriter.builder.exact);
            changed |= step != Step::Keep;
        }
        rewriter.moved[value] = match step {
            Step::Keep => {
                let function = &mut rewriter.builder.function;
                let copy = function.push_copy(old, value, &rewriter.moved);
                if exact != inst.exact {
                    function.inst_mut(copy).exact = exact;
                }
                copy
            }
            Step::Replace(new) => new,
            Step::Drop => Value::new(0),
        };
    }
    *function = rewriter.builder.function;
    Ok(changed)
}

/// [`try_rewrite`] for a pass that cannot fail.
pub fn rewrite(function: &mut Function, visit: impl FnMut(&mut Rewriter<'_>, &Inst, &[Value]) -> Step) -> bool {
    rewrite_where(function, |_, _| true, visit)
}

/// [`try_rewrite_where`] for a pass that cannot fail.
pub fn rewrite_where(
    function: &mut Function,
    wanted: impl FnMut(&Function, Value) -> bool,
    mut visit: impl FnMut(&mut Rewriter<'_>, &Inst, &[Value]) -> Step,
) -> bool {
    let Ok(changed) =
        try_rewrite_where::<Infallible>(function, wanted, |rewriter, inst, args| Ok(visit(rewriter, inst, args)));
    changed
}
