//! Compiles each module that a baseline lists, and sets the figures side by side.

use crate::{Args, HEAP};
use anyhow::{Context, Result};
use cpu_time::ThreadTime;
use qpuc_compiler::{Compiler, Module, Pipeline, SpirvOptions};
use serde::Deserialize;
use std::collections::BTreeMap;
use std::fs;
use std::io::Write;
use std::path::Path;

const MIB: f64 = (1 << 20) as f64;

/// One program as Mesa compiled it. A module's time is on one of its rows.
#[derive(Deserialize)]
struct MesaRow {
    path: String,
    stage: String,
    status: String,
    instructions: Option<u32>,
    compile_us: Option<f64>,
}

struct Measurement {
    pipeline: Pipeline,
    micros: f64,
    /// The most heap in use during the compile, beyond what was in use before it.
    peak_bytes: usize,
}

#[derive(Default)]
struct Totals<'a> {
    size_ratios: Vec<f64>,
    speedups: Vec<f64>,
    micros: Vec<(f64, &'a str)>,
    peaks: Vec<(f64, &'a str)>,
    refused: usize,
}

pub fn report(out: &mut impl Write, args: &Args, data: &Path, baseline: &Path) -> Result<()> {
    let modules = read_baseline(baseline).with_context(|| baseline.display().to_string())?;
    let compiler = Compiler::new(args.target).with_checks(false);
    let mut totals = Totals::default();
    writeln!(out, "instructions    Mesa's   compile us     Mesa's  peak MiB  module")?;
    for (path, mesa) in modules.iter().step_by(args.every.get()) {
        match measure(&compiler, &data.join(path), args.repeat.get()) {
            Ok(measurement) => writeln!(out, "{}  {path}", totals.add(path, &measurement, mesa))?,
            Err(error) => {
                totals.refused += 1;
                writeln!(out, "{:>56}  {path}: {error:#}", "refused")?;
            }
        }
    }
    totals.write(out)
}

/// Each module's programs, less those that Mesa did not compile.
fn read_baseline(path: &Path) -> Result<BTreeMap<String, Vec<MesaRow>>> {
    let mut modules = BTreeMap::<_, Vec<_>>::new();
    for row in csv::ReaderBuilder::new().delimiter(b'\t').from_path(path)?.deserialize() {
        let row: MesaRow = row?;
        modules.entry(row.path.clone()).or_default().extend((row.status == "ok").then_some(row));
    }
    Ok(modules)
}

fn measure(compiler: &Compiler, path: &Path, repeat: u32) -> Result<Measurement> {
    let bytes = fs::read(path)?;
    let options = SpirvOptions::default().with_fields(false);
    let compile = || -> Result<Measurement> {
        HEAP.reset_peak_usage();
        let (before, start) = (HEAP.current_usage(), ThreadTime::now());
        let pipeline = compiler.compile(Module::from_spirv_with(&bytes, &options)?)?;
        let micros = start.elapsed().as_secs_f64() * 1e6;
        Ok(Measurement { pipeline, micros, peak_bytes: HEAP.peak_usage() - before })
    };
    let mut measurement = compile()?;
    for _ in 1..repeat {
        measurement.micros = measurement.micros.min(compile()?.micros);
    }
    Ok(measurement)
}

impl<'a> Totals<'a> {
    /// Counts a module in, and returns its columns.
    fn add(&mut self, path: &'a str, ours: &Measurement, mesa: &[MesaRow]) -> String {
        let programs = ours.pipeline.programs();
        for program in programs {
            let theirs =
                mesa.iter().find(|row| row.stage == program.stage().to_string()).and_then(|row| row.instructions);
            self.size_ratios.extend(theirs.map(|theirs| program.code().len() as f64 / f64::from(theirs)));
        }
        let (micros, peak) = (ours.micros, ours.peak_bytes as f64 / MIB);
        let mesa_micros = mesa.iter().find_map(|row| row.compile_us);
        self.speedups.extend(mesa_micros.map(|theirs| theirs / micros));
        self.micros.push((micros, path));
        self.peaks.push((peak, path));

        let size: usize = programs.iter().map(|program| program.code().len()).sum();
        let mesa_size = mesa.iter().filter_map(|row| row.instructions).map(f64::from).reduce(|a, b| a + b);
        let or_dash = |value: Option<f64>| value.map_or("-".into(), |value| format!("{value:.0}"));
        format!("{size:12} {:>9} {micros:12.0} {:>10} {peak:9.2}", or_dash(mesa_size), or_dash(mesa_micros))
    }

    fn write(&self, out: &mut impl Write) -> Result<()> {
        writeln!(out, "\nmodules: {} compiled, {} refused", self.micros.len(), self.refused)?;
        if let Some(ratio) = geometric_mean(&self.size_ratios) {
            writeln!(out, "code size: {ratio:.3} of Mesa's (geometric mean of {} programs)", self.size_ratios.len())?;
        }
        if let Some(speedup) = geometric_mean(&self.speedups) {
            writeln!(
                out,
                "Mesa's time over ours: {speedup:.1} (a speedup only if the baseline was timed as this was)"
            )?;
        }
        let largest = |values: &[(f64, &'a str)]| values.iter().copied().max_by(|a, b| a.0.total_cmp(&b.0));
        if let Some(((micros, slowest), (peak, hungriest))) = largest(&self.micros).zip(largest(&self.peaks)) {
            writeln!(out, "longest compile: {:.1} ms, {slowest}", micros / 1e3)?;
            writeln!(out, "most heap: {peak:.1} MiB, {hungriest}")?;
        }
        Ok(())
    }
}

fn geometric_mean(values: &[f64]) -> Option<f64> {
    (!values.is_empty()).then(|| (values.iter().map(|value| value.ln()).sum::<f64>() / values.len() as f64).exp())
}
