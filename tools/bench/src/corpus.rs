//! Compiles each module that a baseline lists, and sets the figures side by side.

use crate::Args;
use crate::measure::{MIB, Measurement, measure};
use crate::plot::{Plot, Point};
use anyhow::{Context, Result};
use qpuc_compiler::{Compiler, Program};
use qpuc_isa::{Family, v3d::Instruction};
use serde::Deserialize;
use std::collections::BTreeMap;
use std::fs;
use std::io::Write;
use std::path::Path;

/// One program as Mesa compiled it. A module's time is on one of its rows.
#[derive(Deserialize)]
struct MesaRow {
    path: String,
    stage: String,
    status: String,
    instructions: Option<u32>,
    compile_us: Option<f64>,
}

#[derive(Default)]
struct Totals<'a> {
    sizes: Vec<Point>,
    /// By program: its size over its lower bound.
    slack: Vec<f64>,
    speedups: Vec<f64>,
    micros_per_instruction: Vec<f64>,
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
        let bytes = fs::read(data.join(path)).with_context(|| data.join(path).display().to_string())?;
        match measure(&compiler, &bytes, args.repeat) {
            Ok(measurement) => writeln!(out, "{}  {path}", totals.add(path, &measurement, mesa)?)?,
            Err(error) => {
                totals.refused += 1;
                writeln!(out, "{:>56}  {path}: {error:#}", "refused")?;
            }
        }
    }
    if let Some(file) = &args.plot {
        let plot = Plot { target: args.target, points: &totals.sizes };
        fs::write(file, plot.to_string()).with_context(|| file.display().to_string())?;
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

/// Half the operations that the two ALUs perform, which no schedule of them can beat.
fn lower_bound(program: &Program) -> Result<usize> {
    let mut operations = 0_usize;
    for &word in program.code() {
        let nops = match program.target().family() {
            Family::Vc4 => {
                qpuc_isa::vc4::Instruction::decode(word)?.as_alu().map(|alu| [alu.add.is_nop(), alu.mul.is_nop()])
            }
            Family::V3d(version) => {
                Instruction::decode(word, version)?.as_alu().map(|alu| [alu.add.is_nop(), alu.mul.is_nop()])
            }
        };
        operations += nops.into_iter().flatten().filter(|&is_nop| !is_nop).count();
    }
    Ok(operations.div_ceil(2).max(1))
}

impl<'a> Totals<'a> {
    /// Counts a module in, and returns its columns.
    fn add(&mut self, path: &'a str, ours: &Measurement, mesa: &[MesaRow]) -> Result<String> {
        let programs = ours.pipeline.programs();
        for program in programs {
            let theirs =
                mesa.iter().find(|row| row.stage == program.stage().to_string()).and_then(|row| row.instructions);
            let (stage, size) = (program.stage().source(), program.code().len() as f64);
            let point = |mesa_instructions| Point { stage, mesa_instructions, ratio: size / mesa_instructions };
            self.sizes.extend(theirs.map(f64::from).map(point));
            self.slack.push(size / lower_bound(program)? as f64);
        }
        let (micros, peak) = (ours.micros, ours.peak_bytes as f64 / MIB);
        let mesa_micros = mesa.iter().find_map(|row| row.compile_us);
        self.speedups.extend(mesa_micros.map(|theirs| theirs / micros));
        self.micros.push((micros, path));
        self.peaks.push((peak, path));

        let size: usize = programs.iter().map(|program| program.code().len()).sum();
        self.micros_per_instruction.push(micros / size as f64);
        let mesa_size = mesa.iter().filter_map(|row| row.instructions).map(f64::from).reduce(|a, b| a + b);
        let or_dash = |value: Option<f64>| value.map_or("-".into(), |value| format!("{value:.0}"));
        Ok(format!("{size:12} {:>9} {micros:12.0} {:>10} {peak:9.2}", or_dash(mesa_size), or_dash(mesa_micros)))
    }

    fn write(&self, out: &mut impl Write) -> Result<()> {
        writeln!(out, "\nmodules: {} compiled, {} refused", self.micros.len(), self.refused)?;
        if let Some(ratio) = geometric_mean(&Vec::from_iter(self.sizes.iter().map(|point| point.ratio))) {
            writeln!(out, "code size: {ratio:.3} of Mesa's (geometric mean of {} programs)", self.sizes.len())?;
        }
        if let Some(slack) = geometric_mean(&self.slack) {
            writeln!(out, "code size over half its ALU operations: {slack:.3} ({} programs)", self.slack.len())?;
        }
        if let Some(mean) = geometric_mean(&Vec::from_iter(self.micros.iter().map(|module| module.0))) {
            writeln!(out, "compile time: {mean:.0} us (geometric mean)")?;
        }
        if let Some(mean) = geometric_mean(&self.micros_per_instruction) {
            writeln!(out, "compile time for each instruction: {mean:.2} us (geometric mean)")?;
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
