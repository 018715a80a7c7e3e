//! A search for miscompiles: random programs of each stage, judged as [`verify`](qpuc_runner::verify) judges any shader.
//!
//! Every program is defined and its arithmetic is exact, so any difference is a fault.

mod emit;
mod frame;
mod generate;
mod inputs;
mod regression;
mod shrink;
mod tree;

pub use regression::Regression;

use inputs::Inputs;
use qpuc_compiler::{Module, Target};
use qpuc_ir::{Shader, Stage};
use qpuc_runner::verify::{FRAME, Subject};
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

    fn inputs(&self) -> Inputs {
        let invocations = if self.stage == Stage::Compute { self.size * self.workgroups } else { FRAME * FRAME };
        let output_words = if self.has_storage { self.output_words() * invocations } else { 0 };
        Inputs { seed: self.seed, workgroups: self.workgroups, output_words }
    }

    /// Compares the subject with the interpreter.
    pub fn check(&self, subject: Subject) -> Result<(), Failure> {
        self.inputs().check(&Module::from_shader(self.shader()).expect("parsing has validated it"), subject)
    }
}

#[cfg(test)]
mod tests {
    use super::tree::{Kind, Node};
    use super::{Failure, Program};
    use qpuc_compiler::Target;
    use qpuc_runner::verify::Subject;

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
        assert!(has_count(&small) && size(&small.body) <= 6, "{}", small.shader());
    }
}
