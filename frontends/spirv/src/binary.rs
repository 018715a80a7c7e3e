//! Bytes to words, and words to instructions.

use crate::error::{Error, Result};
use crate::limits;
use alloc::{borrow::Cow, string::String, vec::Vec};
use spirv::Op;

pub type Id = u32;

pub const HEADER_WORDS: usize = 5;

/// A module's bytes as words, in whichever order they have.
pub fn words(bytes: &[u8]) -> core::result::Result<Vec<u32>, Error> {
    let first = bytes.first_chunk().map(|&first| u32::from_le_bytes(first));
    check_size(first, bytes.len()).map_err(|fault| fault.at(&[], 0, 0))?;
    Ok(bytes.chunks_exact(4).map(|b| u32::from_le_bytes([b[0], b[1], b[2], b[3]])).collect())
}

/// The words in the host's byte order, once their header has been checked.
pub fn native(words: &[u32]) -> core::result::Result<Cow<'_, [u32]>, Error> {
    checked_words(words).map_err(|fault| fault.at(&[], 0, 0))
}

fn check_size(first_word: Option<u32>, size: usize) -> Result<()> {
    require!(
        first_word.is_some_and(|first| [first, first.swap_bytes()].contains(&spirv::MAGIC_NUMBER)),
        "not a SPIR-V binary: it does not start with the magic number 0x07230203"
    );
    require!(size % 4 == 0, "its {size} bytes are not a whole number of words");
    require!(size >= 4 * HEADER_WORDS, "its {size} bytes end inside the 20-byte header");
    if size > limits::MODULE_BYTES {
        too_large!("{size} bytes of SPIR-V exceed the limit of {}", limits::MODULE_BYTES);
    }
    Ok(())
}

fn checked_words(words: &[u32]) -> Result<Cow<'_, [u32]>> {
    check_size(words.first().copied(), size_of_val(words))?;
    let words: Cow<'_, [u32]> = match words[0] {
        spirv::MAGIC_NUMBER => words.into(),
        _ => words.iter().map(|word| word.swap_bytes()).collect(),
    };
    let [_, major, minor, _] = words[1].to_be_bytes();
    if major != 1 || minor > 6 {
        unsupported!("SPIR-V version {major}.{minor}");
    }
    if words[3] > limits::ID_BOUND {
        too_large!("an id bound of {} exceeds the limit of {}", words[3], limits::ID_BOUND);
    }
    Ok(words)
}

/// By opcode: the operations that make up most of a module, which a table finds sooner than the general search.
static COMMON_OPS: [Option<Op>; 256] = {
    use Op::*;
    #[rustfmt::skip]
    let ops = [
        Name, MemberName, Decorate, MemberDecorate, TypeFloat, TypeInt, TypeVector, TypeStruct, TypePointer, Constant,
        ConstantComposite, Variable, Load, Store, AccessChain, CompositeExtract, CompositeConstruct, VectorShuffle,
        ExtInst, FAdd, FSub, FMul, IAdd, IMul, VectorTimesScalar, Label, Branch, BranchConditional, SelectionMerge, Line,
        Capability, ExtInstImport, MemoryModel, EntryPoint, ExecutionMode, TypeVoid, TypeFunction, TypeMatrix, TypeArray,
        TypeImage, TypeSampledImage, ImageSampleImplicitLod, MatrixTimesVector, CompositeInsert, Dot, FDiv, Phi, Return,
        Source, SourceExtension, TypeBool, FunctionCall, ReturnValue, LoopMerge, Select, Bitcast, FNegate, ConvertSToF,
        IEqual, INotEqual, SLessThan, FOrdLessThan, FOrdGreaterThan, BitwiseAnd, SampledImage, TypeSampler,
    ];
    let (mut table, mut position) = ([None; 256], 0);
    while position < ops.len() {
        table[ops[position] as usize] = Some(ops[position]);
        position += 1;
    }
    table
};

#[derive(Clone, Copy)]
pub struct Instruction<'m> {
    pub opcode: u16,
    /// Every word after the first, so the result type and id too.
    pub operands: &'m [u32],
}

impl<'m> Instruction<'m> {
    #[inline]
    pub fn at(words: &'m [u32], offset: usize) -> Result<Self> {
        let Some(&first) = words.get(offset) else { malformed!("the module ends inside a function") };
        let length = (first >> 16) as usize;
        match words.get(offset + 1..offset + length) {
            Some(operands) => Ok(Self { opcode: first as u16, operands }),
            None if length == 0 => malformed!("its length is 0 words"),
            None => malformed!("it is {length} words long, but only {} are left", words.len() - offset),
        }
    }

    #[inline]
    pub fn length(self) -> usize {
        1 + self.operands.len()
    }

    #[inline]
    pub fn op(self) -> Option<Op> {
        COMMON_OPS.get(usize::from(self.opcode)).copied().flatten().or_else(|| Op::from_u32(self.opcode.into()))
    }

    #[inline]
    pub fn is(self, op: Op) -> bool {
        self.opcode == op as u16
    }

    /// Whether it is a type, a constant or a variable of the usual kinds.
    #[inline]
    pub fn is_common_declaration(self) -> bool {
        (Op::TypeVoid as u16..=Op::TypeFunction as u16).contains(&self.opcode)
            || [Op::Constant, Op::ConstantComposite, Op::Variable].into_iter().any(|op| self.is(op))
    }

    #[inline]
    pub fn word(self, position: usize) -> Result<u32> {
        match self.operands.get(position) {
            Some(&word) => Ok(word),
            None => malformed!("it has {} operands, and needs at least {}", self.operands.len(), position + 1),
        }
    }

    /// The operands from this position on, which may be none.
    #[inline]
    pub fn rest(self, position: usize) -> &'m [u32] {
        self.operands.get(position..).unwrap_or_default()
    }

    /// An operand that is one of SPIR-V's enumerations.
    #[inline]
    pub fn choice<T>(self, position: usize, what: &str, decode: fn(u32) -> Option<T>) -> Result<T> {
        let number = self.word(position)?;
        decode(number).ok_or_else(|| fault!(Unsupported, "{what} {number}"))
    }

    /// A literal of one word, or of two if it is 64 bits wide.
    pub fn literal(self, position: usize, bits: u8) -> Result<u64> {
        let high = if bits == 64 { self.word(position + 1)? } else { 0 };
        Ok((u64::from(high) << 32 | u64::from(self.word(position)?)) & qpuc_ir::Type::scalar(bits).mask())
    }

    pub fn text(self, position: usize) -> Text<'m> {
        Text(self.rest(position))
    }
}

/// A string literal, and whatever follows it.
#[derive(Clone, Copy, Default)]
pub struct Text<'m>(pub &'m [u32]);

impl<'m> Text<'m> {
    fn bytes(self) -> impl Iterator<Item = u8> + 'm {
        self.0.iter().flat_map(|word| word.to_le_bytes()).take_while(|&byte| byte != 0)
    }

    pub fn is(self, text: &str) -> bool {
        self.bytes().eq(text.bytes())
    }

    pub fn starts_with(self, prefix: &str) -> bool {
        self.bytes().take(prefix.len()).eq(prefix.bytes())
    }

    pub fn decode(self) -> String {
        let mut bytes = Vec::with_capacity(4 * self.0.len());
        bytes.extend(self.bytes());
        String::from_utf8(bytes).unwrap_or_else(|error| String::from_utf8_lossy(error.as_bytes()).into())
    }

    /// The operands after the string.
    pub fn following(self) -> &'m [u32] {
        self.0.get(self.bytes().count() / 4 + 1..).unwrap_or_default()
    }
}
