//! Chooses the loops to unroll. The simplifier does the copying.
//!
//! A loop's length is found by running the part of it that depends only on constants. That part folds away in each
//! copy, so it is also what tells how large the copies will be.

use super::SimpleLoop;
use crate::cost::{BRANCH, cost};
use crate::structure::{Structure, span};
use alloc::{vec, vec::Vec};
use arrayvec::ArrayVec;
use qpuc_ir::{AluOp, EntityRef, Function, Mode, Op, Shader, Value, evaluate};

/// The most iterations and the most code, when unrolling lets an array live in registers.
const FOR_AN_ARRAY: (u32, u32) = (64, 3000);
/// The same, when it only saves the counting and the branch of a short body.
const FOR_SPEED: (u32, u32) = (16, 64);
/// No function is unrolled beyond this many instructions.
const LARGEST_FUNCTION: usize = 100_000;

/// By construct: how many copies of its body are to be put in line. Empty if there are none at all.
pub fn plan_unrolling(shader: &Shader) -> Vec<u32> {
    let _span = tracing::info_span!("plan_unrolling").entered();
    let function = &shader.main;
    let structure = Structure::of(function);
    let mut planner = Planner { shader, known: vec![None; function.len()] };
    let mut copies = vec![0; structure.constructs.len()];
    // Inner loops go first. One round of copying takes one level, so that each is judged at its true size.
    let mut holds_unrolled = vec![false; copies.len()];
    let mut room = LARGEST_FUNCTION.saturating_sub(function.len());
    for (index, construct) in structure.loops().rev() {
        let length = construct.end.index() - construct.opener.index();
        let chosen = SimpleLoop::new(function, &structure, index).filter(|_| !holds_unrolled[index]);
        if let Some(count) = chosen.and_then(|chosen| planner.plan(chosen)).filter(|&n| n as usize * length <= room) {
            copies[index] = count;
            room -= count as usize * length;
        }
        if let Some(outer) = structure.outer_loop(index) {
            holds_unrolled[outer] |= holds_unrolled[index] || copies[index] > 0;
        }
    }
    if copies.iter().all(|&count| count == 0) { Vec::new() } else { copies }
}

struct Planner<'a> {
    shader: &'a Shader,
    /// By position: a value that is constant in each iteration of the loop in hand, in the current one.
    known: Vec<Option<u64>>,
}

impl Planner<'_> {
    fn plan(&mut self, of: SimpleLoop<'_>) -> Option<u32> {
        let plan = self.count(of).filter(|&count| self.pays(of, count));
        span(of.construct().opener, of.construct().end).for_each(|value| self.known[value.index()] = None);
        plan
    }

    fn get(&self, value: Value) -> Option<u64> {
        self.known[value.index()].or_else(|| self.shader.main.constant(value))
    }

    fn evaluate(&mut self, function: &Function, value: Value) {
        let Some((op, args)) = function.alu(value) else { return };
        let operands: Option<ArrayVec<u64, 4>> = args.iter().map(|&arg| self.get(arg)).collect();
        let width = function[args[usize::from(op == AluOp::Select)]].ty.bits;
        self.known[value.index()] = operands.map(|operands| evaluate(op, width, function[value].ty.bits, &operands));
    }

    /// How many times the body starts, at most.
    fn count(&mut self, of: SimpleLoop<'_>) -> Option<u32> {
        let function = of.function;
        of.phis().for_each(|(phi, first, _)| self.known[phi.index()] = function.constant(first));
        let mut slice: Vec<Value> = span(of.construct().opener, of.construct().end).collect();
        let (mut tests, mut next): (Vec<_>, _) = (of.tests().collect(), Vec::new());
        for count in 1..=FOR_AN_ARRAY.0 + 1 {
            slice.retain(|&value| {
                self.evaluate(function, value);
                self.known[value.index()].is_some()
            });
            tests.retain(|test| self.get(test.condition).is_some());
            tests.first()?;
            if tests.iter().any(|test| self.get(test.condition) == Some(test.leaves_if.into())) {
                return Some(count);
            }
            next.clear();
            next.extend(of.phis().map(|(phi, _, next)| (phi, self.known[phi.index()].and(self.get(next)))));
            next.iter().for_each(|&(phi, value)| self.known[phi.index()] = value);
        }
        None
    }

    fn pays(&self, of: SimpleLoop<'_>, copies: u32) -> bool {
        let function = of.function;
        let (mut rolled, mut each, mut frees_array) = (0, 0, false);
        for value in span(of.construct().opener, of.construct().end).skip(1) {
            let args = function.args(value);
            let folds = match function[value].op {
                Op::If => self.get(args[0]).is_some(),
                Op::Index if self.known[args[1].index()].is_some() => {
                    frees_array |= self.indexes_registers(value);
                    true
                }
                Op::Resource(_) | Op::LoadIo(_) | Op::StoreIo(_) => {
                    frees_array |= args.last().is_some_and(|index| self.known[index.index()].is_some());
                    false
                }
                _ => self.known[value.index()].is_some() || value == of.back_edge,
            };
            rolled += cost(function, value);
            each += if folds { 0 } else { cost(function, value) };
        }
        // The last copy of a loop that tests first is only its test.
        let tests_first = of
            .tests()
            .next()
            .is_some_and(|test| test.opener.index() * 2 < of.construct().opener.index() + of.last().index());
        let iterations = copies - u32::from(tests_first && copies > 1);
        let within = |(most_iterations, most_code)| iterations <= most_iterations && iterations * each <= most_code;
        iterations <= 1
            || iterations * each <= rolled.saturating_sub(BRANCH / 2)
            || within(if frees_array {
                (FOR_AN_ARRAY.0, crate::knob(6, FOR_AN_ARRAY.1))
            } else {
                (FOR_SPEED.0, crate::knob(5, FOR_SPEED.1))
            })
    }

    /// Whether an access chain is into a local that could fit in registers.
    fn indexes_registers(&self, link: Value) -> bool {
        let function = &self.shader.main;
        let root = core::iter::successors(Some(link), |&link| function.args(link).first().copied()).last();
        matches!(root.map(|root| function[root].op), Some(Op::Var(id)) if self.shader.variables[id].mode == Mode::Local)
    }
}
