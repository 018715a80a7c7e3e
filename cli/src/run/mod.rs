//! `qpuc run`.

mod data;
mod resources;

use crate::support::device::DeviceOption;
use crate::support::shader::{self, Selection};
use crate::support::target::{self, Target};
use crate::support::{Outcome, input, output};
use anyhow::{Context, Result, bail, ensure};
use qpuc_compiler::{Compiler, ProgramStage};
use resources::{ResourceArgs, Resources};
use std::path::PathBuf;

/// Run a compute shader on buffers
#[derive(clap::Args)]
#[command(after_help = data::HELP)]
pub struct Args {
    /// The shader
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
    let pipeline = shader::compile(&Compiler::new(args.target), &args.inputs, &args.selection.options())?;
    let names: Vec<_> = args.inputs.iter().map(|path| input::name(path)).collect();
    let run = || {
        let program = pipeline.program(ProgramStage::Compute).context("only a compute shader can be run")?;
        ensure!(!args.groups.contains(&0), "no workgroup would run");
        let mut driver = args.device.open(args.target)?;
        let resources = Resources::create(&args.resources, &pipeline, &mut driver)?;
        driver.dispatch(program, &resources.bindings, args.groups)?;
        resources.report(&driver)?;
        let counters = driver.counters();
        if counters.issued > 0 && !args.resources.prints() {
            output::print(format!("{} instructions, {} modelled cycles\n", counters.issued, counters.cycles))?;
        }
        Ok(Outcome::failed_if(false))
    };
    run().with_context(|| names.join(", "))
}
