//! The random inputs that a program is run on, and the judging of that run.

use super::{COUNTER_WORDS, Failure, INPUT_WORDS, PUSH_WORDS};
use fastrand::Rng;
use qpuc_compiler::{ErrorKind, Module};
use qpuc_driver::Error;
use qpuc_ir::interpret::{Bytes, Launch, Region};
use qpuc_ir::{AtomicOp, Keyword};
use qpuc_runner::verify::{Finding, Subject, verify_launch};
use std::iter;
use std::panic::{AssertUnwindSafe, catch_unwind};

/// All that decides a run's inputs. There are always push constants, and a uniform buffer at binding 1.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Inputs {
    pub seed: u64,
    pub workgroups: u32,
    /// The size of the storage buffer at binding 2. Unless it is 0, bindings 0 and 3 are storage buffers too.
    pub output_words: u32,
}

impl Inputs {
    fn has_storage(self) -> bool {
        self.output_words > 0
    }

    /// Stored regressions rely on the words that each seed gives here.
    fn launch(self) -> Launch {
        let mut rng = Rng::with_seed(self.seed);
        let mut words = |count: u32| {
            let word = || if rng.u32(..3) == 0 { rng.i32(-4..12) as u32 } else { rng.u32(..) };
            Bytes::from_words(&Vec::from_iter(iter::repeat_with(word).take(count as usize)))
        };
        let launch = Launch { workgroups: [self.workgroups, 1, 1], ..Launch::new() }
            .with(Region::Push, words(PUSH_WORDS))
            .with(Region::buffer(0, 1), words(INPUT_WORDS));
        if !self.has_storage() {
            return launch;
        }
        launch
            .with(Region::buffer(0, 0), words(INPUT_WORDS))
            .with(Region::buffer(0, 3), words(COUNTER_WORDS * AtomicOp::ALL.len() as u32))
            .with(Region::buffer(0, 2), words(self.output_words))
    }

    /// Compares the subject with the interpreter.
    pub fn check(self, module: &Module, subject: Subject) -> Result<(), Failure> {
        match catch_unwind(AssertUnwindSafe(|| verify_launch(module, subject, self.launch(), self.seed))) {
            Ok(Ok(Finding::Agrees)) => Ok(()),
            Ok(Ok(Finding::Differs(difference))) => Err(Failure::Wrong(difference)),
            Ok(Ok(Finding::Undecided(reason))) => panic!("seed {} is not defined: {reason}", self.seed),
            Ok(Err(Error::Compile(error))) if !self.has_storage() && error.kind() == ErrorKind::Limit => {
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
