//! Instructions to text, in the syntax of Mesa's disassembler.

use super::{
    Alu, AluInstruction, AluOp, Branch, CodeTarget, Dest, FlagUse, Instruction, Magic, Operand, Rf, Signals, SmallImm,
    UniformTarget, Version,
};
use crate::named::Suffix;
use core::fmt::{self, Display, Formatter, Write};

/// The columns at which the mul op and the signals start.
const COLUMNS: [usize; 2] = [30, 60];

/// In the order in which they are printed.
pub(super) const SIGNAL_NAMES: [(Signals, &str); 12] = [
    (Signals::THRSW, "thrsw"),
    (Signals::LDVARY, "ldvary"),
    (Signals::LDTMU, "ldtmu"),
    (Signals::LDTLB, "ldtlb"),
    (Signals::LDTLBU, "ldtlbu"),
    (Signals::LDUNIF, "ldunif"),
    (Signals::LDUNIFRF, "ldunifrf"),
    (Signals::LDUNIFA, "ldunifa"),
    (Signals::LDUNIFARF, "ldunifarf"),
    (Signals::WRTMUC, "wrtmuc"),
    (Signals::UCB, "ucb"),
    (Signals::ROTATE, "rotate"),
];

/// The name of [`Magic::Rep`] on 4.2.
pub(super) const R5_REP: &str = "r5rep";

/// A value whose spelling depends on the version.
struct Text<T>(T, Version);

impl Instruction {
    /// The instruction as one line of assembly, with no line ending.
    pub fn display(&self, version: Version) -> impl Display + use<> {
        Text(*self, version)
    }
}

impl Dest {
    pub fn display(self, version: Version) -> impl Display {
        Text(self, version)
    }
}

impl Display for Text<Instruction> {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        match &self.0 {
            Instruction::Alu(alu) => write_alu(&mut Line { out: f, column: 0 }, alu, self.1),
            Instruction::Branch(branch) => branch.fmt(f),
        }
    }
}

/// Counts what is written, so as to line up the columns.
struct Line<'a, 'b> {
    out: &'a mut Formatter<'b>,
    column: usize,
}

impl Write for Line<'_, '_> {
    fn write_str(&mut self, text: &str) -> fmt::Result {
        self.column += text.len();
        self.out.write_str(text)
    }
}

impl Line<'_, '_> {
    /// Starts the next part at `column`, or straight away if the line is past it.
    fn next_part(&mut self, column: usize) -> fmt::Result {
        let padding = column.saturating_sub(self.column);
        write!(self, "{:padding$}; ", "")
    }
}

fn write_alu(line: &mut Line<'_, '_>, instruction: &AluInstruction, version: Version) -> fmt::Result {
    write_op(line, instruction.op(Alu::Add), version)?;
    line.next_part(COLUMNS[0])?;
    write_op(line, instruction.op(Alu::Mul), version)?;
    for (signal, name) in SIGNAL_NAMES.into_iter().filter(|(signal, _)| instruction.signals.contains(*signal)) {
        line.next_part(COLUMNS[1])?;
        line.write_str(name)?;
        if signal.has_dest() {
            write!(line, ".{}", instruction.signal_dest.display(version))?;
        } else if signal == Signals::ROTATE && instruction.rotation == SmallImm::ZERO {
            line.write_str(" r5")?;
        } else if signal == Signals::ROTATE {
            write!(line, " {}", instruction.rotation)?;
        }
    }
    if let Some(hint) = instruction.port_hint {
        line.next_part(COLUMNS[1])?;
        write!(line, "ports {}, {}", hint.a, hint.b)?;
    }
    Ok(())
}

fn write_op(line: &mut Line<'_, '_>, op: &AluOp, version: Version) -> fmt::Result {
    write!(line, "{}{}", op.op, op.flags)?;
    let mut separator = " ";
    if op.op.has_result() {
        write!(line, " {}{}", op.dest.display(version), Suffix(op.pack.name()))?;
        separator = ", ";
    }
    for (operand, unpack) in op.sources().iter().zip(op.unpacks) {
        write!(line, "{separator}{operand}{}", Suffix(unpack.name()))?;
        separator = ", ";
    }
    Ok(())
}

/// The suffix of the mnemonic, with its dot.
impl Display for FlagUse {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        match self {
            Self::None => Ok(()),
            Self::If(cond) => write!(f, ".{cond}"),
            Self::Push(test) => write!(f, ".push{test}"),
            Self::Update(update, test) => write!(f, ".{update}{test}"),
        }
    }
}

impl Display for Text<Dest> {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        match *self {
            Self(Dest::Discard, _) => f.write_str("-"),
            Self(Dest::Rf(rf), _) => rf.fmt(f),
            Self(Dest::Acc(acc), _) => acc.fmt(f),
            Self(Dest::Magic(Magic::Rep), Version::V42) => f.write_str(R5_REP),
            Self(Dest::Magic(magic), _) => magic.fmt(f),
        }
    }
}

impl Display for Rf {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        write!(f, "rf{}", self.index())
    }
}

impl Display for SmallImm {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        if self.is_float() { write!(f, "{:#010x}", self.bits()) } else { write!(f, "{}", self.bits() as i32) }
    }
}

impl Display for Operand {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        match self {
            Self::Rf(rf) => rf.fmt(f),
            Self::Acc(acc) => acc.fmt(f),
            Self::Imm(imm) => imm.fmt(f),
        }
    }
}

impl Display for Branch {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        let moves_uniforms = if self.uniforms.is_some() { "u" } else { "" };
        let link = if self.link { "l" } else { "" };
        write!(f, "b{moves_uniforms}{link}{}{}  ", Suffix(self.cond.name()), self.ignored)?;
        match self.target {
            CodeTarget::Absolute(address) => write!(f, "zero_addr+{address:#010x}")?,
            CodeTarget::Relative(offset) => write!(f, "{offset}")?,
            CodeTarget::Link => f.write_str("lri")?,
            CodeTarget::Register(rf) => rf.fmt(f)?,
        }
        match self.uniforms {
            None => Ok(()),
            Some(UniformTarget::Absolute) => f.write_str(", a:unif"),
            Some(UniformTarget::Relative) => f.write_str(", r:unif"),
            Some(UniformTarget::Link) => f.write_str(", lri"),
            Some(UniformTarget::Register(rf)) => write!(f, ", {rf}"),
        }
    }
}
