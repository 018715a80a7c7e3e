//! A search for miscompiles: random programs of each stage, judged as [`verify`](crate::verify) judges any shader.
//!
//! Every program is defined and its arithmetic is exact, so any difference is a fault.

mod emit;
mod frame;
mod generate;
mod shrink;
mod tree;

use crate::verify::{FRAME, Finding, Subject, verify_launch};
use fastrand::Rng;
use qpuc_compiler::{ErrorKind, Module, Target};
use qpuc_driver::Error;
use qpuc_ir::interpret::{Bytes, Launch, Region};
use qpuc_ir::{AtomicOp, Keyword, Shader, Stage};
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::{fmt, iter};
use tree::Node;

/// Boolean variables.
const FLAGS: u32 = 3;
const INPUT_WORDS: u32 = 256;
const PUSH_WORDS: u32 = 16;
/// That each invocation has to itself, in the output buffer and in shared memory.
const OWN_WORDS: u32 = 16;
const ARRAY_WORDS: u32 = 8;
/// For each atomic operation.
const COUNTER_WORDS: u32 = 4;
/// Components of a graphics stage's input.
const VARYINGS: u32 = 4;

#[derive(Clone, Debug)]
pub struct Program {
    seed: u64,
    stage: Stage,
    /// The GPU has storage buffers and wide render targets.
    has_storage: bool,
    /// Invocations in a workgroup.
    size: u32,
    workgroups: u32,
    variables: u32,
    body: Node,
}

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Failure {
    #[error("{0}")]
    Wrong(String),
    /// The compiler or the driver gave an error.
    #[error("{0}")]
    Refused(String),
    /// Not a fault: a GPU that cannot spill has too few registers for it.
    #[error("{0}")]
    TooLarge(String),
    #[error("panicked: {0}")]
    Panicked(String),
}

impl Program {
    /// A program that the target should be able to run.
    pub fn generate(seed: u64, target: Target) -> Self {
        generate::program(seed, target)
    }

    pub fn shader(&self) -> Shader {
        let text = frame::text(self);
        qpuc_ir::parse(&text).unwrap_or_else(|error| panic!("seed {}: {error}\n{text}", self.seed))
    }

    fn output_words(&self) -> u32 {
        (OWN_WORDS + self.variables).next_multiple_of(4)
    }

    fn launch(&self) -> Launch {
        let mut rng = Rng::with_seed(self.seed);
        let mut words = |count: u32| {
            let word = || if rng.u32(..3) == 0 { rng.i32(-4..12) as u32 } else { rng.u32(..) };
            Bytes::from_words(&Vec::from_iter(iter::repeat_with(word).take(count as usize)))
        };
        let launch = Launch { workgroups: [self.workgroups, 1, 1], ..Launch::new() }
            .with(Region::Push, words(PUSH_WORDS))
            .with(Region::buffer(0, 1), words(INPUT_WORDS));
        if !self.has_storage {
            return launch;
        }
        let invocations = if self.stage == Stage::Compute { self.size * self.workgroups } else { FRAME * FRAME };
        launch
            .with(Region::buffer(0, 0), words(INPUT_WORDS))
            .with(Region::buffer(0, 3), words(COUNTER_WORDS * AtomicOp::ALL.len() as u32))
            .with(Region::buffer(0, 2), words(self.output_words() * invocations))
    }

    /// Compares the subject with the interpreter.
    pub fn check(&self, subject: Subject) -> Result<(), Failure> {
        let module = Module::from_shader(self.shader()).expect("parsing has validated it");
        match catch_unwind(AssertUnwindSafe(|| verify_launch(&module, subject, self.launch(), self.seed))) {
            Ok(Ok(Finding::Agrees)) => Ok(()),
            Ok(Ok(Finding::Differs(difference))) => Err(Failure::Wrong(difference)),
            Ok(Ok(Finding::Undecided(reason))) => panic!("seed {} is not defined: {reason}", self.seed),
            Ok(Err(Error::Compile(error))) if !self.has_storage && error.kind() == ErrorKind::Limit => {
                Err(Failure::TooLarge(error.to_string()))
            }
            Ok(Err(error)) => Err(Failure::Refused(error.to_string())),
            Err(panic) => {
                let message = panic.downcast_ref::<String>().map(String::as_str).or(panic.downcast_ref().copied());
                Err(Failure::Panicked(message.unwrap_or_default().into()))
            }
        }
    }
}

/// As a `.qir` file.
impl fmt::Display for Program {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "; seed {}, {} workgroups\n{}", self.seed, self.workgroups, self.shader())
    }
}

#[cfg(test)]
mod tests {
    use super::tree::{Kind, Node};
    use super::{Failure, Program};
    use crate::verify::Subject;
    use qpuc_compiler::Target;

    #[test]
    fn a_seeded_slice_agrees_on_every_target() {
        for &target in Target::ALL {
            for seed in 0..120 {
                let outcome = Program::generate(seed, target).check(Subject::Gpu(target));
                assert!(matches!(outcome, Ok(()) | Err(Failure::TooLarge(_))), "seed {seed} on {target}: {outcome:?}");
            }
        }
    }

    fn agree_on(target: Target, seeds: &[u64]) {
        for &seed in seeds {
            assert_eq!(Program::generate(seed, target).check(Subject::Gpu(target)), Ok(()), "seed {seed}");
        }
    }

    #[test]
    fn a_spilled_address_is_not_taken_from_a_discarded_lane() {
        agree_on(Target::V3d71, &[3960, 4429]);
    }

    #[test]
    fn a_uniform_result_of_a_loop_is_good_in_the_lanes_that_left_early() {
        agree_on(Target::V3d71, &[36811, 40844]);
    }

    #[test]
    fn a_boolean_that_starts_undefined_can_be_set_by_an_or() {
        agree_on(Target::Vc4, &[43558]);
    }

    #[test]
    fn a_demoted_lane_stays_in_a_loop_that_terminated_ones_leave() {
        agree_on(Target::Vc4, &[500_784, 500_860]);
    }

    #[test]
    fn a_vertex_loop_keeps_its_bound_when_an_idle_mask_is_dropped() {
        agree_on(Target::Vc4, &[500_135, 511_233, 511_868, 512_396, 513_612]);
    }

    #[test]
    fn shrinking_leaves_only_what_the_failure_needs() {
        fn size(node: &Node) -> usize {
            1 + node.children.iter().map(size).sum::<usize>()
        }
        let has_count = |program: &Program| program.body.contains(|kind| matches!(kind, Kind::Count(_)));
        let programs = (0..).map(|seed| Program::generate(seed, Target::V3d71));
        let program = programs.filter(has_count).find(|program| size(&program.body) > 300).unwrap();
        let failure = Failure::Wrong(String::new());
        let check = |program: &Program| {
            assert_eq!(program.check(Subject::Optimiser), Ok(()));
            if has_count(program) { Err(failure.clone()) } else { Ok(()) }
        };
        let (small, _) = program.shrink(failure.clone(), &check);
        assert!(has_count(&small) && size(&small.body) <= 6, "{small}");
    }
}
