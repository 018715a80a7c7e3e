//! The `qpuc` command. Each subcommand has a file of its own, and what they share is in `support`.

mod asm;
mod bare_metal;
mod check;
mod compile;
mod disasm;
mod manual;
mod opt;
mod probe;
mod profile;
mod replay;
mod run;
mod stats;
mod support;
mod test;
mod verify;

use clap::{CommandFactory, Parser};
use std::process::ExitCode;
use support::Outcome;
use support::batch::panic_message;

/// A shader compiler for the Raspberry Pi GPUs
#[derive(Parser)]
#[command(
    name = "qpuc",
    version,
    after_help = "Exit status: 0 done, 1 an input was refused or a check failed, 2 wrong usage."
)]
enum Command {
    Compile(compile::Args),
    Support(bare_metal::Args),
    Stats(stats::Args),
    Opt(opt::Args),
    Asm(asm::Args),
    Disasm(disasm::Args),
    Check(check::Args),
    Verify(verify::Args),
    Run(run::Args),
    Test(test::Args),
    Replay(replay::Args),
    Probe(probe::Args),
    Completions(manual::Completions),
    Man(manual::Man),
}

fn run(command: Command) -> anyhow::Result<Outcome> {
    match command {
        Command::Compile(args) => compile::run(&args),
        Command::Support(args) => bare_metal::run(&args),
        Command::Stats(args) => stats::run(&args),
        Command::Opt(args) => opt::run(&args),
        Command::Asm(args) => asm::run(&args),
        Command::Disasm(args) => disasm::run(&args),
        Command::Check(args) => check::run(&args),
        Command::Verify(args) => verify::run(&args),
        Command::Run(args) => run::run(&args),
        Command::Test(args) => test::run(&args),
        Command::Replay(args) => replay::run(&args),
        Command::Probe(args) => probe::run(&args),
        Command::Completions(args) => manual::completions(&args),
        Command::Man(args) => manual::man(&args),
    }
}

/// Exits as the parser does, for a conflict that it cannot see.
fn wrong_usage(message: &str) -> ! {
    Command::command().error(clap::error::ErrorKind::ArgumentConflict, message).exit()
}

fn main() -> ExitCode {
    // A panic is reported as an error by whoever catches it. Rust's own report needs `RUST_BACKTRACE=full`.
    if std::env::var_os("RUST_BACKTRACE").is_none_or(|value| value != "full") {
        std::panic::set_hook(Box::new(|_| {}));
    }
    let result = std::panic::catch_unwind(|| run(Command::parse()));
    support::exit_code(result.unwrap_or_else(|panic| anyhow::bail!("internal error: {}", panic_message(&panic))))
}
