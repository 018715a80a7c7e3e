//! From lowered IR to encoded instructions.

use crate::{Compiler, Error, Target, analysis, unit::Unit};
use alloc::{format, string::String, vec::Vec};
use core::fmt;
use qpuc_abi::{Descriptor, Launch, Uniform};
use qpuc_emit::{Emitted, EncodeError, Workload};
use qpuc_ir::EntityRef;
use qpuc_mir::{Function, Machine, UniformWord, Vreg};
use qpuc_opt::Divergence;
use qpuc_regalloc::{AllocateError, Allocation, Fault, OutOfRegisters};
use qpuc_select::{Selection, Unselected, select};

/// A word for each of a thread's lanes.
const SCRATCH_WORD_BYTES: u32 = 64;

#[derive(Debug)]
pub(crate) struct Code {
    pub words: Vec<u64>,
    pub uniforms: Vec<Uniform>,
    pub threads: u8,
    pub starts_in_final_section: bool,
    pub scratch_bytes_per_thread: u32,
    pub registers: u32,
    pub spills: u32,
    pub fills: u32,
    pub nops: u32,
    /// Counted before masking.
    pub loops: u32,
    /// The source line of each instruction, or 0.
    pub lines: Vec<u32>,
}

/// Why the back end failed. Anything but a shortage of registers is a bug in the compiler.
#[derive(Debug, thiserror::Error)]
pub(crate) enum BackendError {
    #[error(transparent)]
    Unselected(#[from] Unselected),
    /// With the source line where the most values are live.
    #[error("{0}")]
    OutOfRegisters(OutOfRegisters, u32),
    #[error("the machine IR is wrong {0}")]
    Fault(Fault),
    #[error("an instruction has no encoding: {0}")]
    Encoding(#[from] EncodeError),
}

/// A program whose values all have registers.
pub(crate) struct Allocated {
    machine: Machine,
    allocation: Allocation,
    /// The source line of each value.
    lines: Vec<u32>,
}

pub(crate) fn select_and_allocate(unit: &Unit<'_>, divergence: &Divergence) -> Result<Allocated, Error> {
    let _span = unit.span(qpuc_regalloc::CHOOSE_THREADS).entered();
    let Compiler { target, state, .. } = unit.compiler;
    let machine = Machine::of(target.family()).with_board_tested(state.board_tested_features);
    allocate(unit, divergence, machine, false).map_err(|error| unit.blame(error))
}

fn allocate(
    unit: &Unit<'_>,
    divergence: &Divergence,
    machine: Machine,
    will_spill: bool,
) -> Result<Allocated, BackendError> {
    let (watch, uniforms) = (unit.view.watch(), &unit.context.uniforms);
    let Selection { function, must_not_spill } = select(&unit.shader, divergence, uniforms, &machine, will_spill)?;
    watch.after("select", &Selected { function: &function, uniforms });
    let lines = function.lines.clone();
    let allocation =
        qpuc_regalloc::allocate(function, &machine, watch, unit.compiler.checks).map_err(|error| match error {
            AllocateError::OutOfRegisters(shortage) => {
                BackendError::OutOfRegisters(shortage, line_of(&lines, shortage.value))
            }
            AllocateError::Fault(fault) => BackendError::Fault(fault),
        })?;
    if must_not_spill && allocation.spills > 0 {
        let decision = "all that is dropped, and selected again: a spill could lose the lane that `unifa` reads";
        tracing::debug!("{decision}");
        watch.note(&decision);
        return allocate(unit, divergence, machine, true);
    }
    Ok(Allocated { machine, allocation, lines })
}

/// Also completes the launch data with what only the code can tell.
pub(crate) fn emit(
    unit: &mut Unit<'_>,
    Allocated { machine, allocation, lines }: Allocated,
    loops: u32,
) -> Result<Code, Error> {
    let workload = match unit.launch {
        Some(Launch::Compute(_)) => Workload::Compute,
        Some(Launch::Fragment(_)) => Workload::Fragments,
        _ => Workload::Vertices,
    };
    let Emitted { words, stream, subjects, nops, waits_at_barrier } =
        qpuc_emit::emit(&allocation, &machine, workload).map_err(|error| unit.blame(BackendError::from(error)))?;
    match &mut unit.launch {
        Some(Launch::Compute(compute)) => compute.uses_barrier |= waits_at_barrier,
        Some(Launch::Fragment(fragment)) => fragment.scoreboard_on_first_switch = allocation.early_scoreboard,
        _ => {}
    }

    let uniform = |word| match word {
        UniformWord::Constant(bits) => Uniform::Constant(bits),
        UniformWord::Driver(index) => unit.context.uniforms[index as usize],
        UniformWord::ScratchAddress => Uniform::ScratchAddress,
        UniformWord::ScratchBytesPerThread => Uniform::ScratchBytesPerThread,
        UniformWord::StreamAddress => Uniform::StreamAddress,
        UniformWord::Resumption(_) => unreachable!("emission settles it"),
        UniformWord::StreamOffset | UniformWord::Semaphore(_) => unreachable!("it comes in an instruction"),
    };
    let mut lines = Vec::from_iter(subjects.into_iter().map(|value| line_of(&lines, value)));
    analysis::mark_lookups(unit.compiler.target, &words, &allocation.lookup_lines, &mut lines);
    let code = Code {
        words,
        uniforms: stream.into_iter().map(uniform).collect(),
        threads: allocation.threads as u8,
        starts_in_final_section: allocation.starts_in_final_section,
        scratch_bytes_per_thread: allocation.scratch_words * SCRATCH_WORD_BYTES,
        registers: allocation.registers,
        lines,
        spills: allocation.spills,
        fills: allocation.fills,
        nops,
        loops,
    };
    unit.view.watch().after("emit", &Listing { target: unit.compiler.target, code: &code });
    Ok(code)
}

fn line_of(lines: &[u32], value: Option<Vreg>) -> u32 {
    value.and_then(|value| lines.get(value.index()).copied()).unwrap_or(0)
}

/// Prints as the machine IR, after a key to the driver's words.
struct Selected<'a> {
    function: &'a Function,
    uniforms: &'a [Uniform],
}

impl fmt::Display for Selected<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        for (index, uniform) in self.uniforms.iter().enumerate() {
            writeln!(f, "{} is {}", UniformWord::Driver(index as u32), describe(uniform))?;
        }
        self.function.fmt(f)
    }
}

/// Prints as assembly, and then the uniform stream.
struct Listing<'a> {
    target: Target,
    code: &'a Code,
}

impl fmt::Display for Listing<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&analysis::assembly(self.target, &self.code.words))?;
        for (index, uniform) in self.code.uniforms.iter().enumerate() {
            writeln!(f, "# uniform {index}: {}", describe(uniform))?;
        }
        Ok(())
    }
}

/// A uniform's name in Rust, but shorter for the commonest.
fn describe(uniform: &Uniform) -> String {
    let name = |Descriptor { binding, element }: &Descriptor| match element {
        0 => format!("binding {}.{}", binding.set, binding.binding),
        _ => format!("binding {}.{}[{element}]", binding.set, binding.binding),
    };
    match uniform {
        Uniform::Constant(bits) => format!("{bits:#010x}"),
        Uniform::Descriptor(descriptor, word) => format!("{word:?} of {}", name(descriptor)),
        Uniform::Texture { image, parameter, .. } => format!("{parameter:?} of {}", name(image)),
        other => format!("{other:?}"),
    }
}
