//! How many times a loop runs, found by running the part of it that depends only on constants.

use super::{SimpleLoop, Test};
use crate::fold::Range;
use crate::structure::span;
use alloc::vec::Vec;
use arrayvec::ArrayVec;
use qpuc_ir::{AluOp, Function, Marks, Op, PrimaryMap, Value, evaluate};

/// How far the passes follow a loop.
pub const MOST_ITERATIONS: u32 = 64;

#[derive(Clone, Copy)]
pub struct Trips {
    /// How many times the body starts, at most.
    pub starts: u32,
    /// The test that ends the last.
    pub test: Value,
}

pub struct TripCounter<'a> {
    function: &'a Function,
    workgroup_size: Option<[u32; 3]>,
    /// Each value in the current iteration of the loop in hand, if it is known.
    known: PrimaryMap<Value, Option<u64>>,
    /// The phis of counted loops that are constants in each iteration.
    constant_phis: Marks<Value>,
    /// How far it follows a loop.
    pub limit: u32,
    /// How many instructions it has evaluated.
    pub evaluated: usize,
    /// A loop was still going when it reached the limit.
    pub reached_limit: bool,
}

impl<'a> TripCounter<'a> {
    pub fn new(function: &'a Function, workgroup_size: Option<[u32; 3]>) -> Self {
        let (known, constant_phis) = (function.table(None), Marks::new(function.len()));
        Self {
            function,
            workgroup_size,
            known,
            constant_phis,
            limit: MOST_ITERATIONS,
            evaluated: 0,
            reached_limit: false,
        }
    }

    pub fn is_constant_phi(&self, value: Value) -> bool {
        self.constant_phis.contains(value)
    }

    pub fn count(&mut self, of: SimpleLoop<'_>) -> Option<Trips> {
        self.count_by(of, &Vec::from_iter(of.tests()))
    }

    /// Every iteration must reach these tests, unless it has left by one before.
    pub(super) fn count_by(&mut self, of: SimpleLoop<'_>, tests: &[Test]) -> Option<Trips> {
        let (function, size) = (self.function, self.workgroup_size);
        if let Some(trips) = self.run(of, tests, |first| function.constant(first)) {
            of.phis().for_each(|(phi, ..)| self.constant_phis.set(phi, self.known[phi].is_some()));
            self.forget(of);
            return Some(trips);
        }
        // A workgroup that shares out an array starts at each invocation's index, and often all take as many turns.
        let mut from_end = |pick: fn(Range) -> i32| {
            self.forget(of);
            self.run(of, tests, |first| {
                Range::looking_back(function, first, size).bounded().map(|r| pick(r) as u32 as u64)
            })
        };
        let trips = from_end(|range| range.min)
            .filter(|low| from_end(|range| range.max).is_some_and(|high| high.starts == low.starts));
        self.forget(of);
        trips
    }

    fn forget(&mut self, of: SimpleLoop<'_>) {
        span(of.construct().opener, of.construct().end).for_each(|value| self.known[value] = None);
    }

    fn get(&self, value: Value) -> Option<u64> {
        self.known[value].or_else(|| self.function.constant(value))
    }

    fn evaluate(&mut self, value: Value) {
        let Some((op, args)) = self.function.alu(value) else { return };
        let operands: Option<ArrayVec<u64, 4>> = args.iter().map(|&arg| self.get(arg)).collect();
        let [width, result] = [args[usize::from(op == AluOp::Select)], value].map(|value| self.function[value].ty.bits);
        self.known[value] = operands.map(|operands| evaluate(op, width, result, &operands));
    }

    fn run(&mut self, of: SimpleLoop<'_>, tests: &[Test], start: impl Fn(Value) -> Option<u64>) -> Option<Trips> {
        let mut phis: Vec<_> =
            of.phis().filter_map(|(phi, first, next)| Some((phi, next, Some(start(first)?)))).collect();
        phis.first()?;
        let function = self.function;
        let body = span(of.construct().opener, of.construct().end);
        let mut slice: Vec<Value> = body.filter(|&value| matches!(function[value].op, Op::Alu(_))).collect();
        let mut tests = tests.to_vec();
        for starts in 1..=self.limit + 1 {
            self.evaluated += slice.len();
            phis.iter().for_each(|&(phi, _, value)| self.known[phi] = value);
            phis.retain(|(.., value)| value.is_some());
            slice.retain(|&value| {
                self.evaluate(value);
                self.known[value].is_some()
            });
            tests.retain(|test| self.get(test.condition).is_some());
            tests.first()?;
            if let Some(test) = tests.iter().find(|test| self.get(test.condition) == Some(test.leaves_if.into())) {
                return Some(Trips { starts, test: test.opener });
            }
            phis.iter_mut().for_each(|(_, next, value)| *value = self.get(*next));
        }
        self.reached_limit = true;
        None
    }
}
