//! IR text, printed again and compiled.

#![no_main]

use qpuc_compiler::Module;
use qpuc_fuzz::{compile, on_small_stack, target_for};

libfuzzer_sys::fuzz_target!(|text: &str| on_small_stack(|| {
    if let Ok(module) = Module::from_text(text) {
        Module::from_text(&module.shader().to_string()).expect("printed IR parses");
        compile(module, target_for(text.as_bytes()));
    }
}));

libfuzzer_sys::fuzz_mutator!(|data: &mut [u8], size: usize, max_size: usize, seed: u32| {
    qpuc_fuzz::mutate::text(data, size, max_size, seed)
});
