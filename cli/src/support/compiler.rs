//! The options of the commands that compile.

use super::target::{self, Target};
use super::timings::Timings;
use anyhow::Result;
use qpuc_compiler::{Compiler, State};

#[derive(clap::Args)]
pub struct CompilerOptions {
    #[arg(long = "target", short, value_name = "TARGET", required = true, value_delimiter = ',')]
    #[arg(help = format!("{}. A report may compare several", target::HELP))]
    pub targets: Vec<Target>,
    /// Use only what Mesa's code also relies on, and nothing that rests on a board test alone
    #[arg(long)]
    pub mesa_only: bool,
    #[arg(long, help = super::device::BARE_METAL_HELP)]
    bare_metal: bool,
    /// Have the compiler check its own work after each pass
    #[arg(long)]
    check: bool,
    /// Print the time in each pass on standard error
    #[arg(long)]
    timings: bool,
}

impl CompilerOptions {
    pub fn compiler(&self, target: Target, mut state: State) -> Compiler {
        state.board_tested_features &= !self.mesa_only;
        state.bare_metal |= self.bare_metal;
        let compiler = Compiler::new(target).with_state(state);
        if self.check { compiler.with_checks(true) } else { compiler }
    }

    /// Does the work, and then prints its timings if they were asked for.
    pub fn timed<T>(&self, work: impl FnOnce() -> Result<T>) -> Result<T> {
        let timings = self.timings.then(Timings::start).transpose()?;
        let result = work()?;
        timings.iter().for_each(Timings::print);
        Ok(result)
    }
}
