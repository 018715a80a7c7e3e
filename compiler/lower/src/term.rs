//! A scalar of any width, held in the words of the lowered function. Arithmetic on terms emits its lowered form.

use crate::{alu, code::Code};
use core::ops;
use qpuc_ir::{AluOp, ResultWidth, Type, Value, float_to_bits};

/// One of the one or two words that hold a [`Term`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum TermWord {
    /// Not emitted until an instruction needs it.
    Constant(u32),
    Value(Value),
}

/// An 8- or 16-bit term is the low end of its word, and the bits above it may be anything. A 64-bit term is two words.
#[derive(Clone, Copy)]
pub(crate) struct Term<'a> {
    pub code: &'a Code,
    pub width: u8,
    words: [TermWord; 2],
}

/// A term, or a number that becomes one of the width that an operation needs.
pub(crate) trait Operand<'a> {
    fn term(self, code: &'a Code, width: u8) -> Term<'a>;
}

impl<'a> Operand<'a> for Term<'a> {
    fn term(self, _: &'a Code, _: u8) -> Term<'a> {
        self
    }
}

impl<'a> Operand<'a> for u32 {
    fn term(self, code: &'a Code, width: u8) -> Term<'a> {
        code.constant(width, self.into())
    }
}

impl<'a> Operand<'a> for f64 {
    fn term(self, code: &'a Code, width: u8) -> Term<'a> {
        code.constant(width, float_to_bits(width, self))
    }
}

impl<'a> Term<'a> {
    pub fn new(code: &'a Code, width: u8, word: TermWord) -> Self {
        Self::from_words(code, width, [word, TermWord::Constant(0)])
    }

    pub fn from_words(code: &'a Code, width: u8, words: [TermWord; 2]) -> Self {
        Self { code, width, words }
    }

    /// The 64-bit term with these words.
    pub fn pair(low: Self, high: Self) -> Self {
        Self::from_words(low.code, 64, [low.words[0], high.words[0]])
    }

    pub fn raw_words(&self) -> &[TermWord] {
        &self.words[..if self.width == 64 { 2 } else { 1 }]
    }

    /// The whole word that holds the term, or its first.
    pub fn low(self) -> Self {
        Self::new(self.code, 32, self.words[0])
    }

    pub fn high(self) -> Self {
        Self::new(self.code, 32, self.words[1])
    }

    /// The word that holds the sign of a 32- or 64-bit term.
    pub fn top(self) -> Self {
        if self.width == 64 { self.high() } else { self }
    }

    /// The low bits, which costs nothing.
    pub fn truncate(self, width: u8) -> Self {
        match self.words[0] {
            TermWord::Constant(bits) => self.code.constant(width, bits.into()),
            word => Self::new(self.code, width, word),
        }
    }

    /// Applies to each word an operation that only moves or combines bits. A boolean stays one.
    pub fn zip_words(self, other: Self, mut each: impl FnMut(Self, Self) -> Self) -> Self {
        match self.width {
            1 | 32 => each(self, other),
            64 => Self::pair(each(self.low(), other.low()), each(self.high(), other.high())),
            width => each(self.low(), other.low()).truncate(width),
        }
    }

    pub fn map_words(self, mut each: impl FnMut(Self) -> Self) -> Self {
        self.zip_words(self, |word, _| each(word))
    }

    pub fn constant(self) -> Option<u64> {
        match self.words {
            [TermWord::Constant(low), TermWord::Constant(high)] => Some(u64::from(high) << 32 | u64::from(low)),
            _ => None,
        }
    }

    pub fn is(self, bits: u64) -> bool {
        self.constant() == Some(bits)
    }

    pub fn is_same(self, other: Self) -> bool {
        self.words == other.words
    }

    /// A constant of the same width.
    pub fn like(self, bits: u64) -> Self {
        self.code.constant(self.width, bits)
    }

    /// The bits that the term's width covers.
    pub fn mask(self) -> u64 {
        Type::scalar(self.width).mask()
    }

    /// The most that its words can hold, as an unsigned number.
    pub fn bound(self) -> u64 {
        let [low, high] = self.words.map(|word| match word {
            TermWord::Constant(bits) => bits,
            TermWord::Value(value) => self.code.bound(value),
        });
        u64::from(high) << 32 | u64::from(low)
    }

    /// Records a bound that holds wherever this word's instruction runs.
    pub fn at_most(self, bound: u32) -> Self {
        if let TermWord::Value(value) = self.words[0] {
            self.code.tighten(value, bound);
        }
        self
    }

    /// The two operands, if this word is a result of the operation.
    pub fn made_by(self, op: AluOp) -> Option<[Self; 2]> {
        let TermWord::Value(value) = self.words[0] else { return None };
        Some(self.code.operands(value, op)?.map(|word| Self::new(self.code, 32, word)))
    }

    /// The operand and count, if this word is a result of the shift by a constant.
    pub fn shifted(self, op: AluOp) -> Option<(Self, u32)> {
        let [source, count] = self.made_by(op)?;
        Some((source, count.constant()? as u32 % 32))
    }

    /// Arithmetic whose width follows from its operands. A conversion made this way gives 32 bits.
    pub fn apply(op: AluOp, operands: &[Self]) -> Self {
        let width = match op.result_width() {
            ResultWidth::Operand(position) => operands[position].width,
            ResultWidth::Fixed(width) => width,
            ResultWidth::Chosen => 32,
        };
        alu::lower(op, width, operands)
    }

    pub fn unary(self, op: AluOp) -> Self {
        Self::apply(op, &[self])
    }

    pub fn binary(self, op: AluOp, other: impl Operand<'a>) -> Self {
        let is_shift = matches!(op, AluOp::Shl | AluOp::Ushr | AluOp::Ishr | AluOp::Ror);
        Self::apply(op, &[self, other.term(self.code, if is_shift { 32 } else { self.width })])
    }

    pub fn convert(self, op: AluOp, width: u8) -> Self {
        alu::lower(op, width, &[self])
    }

    /// Zero-extends or truncates.
    pub fn resize(self, width: u8) -> Self {
        self.convert(AluOp::U2u, width)
    }

    /// Chooses by this boolean.
    pub fn select(self, if_true: Self, if_false: impl Operand<'a>) -> Self {
        Self::apply(AluOp::Select, &[self, if_true, if_false.term(self.code, if_true.width)])
    }

    /// This term, but for the replacement where the condition holds.
    pub fn unless(self, condition: Self, replacement: impl Operand<'a>) -> Self {
        condition.select(replacement.term(self.code, self.width), self)
    }

    /// This boolean as a word that is 0 or 1.
    pub fn as_word(self) -> Self {
        self.select(self.code.word(1), 0)
    }

    pub fn is_negative(self) -> Self {
        self.top().ilt(0)
    }

    pub fn ugt(self, other: impl Operand<'a>) -> Self {
        other.term(self.code, self.width).ult(self)
    }

    pub fn uge(self, other: impl Operand<'a>) -> Self {
        other.term(self.code, self.width).ule(self)
    }
}

macro_rules! binary_methods {
    ($($name:ident = $op:ident,)*) => {
        impl<'a> Term<'a> {$(
            pub fn $name(self, other: impl Operand<'a>) -> Self {
                self.binary(AluOp::$op, other)
            }
        )*}
    };
}

binary_methods! {
    fadd = Fadd, fsub = Fsub, fmul = Fmul, fmin = Fmin, fmax = Fmax, fle = Fle,
    imin = Imin, imax = Imax, umin = Umin, umax = Umax, umul24 = Umul24, ishr = Ishr,
    ieq = Ieq, ine = Ine, ilt = Ilt, ile = Ile, ult = Ult, ule = Ule,
}

macro_rules! unsigned_operators {
    ($($trait:ident::$method:ident = $op:ident,)*) => {$(
        impl<'a, T: Operand<'a>> ops::$trait<T> for Term<'a> {
            type Output = Self;

            fn $method(self, other: T) -> Self {
                self.binary(AluOp::$op, other)
            }
        }
    )*};
}

unsigned_operators! {
    Add::add = Iadd, Sub::sub = Isub, Mul::mul = Imul, Div::div = Udiv, Rem::rem = Urem,
    BitAnd::bitand = And, BitOr::bitor = Or, BitXor::bitxor = Xor, Shl::shl = Shl, Shr::shr = Ushr,
}

impl ops::Not for Term<'_> {
    type Output = Self;

    fn not(self) -> Self {
        self.unary(AluOp::Not)
    }
}

impl ops::Neg for Term<'_> {
    type Output = Self;

    fn neg(self) -> Self {
        self.unary(AluOp::Ineg)
    }
}
