//! A few bits about the top two levels of an expression, which rule out nearly every pattern without matching it.

use super::pattern::Pattern;
use qpuc_ir::{AluOp, EntityRef, Value};

const CONSTANT: u32 = 1 << 31;
/// Zero of either sign.
const ZERO: u32 = 1 << 30;
/// One of either sign, as an integer or a float.
const UNIT: u32 = 1 << 29;
/// One value is under two operands.
const REPEAT: u32 = 1 << 28;
/// The top bit is set.
const NEGATIVE: u32 = 1 << 27;

/// Operations share the other bits. Those of one family are neighbours, so they get different ones.
const fn bit_of(op: AluOp) -> u32 {
    1 << (op as u32 % 27)
}

/// What one value brings to the features of an expression that has it as an operand.
#[derive(Clone, Copy, Default)]
pub struct Outline {
    own: u32,
    /// The `own` bits of its operands.
    operands: u32,
    /// A bit for each of its operands, by position.
    names: u64,
}

impl Outline {
    #[inline]
    pub fn of_constant(width: u8, bits: u64) -> Self {
        let special = match bits as u32 {
            _ if width != 32 => ZERO | UNIT,
            0 | 0x8000_0000 => ZERO,
            1 | u32::MAX | 0x3f80_0000 | 0xbf80_0000 => UNIT,
            _ => 0,
        };
        let sign = if bits >> (width - 1) != 0 { NEGATIVE } else { 0 };
        Self { own: CONSTANT | special | sign, ..Self::default() }
    }
}

/// What an expression's operands are, and what theirs are.
#[derive(Clone, Copy, Default)]
pub struct Features {
    first_level: u32,
    second_level: u32,
}

/// Gathers an expression's features, and its own outline, from its operands.
#[derive(Default)]
pub struct Sketch {
    pub features: Features,
    names: u64,
    /// The same, with the operands' operands.
    seen: u64,
}

impl Sketch {
    #[inline(always)]
    pub fn add(&mut self, operand: Value, outline: Outline) {
        let name = 1 << (operand.index() % 64);
        let repeat = if self.seen & (name | outline.names) != 0 { REPEAT } else { 0 };
        self.features.first_level |= outline.own | repeat;
        self.features.second_level |= outline.operands;
        self.names |= name;
        self.seen |= name | outline.names;
    }

    #[inline]
    pub fn outline(&self, op: AluOp) -> Outline {
        Outline { own: bit_of(op), operands: self.features.first_level, names: self.names }
    }
}

impl Features {
    pub const NONE: Self = Self { first_level: 0, second_level: 0 };

    pub const fn union(self, other: Self) -> Self {
        Self { first_level: self.first_level | other.first_level, second_level: self.second_level | other.second_level }
    }

    /// All but being made of float sums and products, as most expressions are.
    pub const fn unusual(self) -> Self {
        let usual = bit_of(AluOp::Fadd) | bit_of(AluOp::Fmul);
        Self { first_level: self.first_level & !usual, second_level: self.second_level & !usual }
    }

    #[inline]
    pub const fn intersect(self, other: Self) -> bool {
        (self.first_level & other.first_level) | (self.second_level & other.second_level) != 0
    }

    #[inline]
    pub fn include(self, needed: Self) -> bool {
        (needed.first_level & !self.first_level) | (needed.second_level & !self.second_level) == 0
    }

    /// What every expression has whose operands match these patterns.
    pub const fn needed_by(operands: &[Pattern]) -> Self {
        let (mut needed, mut seen, mut position) = (Self::NONE, 0, 0);
        while position < operands.len() {
            let (own, mut variables) = demands(&operands[position]);
            if let Pattern::Op(_, inner) = operands[position] {
                let mut place = 0;
                while place < inner.len() {
                    needed.second_level |= demands(&inner[place]).0;
                    variables |= demands(&inner[place]).1;
                    place += 1;
                }
            }
            needed.first_level |= own | if seen & variables != 0 { REPEAT } else { 0 };
            seen |= variables;
            position += 1;
        }
        needed
    }
}

/// The `own` bits of whatever matches, and a bit for the variable that it is.
const fn demands(pattern: &Pattern) -> (u32, u32) {
    match *pattern {
        Pattern::Any(variable) => (0, 1 << variable),
        Pattern::Constant(variable) => (CONSTANT, 1 << variable),
        Pattern::Negative(variable) => (CONSTANT | NEGATIVE, 1 << variable),
        Pattern::Op(op, _) => (bit_of(op), 0),
        Pattern::Int(0) | Pattern::Float(0.0) => (CONSTANT | ZERO, 0),
        Pattern::Int(1 | -1) | Pattern::Float(1.0 | -1.0) => (CONSTANT | UNIT, 0),
        Pattern::Int(_) | Pattern::Float(_) => (CONSTANT, 0),
    }
}
