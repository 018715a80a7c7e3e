//! A SPIR-V module, compiled.

#![no_main]

use qpuc_compiler::Module;
use qpuc_fuzz::{compile, on_small_stack, target_for};

libfuzzer_sys::fuzz_target!(|input: &[u8]| on_small_stack(|| {
    if let Ok(module) = Module::from_spirv(input) {
        compile(module, target_for(input));
    }
}));

libfuzzer_sys::fuzz_mutator!(|data: &mut [u8], size: usize, max_size: usize, seed: u32| {
    qpuc_fuzz::mutate::spirv(data, size, max_size, seed)
});
