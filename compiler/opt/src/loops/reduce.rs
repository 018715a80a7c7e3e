//! Strength reduction. A value that is a linear function of a loop's counter, as most addresses in loops are, gets a
//! phi of its own that steps by one addition.

use super::SimpleLoop;
use crate::cost::{cost, is_fixed};
use crate::structure::Structure;
use alloc::{vec, vec::Vec};
use arrayvec::ArrayVec;
use qpuc_ir::{AluOp, Builder, Emit, EntityRef, Function, Op, PrimaryMap, Type, Value};

/// A new phi costs an addition, and often a move that the last operation of the chain made unnecessary.
const LEAST_SAVING: u32 = 3;
/// Each holds a register, and another for its step.
const MOST_NEW_PHIS: usize = 4;
const LONGEST_CHAIN: u32 = 12;

/// A value that is a multiple of a counter plus something invariant.
#[derive(Clone, Copy)]
struct Linear {
    /// The counter's loop.
    construct: usize,
    /// The operand through which it depends on the counter; none for the counter itself.
    from: Option<Value>,
    /// The work that would go if it were not computed.
    saving: u32,
    length: u32,
    feeds_linear: bool,
    /// An earlier value that is computed the same way, in another arm.
    twin: Option<Value>,
}

type Linears = PrimaryMap<Value, Option<Linear>>;

/// Says whether anything changed. Invariants should have been hoisted.
pub fn reduce_strength(function: &mut Function) -> bool {
    let _span = tracing::info_span!("reduce_strength").entered();
    let (old, structure) = (&*function, Structure::of(function));
    let (linear, chosen) = choose(old, &structure);
    if chosen.iter().all(Vec::is_empty) {
        return false;
    }
    let builder = Builder::with_capacity(old.len() * 5 / 4);
    let mut copy = Reduction { old, linear: &linear, builder, moved: old.table(Value::new(0)) };
    // For the chosen values: the new phi, and its step until that is replaced by its next value.
    let mut reduced = old.table(None::<(Value, Value)>);
    // Where each open loop's new phis step: ahead of its test, so that the way back stays a bare branch.
    let mut stepping: Vec<(Value, usize)> = Vec::new();
    let mut args = Vec::new();
    for (value, inst) in old.iter() {
        (copy.builder.exact, copy.builder.line) = (inst.exact, inst.line);
        if let Some(entry) = stepping.iter().rposition(|&(position, _)| position == value) {
            let (_, index) = stepping.remove(entry);
            for &chosen in &chosen[index] {
                let Some((phi, step)) = &mut reduced[chosen] else { continue };
                *step = copy.builder.iadd(*phi, *step);
            }
        }
        args.clear();
        match inst.op {
            Op::Loop => {
                let index = structure.index(value);
                let simple = SimpleLoop::new(old, &structure, index);
                stepping.extend(simple.map(|of| (of.bottom_test().map_or(of.back_edge, |test| test.opener), index)));
                let starts = simple.into_iter().flat_map(|of| chosen[index].iter().map(move |&value| (of, value)));
                let starts: ArrayVec<_, MOST_NEW_PHIS> =
                    starts.map(|(of, chosen)| copy.start_and_step(of, chosen)).collect();
                args.extend(starts.iter().map(|&(start, _)| start).chain(copy.operands(value)));
                copy.moved[value] = copy.builder.effect(Op::Loop, &args);
                for (&chosen, (_, step)) in chosen[index].iter().zip(starts) {
                    reduced[chosen] = Some((copy.builder.emit(Op::Phi, Type::B32, &[]), step));
                }
                continue;
            }
            Op::Continue(target) => {
                let phis = chosen[structure.index(target)].iter().filter_map(|&chosen| reduced[chosen]);
                args.extend(phis.map(|(_, next)| next));
            }
            _ => {}
        }
        args.extend(copy.operands(value));
        let op = inst.op.retargeted(|target| copy.moved[target]);
        let stands_for = linear[value].and_then(|linear| linear.twin).unwrap_or(value);
        copy.moved[value] = reduced[stands_for].map_or_else(|| copy.builder.emit(op, inst.ty, &args), |(phi, _)| phi);
    }
    *function = copy.builder.function;
    true
}

/// A counter's step, if it is the same in every iteration.
fn step_of(of: SimpleLoop<'_>, phi: Value, next: Value) -> Option<Value> {
    let (AluOp::Iadd, &[a, b]) = of.function.alu(next)? else { return None };
    let step = [(a, b), (b, a)].into_iter().find(|&(counter, _)| counter == phi)?.1;
    (of.function[phi].ty == Type::B32 && is_invariant(of.function, of.construct().opener, step)).then_some(step)
}

fn is_invariant(function: &Function, opener: Value, value: Value) -> bool {
    value < opener || is_fixed(&function[value].op)
}

/// The linear values, and by construct those to reduce.
fn choose(function: &Function, structure: &Structure) -> (Linears, Vec<Vec<Value>>) {
    let (mut linear, uses) = (function.table(None::<Linear>), function.use_counts());
    for of in structure.loops().filter_map(|(index, _)| SimpleLoop::new(function, structure, index)) {
        for (phi, _, _) in of.phis().filter(|&(phi, _, next)| step_of(of, phi, next).is_some()) {
            linear[phi] =
                Some(Linear { construct: of.index, from: None, saving: 0, length: 0, feeds_linear: false, twin: None });
        }
    }
    for value in function.values() {
        let Some((op, &[a, b])) = function.alu(value) else { continue };
        let orders = match op {
            AluOp::Iadd | AluOp::Imul => 2,
            AluOp::Isub | AluOp::Shl => 1,
            _ => continue,
        };
        for (from, other) in [(a, b), (b, a)].into_iter().take(orders) {
            let Some(source) = linear[from].filter(|source| source.length < LONGEST_CHAIN) else { continue };
            let opener = structure.constructs[source.construct].opener;
            if structure.loop_around(value) == Some(source.construct) && is_invariant(function, opener, other) {
                let is_sole_use = uses[from] == 1;
                let saving = cost(function, value) + if is_sole_use { source.saving } else { 0 };
                linear[from] = Some(Linear { feeds_linear: is_sole_use, ..source });
                linear[value] =
                    Some(Linear { from: Some(from), saving, length: source.length + 1, feeds_linear: false, ..source });
            }
        }
    }
    let mut chosen = vec![Vec::new(); structure.constructs.len()];
    for value in function.values() {
        if let Some(found) = linear[value].filter(|found| !found.feeds_linear && found.saving >= LEAST_SAVING) {
            let chosen = &mut chosen[found.construct];
            let twin = chosen.iter().copied().find(|&earlier| are_alike(function, &linear, earlier, value));
            linear[value] = Some(Linear { twin, ..found });
            if twin.is_none() && chosen.len() < MOST_NEW_PHIS {
                chosen.push(value);
            }
        }
    }
    (linear, chosen)
}

/// Whether two links of chains, or two of their invariants, are always equal.
fn are_alike(function: &Function, linear: &Linears, a: Value, b: Value) -> bool {
    let is_link = |value: Value| linear[value].is_some_and(|linear| linear.from.is_some());
    let mut operands = function.args(a).iter().zip(function.args(b));
    a == b
        || function[a].op == function[b].op
            && (is_fixed(&function[a].op) || is_link(a) && is_link(b))
            && operands.all(|(&a, &b)| are_alike(function, linear, a, b))
}

struct Reduction<'a> {
    old: &'a Function,
    linear: &'a Linears,
    builder: Builder,
    moved: PrimaryMap<Value, Value>,
}

impl Reduction<'_> {
    fn operands(&self, value: Value) -> impl Iterator<Item = Value> {
        self.old.args(value).iter().map(|&arg| self.moved[arg])
    }

    /// An invariant of the old function, as a value ahead of its loop.
    fn invariant(&mut self, value: Value) -> Value {
        let inst = &self.old[value];
        if is_fixed(&inst.op) { self.builder.emit(inst.op, inst.ty, &[]) } else { self.moved[value] }
    }

    /// What a linear value is in the first iteration, and how much it grows in each.
    fn start_and_step(&mut self, of: SimpleLoop<'_>, value: Value) -> (Value, Value) {
        let from = self.linear[value].and_then(|linear| linear.from);
        let (Some(from), Some((op, &[a, b]))) = (from, self.old.alu(value)) else {
            let counter = of.phis().find(|&(phi, ..)| phi == value);
            let counter = counter.and_then(|(phi, first, next)| Some((first, step_of(of, phi, next)?)));
            let (first, step) = counter.expect("a chain starts at a counter");
            return (self.invariant(first), self.invariant(step));
        };
        let ((start, step), other) = (self.start_and_step(of, from), self.invariant(if a == from { b } else { a }));
        let is_sum = matches!(op, AluOp::Iadd | AluOp::Isub);
        (self.builder.alu(op, &[start, other]), if is_sum { step } else { self.builder.alu(op, &[step, other]) })
    }
}
