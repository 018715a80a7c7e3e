//! An instruction on real registers, with the uniform that it reads.

use qpuc_isa::v3d::{Alu, AluInstruction, AluOp, Dest, Op, Operand, Signals, Version};
use qpuc_mir::{Dst, EntityRef, Word};
use qpuc_regalloc::{Bundle, Operation, Read};

#[derive(Clone, Copy, Debug)]
pub(crate) struct Slot {
    pub instruction: AluInstruction,
    pub word: Option<Word>,
    /// The threads switch after it.
    pub ends_switch: bool,
}

impl Slot {
    pub const NOP: Self = Self { instruction: AluInstruction::NOP, word: None, ends_switch: false };

    pub fn of(bundle: &Bundle, homes: &[Dest], version: Version) -> Self {
        let dest = |dst| match dst {
            Dst::None => Dest::Discard,
            Dst::Reg(vreg) => homes[vreg.index()],
            Dst::Magic(magic) => magic.into(),
        };
        let operand = |read| match read {
            Read::None => Operand::UNUSED,
            Read::Value(vreg) => readable(homes[vreg.index()]),
            Read::Immediate(immediate) => immediate.into(),
        };
        let [add, mul] = [Alu::Add, Alu::Mul].map(|alu| {
            bundle.operations[alu as usize].map_or(
                AluOp::NOP,
                |Operation { op, dst, reads, unpacks, flags, .. }| {
                    on_alu(
                        AluOp { op, dest: dest(dst), operands: reads.map(operand), unpacks, flags, ..AluOp::NOP },
                        alu,
                        version,
                    )
                },
            )
        });
        let Bundle { signals, rotation, word, ends_switch, .. } = *bundle;
        let instruction =
            AluInstruction { add, mul, signals, signal_dest: dest(bundle.signal_dst), rotation, port_hint: None };
        Self { instruction, word, ends_switch }
    }

    pub fn ops(&self) -> [Op; 2] {
        [self.instruction.add.op, self.instruction.mul.op]
    }

    pub fn sets_flags(&self) -> bool {
        self.instruction.add.flags.sets_flags() || self.instruction.mul.flags.sets_flags()
    }

    pub fn signals(&self, any_of: Signals) -> bool {
        self.instruction.signals.intersects(any_of)
    }

    pub fn reads(&self, home: Dest) -> bool {
        self.instruction.sources().any(|source| source == readable(home))
    }

    /// A bit for each register that its ALUs and its signal name as a destination.
    pub fn registers_written(&self) -> u64 {
        self.instruction.dests().into_iter().fold(0, |set, dest| set | register_bit(dest))
    }

    pub fn registers_read(&self) -> u64 {
        let bit = |source| if let Operand::Rf(register) = source { register_bit(register.into()) } else { 0 };
        self.instruction.sources().fold(0, |set, source| set | bit(source))
    }
}

pub(crate) fn register_bit(home: Dest) -> u64 {
    if let Dest::Rf(register) = home { 1 << register.index() } else { 0 }
}

/// The operand that reads a register or an accumulator.
pub(crate) fn readable(home: Dest) -> Operand {
    match home {
        Dest::Rf(register) => register.into(),
        Dest::Acc(accumulator) => accumulator.into(),
        _ => Operand::UNUSED,
    }
}

/// Where the ALU has no move, `or a, a` serves.
pub(crate) fn on_alu(op: AluOp, alu: Alu, version: Version) -> AluOp {
    if op.op == Op::Mov && !Op::Mov.runs_on(version, alu) {
        AluOp { op: Op::Or, operands: [op.operands[0]; 2], ..op }
    } else {
        op
    }
}
