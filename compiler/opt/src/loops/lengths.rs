//! How long each loop runs, for the report of a shader's cost. No pass depends on it.

use super::trips::TripCounter;
use super::{SimpleLoop, Test};
use crate::structure::{Construct, Structure, after, span};
use alloc::vec::Vec;
use qpuc_ir::{AluOp, Function, Op, Shader, Value};

/// How far a loop is followed, and how many instructions may be evaluated for all loops together.
const MOST_ITERATIONS: usize = 1 << 20;
const MOST_WORK: usize = 1 << 26;
/// How many conditions of one loop are taken apart.
const MOST_PARTS: usize = 32;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct LoopLength {
    /// Its source line, or 0.
    pub line: u32,
    /// How many loops are around it.
    pub depth: usize,
    /// The most times that its body runs, if constants decide that.
    pub iterations: Option<u32>,
    /// It has a way out besides that count.
    pub may_end_early: bool,
    /// It goes on beyond that count, which is as far as it was followed.
    pub is_longer: bool,
}

/// In the order in which the loops open.
pub fn loop_lengths(shader: &Shader) -> Vec<LoopLength> {
    let function = &shader.main;
    let structure = Structure::of(function);
    let size = (shader.stage == qpuc_ir::Stage::Compute).then_some(shader.workgroup_size);
    let (mut counter, mut work) = (TripCounter::new(function, size), MOST_WORK);
    let length = |(index, construct): (usize, &Construct)| {
        let body = span(construct.opener, construct.end);
        counter.limit = (work / 2 / body.len()).min(MOST_ITERATIONS) as u32;
        let simple = SimpleLoop::new(function, &structure, index);
        let tests = simple.map(reached_tests).unwrap_or_default();
        let by_whole = simple.and_then(|simple| counter.count_by(simple, &tests));
        let reached_limit = core::mem::take(&mut counter.reached_limit);
        let by_part = simple.filter(|_| by_whole.is_none() && !reached_limit);
        let by_part = by_part.and_then(|simple| counter.count_by(simple, &parts(function, &tests)));
        counter.reached_limit = false;
        work = work.saturating_sub(core::mem::take(&mut counter.evaluated));
        let leaves = |&value: &_| match function[value].op {
            Op::Exit(target) => target <= construct.opener,
            ref op => matches!(op, Op::Terminate | Op::Demote),
        };
        let may_end_early = by_part.is_some() || body.clone().filter(leaves).count() > 1;
        let is_longer = by_whole.is_none() && reached_limit && !may_end_early;
        // A test that has work after it ends an iteration that does not run.
        let last_test = simple.and_then(|simple| simple.bottom_test()).map(|test| test.opener);
        let counted = by_whole.or(by_part).map(|trips| trips.starts - u32::from(last_test != Some(trips.test)));
        LoopLength {
            line: line(function, construct, tests.first()),
            depth: core::iter::successors(structure.outer_loop(index), |&outer| structure.outer_loop(outer)).count(),
            iterations: counted.or(is_longer.then_some(counter.limit)).map(|count| count.max(1)),
            may_end_early,
            is_longer,
        }
    };
    structure.loops().filter(|(_, construct)| construct.continues > 0).map(length).collect()
}

/// The loop's own tests, after those of the block that a `continue` in the source puts around the body.
fn reached_tests(of: SimpleLoop<'_>) -> Vec<Test> {
    let (mut value, mut end, mut tests) = (after(of.construct().opener, 1), of.back_edge, Vec::new());
    while value < end {
        match of.function[value].op {
            Op::Block => end = of.structure.jumps_to(of.structure.index(value)).fold(end, Value::min),
            Op::If | Op::Loop => {
                let last = of.structure.at(value).end;
                tests.extend(of.test_at(value).filter(|_| last < end));
                value = last;
            }
            _ => {}
        }
        value = after(value, 1);
    }
    tests.extend(of.tests().filter(|test| of.structure.at(test.opener).end >= end));
    tests
}

/// The parts of conditions that can end a loop alone, such as `i < 64` in `i < 64 && t < far`.
fn parts(function: &Function, tests: &[Test]) -> Vec<Test> {
    let mut parts = tests.to_vec();
    for next in 0..MOST_PARTS {
        let Some(&test) = parts.get(next) else { break };
        let (operands, leaves_if) = match (function.alu(test.condition), test.leaves_if) {
            (Some((AluOp::And, operands)), false) | (Some((AluOp::Or, operands)), true) => (operands, test.leaves_if),
            (Some((AluOp::Not, operands)), leaves_if) => (operands, !leaves_if),
            _ => continue,
        };
        parts.extend(operands.iter().map(|&condition| Test { condition, leaves_if, ..test }));
    }
    parts
}

/// A loop from WGSL opens on the line of the statement before it, which nothing in its body has. Its test is nearer.
fn line(function: &Function, construct: &Construct, test: Option<&Test>) -> u32 {
    let body = || span(construct.opener, construct.end).map(|value| &function[value]);
    let first = body().map(|inst| inst.line).find(|&line| line != 0).unwrap_or(0);
    let is_inside = body().any(|inst| inst.line == first && matches!(inst.op, Op::Alu(_)));
    test.map(|test| function[test.opener].line).filter(|&line| line != 0 && !is_inside).unwrap_or(first)
}
