//! The time and the memory of one compile.

use anyhow::Result;
use cpu_time::ThreadTime;
use peak_alloc::PeakAlloc;
use qpuc_compiler::{Compiler, Module, Pipeline, SpirvOptions};
use std::num::NonZeroU32;

#[global_allocator]
static HEAP: PeakAlloc = PeakAlloc;

pub const MIB: f64 = (1 << 20) as f64;

pub struct Measurement {
    pub pipeline: Pipeline,
    /// The least of the runs.
    pub micros: f64,
    /// The most heap in use during the compile, beyond what was in use before it.
    pub peak_bytes: usize,
}

pub fn measure(compiler: &Compiler, spirv: &[u8], runs: NonZeroU32) -> Result<Measurement> {
    let options = SpirvOptions::default().with_fields(false);
    let compile = || -> Result<Measurement> {
        HEAP.reset_peak_usage();
        let (before, start) = (HEAP.current_usage(), ThreadTime::now());
        let pipeline = compiler.compile(Module::from_spirv_with(spirv, &options)?)?;
        let micros = start.elapsed().as_secs_f64() * 1e6;
        Ok(Measurement { pipeline, micros, peak_bytes: HEAP.peak_usage() - before })
    };
    let mut measurement = compile()?;
    for _ in 1..runs.get() {
        measurement.micros = measurement.micros.min(compile()?.micros);
    }
    Ok(measurement)
}
