//! From lowered IR to encoded instructions.

use alloc::vec::Vec;
use qpuc_abi::{Launch, Uniform};
use qpuc_emit::{Emitted, EncodeError, Workload};
use qpuc_ir::{EntityRef, Shader};
use qpuc_lower::Context;
use qpuc_mir::{Machine, UniformWord, Vreg};
use qpuc_opt::Divergence;
use qpuc_regalloc::{Allocation, OutOfRegisters, WrongValue};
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

/// All but a shortage of registers are bugs in the compiler.
#[derive(Debug, thiserror::Error)]
pub(crate) enum BackendError {
    #[error(transparent)]
    Unselected(#[from] Unselected),
    /// With the source line where the most values are live.
    #[error("{0}")]
    OutOfRegisters(OutOfRegisters, u32),
    #[error("the allocation is wrong: {0}")]
    Allocation(#[from] WrongValue),
    #[error("an instruction has no encoding: {0}")]
    Encoding(#[from] EncodeError),
}

/// Also completes the launch data with what only the code can tell.
pub(crate) fn generate(
    shader: &Shader,
    divergence: &Divergence,
    loops: u32,
    context: &Context,
    launch: &mut Launch,
    check: bool,
) -> Result<Code, BackendError> {
    let machine = Machine::of(context.target.family()).with_board_tested(context.state.board_tested_features);
    let workload = match launch {
        Launch::Compute(_) => Workload::Compute,
        Launch::Fragment(_) => Workload::Fragments,
        _ => Workload::Vertices,
    };
    let (allocation, lines) = allocate(shader, divergence, context, &machine, false)?;
    if check {
        qpuc_regalloc::check(&allocation, &machine)?;
    }
    let Emitted { words, stream, subjects, nops, waits_at_barrier } = qpuc_emit::emit(&allocation, &machine, workload)?;
    match launch {
        Launch::Compute(compute) => compute.uses_barrier |= waits_at_barrier,
        Launch::Fragment(fragment) => fragment.scoreboard_on_first_switch = allocation.early_scoreboard,
        _ => {}
    }

    let uniform = |word| match word {
        UniformWord::Constant(bits) => Uniform::Constant(bits),
        UniformWord::Driver(index) => context.uniforms[index as usize],
        UniformWord::ScratchAddress => Uniform::ScratchAddress,
        UniformWord::ScratchBytesPerThread => Uniform::ScratchBytesPerThread,
        UniformWord::StreamAddress => Uniform::StreamAddress,
        UniformWord::Resumption(_) => unreachable!("emission settles it"),
        UniformWord::StreamOffset | UniformWord::Semaphore(_) => unreachable!("it comes in an instruction"),
    };
    Ok(Code {
        words,
        uniforms: stream.into_iter().map(uniform).collect(),
        threads: allocation.threads as u8,
        starts_in_final_section: allocation.starts_in_final_section,
        scratch_bytes_per_thread: allocation.scratch_words * SCRATCH_WORD_BYTES,
        registers: allocation.registers,
        lines: subjects.into_iter().map(|value| line_of(&lines, value)).collect(),
        spills: allocation.spills,
        fills: allocation.fills,
        nops,
        loops,
    })
}

/// Also gives each value's source line.
fn allocate(
    shader: &Shader,
    divergence: &Divergence,
    context: &Context,
    machine: &Machine,
    will_spill: bool,
) -> Result<(Allocation, Vec<u32>), BackendError> {
    let Selection { function, must_not_spill } = select(shader, divergence, &context.uniforms, machine, will_spill)?;
    let lines = function.lines.clone();
    let allocation = qpuc_regalloc::allocate(function, machine)
        .map_err(|shortage| BackendError::OutOfRegisters(shortage, line_of(&lines, shortage.value)))?;
    if must_not_spill && allocation.spills > 0 {
        allocate(shader, divergence, context, machine, true)
    } else {
        Ok((allocation, lines))
    }
}

fn line_of(lines: &[u32], value: Option<Vreg>) -> u32 {
    value.and_then(|value| lines.get(value.index()).copied()).unwrap_or(0)
}
