//! `qpuc run`.

mod buffers;
mod data;
mod draw;
mod host;
mod names;
mod npy;
mod picture;
mod report;
mod resources;
mod textures;
mod vertices;

use crate::profile::{Drawn, ProfileArgs};
use crate::support::device::{DeviceOption, Watch};
use crate::support::progress::Progress;
use crate::support::shader::{self, Build, Extras, Selection};
use crate::support::target::{self, Target};
use crate::support::{Outcome, input, output};
use anyhow::{Context, Result, bail, ensure};
use draw::DrawArgs;
use host::Host;
use names::Names;
use qpuc_compiler::{Compiler, Launch, Pipeline, ProgramStage, State};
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
    /// The seconds that uniforms such as `time`, `u_time` and `iTime` hold
    #[arg(long, value_name = "SECONDS", default_value = "0", value_parser = parse_time, allow_negative_numbers = true)]
    time: f32,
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
    #[command(flatten)]
    profile: ProfileArgs,
}

fn parse_groups(text: &str) -> Result<[u32; 3]> {
    Ok(match *text.split(',').map(|count| count.trim().parse()).collect::<Result<Vec<u32>, _>>()? {
        [x] => [x, 1, 1],
        [x, y] => [x, y, 1],
        [x, y, z] => [x, y, z],
        _ => bail!("there are only three axes"),
    })
}

fn parse_time(text: &str) -> Result<f32> {
    text.parse().ok().filter(|time: &f32| time.is_finite()).context("expected a number of seconds")
}

pub fn run(args: &Args) -> Result<Outcome> {
    ensure!(!(args.json && args.streams_file()), "--json and a file cannot both go to standard output");
    let state =
        State::default().with_bare_metal(args.device.bare_metal).with_board_tested_features(!args.device.mesa_only);
    let compiler = Compiler::new(args.target).with_state(args.draw.state().compile_state(args.target, state));
    let build = args.build(&compiler)?;
    let names: Vec<_> = args.inputs.iter().map(|path| input::name(path)).collect();
    let title = names.join(", ");
    args.execute(compiler, &build, &title).context(title)?;
    Ok(Outcome::Done)
}

impl Args {
    fn streams_file(&self) -> bool {
        self.resources.saved().chain(self.draw.output.as_deref()).any(input::is_standard_stream)
    }

    fn build(&self, compiler: &Compiler) -> Result<Build> {
        shader::build(compiler, &self.inputs, &self.selection, &Extras { keeps_names: true, ..Extras::default() })
    }

    /// About how many threads the run has, for its progress.
    fn threads(&self, pipeline: &Pipeline) -> Option<u64> {
        let Some(Launch::Compute(launch)) = pipeline.program(ProgramStage::Compute).map(|program| program.launch())
        else {
            return self.draw.threads();
        };
        let mut factors = self.groups.into_iter().chain(launch.workgroup_size);
        factors.try_fold(1_u64, |product, factor| product.checked_mul(factor.into())).map(|lanes| lanes.div_ceil(16))
    }

    fn execute(&self, compiler: Compiler, build: &Build, title: &str) -> Result<()> {
        let Build { pipeline, parameters, declared, origins, .. } = build;
        let draws = pipeline.program(ProgramStage::Compute).is_none();
        ensure!(
            draws || self.draw.output.is_none(),
            "a compute shader draws no frame for -o; write its results with --save"
        );
        let reports = self.json || self.profile.is_wanted();
        ensure!(!draws || self.draw.output.is_some() || reports, "name a PNG file to draw to with -o");
        ensure!(draws || !self.groups.contains(&0), "no workgroup would run");
        let progress = Progress::new(self.threads(pipeline));
        let watch = Watch { traces: self.trace, allows_any_length: draws, progress: Some(&progress) };
        let driver = self.device.open(self.target, watch)?;
        self.profile.start(&driver, draws)?;
        let names = Names { pipeline, declared };
        let host = Host::of(names, draws.then_some(self.draw.size), self.time);
        let resources = Resources::create(&self.resources, names, host, parameters, &driver)?;
        // Code for VC4 also depends on its textures' samplers, which only the first compile could name.
        let state = resources.bindings.compile_state(self.target, compiler.state().clone());
        let differs = state.texture_formats.iter().any(|(_, format)| *format != Default::default());
        let compiler = compiler.with_state(state);
        let again = differs.then(|| self.build(&compiler)).transpose()?;
        let pipeline = again.as_ref().map_or(pipeline, |again| &again.pipeline);
        let draw = |size| self.draw.draw(&compiler, pipeline, &resources, &driver, size);
        let frame = if draws {
            Some(picture::encode(&driver, &draw(self.draw.size)?, host.is_opengl)?)
        } else {
            let (resident, bindings) = (driver.load(pipeline.clone(), "")?, Arc::new(resources.bindings.clone()));
            driver.dispatch(&Dispatch::new(resident, bindings, self.groups))?;
            None
        };
        progress.end();
        let (printed, counters) = (resources.printed(&driver)?, driver.counters());
        let (size, starts_at_bottom, again) = (self.draw.size, host.is_opengl, &|size| draw(size).map(drop));
        let drawn = frame.as_ref().map(|file| Drawn { size, png: file.bytes.clone(), starts_at_bottom, again });
        resources.save(&driver, self.draw.output.as_deref().zip(frame))?;
        let findings = self.profile.finish(&driver, title, origins, drawn)?;
        if self.json {
            return output::print(report::json(counters.issued, counters.cycles, &printed, findings.json));
        }
        if !printed.is_empty() {
            output::print(report::lines(&printed))?;
        } else if counters.issued > 0 && !self.streams_file() && !reports {
            output::print(format!("{} instructions, {} modelled cycles\n", counters.issued, counters.cycles))?;
        }
        findings.print(self.streams_file())
    }
}
