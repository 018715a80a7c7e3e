//! `qpuc completions` and `qpuc man`.

use crate::support::{Outcome, files, output};
use anyhow::Result;
use clap::CommandFactory;
use std::path::PathBuf;

/// Print a script that completes qpuc's arguments in a shell
#[derive(clap::Args)]
pub struct Completions {
    shell: clap_complete::Shell,
}

/// Print the man page, or write one for each command
#[derive(clap::Args)]
pub struct Man {
    /// The folder for qpuc.1, qpuc-compile.1 and the rest
    #[arg(long, short, value_name = "DIR")]
    output: Option<PathBuf>,
}

pub fn completions(args: &Completions) -> Result<Outcome> {
    let mut script = Vec::new();
    clap_complete::generate(args.shell, &mut crate::Command::command(), "qpuc", &mut script);
    output::print(script)?;
    Ok(Outcome::Done)
}

pub fn man(args: &Man) -> Result<Outcome> {
    let mut main = crate::Command::command().disable_help_subcommand(true);
    main.build();
    let Some(folder) = &args.output else {
        output::print(page(&main)?.1)?;
        return Ok(Outcome::Done);
    };
    files::write_in(folder, main.get_subcommands().chain([&main]).map(page).collect::<Result<Vec<_>>>()?)?;
    Ok(Outcome::Done)
}

/// The file's name and its contents.
fn page(command: &clap::Command) -> Result<(String, Vec<u8>)> {
    let (page, mut text) = (clap_mangen::Man::new(command.clone()), Vec::new());
    page.render(&mut text)?;
    Ok((page.get_filename(), text))
}
