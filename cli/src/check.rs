//! `qpuc check`.

use crate::support::code::{self, Code, Loaded};
use crate::support::target::{self, Target};
use crate::support::{Outcome, input, output};
use anyhow::{Result, ensure};
use qpuc_compiler::Pipeline;
use qpuc_isa::{v3d, vc4};
use std::path::{Path, PathBuf};

/// Check QPU code against the hardware's rules
#[derive(clap::Args)]
pub struct Args {
    /// Binary code, a program object, assembly text (.s, .asm, .qasm), or `-` for standard input
    file: PathBuf,
    #[arg(long, short, help = target::HELP)]
    target: Target,
    /// Read text, a hexadecimal word a line
    #[arg(long)]
    hex: bool,
    /// Read assembly text, whatever the file's name
    #[arg(long, conflicts_with = "hex")]
    asm: bool,
    #[command(flatten)]
    v3d: V3dLaunch,
    #[command(flatten)]
    vc4: Vc4Launch,
}

#[derive(clap::Args, Default, PartialEq)]
#[command(next_help_heading = "V3D")]
struct V3dLaunch {
    /// Threads to a QPU [default: 2]
    #[arg(long, value_parser = ["2", "4"])]
    threads: Option<String>,
    /// Whether the program starts in its final section [default: true if it has a single thrsw]
    #[arg(long, value_name = "BOOL")]
    final_section: Option<bool>,
    /// The uniform stream, as binary words, for the rules that depend on config words and branch offsets
    #[arg(long, value_name = "FILE")]
    uniforms: Option<PathBuf>,
    /// Also refuse what only board tests show to work
    #[arg(long)]
    mesa_only: bool,
    /// Check as a fragment shader that declares this many varyings
    #[arg(long, value_name = "COUNT", help_heading = FRAGMENT)]
    varyings: Option<u32>,
    /// Its record says that it writes Z
    #[arg(long, requires = "varyings", help_heading = FRAGMENT)]
    writes_z: bool,
    /// It asks for early fragment tests
    #[arg(long, requires = "varyings", help_heading = FRAGMENT)]
    early_tests: bool,
    /// It takes the scoreboard at its first thread switch
    #[arg(long, requires = "varyings", help_heading = FRAGMENT)]
    wait_on_first_switch: bool,
}

const FRAGMENT: &str = "V3D fragment shaders";

#[derive(clap::Args, Default, PartialEq)]
#[command(next_help_heading = "VC4")]
struct Vc4Launch {
    /// Leave out the rules of Linux's shader validator
    #[arg(long)]
    bare_metal: bool,
    /// Check as a vertex or coordinate shader for which this many words of attributes are loaded
    #[arg(long, value_name = "COUNT")]
    attribute_words: Option<u32>,
}

/// An instruction's index, and the id and summary of a rule that it breaks.
type Finding = (usize, &'static str, &'static str);

pub fn run(args: &Args) -> Result<Outcome> {
    let (path, family) = (&args.file, args.target.family());
    let (code, lines) = if args.asm || !args.hex && code::is_assembly(path) {
        Code::parse(path, family)?
    } else {
        match code::load(path, args.hex, args.target)? {
            Loaded::Words(words) => (Code::decode(path, &words, family)?, words.iter().map(|word| word.line).collect()),
            Loaded::Object(pipeline) => return check_object(args, &pipeline),
        }
    };
    let findings = match &code {
        Code::V3d(code, version) => {
            ensure!(args.vc4 == Vc4Launch::default(), "--bare-metal and --attribute-words are only for vc4");
            args.v3d.check(code, *version)?
        }
        Code::Vc4(code) => {
            ensure!(
                args.v3d == V3dLaunch::default(),
                "of the options that describe a launch, vc4 takes only --bare-metal and --attribute-words"
            );
            args.vc4.check(code)
        }
    };
    let texts = code.texts();
    let describe = |&(index, id, summary): &Finding| {
        format!("{}: {id}: {summary}\n    {}\n", code::place(&args.file, index, lines[index]), texts[index])
    };
    output::print_findings(findings.iter().map(describe).collect::<String>())?;
    Ok(Outcome::failed_if(!findings.is_empty()))
}

fn check_object(args: &Args, pipeline: &Pipeline) -> Result<Outcome> {
    let (name, mesa_only) = (input::name(&args.file), args.v3d.mesa_only);
    ensure!(
        args.v3d == V3dLaunch { mesa_only, ..V3dLaunch::default() } && args.vc4 == Vc4Launch::default(),
        "{name}: an object says how it is launched, so it takes no such option"
    );
    let mut findings = String::new();
    for program in pipeline.programs() {
        let (assembly, stage) = (program.assembly(), program.stage());
        let texts = Vec::from_iter(assembly.lines());
        for (index, id, summary) in program.broken_rules(mesa_only) {
            findings += &format!("{name}: {stage}: instruction {index}: {id}: {summary}\n    {}\n", texts[index]);
        }
    }
    output::print_findings(&findings)?;
    Ok(Outcome::failed_if(!findings.is_empty()))
}

impl V3dLaunch {
    fn check(&self, code: &[v3d::Instruction], version: v3d::Version) -> Result<Vec<Finding>> {
        use v3d::check::{Context, Fragment, Violation, check};
        let uniforms = self.uniforms.as_deref().map(read_uniforms).transpose()?.unwrap_or_default();
        let fragment = self.varyings.map(|varyings| Fragment {
            varyings,
            writes_z: self.writes_z,
            early_tests: self.early_tests,
            waits_on_first_switch: self.wait_on_first_switch,
        });
        let guessed = Context::for_code(version, code);
        let context = Context {
            four_way: self.threads.as_deref() == Some("4"),
            starts_in_final_section: self.final_section.unwrap_or(guessed.starts_in_final_section),
            fragment,
            uniforms: &uniforms,
            mesa_only: self.mesa_only,
            ..guessed
        };
        Ok(check(code, &context)
            .into_iter()
            .map(|Violation { index, rule }| (index, rule.id(), rule.summary()))
            .collect())
    }
}

impl Vc4Launch {
    fn check(&self, code: &[vc4::Instruction]) -> Vec<Finding> {
        use vc4::check::{Context, Violation, check};
        let context = Context { bare_metal: self.bare_metal, attribute_words: self.attribute_words };
        check(code, &context).into_iter().map(|Violation { index, rule }| (index, rule.id(), rule.summary())).collect()
    }
}

fn read_uniforms(path: &Path) -> Result<Vec<Option<u32>>> {
    let bytes = input::read(path)?;
    let (words, rest) = bytes.as_chunks();
    ensure!(rest.is_empty(), "{}: {} bytes are not a whole number of 4-byte words", input::name(path), bytes.len());
    Ok(words.iter().map(|&word| Some(u32::from_le_bytes(word))).collect())
}
