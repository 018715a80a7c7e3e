//! A subgroup's registers, and where its lanes are in the code.
//!
//! Only phis are written under the mask. Any other value is out of scope for the lanes that are inactive when it is
//! computed, and routines do not recurse, so each has one register.

use super::lanes::{Lanes, Mask};
use super::layout::{Prepared, Program};
use super::{Fault, LANES};
use crate::{Op, Value};
use alloc::{vec, vec::Vec};
use cranelift_entity::EntityRef;

/// An open construct, and the lanes that wait for each place in it.
#[derive(Clone)]
struct Frame {
    construct: Value,
    arm_end: usize,
    at_else: Mask,
    at_end: Mask,
    at_top: Mask,
}

#[derive(Clone)]
struct Caller<'a> {
    function: &'a Prepared<'a>,
    call: Value,
    frames: Vec<Frame>,
}

#[derive(Clone)]
pub(super) struct Subgroup<'a> {
    program: &'a Program<'a>,
    /// Its number in the workgroup.
    pub index: u32,
    pub function: &'a Prepared<'a>,
    /// The position of the next instruction, unless it has ended.
    pub next: Option<usize>,
    /// Lanes that have an invocation.
    pub present: Mask,
    pub active: Mask,
    pub helpers: Mask,
    pub terminated: Mask,
    /// When it last passed any barrier.
    pub barrier_time: u32,
    pub locals: Vec<Lanes>,
    registers: Vec<Lanes>,
    frames: Vec<Frame>,
    callers: Vec<Caller<'a>>,
    passed: Vec<Lanes>,
}

impl<'a> Subgroup<'a> {
    pub fn new(program: &'a Program<'a>) -> Self {
        Self {
            program,
            index: 0,
            function: &program.functions[program.shader.routines.len()],
            next: None,
            present: 0,
            active: 0,
            helpers: 0,
            terminated: 0,
            barrier_time: 0,
            locals: vec![Lanes::UNDEFINED; program.local_scalars],
            registers: vec![Lanes::UNDEFINED; program.registers],
            frames: Vec::new(),
            callers: Vec::new(),
            passed: Vec::new(),
        }
    }

    pub fn start(&mut self, index: u32, present: Mask, helpers: Mask) {
        (self.index, self.next) = (index, Some(0));
        (self.present, self.active, self.helpers, self.terminated) = (present, present, helpers, 0);
        self.locals.fill(Lanes::UNDEFINED);
        for (variable, storage) in self.program.shader.variables.values().zip(self.program.storage.values()) {
            for (index, &bits) in variable.initializer.iter().enumerate() {
                self.locals[storage.first + index] = Lanes::splat(bits);
            }
        }
    }

    pub fn local_index(&self, lane: usize) -> u32 {
        self.index * LANES as u32 + lane as u32
    }

    /// Whether both are at the same instruction, by way of the same calls.
    pub fn is_with(&self, other: &Self) -> bool {
        let (ours, theirs) = (self.callers.iter(), other.callers.iter());
        self.next == other.next && ours.map(|caller| caller.call).eq(theirs.map(|caller| caller.call))
    }

    #[inline]
    pub fn component(&self, value: Value, component: u8) -> &Lanes {
        &self.registers[self.function.registers[value] as usize + usize::from(component)]
    }

    #[inline]
    pub fn component_mut(&mut self, value: Value, component: u8) -> &mut Lanes {
        &mut self.registers[self.function.registers[value] as usize + usize::from(component)]
    }

    #[inline]
    pub fn scalar(&self, value: Value) -> &Lanes {
        self.component(value, 0)
    }

    /// Makes a value undefined.
    pub fn clear(&mut self, value: Value) {
        (0..self.function.code[value].ty.components)
            .for_each(|index| *self.component_mut(value, index) = Lanes::UNDEFINED);
    }

    /// The active lanes in which a boolean holds.
    pub fn condition(&self, value: Value) -> Result<Mask, Fault> {
        self.scalar(value).truths(self.active).ok_or(Fault::Undefined("a condition"))
    }

    /// Runs a marker, a jump, a call, a parameter or a return.
    pub fn control(&mut self, value: Value) -> Result<(), Fault> {
        let function = self.function;
        let (op, args) = (function.code[value].op, function.code.args(value));
        let arm_end = function.arm_ends[value].index();
        match op {
            Op::If | Op::Block | Op::Loop => {
                let entering = if op == Op::If { self.condition(args[0])? } else { self.active };
                if op == Op::Loop {
                    self.pass(value, args);
                }
                let at_else = self.active & !entering;
                self.frames.push(Frame { construct: value, arm_end, at_else, at_end: 0, at_top: 0 });
                self.go_on_with(entering);
            }
            Op::Else => {
                let frame = self.frames.last_mut().expect("an `if` is open");
                frame.arm_end = arm_end;
                let waiting = frame.at_else;
                self.go_on_with(waiting);
            }
            Op::End => {
                let frame = self.frames.pop().expect("a construct is open");
                if frame.at_top == 0 {
                    self.go_on_with(frame.at_end);
                } else {
                    (self.active, self.next) = (frame.at_top, Some(frame.construct.index() + 1));
                    self.frames.push(Frame { at_top: 0, ..frame });
                }
            }
            Op::Exit(target) | Op::Continue(target) => {
                let exits = matches!(op, Op::Exit(_));
                self.pass(if exits { function.partners[target] } else { target }, args);
                let depth = self.frames.partition_point(|frame| frame.construct < target);
                let frame = &mut self.frames[depth];
                *(if exits { &mut frame.at_end } else { &mut frame.at_top }) |= self.active;
            }
            Op::Call(routine) => {
                self.callers.push(Caller { function, call: value, frames: core::mem::take(&mut self.frames) });
                (self.function, self.next) = (&self.program.functions[routine.index()], Some(0));
            }
            Op::Param(index) => {
                let Caller { function: caller, call, .. } = *self.callers.last().expect("`main` has no parameters");
                self.copy((caller, caller.code.args(call)[index as usize]), (function, value));
            }
            Op::Return => {
                self.next = None;
                if let Some(caller) = self.callers.pop() {
                    args.iter().for_each(|&result| self.copy((function, result), (caller.function, caller.call)));
                    (self.function, self.frames) = (caller.function, caller.frames);
                    self.next = Some(caller.call.index() + 1);
                    self.go_on_with(self.active);
                }
            }
            _ => {}
        }
        Ok(())
    }

    /// With no lane left, skips the rest of the arm or the function.
    pub fn go_on_with(&mut self, active: Mask) {
        self.active = active;
        if active == 0 {
            self.next = Some(self.frames.last().map_or(self.function.code.len() - 1, |frame| frame.arm_end));
        }
    }

    fn copy(&mut self, from: (&Prepared<'_>, Value), to: (&Prepared<'_>, Value)) {
        let [source, target] = [from, to].map(|(function, value)| function.registers[value] as usize);
        self.registers.copy_within(source..source + usize::from(to.0.code[to.1].ty.components), target);
    }

    /// Sets the phis after a marker, all at once.
    fn pass(&mut self, marker: Value, args: &[Value]) {
        let mut passed = core::mem::take(&mut self.passed);
        passed.extend(args.iter().map(|&arg| *self.scalar(arg)));
        let active = self.active;
        for (position, lanes) in (marker.index() + 1..).zip(passed.drain(..)) {
            self.component_mut(Value::new(position), 0).assign(active, &lanes);
        }
        self.passed = passed;
    }
}
