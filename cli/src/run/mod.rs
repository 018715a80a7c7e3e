//! `qpuc run`.

mod data;
mod draw;
mod picture;
mod report;
mod resources;
mod vertices;

use crate::support::device::DeviceOption;
use crate::support::shader::{self, Build, Extras, Selection};
use crate::support::target::{self, Target};
use crate::support::{Outcome, input, output};
use anyhow::{Context, Result, bail, ensure};
use draw::DrawArgs;
use qpuc_compiler::{Compiler, ProgramStage, State};
use qpuc_driver::Dispatch;
use resources::{ResourceArgs, Resources};
use std::path::PathBuf;
use std::sync::Arc;

/// Run a compute shader on buffers, or draw a frame to a PNG file
#[derive(clap::Args)]
#[command(after_help = data::HELP)]
pub struct Args {
    /// A compute shader, a fragment shader to cover the frame with, or the shaders of a pipeline
    #[arg(required = true)]
    inputs: Vec<PathBuf>,
    #[arg(long, short, help = target::HELP)]
    target: Target,
    /// How many workgroups to run
    #[arg(long, value_name = "X[,Y[,Z]]", default_value = "1", value_parser = parse_groups)]
    groups: [u32; 3],
    #[command(flatten)]
    resources: ResourceArgs,
    #[command(flatten)]
    selection: Selection,
    #[command(flatten)]
    device: DeviceOption,
    /// Print each instruction that runs, with the values that it wrote
    #[arg(long)]
    trace: bool,
    /// Print one JSON object, with the counts of the run and what --print asks for
    #[arg(long, conflicts_with = "trace")]
    json: bool,
    #[command(flatten)]
    draw: DrawArgs,
}

fn parse_groups(text: &str) -> Result<[u32; 3]> {
    Ok(match *text.split(',').map(|count| count.trim().parse()).collect::<Result<Vec<u32>, _>>()? {
        [x] => [x, 1, 1],
        [x, y] => [x, y, 1],
        [x, y, z] => [x, y, z],
        _ => bail!("there are only three axes"),
    })
}

pub fn run(args: &Args) -> Result<Outcome> {
    let streams_file = args.resources.saved().chain(args.draw.output.as_deref()).any(input::is_standard_stream);
    ensure!(!(args.json && streams_file), "--json and a file cannot both go to standard output");
    let compiler = Compiler::new(args.target).with_state(
        args.draw.state().compile_state(args.target, State::default().with_bare_metal(args.device.bare_metal)),
    );
    let build = |compiler: &Compiler| shader::build(compiler, &args.inputs, &args.selection, &Extras::default());
    let Build { pipeline, parameters, .. } = build(&compiler)?;
    let names: Vec<_> = args.inputs.iter().map(|path| input::name(path)).collect();
    let run = || {
        let driver = if args.trace { args.device.open_traced(args.target) } else { args.device.open(args.target) }?;
        let resources = Resources::create(&args.resources, &pipeline, &parameters, &driver)?;
        // Code for VC4 also depends on its textures' samplers, which only the first compile could name.
        let state = resources.bindings.compile_state(args.target, compiler.state().clone());
        let differs = state.texture_formats.iter().any(|(_, format)| *format != Default::default());
        let compiler = compiler.clone().with_state(state);
        let again = differs.then(|| build(&compiler)).transpose()?;
        let pipeline = again.as_ref().map_or(&pipeline, |again| &again.pipeline);
        let frame = match (pipeline.program(ProgramStage::Compute), args.draw.output.as_deref()) {
            (Some(_), None) => {
                ensure!(!args.groups.contains(&0), "no workgroup would run");
                let (resident, bindings) = (driver.load(pipeline.clone(), "")?, Arc::new(resources.bindings.clone()));
                driver.dispatch(&Dispatch::new(resident, bindings, args.groups))?;
                None
            }
            (None, Some(path)) => Some((args.draw.draw(&compiler, pipeline, &resources.bindings, &driver)?, path)),
            (Some(_), Some(_)) => bail!("a compute shader draws no frame for -o; write its results with --save"),
            (None, None) => bail!("name a PNG file to draw to with -o"),
        };
        let printed = resources.printed(&driver)?;
        let counters = driver.counters();
        resources.save(&driver, frame.map(|(file, path)| (path, file)))?;
        if args.json {
            output::print(report::json(counters.issued, counters.cycles, &printed))?;
        } else if !printed.is_empty() {
            output::print(report::lines(&printed))?;
        } else if counters.issued > 0 && !streams_file {
            output::print(format!("{} instructions, {} modelled cycles\n", counters.issued, counters.cycles))?;
        }
        Ok(Outcome::failed_if(false))
    };
    run().with_context(|| names.join(", "))
}
