//! A few of the fuzzer's programs. `examples/fuzz.rs` tries any number.

use qpuc_compiler::Target;
use qpuc_fuzz_programs::{Failure, Program};
use qpuc_runner::verify::Subject;

#[test]
fn a_seeded_slice_agrees_on_every_target() {
    for &target in Target::ALL {
        for seed in 0..120 {
            let outcome = Program::generate(seed, target).check(Subject::Gpu(target));
            assert!(matches!(outcome, Ok(()) | Err(Failure::TooLarge(_))), "seed {seed} on {target}: {outcome:?}");
        }
    }
}
