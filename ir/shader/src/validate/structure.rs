//! Nesting, jumps and scopes: what makes it safe to look at an instruction's operands.

use super::{Checked, function_of};
use crate::{Function, Marks, Op, RoutineId, Shader, Type, Value, limits};
use alloc::{string::String, vec::Vec};
use cranelift_entity::EntityRef;

struct Walk<'a> {
    function: &'a Function,
    routine: Option<RoutineId>,
    /// How many routines may be called from here.
    callable: usize,
    /// Each open construct, and the marker that opened its current arm.
    open: Vec<(Value, Value)>,
    /// The open constructs, and the values that are in scope.
    visible: Marks<Value>,
    defined: Vec<Value>,
}

pub(super) fn check(shader: &Shader, routine: Option<RoutineId>) -> Result<(), (Value, String)> {
    let function = function_of(shader, routine);
    let callable = routine.map_or(shader.routines.len(), EntityRef::index);
    let visible = Marks::new(function.len());
    let mut walk = Walk { function, routine, callable, open: Vec::new(), visible, defined: Vec::new() };
    let mut previous = Op::Undef;
    for (value, inst) in function.iter() {
        walk.step(value, previous).map_err(|cause| (value, cause))?;
        previous = inst.op;
    }
    match previous {
        Op::Return => Ok(()),
        _ => Err((Value::new(function.len().saturating_sub(1)), "a function must end with `return`".into())),
    }
}

impl Walk<'_> {
    fn step(&mut self, value: Value, previous: Op) -> Checked {
        let inst = &self.function[value];
        for (number, &arg) in (1..).zip(self.function.args(value)) {
            require!(arg < value, "operand {number} is not defined before this use");
            require!(self.function[arg].ty != Type::VOID, "operand {number} has no result");
            require!(self.visible.contains(arg), "operand {number} is out of scope; a value leaves through an `exit`");
        }
        require!(previous != Op::Return, "nothing may follow `return`");
        let closes = matches!(inst.op, Op::Else | Op::End);
        require!(closes || previous.target().is_none(), "only `else` or `end` may follow a jump");
        match inst.op {
            Op::If | Op::Block | Op::Loop => {
                require!(self.open.len() < limits::NESTING, "constructs nest more than {} deep", limits::NESTING);
                self.open.push((value, value));
                self.visible.set(value, true);
                return Ok(());
            }
            Op::Else | Op::End => return self.close(value, previous),
            Op::Exit(target) | Op::Continue(target) => {
                let is_open = target < value && self.visible.contains(target);
                let construct = is_open.then(|| self.function[target].op);
                require!(matches!(construct, Some(Op::If | Op::Block | Op::Loop)), "its target does not enclose it");
                require!(inst.op == Op::Exit(target) || construct == Some(Op::Loop), "its target is not a loop");
            }
            Op::Phi => require!(matches!(previous, Op::Loop | Op::End | Op::Phi), "a phi must follow `loop` or `end`"),
            Op::Return => require!(self.open.is_empty(), "`return` is inside a construct; is an `end` missing?"),
            Op::Param(_) => require!(self.routine.is_some(), "`main` has no parameters"),
            Op::Call(callee) => require!(callee.index() < self.callable, "only an earlier routine may be called"),
            _ => {}
        }
        self.visible.set(value, true);
        self.defined.push(value);
        Ok(())
    }

    fn close(&mut self, marker: Value, previous: Op) -> Checked {
        let (construct, arm) = self.open.pop().ok_or("no construct is open")?;
        require!(previous.target().is_some(), "the body before it does not end with `exit` or `continue`");
        let kept = self.defined.partition_point(|&value| value < arm);
        self.defined.drain(kept..).for_each(|value| self.visible.set(value, false));
        let in_first_arm = self.function[arm].op == Op::If;
        if self.function[marker].op == Op::Else {
            require!(in_first_arm, "`else` must close the first arm of an `if`");
            self.open.push((construct, marker));
        } else {
            require!(!in_first_arm, "the `if` has no `else`");
            self.visible.set(construct, false);
        }
        Ok(())
    }
}
