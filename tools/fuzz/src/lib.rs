//! What the fuzz targets share. Each takes its input as far as a user could: a refusal is fine, and a panic is not.

pub mod mutate;

use qpuc_compiler::{Compiler, ErrorKind, Module, Pipeline, Target};
use qpuc_driver::{Driver, Emulator};

/// Small enough that a shader which never ends costs little.
pub const STEP_BUDGET: u64 = 100_000;
/// Ends a job's JSON. What follows is the contents of every file that it names.
pub const JOB_SEPARATOR: u8 = 0;
/// What a driver's thread can be expected to have.
const STACK_BYTES: usize = 256 << 10;

pub fn on_small_stack(work: impl FnOnce() + Send) {
    std::thread::scope(|scope| {
        let thread = std::thread::Builder::new().stack_size(STACK_BYTES).spawn_scoped(scope, work);
        thread.expect("a thread starts").join().expect("the input causes no panic");
    });
}

/// One target for each input, so that mutation tries them all.
pub fn target_for(input: &[u8]) -> Target {
    Target::ALL[input.iter().map(|&byte| usize::from(byte)).sum::<usize>() % Target::ALL.len()]
}

pub fn emulator(target: Target) -> Emulator {
    Emulator::new(Emulator::gpu_for(target).with_step_budget(STEP_BUDGET))
}

pub fn driver(target: Target) -> Driver {
    Driver::new(emulator(target))
}

/// Compiles with the compiler's checks on its own work, none of which may fail.
pub fn compile(module: Module, target: Target) {
    match Compiler::new(target).with_checks(true).compile(module) {
        Ok(pipeline) => {
            Pipeline::from_object(&pipeline.to_object()).expect("an object that was just written loads");
            describe(&pipeline);
        }
        Err(error) => assert!(error.kind() != ErrorKind::Internal, "{target}: {error}"),
    }
}

/// Makes every output and report.
pub fn describe(pipeline: &Pipeline) {
    _ = (pipeline.to_c("fuzzed"), pipeline.to_rust(), pipeline.to_json());
    for program in pipeline.programs() {
        _ = (program.assembly(), program.cycles(), program.pressure_peaks(), program.broken_rules(false));
    }
}
