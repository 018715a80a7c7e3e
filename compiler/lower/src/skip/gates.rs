//! Finds what each gate settles, and what is then not needed. All gates are followed at once, as the bits of a word.

use alloc::vec::Vec;
use qpuc_ir::{AluOp, Effects, Function, MachineOp, Op, PrimaryMap, Value};

/// A set of gates, by their numbers.
pub(super) type Gates = u32;

/// A coverage, and one of its bounds.
#[derive(Clone, Copy)]
pub(super) struct Gate {
    pub value: Value,
    pub bound: f32,
}

/// The gates that, when shut, make each thing true of a value.
#[derive(Clone, Copy, Default)]
pub(super) struct Facts {
    pub zero: Gates,
    one: Gates,
    /// It is zero, or equal to [another value](Analysis::stand_ins), so it need not be computed.
    pub settled: Gates,
    /// Nothing needs it.
    pub unneeded: Gates,
    scale: Scale,
}

#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
enum Scale {
    #[default]
    Unknown,
    /// It comes from a derivative.
    SizeOfPixel,
    /// It has been divided by such a value.
    InPixels,
}

pub(super) struct Analysis {
    pub gates: Vec<Gate>,
    pub facts: PrimaryMap<Value, Facts>,
}

/// Nothing moves past it, so it ends a *run* of instructions. What is known of a gate stays within its run.
fn ends_run(op: &Op) -> bool {
    op.effects() >= Effects::Reads
}

/// A load stays, as it may be one of a sequence through `unifa`.
fn may_be_skipped(op: &Op) -> bool {
    op.is_arithmetic() || matches!(op, Op::Machine(MachineOp::Uniform(_) | MachineOp::Lookup(_))) && !ends_run(op)
}

fn inexact(function: &Function, value: Value) -> Option<(AluOp, Value, Value)> {
    match function.alu(value)? {
        (op, &[a, b]) if !function[value].exact => Some((op, a, b)),
        _ => None,
    }
}

fn is_float(function: &Function, value: Value, number: f32) -> bool {
    function.constant(value) == Some(number.to_bits().into())
}

/// The operation's first operand, if the second is this number.
fn with_float(function: &Function, value: Value, op: AluOp, number: f32) -> Option<Value> {
    match function.alu(value)? {
        (found, &[a, b]) if found == op && is_float(function, b, number) => Some(a),
        _ => None,
    }
}

/// For `3 - (t + t)`, of a `smoothstep`: `t`.
fn easing(function: &Function, minuend: Value, subtrahend: Value) -> Option<Value> {
    let doubled = match function.alu(subtrahend)? {
        (AluOp::Fadd, &[t, again]) if t == again => Some(t),
        _ => with_float(function, subtrahend, AluOp::Fmul, 2.0),
    };
    doubled.filter(|_| is_float(function, minuend, 3.0))
}

/// For `a + t * (b - a)`: `t` and `b`.
fn blend(function: &Function, value: Value) -> Option<(Value, Value)> {
    let (AluOp::Fadd, first, second) = inexact(function, value)? else { return None };
    [(first, second), (second, first)].into_iter().find_map(|(a, product)| {
        let (AluOp::Fmul, x, y) = inexact(function, product)? else { return None };
        [(x, y), (y, x)].into_iter().find_map(|(t, difference)| match inexact(function, difference)? {
            (AluOp::Fsub, b, subtrahend) if subtrahend == a => Some((t, b)),
            _ => None,
        })
    })
}

impl Analysis {
    pub fn of(function: &Function) -> Self {
        let mut analysis = Self { gates: Vec::new(), facts: function.table(Facts::default()) };
        let mut in_run: Gates = 0;
        for (value, inst) in function.iter() {
            if ends_run(&inst.op) {
                in_run = 0;
            }
            let mut facts = analysis.settle(function, value, in_run);
            facts.scale = analysis.scale_of(function, value);
            in_run |= analysis.find_gates(function, value, &mut facts);
            analysis.facts[value] = facts;
            // Each user then takes out the gates for which it needs the operand.
            for &arg in function.args(value).iter().filter(|&&arg| may_be_skipped(&function[arg].op)) {
                analysis.facts[arg].unneeded = Gates::MAX;
            }
        }
        analysis.find_unneeded(function);
        analysis
    }

    fn settle(&self, function: &Function, value: Value, in_run: Gates) -> Facts {
        let Some((op, a, b)) = inexact(function, value) else { return Facts::default() };
        let (first, second) = (&self.facts[a], &self.facts[b]);
        let (zero, one) = match op {
            AluOp::Fmul => (first.zero | second.zero, first.one & second.one),
            AluOp::Fsub if is_float(function, a, 1.0) => (second.one, second.zero),
            AluOp::Fsub => (first.zero & second.zero, easing(function, a, b).map_or(0, |t| self.facts[t].one)),
            AluOp::Fadd => (first.zero & second.zero, 0),
            _ => return Facts::default(),
        };
        let settled = self.stand_ins(function, value).fold(zero, |settled, (gates, _)| settled | gates);
        Facts { zero: zero & in_run, one, settled: settled & in_run, ..Facts::default() }
    }

    fn scale_of(&self, function: &Function, value: Value) -> Scale {
        let operands = function.args(value).iter().map(|&arg| self.facts[arg].scale).max().unwrap_or_default();
        match function[value].op {
            Op::Ddx | Op::Ddy => Scale::SizeOfPixel,
            Op::Alu(AluOp::Frcp | AluOp::Frsqrt) if operands == Scale::SizeOfPixel => Scale::InPixels,
            Op::Alu(AluOp::Frcp) if operands == Scale::InPixels => Scale::SizeOfPixel,
            Op::Alu(AluOp::Fadd | AluOp::Fsub | AluOp::Fmul | AluOp::Fmax | AluOp::Fabs | AluOp::Fneg) => operands,
            _ => Scale::Unknown,
        }
    }

    /// Gives a coverage its two gates, while there are numbers left.
    fn find_gates(&mut self, function: &Function, value: Value, facts: &mut Facts) -> Gates {
        let floored = with_float(function, value, AluOp::Fmin, 1.0);
        let clamped = floored.and_then(|floored| with_float(function, floored, AluOp::Fmax, 0.0));
        let number = self.gates.len() as u32;
        if number == Gates::BITS || clamped.is_none_or(|clamped| self.facts[clamped].scale != Scale::InPixels) {
            return 0;
        }
        self.gates.extend([0.0, 1.0].map(|bound| Gate { value, bound }));
        (facts.zero, facts.one) = (1 << number, 2 << number);
        facts.zero | facts.one
    }

    /// The values that this one may be equal to, each with the gates that make it so.
    pub fn stand_ins(&self, function: &Function, value: Value) -> impl Iterator<Item = (Gates, Value)> + use<> {
        let found = match inexact(function, value) {
            Some((AluOp::Fadd, a, b)) => {
                let end = blend(function, value).map(|(t, end)| (self.facts[t].one, end));
                [Some((self.facts[b].zero, a)), Some((self.facts[a].zero, b)), end]
            }
            Some((AluOp::Fsub, a, b)) => [Some((self.facts[b].zero, a)), None, None],
            _ => [None; 3],
        };
        found.into_iter().flatten()
    }

    fn find_unneeded(&mut self, function: &Function) {
        let mut gates = self.gates.iter().enumerate().rev().peekable();

        let mut run_start = function.values().rev().filter(|&value| ends_run(&function[value].op)).peekable();
        for value in function.values().rev() {
            while let Some((number, _)) = gates.next_if(|(_, gate)| gate.value == value) {
                self.facts[value].unneeded &= !(1 << number);
            }
            run_start.next_if_eq(&value);
            let start = run_start.peek().copied();
            let Facts { zero, settled, unneeded, .. } = self.facts[value];
            for &arg in function.args(value) {
                self.facts[arg].unneeded &= if Some(arg) > start { settled | unneeded } else { 0 };
            }
            let replaced = settled & !zero & !unneeded;
            if replaced != 0 {
                for (gates, stand_in) in self.stand_ins(function, value) {
                    self.facts[stand_in].unneeded &= !(gates & replaced);
                }
            }
        }
    }
}
