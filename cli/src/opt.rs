//! `qpuc opt`.

use crate::support::target::{self, Target};
use crate::support::{Outcome, input, output, shader};
use anyhow::{Context, Result};
use qpuc_compiler::{Compiler, Pass};
use std::path::PathBuf;

/// Run chosen passes on a shader and print its IR
#[derive(clap::Args)]
#[command(after_long_help = pass_list(&Pass::standalone()))]
pub struct Args {
    /// IR (.qir, or `-` for standard input), SPIR-V, GLSL or WGSL
    input: PathBuf,
    /// The passes, in order; `--help` lists them. With none, the IR is printed as it was read
    #[arg(long, value_name = "NAME,NAME", value_delimiter = ',')]
    passes: Vec<String>,
    #[arg(long, short, default_value = "v3d71", help = target::HELP)]
    target: Target,
    /// Where to write; standard output if left out
    #[arg(long, short)]
    output: Option<PathBuf>,
    #[command(flatten)]
    selection: shader::Selection,
}

/// For the end of `--help`.
pub fn pass_list(passes: &[Pass]) -> String {
    let width = passes.iter().map(|pass| pass.name.len()).max().unwrap_or(0);
    let lines: String = passes.iter().map(|pass| format!("\n  {:width$}  {}", pass.name, pass.summary)).collect();
    format!("Passes:{lines}")
}

pub fn run(args: &Args) -> Result<Outcome> {
    let compiler = Compiler::new(args.target).with_checks(true);
    let mut texts = Vec::new();
    for (_, mut module) in shader::load_all(&args.input, &args.selection, args.target)? {
        for pass in args.passes.iter().map(|pass| pass.trim()).filter(|pass| !pass.is_empty()) {
            compiler.run_pass(&mut module, pass).with_context(|| input::name(&args.input))?;
        }
        texts.push(module.to_string());
    }
    output::write(args.output.as_deref(), texts.join("\n"))?;
    Ok(Outcome::Done)
}
