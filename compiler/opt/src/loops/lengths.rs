//! How long each loop runs, for the report of a shader's cost. No pass depends on it.

use super::SimpleLoop;
use super::trips::TripCounter;
use crate::structure::{Structure, span};
use alloc::vec::Vec;
use qpuc_ir::{Op, Shader};

/// How far a loop is followed, and how many instructions may be evaluated for all loops together.
const MOST_ITERATIONS: usize = 1 << 20;
const MOST_WORK: usize = 1 << 26;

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
}

/// In the order in which the loops open.
pub fn loop_lengths(shader: &Shader) -> Vec<LoopLength> {
    let function = &shader.main;
    let structure = Structure::of(function);
    let size = (shader.stage == qpuc_ir::Stage::Compute).then_some(shader.workgroup_size);
    let (mut counter, mut work) = (TripCounter::new(function, size), MOST_WORK);
    let length = |(index, construct): (usize, &crate::Construct)| {
        let body = span(construct.opener, construct.end);
        counter.limit = (work / 2 / body.len()).min(MOST_ITERATIONS) as u32;
        let simple = SimpleLoop::new(function, &structure, index);
        let trips = simple.and_then(|simple| counter.count(simple));
        work = work.saturating_sub(core::mem::take(&mut counter.evaluated));
        // A test that has work after it ends an iteration that does not run.
        let last_test = simple.and_then(|simple| simple.bottom_test()).map(|test| test.opener);
        let leaves = |&value: &_| matches!(function[value].op, Op::Exit(target) if target <= construct.opener);
        LoopLength {
            line: body.clone().map(|value| function[value].line).find(|&line| line != 0).unwrap_or(0),
            depth: core::iter::successors(structure.outer_loop(index), |&outer| structure.outer_loop(outer)).count(),
            iterations: trips.map(|trips| 1.max(trips.starts - u32::from(last_test != Some(trips.test)))),
            may_end_early: body.filter(leaves).count() > 1,
        }
    };
    structure.loops().filter(|(_, construct)| construct.continues > 0).map(length).collect()
}
