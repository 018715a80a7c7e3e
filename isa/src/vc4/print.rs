//! Instructions to text, in the syntax of Mesa's disassembler.

use super::{
    Alu, AluInstruction, Branch, Cond, Dest, File, Instruction, LoadImm, LoadKind, Operand, Pack, Reg, Rotation,
    Signal, SmallImm, Write,
};
use crate::named::Suffix;
use core::fmt::{self, Display, Formatter};

pub(super) const SMALL_IMM_SIGNAL: &str = "sig_small_imm";
pub(super) const DISCARD: &str = "nop";

/// One line of assembly, with no line ending.
impl Display for Instruction {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        match self {
            Self::Alu(alu) => alu.fmt(f),
            Self::LoadImm(load) => load.fmt(f),
            Self::Branch(branch) => branch.fmt(f),
        }
    }
}

impl Display for AluInstruction {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        if self.signal != Signal::None {
            write!(f, "{} ", self.signal)?;
        } else if self.has_immediate() {
            write!(f, "{SMALL_IMM_SIGNAL} ")?;
        }
        write_op(f, self, Alu::Add)?;
        f.write_str(" ; ")?;
        write_op(f, self, Alu::Mul)?;
        for (file, operand) in File::ALL.iter().zip(self.unselected) {
            operand.map_or(Ok(()), |operand| write!(f, " ; read_{file} {operand}"))?;
        }
        Ok(())
    }
}

fn write_op(f: &mut Formatter<'_>, instruction: &AluInstruction, alu: Alu) -> fmt::Result {
    let op = instruction.op(alu);
    let name = if op.is_mov() && op.op.runs_on(alu) { "mov" } else { op.op.name() };
    let flags = if instruction.sets_flags && instruction.flag_alu() == alu { "sf" } else { "" };
    let cond = if op.is_nop() && op.write.dest == Dest::Discard { Cond::Always } else { op.write.cond };
    write!(f, "{name}{}{} {}{}", Suffix(flags), Suffix(cond.name()), op.write.dest, Suffix(op.write.pack.text(alu)))?;

    // The rotation is shown on the accumulators, if there are any.
    let is_accumulator = |operand: &Operand| matches!(operand, Operand::Acc(_));
    let shows_rotation = |operand| is_accumulator(&operand) || !op.operands.iter().any(is_accumulator);
    for (operand, unpack) in op.operands.into_iter().zip(op.unpacks).take(if name == "mov" { 1 } else { 2 }) {
        write!(f, ", {operand}")?;
        if let Some(rotation) = instruction.rotation.filter(|_| alu == Alu::Mul && shows_rotation(operand)) {
            write!(f, "+{rotation}")?;
        }
        Suffix(unpack.name()).fmt(f)?;
    }
    Ok(())
}

impl Pack {
    /// Mesa spells the mul ALU's unorm packs as it does the byte packs, so there the byte packs gain an `i`.
    pub(super) const fn text(self, alu: Alu) -> &'static str {
        match (alu, self) {
            (Alu::Mul, Self::Bytes) => "8888i",
            (Alu::Mul, Self::Byte0) => "8ai",
            (Alu::Mul, Self::Byte1) => "8bi",
            (Alu::Mul, Self::Byte2) => "8ci",
            (Alu::Mul, Self::Byte3) => "8di",
            (Alu::Mul, _) => Self::ALL[self.code() as usize].name(),
            (Alu::Add, _) => self.name(),
        }
    }
}

impl Display for LoadImm {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        write!(f, "{}{} ", self.kind, Suffix(if self.sets_flags { "sf" } else { "" }))?;
        for (&alu, Write { dest, cond, pack }) in Alu::ALL.iter().zip(self.writes) {
            write!(f, "{dest}{}{}, ", Suffix(pack.text(alu)), Suffix(cond.name()))?;
        }
        write!(f, "{:#010x}", self.value)?;
        match f32::from_bits(self.value) {
            _ if self.kind != LoadKind::Word => Ok(()),
            float if float.is_nan() => f.write_str(if float.is_sign_negative() { " (-nan)" } else { " (nan)" }),
            float => write!(f, " ({float:.6})"),
        }
    }
}

impl Display for Branch {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        write!(f, "branch{}{} {}", if self.relative { "" } else { "_abs" }, Suffix(self.cond.name()), self.offset)?;
        self.register.map_or(Ok(()), |register| write!(f, "+{register}"))?;
        match self.links {
            [Dest::Discard, Dest::Discard] => Ok(()),
            [add, mul] => write!(f, ", {add}, {mul}"),
        }
    }
}

impl Display for Reg {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        write!(f, "r{}{}", self.file(), self.index())
    }
}

impl Display for SmallImm {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        match f32::from_bits(self.bits()) {
            _ if !self.is_float() => write!(f, "{}", self.bits() as i32),
            float @ 1.0.. => write!(f, "{float:.1}"),
            float => write!(f, "{float:.6}"),
        }
    }
}

impl Display for Rotation {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        match self.lanes() {
            Some(lanes) => lanes.fmt(f),
            None => f.write_str("r5"),
        }
    }
}

impl Display for Operand {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        match self {
            Self::Acc(acc) => acc.fmt(f),
            Self::Reg(reg) => reg.fmt(f),
            Self::Input(input) => input.fmt(f),
            Self::Imm(imm) => imm.fmt(f),
        }
    }
}

impl Display for Dest {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        match self {
            Self::Discard => f.write_str(DISCARD),
            Self::Acc(acc) => acc.fmt(f),
            Self::Reg(reg) => reg.fmt(f),
            Self::Magic(magic) => magic.fmt(f),
        }
    }
}
