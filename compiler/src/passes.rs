//! The passes, by name. `pipeline` has their order.

use crate::pipeline::{FLATTEN, LOWER, OPTIMISE};
use crate::{Error, ErrorKind, unit::Unit};
use alloc::{format, vec::Vec};
use qpuc_io::{AddressFormat, DynamicIndices, Modes};
use qpuc_ir::Shader;

/// A pass that a [`Printer`](crate::Printer) knows.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Pass {
    /// The name that `--print-after` and `qpuc opt` take.
    pub name: &'static str,
    /// What it does, in a line.
    pub summary: &'static str,
}

/// A pass in one of the pipeline's tables.
#[derive(Clone, Copy)]
pub(crate) struct Row {
    pub name: &'static str,
    pub summary: &'static str,
    pub run: fn(&mut Unit<'_>) -> Result<(), Error>,
    pub applies: fn(&Unit<'_>) -> bool,
}

/// A table of [`Row`]s, each written `"name" if condition, "summary" => call;`. The condition may be left out. It and
/// the call see the [`Unit`] by the name that opens the table, and the call may fail with `?`.
macro_rules! rows {
    (|$unit:ident| $($name:literal $(if $condition:expr)?, $summary:literal => $call:expr;)*) => {
        &[$(Row {
            name: $name,
            summary: $summary,
            run: |$unit| {
                $call;
                Ok(())
            },
            applies: |_unit| {
                $(let $unit = _unit; if !$condition { return false; })?
                true
            },
        }),*]
    };
}
pub(crate) use rows;

/// The pipeline calls this pass itself, since selection needs its result.
const MASK: &[Row] = rows! { |u|
    "mask" if u.is_flat(), "Turn divergent control flow into masks of lanes; for after `lower_io,optimise`" =>
        qpuc_lower::apply_masks(&mut u.shader, &u.context, qpuc_lower::Guarding::WhereItPays);
};

fn pipeline_rows() -> impl Iterator<Item = &'static Row> {
    [FLATTEN, OPTIMISE, LOWER, MASK].into_iter().flatten()
}

/// The passes that need the neighbouring stages or the launch data, and so run only within a compile.
const STAGE_PASSES: &[(&str, &str)] = &[
    ("capture_outputs", "Mark the outputs that the state captures for transform feedback"),
    ("read_own_layer", "If a stage chooses layers, read input attachments at the fragment's"),
    ("propagate_outputs", "Replace the inputs that the stage before makes constant, or copies of each other"),
    ("move_to_vertex", "Have the vertex shader compute what is constant or linear across a primitive"),
    ("keep_outputs", "Drop the outputs that binning, or rendering, does not need"),
    ("lower_fragment", "Turn inputs into varyings, and outputs into writes to the tile buffer"),
    ("lower_geometry", "Turn a geometry shader's inputs and outputs into rows of the VPM"),
    ("lower_vertex", "Turn attributes and outputs into rows of the VPM"),
    ("zero_shared_indices", "With robust buffers, clear the shared variables that addresses come from"),
    ("fold_workgroup", "Give each lane several invocations of a workgroup that is too large to launch"),
    ("lower_workgroups", "On VC4, make a compute shader loop over its workgroups"),
    ("lower_to_dma", "On VC4, turn a compute shader's stores into DMA"),
];

const SELECT: (&str, &str) = ("select", "Choose QPU operations, which gives the machine IR");
const EMIT: (&str, &str) = ("emit", "Lay out the blocks, fill delay slots and encode; prints assembly");

/// Runs a pass with the arguments after its name.
type Run = fn(&mut Shader, &[&str]) -> Result<(), Error>;

/// The passes on inputs and outputs as `qpuc opt` offers them, with choices that the pipeline does not need.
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
    /// The passes that [`Compiler::run_pass`](crate::Compiler::run_pass) can run on a shader alone.
    pub fn standalone() -> Vec<Self> {
        let io = IO_PASSES.iter().map(|&(name, summary, _)| (name, summary));
        let optimiser = qpuc_opt::PASSES.iter().map(|pass| (pass.name, pass.summary));
        Self::once_each(io.chain(optimiser).chain(pipeline_rows().map(|row| (row.name, row.summary))))
    }

    /// Every pass.
    pub fn all() -> Vec<Self> {
        let standalone = Self::standalone().into_iter().map(|pass| (pass.name, pass.summary));
        let others = [STAGE_PASSES, &[SELECT], qpuc_regalloc::PASSES, &[EMIT]].concat();
        Self::once_each(standalone.chain(others))
    }

    fn once_each(passes: impl Iterator<Item = (&'static str, &'static str)>) -> Vec<Self> {
        let mut list: Vec<Self> = Vec::new();
        for (name, summary) in passes {
            if list.iter().all(|listed| listed.name != name) {
                list.push(Self { name, summary });
            }
        }
        list
    }
}

/// Runs one of [`Pass::standalone`], written `name` or `name:first+second`.
pub(crate) fn run(unit: &mut Unit<'_>, request: &str) -> Result<(), Error> {
    let (name, arguments) = request.split_once(':').unwrap_or((request, ""));
    let arguments = Vec::from_iter(arguments.split('+').filter(|argument| !argument.is_empty()));
    if let Some(&(name, _, pass)) = IO_PASSES.iter().find(|(own, ..)| *own == name) {
        return unit.try_run(name, |unit| pass(&mut unit.shader, &arguments));
    }
    if let Some(pass) = qpuc_opt::PASSES.iter().find(|pass| pass.name == name) {
        return unit.try_run(pass.name, |unit| no_arguments(&arguments).map(|()| (pass.run)(&mut unit.shader)));
    }
    let refusal = match pipeline_rows().find(|row| row.name == name) {
        Some(row) if (row.applies)(unit) => {
            return unit.try_run(row.name, |unit| no_arguments(&arguments).and_then(|()| (row.run)(unit)));
        }
        Some(_) => "does not apply to this shader as it stands, on this target",
        None if Pass::all().iter().any(|pass| pass.name == name) => "runs only within a compile",
        None => return Err(unknown(name, Pass::standalone())),
    };
    Err(Error::new(ErrorKind::Invalid, format!("`{name}` {refusal}; see it with `compile --print-after {name}`")))
}

pub(crate) fn unknown(name: &str, known: Vec<Pass>) -> Error {
    let names = Vec::from_iter(known.iter().map(|pass| pass.name)).join(", ");
    Error::new(ErrorKind::Invalid, format!("there is no pass `{name}`; the passes are {names}"))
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
