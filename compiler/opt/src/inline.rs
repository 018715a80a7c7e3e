//! Replaces every call with the body of its routine.

use alloc::{vec, vec::Vec};
use qpuc_ir::{EntityRef, Function, Op, PrimaryMap, Shader, Value};

/// A function being copied: the entry point, or a routine at one of its calls.
struct Activation<'a> {
    function: &'a Function,
    /// What each instruction so far has become, so its next key is the next one to copy.
    moved: PrimaryMap<Value, Value>,
    arguments: Vec<Value>,
}

impl<'a> Activation<'a> {
    fn new(function: &'a Function, arguments: Vec<Value>) -> Self {
        Self { function, moved: PrimaryMap::with_capacity(function.len()), arguments }
    }
}

/// Leaves the shader without routines. A routine has one `return`, at its end, so no construct is needed around it.
pub fn inline(shader: &mut Shader) {
    if shader.routines.is_empty() {
        return;
    }
    let _span = tracing::info_span!("inline").entered();
    let routines = core::mem::take(&mut shader.routines);
    let mut new = Function::with_capacity(shader.main.len() + routines.values().map(Function::len).sum::<usize>());
    let mut stack = vec![Activation::new(&shader.main, Vec::new())];
    let mut args = Vec::new();
    loop {
        let depth = stack.len();
        let top = &mut stack[depth - 1];
        let value = top.moved.next_key();
        let inst = &top.function[value];
        args.clear();
        args.extend(top.function.args(value).iter().map(|&arg| top.moved[arg]));
        match inst.op {
            Op::Param(position) => _ = top.moved.push(top.arguments[position as usize]),
            Op::Call(routine) => stack.push(Activation::new(&routines[routine], args.clone())),
            Op::Return if depth > 1 => {
                stack.pop();
                stack[depth - 2].moved.push(args.first().copied().unwrap_or(Value::new(0)));
            }
            op => {
                let op = op.retargeted(|target| top.moved[target]);
                top.moved.push(new.push(op, inst.ty, &args, inst.exact, inst.line));
                if matches!(op, Op::Return) {
                    break;
                }
            }
        }
    }
    shader.main = new;
}
