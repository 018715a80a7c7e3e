//! An instruction on real registers, with the uniform that it reads.

use super::Detour;
use crate::{Homes, register_bit};
use qpuc_isa::v3d::{Alu, AluInstruction, AluOp, Dest, Op, Operand, Signals, Version};
use qpuc_mir::{Action, Dst};
use qpuc_regalloc::{Bundle, Operation, Read};

pub(super) type Slot = crate::Slot<AluInstruction>;

impl Slot {
    pub fn of(bundle: &Bundle, homes: &Homes, version: Version) -> Self {
        if let Some(Operation { action: Action::Detour, reads, .. }) = bundle.operations[0] {
            return Self { detour: Some(Detour::new(reads, homes)), ..Self::new(AluInstruction::NOP, bundle) };
        }
        let dest = |dst| match dst {
            Dst::None | Dst::Port(_) => Dest::Discard,
            Dst::Reg(vreg) => homes[vreg],
            Dst::Magic(magic) => magic.into(),
        };
        let operand = |read| match read {
            Read::None | Read::Port(_) => Operand::UNUSED,
            Read::Value(vreg) => readable(homes[vreg]),
            Read::Immediate(immediate) => immediate.into(),
        };
        let [add, mul] = [Alu::Add, Alu::Mul].map(|alu| {
            bundle.operations[alu as usize].map_or(
                AluOp::NOP,
                |Operation { action, dst, reads, unpacks, flags, .. }| {
                    let op = action.op().unwrap_or(Op::Nop);
                    on_alu(
                        AluOp { op, dest: dest(dst), operands: reads.map(operand), unpacks, flags, ..AluOp::NOP },
                        alu,
                        version,
                    )
                },
            )
        });
        let Bundle { signals, rotation, .. } = *bundle;
        let instruction =
            AluInstruction { add, mul, signals, signal_dest: dest(bundle.signal_dst), rotation, port_hint: None };
        Self::new(instruction, bundle)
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

    /// A bit for each register that its ALUs and its signal name as a destination.
    pub fn registers_written(&self) -> u64 {
        self.instruction.dests().into_iter().fold(0, |set, dest| set | register_bit(dest))
    }

    pub fn registers_read(&self) -> u64 {
        let bit = |source| if let Operand::Rf(register) = source { register_bit(register.into()) } else { 0 };
        self.instruction.sources().fold(0, |set, source| set | bit(source))
    }
}

/// The operand that reads a register or an accumulator.
pub(super) fn readable(home: Dest) -> Operand {
    match home {
        Dest::Rf(register) => register.into(),
        Dest::Acc(accumulator) => accumulator.into(),
        _ => Operand::UNUSED,
    }
}

/// Where the ALU has no move, `or a, a` serves.
pub(super) fn on_alu(op: AluOp, alu: Alu, version: Version) -> AluOp {
    if op.op == Op::Mov && !Op::Mov.runs_on(version, alu) {
        AluOp { op: Op::Or, operands: [op.operands[0]; 2], ..op }
    } else {
        op
    }
}
