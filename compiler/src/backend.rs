//! From lowered IR to encoded instructions.

use crate::select::{Unselected, select};
use alloc::{string::String, string::ToString, vec::Vec};
use qpuc_abi::{DescriptorWord, Launch, Target, Uniform};
use qpuc_emit::{Emitted, Workload};
use qpuc_ir::{Op, Shader};
use qpuc_isa::v3d::check::{self, Violation};
use qpuc_isa::v3d::{EncodeError, Instruction, Magic, Version};
use qpuc_lower::Context;
use qpuc_mir::{Machine, Threads, Word};
use qpuc_regalloc::{OutOfRegisters, WrongValue};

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
    pub loops: u32,
    /// The source line of each instruction, or 0.
    pub lines: Vec<u32>,
}

/// Each of these is a bug in the compiler.
#[derive(Debug, thiserror::Error)]
pub(crate) enum BackendError {
    #[error(transparent)]
    Unselected(#[from] Unselected),
    #[error(transparent)]
    OutOfRegisters(#[from] OutOfRegisters),
    #[error("the allocation is wrong: {0}")]
    Allocation(#[from] WrongValue),
    #[error("an instruction has no encoding: {0}")]
    Encoding(#[from] EncodeError),
    #[error("the code breaks a rule: {0} (`{1}`)")]
    Hazard(Violation, String),
}

pub(crate) fn version(target: Target) -> Version {
    if target == Target::V3d42 { Version::V42 } else { Version::V71 }
}

/// Also completes the launch data with what only the code can tell.
pub(crate) fn generate(
    shader: &Shader,
    context: &Context,
    launch: &mut Launch,
    check: bool,
) -> Result<Code, BackendError> {
    let machine = Machine::new(version(context.target), context.state.board_tested_features);
    let workload = match launch {
        Launch::Compute(_) => Workload::Compute,
        Launch::Fragment(_) => Workload::Fragments,
        _ => Workload::Vertices,
    };
    let function = select(shader, &context.uniforms, &machine)?;
    let allocation = qpuc_regalloc::allocate(function, &machine)?;
    let Emitted { instructions, stream } = qpuc_emit::emit(&allocation, &machine, workload);

    let uniform = |word| match word {
        Word::Constant(bits) => Uniform::Constant(bits),
        Word::Driver(index) => context.uniforms[index as usize],
        Word::ScratchAddress => Uniform::ScratchAddress,
        Word::ScratchBytesPerThread => Uniform::ScratchBytesPerThread,
    };
    let code = Code {
        words: instructions.iter().map(|instruction| instruction.encode(machine.version)).collect::<Result<_, _>>()?,
        uniforms: stream.into_iter().map(uniform).collect(),
        threads: allocation.threads as u8,
        starts_in_final_section: allocation.starts_in_final_section,
        scratch_bytes_per_thread: allocation.scratch_words * SCRATCH_WORD_BYTES,
        registers: allocation.registers,
        lines: alloc::vec![0; instructions.len()],
        spills: allocation.spills,
        fills: allocation.fills,
        nops: instructions.iter().filter(|instruction| instruction.is_nop()).count() as u32,
        loops: shader.main.iter().filter(|(_, inst)| inst.op == Op::Loop).count() as u32,
    };
    match launch {
        Launch::Compute(compute) => {
            compute.uses_barrier =
                instructions.iter().filter_map(Instruction::as_alu).any(|alu| alu.writes(Magic::Syncb));
        }
        Launch::Fragment(fragment) => fragment.scoreboard_on_first_switch = allocation.early_scoreboard,
        _ => {}
    }
    if check {
        qpuc_regalloc::check(&allocation, &machine)?;
        check_hazards(&instructions, &code, launch, shader, &machine)?;
    }
    Ok(code)
}

fn check_hazards(
    instructions: &[Instruction],
    code: &Code,
    launch: &Launch,
    shader: &Shader,
    machine: &Machine,
) -> Result<(), BackendError> {
    let known_bits = |uniform: &Uniform| match *uniform {
        Uniform::Constant(bits) => Some(bits),
        Uniform::Descriptor(_, DescriptorWord::TextureState(low) | DescriptorWord::SamplerState(low)) => {
            Some(low.into())
        }
        _ => None,
    };
    let fragment = match launch {
        Launch::Fragment(launch) => Some(check::Fragment {
            varyings: launch.varyings.len() as u32
                + u32::from(launch.reads_primitive_id)
                + 2 * u32::from(launch.reads_point_coord),
            writes_z: launch.writes_z,
            early_tests: shader.flags.contains(qpuc_ir::ShaderFlags::EARLY_FRAGMENT_TESTS),
            waits_on_first_switch: launch.scoreboard_on_first_switch,
        }),
        _ => None,
    };
    let context = check::Context {
        version: machine.version,
        four_way: code.threads == Threads::Four as u8,
        starts_in_final_section: code.starts_in_final_section,
        fragment,
        uniforms: &code.uniforms.iter().map(known_bits).collect::<Vec<_>>(),
        mesa_only: !machine.board_tested,
    };
    check::check(instructions, &context).first().map_or(Ok(()), |&violation| {
        let text =
            instructions.get(violation.index).map(|instruction| instruction.display(machine.version).to_string());
        Err(BackendError::Hazard(violation, text.unwrap_or_default()))
    })
}
