//! `qpuc compile`.

mod json;
mod report;

use crate::support::compiler::CompilerOptions;
use crate::support::{Outcome, code, input, output, shader};
use anyhow::{Context, Result, ensure};
use qpuc_compiler::{Pipeline, Program, State};
use std::path::{Path, PathBuf};

/// Compile one shader, or link several into a pipeline
#[derive(clap::Args)]
pub struct Args {
    /// SPIR-V (.spv), IR (.qir) or Vulkan GLSL (.vert, .geom, .frag, .comp)
    #[arg(required = true, value_name = "INPUT")]
    inputs: Vec<PathBuf>,
    #[command(flatten)]
    options: CompilerOptions,
    /// Where to write; standard output if left out
    #[arg(long, short)]
    output: Option<PathBuf>,
    /// What to write [default: as the extension of -o says, or else bin; with no -o, a report]
    #[arg(long)]
    emit: Option<Emit>,
    /// Write only this program of the pipeline
    #[arg(long, value_parser = ["vs", "vs_bin", "gs", "gs_bin", "fs", "cs"])]
    stage: Option<String>,
    #[command(flatten)]
    selection: shader::Selection,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Emit {
    /// The code alone. Several programs go to a file each: OUT.vs.bin and so on for OUT.bin
    Bin,
    /// Assembly text
    Asm,
    /// The IR that instruction selection was given
    Ir,
    /// The code, the uniform stream and the launch data
    Json,
}

impl Emit {
    fn for_file(path: &Path) -> Self {
        match input::extension(path).as_str() {
            "qir" => Self::Ir,
            "json" => Self::Json,
            _ if code::is_assembly(path) => Self::Asm,
            _ => Self::Bin,
        }
    }
}

pub fn run(args: &Args) -> Result<Outcome> {
    let compiler = args.options.compiler(State::default());
    let pipeline = args.options.timed(|| shader::compile(&compiler, &args.inputs, &args.selection.options()))?;
    let programs = chosen_programs(&pipeline, args.stage.as_deref())?;
    let path = args.output.as_deref();
    match args.emit.or(path.map(Emit::for_file)) {
        None => output::print(report::text(&programs)),
        Some(Emit::Bin) => write_binaries(path, &programs),
        Some(Emit::Asm) => output::write(path, listings(&programs, "#", Program::assembly)),
        Some(Emit::Ir) => output::write(path, listings(&programs, ";", Program::ir)),
        Some(Emit::Json) => output::write(path, json::text(args.options.target, &programs)?),
    }?;
    Ok(Outcome::Done)
}

fn chosen_programs<'a>(pipeline: &'a Pipeline, stage: Option<&str>) -> Result<Vec<&'a Program>> {
    let all = pipeline.programs();
    let Some(stage) = stage else { return Ok(all.iter().collect()) };
    let program = all.iter().find(|program| program.stage().to_string() == stage).with_context(|| {
        let stages: Vec<_> = all.iter().map(|program| program.stage().to_string()).collect();
        format!("there is no {stage} program; the inputs give {}", stages.join(", "))
    })?;
    Ok(vec![program])
}

/// Each program's text, under a comment that names it if there are several.
fn listings(programs: &[&Program], comment: &str, text: fn(&Program) -> String) -> String {
    if let [only] = programs {
        return text(only);
    }
    programs
        .iter()
        .map(|program| format!("{comment} {}\n{}", program.stage(), text(program)))
        .collect::<Vec<_>>()
        .join("\n")
}

fn write_binaries(path: Option<&Path>, programs: &[&Program]) -> Result<()> {
    if let [only] = programs {
        return output::write_binary(path, &code::to_bytes(only.code()));
    }
    let path = path.unwrap_or(Path::new("-"));
    ensure!(
        !input::is_standard_stream(path),
        "there are {} programs: choose one with --stage, or give -o",
        programs.len()
    );
    for program in programs {
        let extension = path.extension().map_or("bin".into(), |extension| extension.to_string_lossy());
        let path = path.with_extension(format!("{}.{extension}", program.stage()));
        output::write_file(&path, code::to_bytes(program.code()))?;
        output::print_findings(format!("{}\n", path.display()))?;
    }
    Ok(())
}
