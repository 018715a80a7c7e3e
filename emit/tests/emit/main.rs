//! Emission alone: allocations that are built by hand, and the assembly that they become. Value `n` is in register `n`.

mod branches;
mod end;
mod moves;
mod stream;

use qpuc_emit::{Emitted, Workload, emit};
use qpuc_isa::v3d::{self, Dest, FlagTest, FlagUse, Magic, Op, Rf, Signals, Version};
use qpuc_isa::vc4;
use qpuc_mir::{BlockId, Dst, EntityRef, Inst, Machine, Src, Threads, Transfer, UniformWord, Vote, Vreg};
use qpuc_regalloc::{AllocatedBlock, Allocation, Bundle, Move, Operation, Read};

fn rf(number: u8) -> Dest {
    Rf::from_field(number).into()
}

fn value(number: usize) -> Src {
    Src::Reg(Vreg::new(number))
}

fn on_add_alu(inst: Inst) -> Bundle {
    let reads = inst.srcs.map(|src| src.reg().map_or(Read::None, Read::Value));
    Bundle { operations: [Some(Operation::of(&inst, reads)), None], ..Bundle::EMPTY }
}

/// Doubles a value.
fn add(result: usize, operand: usize) -> Bundle {
    on_add_alu(Inst::alu(Op::Add, Dst::Reg(Vreg::new(result)), value(operand), value(operand)))
}

fn test(operand: usize) -> Bundle {
    let sum = Inst::alu(Op::Add, Dst::None, value(operand), value(operand));
    on_add_alu(Inst { flags: FlagUse::Push(FlagTest::Zero), ..sum })
}

fn store(operand: usize) -> Bundle {
    on_add_alu(Inst::mov(Dst::Magic(Magic::Tmud), value(operand)))
}

fn uniform(result: usize, bits: u32) -> Bundle {
    let (signal_dst, word) = (Dst::Reg(Vreg::new(result)), Some(UniformWord::Constant(bits)));
    Bundle { signals: Signals::LDUNIFRF, signal_dst, word, ..Bundle::EMPTY }
}

fn copy(to: u8, from: u8) -> Move {
    Move { from: rf(from), to: rf(to) }
}

fn jump(target: usize) -> Transfer {
    Transfer::Jump { target: BlockId::new(target), args: Vec::new() }
}

fn branch(any: usize, otherwise: usize) -> Transfer {
    Transfer::Branch { vote: Vote::Live, expected: true, any: BlockId::new(any), otherwise: BlockId::new(otherwise) }
}

/// Every register is live into it.
fn block(bundles: &[Bundle], transfer: Transfer) -> AllocatedBlock {
    AllocatedBlock { phis: Vec::new(), bundles: bundles.to_vec(), moves: Vec::new(), transfer, live_in: u64::MAX }
}

fn emitted(machine: &Machine, workload: Workload, blocks: &[AllocatedBlock]) -> Emitted {
    let allocation = Allocation {
        blocks: blocks.iter().cloned().collect(),
        homes: (0..32).map(rf).collect(),
        payload: Vec::new(),
        threads: Threads::Two,
        starts_in_final_section: true,
        early_scoreboard: false,
        registers: 32,
        spills: 0,
        fills: 0,
        scratch_words: 0,
        lookup_lines: Vec::new(),
    };
    emit(&allocation, machine, workload).unwrap()
}

/// Leaves out padding, and an idle mul ALU.
fn tidy(line: impl ToString) -> String {
    line.to_string()
        .split_whitespace()
        .collect::<Vec<_>>()
        .join(" ")
        .replace("nop nop, r0, r0", "nop")
        .replace(" ; nop", "")
}

fn v3d_text(code: &Emitted, version: Version) -> Vec<String> {
    code.words.iter().map(|&word| tidy(v3d::Instruction::decode(word, version).unwrap().display(version))).collect()
}

/// The assembly of a compute shader for V3D 7.1.
fn v3d71(blocks: &[AllocatedBlock]) -> Vec<String> {
    v3d_text(&emitted(&Machine::V3D71, Workload::Compute, blocks), Version::V71)
}

fn vc4_text(workload: Workload, blocks: &[AllocatedBlock]) -> Vec<String> {
    let code = emitted(&Machine::VC4, workload, blocks);
    code.words.iter().map(|&word| tidy(vc4::Instruction::decode(word).unwrap())).collect()
}
