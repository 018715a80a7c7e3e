//! `qpuc stats`.

mod baseline;

use crate::support::compiler::CompilerOptions;
use crate::support::shader::{self, Selection};
use crate::support::source::{self, Contents};
use crate::support::{Outcome, batch, describe, input, output, print_error};
use anyhow::Result;
use baseline::Comparison;
use cpu_time::ThreadTime;
use qpuc_compiler::{Compiler, Program, SpirvOptions, Stage, State};
use qpuc_isa::Family;
use serde::Serialize;
use std::num::NonZeroU32;
use std::path::{Path, PathBuf};
use std::time::Duration;

/// Compile each shader alone, in the default state, and print its figures
#[derive(clap::Args)]
pub struct Args {
    /// SPIR-V (.spv), IR (.qir), WGSL, GLSL or objects
    #[arg(required = true, value_name = "INPUT")]
    inputs: Vec<PathBuf>,
    #[command(flatten)]
    options: CompilerOptions,
    /// Print a JSON object for each program
    #[arg(long)]
    json: bool,
    /// Compile each input this many times, with no other beside it, and report the least time
    #[arg(long, value_name = "N", default_value = "1")]
    repeat: NonZeroU32,
    /// Compare with earlier `--json` output, or with a .tsv file that has path, stage and instructions columns
    #[arg(long, value_name = "FILE")]
    baseline: Option<PathBuf>,
    #[command(flatten)]
    selection: Selection,
}

#[derive(Serialize)]
struct Figures {
    target: &'static str,
    stage: String,
    instructions: u32,
    threads: u32,
    uniforms: u32,
    spills: u32,
    fills: u32,
    nops: u32,
    loops: u32,
    /// Modelled, for 16 lanes on the longest path.
    cycles: u64,
    /// The loops that may run for longer than `cycles` counts.
    uncounted_loops: usize,
    /// For all of the input's programs together.
    compile_us: f64,
}

#[derive(Serialize)]
struct Row<'a> {
    path: &'a str,
    status: &'static str,
    error: Option<String>,
    #[serde(flatten)]
    figures: Option<&'a Figures>,
    #[serde(skip_serializing_if = "Option::is_none")]
    baseline_instructions: Option<u32>,
}

const HEADER: &str =
    "stage   instructions threads uniforms spills fills  nops loops modelled_cycles compile_us  path\n";

pub fn run(args: &Args) -> Result<Outcome> {
    let targets = &args.options.targets;
    if targets.len() > 1 && args.baseline.is_some() {
        crate::wrong_usage("a baseline is for one target");
    }
    if targets.len() > 1 && args.inputs.iter().any(|path| input::is_standard_stream(path)) {
        crate::wrong_usage("standard input can be read for only one target");
    }
    args.options.timed(|| report(args))
}

fn report(args: &Args) -> Result<Outcome> {
    let targets = args.options.targets.iter();
    let compilers =
        Vec::from_iter(targets.map(|&it| args.options.compiler(it, State::default()).with_trip_counts(true)));
    let target_column = |name: &str| if compilers.len() > 1 { format!("{name:7}") } else { String::new() };
    let mut comparison = args.baseline.as_deref().map(Comparison::read).transpose()?;
    let mut refused = false;
    if !args.json {
        output::print(target_column("target") + HEADER)?;
    }
    let measure = |path: &Path| -> Result<Vec<Figures>> {
        let each = compilers.iter().map(|compiler| match measure(compiler, path, args) {
            Err(error) if compilers.len() > 1 => Err(error.context(format!("for {}", compiler.target()))),
            figures => figures,
        });
        Ok(each.collect::<Result<Vec<_>>>()?.into_iter().flatten().collect())
    };
    // Compiles that run side by side slow each other, through the caches and the heap.
    let threads = (args.repeat.get() > 1).then_some(1);
    batch::run_on(threads, &args.inputs, measure, |path, result| {
        let path = &path.to_string_lossy();
        refused |= result.is_err();
        match result {
            Ok(programs) => programs.iter().try_for_each(|figures| {
                let before = comparison.as_mut().and_then(|all| all.add(path, &figures.stage, figures.instructions));
                let row =
                    Row { path, status: "ok", error: None, figures: Some(figures), baseline_instructions: before };
                if args.json {
                    output::print_json(&row)
                } else {
                    output::print(target_column(figures.target) + figures.line(path).as_str())
                }
            }),
            Err(error) if args.json => {
                let error = Some(describe(&error));
                output::print_json(&Row { path, status: "error", error, figures: None, baseline_instructions: None })
            }
            Err(error) => {
                print_error(&error);
                Ok(())
            }
        }
    })?;
    if let Some(comparison) = comparison.filter(|_| !args.json) {
        output::print(comparison.summary())?;
    }
    Ok(Outcome::failed_if(refused))
}

/// The time is this thread's, so that the other inputs of a batch do not count in it.
fn measure(compiler: &Compiler, path: &Path, args: &Args) -> Result<Vec<Figures>> {
    let partner = match compiler.target().family() {
        Family::V3d(_) => None,
        Family::Vc4 => partner(path),
    };
    let paths = Vec::from_iter([path].into_iter().chain(partner.iter().map(|(other, _)| other.as_path())));
    let selection = args.selection.for_path(path, &args.inputs);
    let shaders = match source::read(&paths, &selection, compiler.target())? {
        Contents::Shaders(read) => read.shaders,
        Contents::Object(object) => {
            let pipeline = object.for_target(compiler.target())?;
            return Ok(pipeline.programs().iter().map(|program| Figures::of(program, Duration::ZERO)).collect());
        }
    };
    let compile = || {
        let start = ThreadTime::now();
        let modules = shaders.iter().map(|shader| shader.module(SpirvOptions::default().with_fields(false)));
        let pipeline = shader::compile_modules(compiler, &shaders, modules.collect::<Result<_>>()?, None)?;
        anyhow::Ok((pipeline, start.elapsed()))
    };
    let (pipeline, mut least) = compile()?;
    for _ in 1..args.repeat.get() {
        least = least.min(compile()?.1);
    }
    let is_own = |program: &&Program| partner.as_ref().is_none_or(|&(_, own)| program.stage().source() == own);
    Ok(pipeline.programs().iter().filter(is_own).map(|program| Figures::of(program, least)).collect())
}

/// For one of a pair such as `NAME.vert` and `NAME.frag`, with or without `.spv`: the other, if it exists, and this one's
/// stage.
fn partner(path: &Path) -> Option<(PathBuf, Stage)> {
    let (stem, suffix) = if path.extension()? == "spv" { (&*path.with_extension(""), ".spv") } else { (path, "") };
    let extension = stem.extension()?;
    let (other, own) =
        [("vert", "frag"), ("vs", "fs"), ("vsh", "fsh")].into_iter().find_map(|(vertex, fragment)| {
            let of_vertex = (extension == vertex).then_some((fragment, Stage::Vertex));
            of_vertex.or((extension == fragment).then_some((vertex, Stage::Fragment)))
        })?;
    let other = stem.with_extension(format!("{other}{suffix}"));
    other.is_file().then_some((other, own))
}

impl Figures {
    fn of(program: &Program, time: Duration) -> Self {
        let counts = program.statistics();
        Self {
            target: program.target().name(),
            stage: program.stage().to_string(),
            instructions: counts.instructions,
            threads: program.threads(),
            uniforms: counts.uniforms,
            spills: counts.spills,
            fills: counts.fills,
            nops: counts.nops,
            loops: counts.loops,
            cycles: program.cycles().longest,
            uncounted_loops: program.loops().iter().filter(|it| it.iterations.is_none() || it.is_longer).count(),
            compile_us: time.as_nanos() as f64 / 1e3,
        }
    }

    fn line(&self, path: &str) -> String {
        let Self { stage, instructions, threads, uniforms, spills, fills, nops, loops, cycles, compile_us, .. } = self;
        let more = if self.uncounted_loops > 0 { '+' } else { ' ' };
        format!(
            "{stage:7} {instructions:12} {threads:7} {uniforms:8} {spills:6} {fills:5} {nops:5} {loops:5} \
             {cycles:14}{more} {compile_us:10.0}  {path}\n"
        )
    }
}
