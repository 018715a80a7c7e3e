//! `qpuc compile`.

mod depfile;
mod listing;
mod report;
mod state;

use crate::support::compiler::CompilerOptions;
use crate::support::shader::{self, Build, Extras, Origin, Selection};
use crate::support::{Outcome, code, files, input, log::Log, output};
use anyhow::{Context, Result, bail, ensure};
use qpuc_compiler::{Compiler, Module, Pass, Pipeline, Printer, Program, Target};
use state::StateArgs;
use std::num::NonZeroU8;
use std::path::{Path, PathBuf};

/// Compile one shader, or link several into a pipeline
#[derive(clap::Args)]
#[command(after_long_help = crate::opt::pass_list(&Pass::all()))]
pub struct Args {
    /// SPIR-V (.spv), IR (.qir), WGSL (.wgsl), GLSL (.vert, .frag, .comp, .vs, .fs, .glsl, .slang, ...), an object, or `-`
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
    /// Write only this program's report, code, assembly or IR
    #[arg(long, value_parser = ["vs", "vs_bin", "gs", "gs_bin", "fs", "cs"])]
    program: Option<String>,
    /// Add to the report the modelled time of a frame of this size, with one invocation for each pixel
    #[arg(long, value_name = "WxH", value_parser = crate::profile::parse_frame)]
    frame: Option<[u32; 2]>,
    /// Write assembly, with source lines and live-register counts in comments
    #[arg(long)]
    annotate: bool,
    /// Print the program on standard error after each of these passes, or after `all`; `--help` lists them
    #[arg(long, value_name = "PASS,PASS", value_delimiter = ',')]
    print_after: Vec<String>,
    /// Print the passes' decisions on standard error: threads, recomputation, spills and unrolling
    #[arg(long, conflicts_with = "timings")]
    log: bool,
    /// What the identifiers of a C header start with [default: the name of the output, or else of the input]
    #[arg(long)]
    name: Option<String>,
    /// Also write a rule for make or ninja that lists every file read
    #[arg(long, value_name = "FILE", requires = "output")]
    depfile: Option<PathBuf>,
    #[command(flatten)]
    selection: Selection,
    /// Fix the shader record for one revision, such as 10 for V3D 7.1.10 [default: generated code takes it at run time]
    #[arg(long, value_name = "N")]
    revision: Option<u8>,
    /// The chip's QPUs [default: as on the boards]
    #[arg(long, value_name = "N")]
    qpus: Option<NonZeroU8>,
    #[command(flatten)]
    state: StateArgs,
}

#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
enum Emit {
    /// A program object, which the library and the other commands load
    Object,
    /// The code alone. Several programs go to a file each: OUT.vs.bin and so on for OUT.bin
    Bin,
    /// Assembly text
    Asm,
    /// The shaders as IR text, which compiles to the same code with the same options
    Ir,
    /// The code, the launch data, and a recipe for every word of a launch
    Json,
    /// The code and that recipe, as a freestanding C99 header
    C,
    /// The same as `no_std` Rust
    Rust,
}

impl Emit {
    fn for_file(path: &Path) -> Self {
        match input::extension(path).as_str() {
            "qpo" => Self::Object,
            "qir" => Self::Ir,
            "json" => Self::Json,
            "h" => Self::C,
            "rs" => Self::Rust,
            _ if code::is_assembly(path) => Self::Asm,
            _ => Self::Bin,
        }
    }
}

pub fn run(args: &Args) -> Result<Outcome> {
    let emit = args.emit.or(args.annotate.then_some(Emit::Asm)).or(args.output.as_deref().map(Emit::for_file));
    if args.annotate && emit != Some(Emit::Asm) {
        crate::wrong_usage("--annotate is only for --emit asm");
    }
    if args.program.is_some() && matches!(emit, Some(Emit::Object | Emit::Json | Emit::C | Emit::Rust)) {
        crate::wrong_usage("this output holds a whole pipeline, so it takes no --program");
    }
    let targets = &args.options.targets;
    if emit.is_some() && (targets.len() > 1 || args.frame.is_some()) {
        crate::wrong_usage("--frame and several targets are only for the report");
    }
    if targets.len() > 1 && args.inputs.iter().chain(&args.state.file).any(|path| input::is_standard_stream(path)) {
        crate::wrong_usage("standard input can be read for only one target");
    }
    let compiler = args.compiler(targets[0])?.with_trip_counts(emit.is_none());
    let extras = Extras { keeps_modules: emit == Some(Emit::Ir), printer: args.printer(), ..Extras::default() };
    if args.log {
        Log::start()?;
    }
    let build = args.options.timed(|| shader::build(&compiler, &args.inputs, &args.selection, &extras))?;
    if let Some(option) = args.option_for_source().filter(|_| build.origins.is_empty()) {
        bail!("{}: a program object is compiled already, so it takes no {option}", input::name(&args.inputs[0]));
    }
    if matches!(emit, Some(Emit::Object | Emit::Bin)) {
        output::ensure_fit_for_binary(args.output.as_deref())?;
    }
    let rendered = args.render(emit, &build)?.into_iter();
    let mut outputs = Vec::from_iter(rendered.map(|(path, contents)| (path.unwrap_or("-".into()), contents)));
    let paths = Vec::from_iter(outputs.iter().map(|(path, _)| path.clone()));
    if let Some(path) = &args.depfile {
        outputs.push((path.clone(), depfile::text(&paths, &args.files_read(), &build.includes)?.into()));
    }
    files::write(&outputs)?;
    if paths.len() > 1 {
        output::print_findings(paths.iter().map(|path| format!("{}\n", path.display())).collect::<String>())?;
    }
    Ok(Outcome::Done)
}

/// Where to write, if not to standard output, and what.
type File = (Option<PathBuf>, Vec<u8>);

impl Args {
    fn compiler(&self, target: Target) -> Result<Compiler> {
        let compiler =
            self.options.compiler(target, self.state.state(target)?).with_revision(self.revision.unwrap_or(0));
        Ok(self.qpus.into_iter().fold(compiler, Compiler::with_qpus))
    }

    fn printer(&self) -> Option<Printer<'_>> {
        let names = Vec::from_iter(self.print_after.iter().map(|name| name.trim()).filter(|name| !name.is_empty()));
        if names.is_empty() {
            return None;
        }
        let printer = Printer::new(&names, self.program.as_deref(), &|listing| output::note(listing.trim_end()));
        Some(printer.unwrap_or_else(|error| crate::wrong_usage(error.message())))
    }

    /// The first option given that changes or shows how a shader is compiled.
    fn option_for_source(&self) -> Option<&'static str> {
        let options = [
            ("--revision", self.revision.is_some()),
            ("--qpus", self.qpus.is_some()),
            ("--state", self.state.file.is_some()),
            ("option for its state", self.state != StateArgs::default()),
            ("--print-after", !self.print_after.is_empty()),
            ("--log", self.log),
            ("--mesa-only", self.options.mesa_only),
            ("--spec", !self.selection.constants.is_empty()),
            ("-D", !self.selection.defines.is_empty()),
        ];
        options.into_iter().find_map(|(name, is_given)| is_given.then_some(name))
    }

    fn files_read(&self) -> Vec<&Path> {
        let paths = self.inputs.iter().chain(&self.state.file).map(PathBuf::as_path);
        paths.filter(|path| !input::is_standard_stream(path)).collect()
    }

    fn render(&self, emit: Option<Emit>, Build { pipeline, origins, .. }: &Build) -> Result<Vec<File>> {
        let programs = chosen_programs(pipeline, self.program.as_deref())?;
        let contents = match emit {
            Some(Emit::Bin) => return binaries(self.output.as_deref(), &programs),
            Some(Emit::Object) => return Ok(vec![(self.output.clone(), pipeline.to_object())]),
            None => self.report(pipeline, origins)?,
            Some(Emit::Asm) if self.annotate => code::listings(&programs, "#", |it| listing::annotated(it, origins)),
            Some(Emit::Asm) => code::listings(&programs, "#", Program::assembly),
            Some(Emit::Ir) => {
                ensure!(!origins.is_empty(), "{}: a program object keeps no IR", input::name(&self.inputs[0]));
                ir(&programs, origins)?
            }
            Some(Emit::Json) => pipeline.to_json()?,
            Some(Emit::C) => pipeline.to_c(&self.c_name())?,
            Some(Emit::Rust) => pipeline.to_rust()?,
        };
        Ok(vec![(self.output.clone(), contents.into())])
    }

    /// That of the first target's pipeline, beside those of the others.
    fn report(&self, first: &Pipeline, origins: &[Origin]) -> Result<String> {
        let compile = |&target: &Target| {
            let compiler = self.compiler(target)?.with_trip_counts(true);
            let build = shader::build(&compiler, &self.inputs, &self.selection, &Extras::default());
            build.map(|build| build.pipeline).with_context(|| format!("for {target}"))
        };
        let others = self.options.targets[1..].iter().map(compile).collect::<Result<Vec<_>>>()?;
        let columns = [first].into_iter().chain(&others).map(|it| chosen_programs(it, self.program.as_deref()));
        report::text(&columns.collect::<Result<Vec<_>>>()?, origins, self.frame)
    }

    fn c_name(&self) -> String {
        let path = self.output.iter().find(|path| !input::is_standard_stream(path)).unwrap_or(&self.inputs[0]);
        self.name.clone().unwrap_or_else(|| path.file_stem().unwrap_or_default().to_string_lossy().into())
    }
}

/// The shaders that the programs came from, one after another. A stage that the compiler added will be added again.
fn ir(programs: &[&Program], origins: &[Origin]) -> Result<String> {
    let is_chosen = |origin: &&Origin| programs.iter().any(|program| program.stage().source() == origin.stage);
    let modules = origins.iter().filter(is_chosen).filter_map(|origin| origin.module.as_ref());
    let texts = Vec::from_iter(modules.map(Module::to_string));
    ensure!(!texts.is_empty(), "the compiler added the {} program, so no input has its IR", programs[0].stage());
    Ok(texts.join("\n"))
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

fn binaries(path: Option<&Path>, programs: &[&Program]) -> Result<Vec<File>> {
    if let [only] = programs {
        return Ok(vec![(path.map(Path::to_owned), code::to_bytes(only.code()))]);
    }
    // A device or a pipe, such as /dev/null, has no name to make others from.
    let is_stream = |path: &Path| input::is_standard_stream(path) || (path.exists() && !path.is_file());
    let path = path.filter(|path| !is_stream(path));
    let path = path.with_context(|| {
        format!("there are {} programs: choose one with --program, or name a file with -o", programs.len())
    })?;
    let extension = path.extension().map_or("bin".into(), |extension| extension.to_string_lossy());
    let file = |program: &&Program| {
        (Some(path.with_extension(format!("{}.{extension}", program.stage()))), code::to_bytes(program.code()))
    };
    Ok(programs.iter().map(file).collect())
}
