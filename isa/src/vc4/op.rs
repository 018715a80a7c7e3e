//! The op table. The encoder, decoder, printer, parser and scheduler all read the same row.

use super::Alu;

macro_rules! ops {
    ($($variant:ident = $mnemonic:literal, $operands:literal, $($property:ident $(($value:expr))?)*;)*) => {
        named_enum! {
            /// An operation of either ALU. Its name is its mnemonic.
            pub enum Op { $($variant = $mnemonic,)* }
        }

        static ROWS: [Row; Op::ALL.len()] = [$(Row::new($operands)$(.$property($($value)?))*,)*];
    };
}

// Each row: the op, its mnemonic, its operand count, its opcode on each ALU that has it, and its traits.
ops! {
    Nop     = "nop",     0, add(0) mul(0);
    Fadd    = "fadd",    2, add(1) reads_float writes_float commutes;
    Fsub    = "fsub",    2, add(2) reads_float writes_float;
    Fmin    = "fmin",    2, add(3) reads_float writes_float commutes;
    Fmax    = "fmax",    2, add(4) reads_float writes_float commutes;
    Fminabs = "fminabs", 2, add(5) reads_float writes_float commutes;
    Fmaxabs = "fmaxabs", 2, add(6) reads_float writes_float commutes;
    Ftoi    = "ftoi",    1, add(7) reads_float;
    Itof    = "itof",    1, add(8) writes_float;
    Add     = "add",     2, add(12) commutes;
    Sub     = "sub",     2, add(13);
    Shr     = "shr",     2, add(14);
    Asr     = "asr",     2, add(15);
    Ror     = "ror",     2, add(16);
    Shl     = "shl",     2, add(17);
    Min     = "min",     2, add(18) commutes;
    Max     = "max",     2, add(19) commutes;
    And     = "and",     2, add(20) commutes;
    Or      = "or",      2, add(21) commutes;
    Xor     = "xor",     2, add(22) commutes;
    Not     = "not",     1, add(23);
    Clz     = "clz",     1, add(24);
    Fmul    = "fmul",    2, mul(1) reads_float writes_float commutes;
    Mul24   = "mul24",   2, mul(2) commutes;
    V8muld  = "v8muld",  2, mul(3) commutes;
    V8min   = "v8min",   2, mul(4) commutes;
    V8max   = "v8max",   2, mul(5) commutes;
    V8adds  = "v8adds",  2, add(30) mul(6) commutes;
    V8subs  = "v8subs",  2, add(31) mul(7);
}

#[derive(Clone, Copy)]
struct Row {
    operands: u8,
    opcodes: [Option<u8>; 2],
    reads_float: bool,
    writes_float: bool,
    commutes: bool,
}

impl Row {
    const fn new(operands: u8) -> Self {
        Self { operands, opcodes: [None; 2], reads_float: false, writes_float: false, commutes: false }
    }

    const fn add(self, opcode: u8) -> Self {
        Self { opcodes: [Some(opcode), self.opcodes[1]], ..self }
    }

    const fn mul(self, opcode: u8) -> Self {
        Self { opcodes: [self.opcodes[0], Some(opcode)], ..self }
    }

    const fn reads_float(self) -> Self {
        Self { reads_float: true, ..self }
    }

    const fn writes_float(self) -> Self {
        Self { writes_float: true, ..self }
    }

    const fn commutes(self) -> Self {
        Self { commutes: true, ..self }
    }
}

impl Op {
    /// The op that copies a value when given it as both operands.
    pub const fn mov(alu: Alu) -> Self {
        match alu {
            Alu::Add => Self::Or,
            Alu::Mul => Self::V8min,
        }
    }

    pub fn operand_count(self) -> usize {
        ROWS[self as usize].operands.into()
    }

    pub fn runs_on(self, alu: Alu) -> bool {
        self.opcode(alu).is_some()
    }

    /// Whether a file A unpack gives this op floats.
    pub fn reads_float(self) -> bool {
        ROWS[self as usize].reads_float
    }

    /// Whether a file A pack takes this op's result for a float.
    pub fn writes_float(self) -> bool {
        ROWS[self as usize].writes_float
    }

    /// Whether exchanging the operands keeps the result. The carry flag of a minimum or maximum does change.
    pub fn commutes(self) -> bool {
        ROWS[self as usize].commutes
    }

    pub(super) fn opcode(self, alu: Alu) -> Option<u8> {
        ROWS[self as usize].opcodes[alu as usize]
    }

    pub(super) fn from_opcode(alu: Alu, opcode: u8) -> Option<Self> {
        Self::ALL.iter().copied().find(|op| op.opcode(alu) == Some(opcode))
    }
}
