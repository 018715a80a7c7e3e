//! A text form for reading; nothing parses it.

use crate::{Action, Conversions, Dst, Function, Inst, Src, UniformWord};
use core::fmt::{Display, Formatter, Result};
use qpuc_isa::v3d::{FlagUse, Unpack};

impl Display for Src {
    fn fmt(&self, f: &mut Formatter<'_>) -> Result {
        match self {
            Self::None => f.write_str("undef"),
            Self::Reg(vreg) => write!(f, "{vreg}"),
            Self::Word(UniformWord::Constant(bits)) => write!(f, "{bits:#x}"),
            Self::Port(operand) => write!(f, "{operand:?}"),
            Self::Word(word) => write!(f, "{word:?}"),
        }
    }
}

impl Display for Inst {
    fn fmt(&self, f: &mut Formatter<'_>) -> Result {
        match self.action {
            Action::Alu(op) => write!(f, "{op}")?,
            other => write!(f, "{other:?}")?,
        }
        if self.flags != FlagUse::None {
            write!(f, ".{:?}", self.flags)?;
        }
        match self.dst {
            Dst::None => f.write_str(" -")?,
            Dst::Reg(vreg) => write!(f, " {vreg}")?,
            Dst::Magic(magic) => write!(f, " {magic}")?,
            Dst::Port(magic) => write!(f, " {magic}")?,
        }
        for (src, unpack) in self.srcs.iter().zip(self.unpacks).filter(|(src, _)| **src != Src::None) {
            write!(f, ", {src}{}{unpack}", if unpack == Unpack::None { "" } else { "." })?;
        }
        if self.conversions != Conversions::NONE {
            write!(f, " {:?}", self.conversions)?;
        }
        if self.prior != Src::None {
            write!(f, " else {}", self.prior)?;
        }
        self.config.map_or(Ok(()), |word| write!(f, " with {}", Src::Word(word)))
    }
}

impl Display for Function {
    fn fmt(&self, f: &mut Formatter<'_>) -> Result {
        for (id, block) in &self.blocks {
            writeln!(f, "{id}{:?}:", block.phis)?;
            for inst in block.groups.iter().flat_map(|group| self.insts_of(group)) {
                writeln!(f, "    {inst}")?;
            }
            writeln!(f, "    {:?}", block.transfer)?;
        }
        Ok(())
    }
}
