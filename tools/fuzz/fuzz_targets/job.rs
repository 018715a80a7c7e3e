//! A recorded job and its memory, replayed on the emulator.

#![no_main]

use qpuc_emu::Gpu;
use qpuc_emu::job::Job;
use qpuc_fuzz::{JOB_SEPARATOR, STEP_BUDGET, on_small_stack};

libfuzzer_sys::fuzz_target!(|input: &[u8]| on_small_stack(|| {
    let mut parts = input.splitn(2, |&byte| byte == JOB_SEPARATOR);
    let (json, memory) = (parts.next().unwrap_or_default(), parts.next().unwrap_or_default());
    if let Ok(job) = Job::from_json(&String::from_utf8_lossy(json)) {
        let files = job.input_files().into_iter().map(|name| (name.to_owned(), memory.to_vec())).collect();
        let mut gpu = Gpu::new(job.target).with_step_budget(STEP_BUDGET).with_leniency(memory.len() % 2 == 1);
        _ = gpu.replay(&job, &files);
    }
}));

libfuzzer_sys::fuzz_mutator!(|data: &mut [u8], size: usize, max_size: usize, seed: u32| {
    qpuc_fuzz::mutate::text(data, size, max_size, seed)
});
