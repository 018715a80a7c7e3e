//! The passes, by name.

use crate::unit::run_checked;
use crate::{Compiler, Error, ErrorKind};
use alloc::{format, vec::Vec};
use qpuc_io::{AddressFormat, DynamicIndices, Modes};
use qpuc_ir::Shader;

/// A pass that [`Compiler::run_pass`] knows.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Pass {
    /// Its name.
    pub name: &'static str,
    /// What it does, in a line.
    pub summary: &'static str,
}

/// Runs a pass with the arguments after its name.
type Run = fn(&mut Shader, &[&str]) -> Result<(), Error>;

const IO_PASSES: &[(&str, &str, Run)] = &[
    (
        "lower_io",
        "Turn variables other than locals into offsets; `:expand` leaves no dynamic offset on an input or output",
        |shader, arguments| {
            let indices = choose(arguments, &[("expand", DynamicIndices::Expand)])?.pop();
            Ok(qpuc_io::lower_io(shader, indices.unwrap_or(DynamicIndices::Keep)).map(drop)?)
        },
    ),
    (
        "io_to_scalar",
        "Split accesses by channel and prune stores; `:MODE+MODE` of input, output (the default two), ubo, ssbo, global, shared, push, all",
        |shader, arguments| {
            let modes = choose(arguments, MODES)?.into_iter().reduce(Modes::union);
            qpuc_io::io_to_scalar(shader, modes.unwrap_or(Modes::INPUT | Modes::OUTPUT));
            Ok(())
        },
    ),
    (
        "lower_buffers",
        "Turn buffer pointers into `:FORMAT`, one of offset32, index_offset, global32 (the default), global64, bounded_global",
        |shader, arguments| {
            let format = choose(arguments, FORMATS)?.pop().unwrap_or(AddressFormat::Global32);
            Ok(qpuc_io::lower_buffers(shader, format).map(drop)?)
        },
    ),
    ("io_to_words", "Make each scalar input and output 32 bits wide", |shader, arguments| {
        no_arguments(arguments).map(|()| _ = qpuc_io::io_to_words(shader))
    }),
    ("buffer_outputs", "Keep outputs in locals, and store each once for a vertex or fragment", |shader, arguments| {
        no_arguments(arguments)?;
        Ok(qpuc_io::buffer_outputs(shader).map(drop)?)
    }),
];

const MODES: &[(&str, Modes)] = &[
    ("input", Modes::INPUT),
    ("output", Modes::OUTPUT),
    ("ubo", Modes::UBO),
    ("ssbo", Modes::SSBO),
    ("global", Modes::GLOBAL),
    ("shared", Modes::SHARED),
    ("push", Modes::PUSH),
    ("all", Modes::all()),
];

const FORMATS: &[(&str, AddressFormat)] = &[
    ("offset32", AddressFormat::Offset32),
    ("index_offset", AddressFormat::IndexOffset),
    ("global32", AddressFormat::Global32),
    ("global64", AddressFormat::Global64),
    ("bounded_global", AddressFormat::BoundedGlobal),
];

impl Pass {
    /// Every pass.
    pub fn all() -> Vec<Self> {
        let io = IO_PASSES.iter().map(|&(name, summary, _)| Self { name, summary });
        io.chain(qpuc_opt::PASSES.iter().map(|pass| Self { name: pass.name, summary: pass.summary })).collect()
    }
}

pub(crate) fn run(compiler: &Compiler, shader: &mut Shader, request: &str) -> Result<(), Error> {
    let (name, arguments) = request.split_once(':').unwrap_or((request, ""));
    let arguments = Vec::from_iter(arguments.split('+').filter(|argument| !argument.is_empty()));
    if let Some(&(name, _, pass)) = IO_PASSES.iter().find(|(own, ..)| *own == name) {
        return run_checked(compiler, shader, name, |shader| pass(shader, &arguments));
    }
    if let Some(pass) = qpuc_opt::PASSES.iter().find(|pass| pass.name == name) {
        return run_checked(compiler, shader, pass.name, |shader| {
            no_arguments(&arguments).map(|()| (pass.run)(shader))
        });
    }
    let names = Vec::from_iter(Pass::all().iter().map(|pass| pass.name)).join(", ");
    Err(Error::new(ErrorKind::Invalid, format!("there is no pass `{name}`; the passes are {names}")))
}

/// What each argument names.
fn choose<T: Copy>(arguments: &[&str], choices: &[(&str, T)]) -> Result<Vec<T>, Error> {
    let find = |argument: &&str| {
        choices.iter().find(|(name, _)| name == argument).map(|&(_, choice)| choice).ok_or_else(|| {
            let names = Vec::from_iter(choices.iter().map(|&(name, _)| name)).join(", ");
            let takes = if choices.is_empty() { "none" } else { &names };
            Error::new(ErrorKind::Invalid, format!("`{argument}` is not an argument of this pass, which takes {takes}"))
        })
    };
    arguments.iter().map(find).collect()
}

fn no_arguments(arguments: &[&str]) -> Result<(), Error> {
    choose::<()>(arguments, &[]).map(drop)
}
