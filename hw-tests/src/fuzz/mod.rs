//! A search for miscompiles: random compute programs, run by the interpreter and by a subject such as a GPU.
//!
//! Every program is defined and has one exact result, so any difference is a fault.

mod emit;
mod generate;
mod shrink;
pub mod subjects;
mod tree;

use fastrand::Rng;
use qpuc_ir::interpret::{Bytes, Launch, Region, Results, Seeded, interpret};
use qpuc_ir::{AtomicOp, Keyword, Shader};
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::{fmt, iter};
use tree::Node;

/// Boolean variables.
const FLAGS: u32 = 3;
const INPUT_WORDS: u32 = 256;
const PUSH_WORDS: u32 = 16;
/// That each invocation has to itself, in the output buffer and in shared memory.
const OWN_WORDS: u32 = 16;
/// For each atomic operation.
const COUNTER_WORDS: u32 = 4;

/// Runs a shader, and gives its results or says why it could not.
pub type Subject<'a> = &'a dyn Fn(&Shader, &Launch) -> Result<Results, String>;

#[derive(Clone, Debug)]
pub struct Program {
    seed: u64,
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
    #[error("{0}")]
    Stopped(String),
    #[error("panicked: {0}")]
    Panicked(String),
}

impl Program {
    pub fn generate(seed: u64) -> Self {
        generate::program(seed)
    }

    pub fn shader(&self) -> Shader {
        let text = emit::text(self);
        qpuc_ir::parse(&text).unwrap_or_else(|error| panic!("seed {}: {error}\n{text}", self.seed))
    }

    fn output_words(&self) -> u32 {
        (OWN_WORDS + self.variables).next_multiple_of(4)
    }

    pub fn launch(&self) -> Launch {
        let mut rng = Rng::with_seed(self.seed);
        let mut words = |count: u32| {
            let word = || if rng.u32(..3) == 0 { rng.i32(-4..12) as u32 } else { rng.u32(..) };
            Bytes::from_words(&Vec::from_iter(iter::repeat_with(word).take(count as usize)))
        };
        Launch { workgroups: [self.workgroups, 1, 1], ..Launch::new() }
            .with(Region::Push, words(PUSH_WORDS))
            .with(Region::buffer(0, 0), words(INPUT_WORDS))
            .with(Region::buffer(0, 1), words(INPUT_WORDS))
            .with(Region::buffer(0, 3), words(COUNTER_WORDS * AtomicOp::ALL.len() as u32))
            .with(Region::buffer(0, 2), words(self.output_words() * self.size * self.workgroups))
    }

    /// Compares the subject with the interpreter.
    pub fn check(&self, subject: Subject<'_>) -> Result<(), Failure> {
        let (shader, launch) = (self.shader(), self.launch());
        let expected = interpret(&shader, &launch, &mut Seeded(0));
        let expected = expected.unwrap_or_else(|stopped| panic!("seed {} is not defined: {stopped}", self.seed));
        assert!(expected.undefined_store.is_none() && !expected.order_dependent, "seed {} is not exact", self.seed);
        let actual = catch_unwind(AssertUnwindSafe(|| subject(&shader, &launch))).map_err(|panic| {
            let message = panic.downcast_ref::<String>().map(String::as_str).or(panic.downcast_ref().copied());
            Failure::Panicked(message.unwrap_or_default().into())
        })?;
        let expected = Results { memory: expected.results.memory, ..Results::default() };
        let actual = Results { memory: actual.map_err(Failure::Stopped)?.memory, ..Results::default() };
        expected.difference(&actual).map(Failure::Wrong).map_or(Ok(()), Err)
    }
}

/// As a `.qir` file.
impl fmt::Display for Program {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "; seed {}, {} workgroups\n{}", self.seed, self.workgroups, self.shader())
    }
}
