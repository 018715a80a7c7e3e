//! Dot products of four bytes. A chip that lacks them has them written out, and one that has them gets them for sums
//! that the shader wrote out itself.

use crate::sums::whole_sums;
use alloc::collections::BTreeMap;
use qpuc_ir::{AluOp, Emit, Function, Op, Rewriter, Shader, Step, Value, rewrite_where};
use qpuc_opt::remove_dead;

/// Each operation, with whether the bytes of its two operands are signed.
const DOTS: [(AluOp, [bool; 2]); 3] =
    [(AluOp::Udot4, [false, false]), (AluOp::Sudot4, [true, false]), (AluOp::Sdot4, [true, true])];

fn signs_of(op: &Op) -> Option<[bool; 2]> {
    let Op::Alu(op @ (AluOp::Udot4 | AluOp::Sudot4 | AluOp::Sdot4)) = op else { return None };
    DOTS.iter().find(|dot| dot.0 == *op).map(|dot| dot.1)
}

/// Writes out each dot product. It runs before the optimiser, which then shares the bytes and knows what a loop costs.
pub fn expand_dots(shader: &mut Shader) {
    if !shader.main.any(|op| signs_of(op).is_some()) {
        return;
    }
    let is_dot = |function: &Function, value: Value| signs_of(&function[value].op).is_some();
    rewrite_where(&mut shader.main, is_dot, |out, inst, args| {
        let Some(signs) = signs_of(&inst.op) else { return Step::Keep };
        let [a, b] = [0, 1].map(|side| {
            let (extract, count) = (if signs[side] { AluOp::Ibfe } else { AluOp::Ubfe }, out.word(8));
            [0, 8, 16, 24].map(|offset| out.word(offset)).map(|offset| out.alu(extract, &[args[side], offset, count]))
        });
        let [first, rest @ ..] = [0, 1, 2, 3].map(|byte| out.alu(AluOp::Imul24, &[a[byte], b[byte]]));
        Step::Replace(rest.into_iter().fold(first, |sum, product| out.alu(AluOp::Iadd, &[sum, product])))
    });
}

/// The most shifts and masks that lowering takes to reach a byte.
const FIELD_DEPTH: usize = 5;

/// A run of a word's bits, extended to 32.
#[derive(Clone, Copy)]
struct Field {
    word: Value,
    offset: u32,
    bits: u32,
    signed: bool,
}

impl Field {
    /// The same number as a field of what the word was shifted or masked from, if it is one.
    fn of_source(self, function: &Function) -> Option<Self> {
        let (op, &[word, constant]) = function.alu(self.word)? else { return None };
        let constant = function.constant(constant)? as u32;
        let has_no_gap = |mask: u32| mask & mask.wrapping_add(1) == 0;
        // Where the field is in the source, and the bit at which what the operation keeps of the source ends.
        let (offset, end) = match op {
            AluOp::Shl => (self.offset.checked_sub(constant % 32)?, 32),
            AluOp::Ushr | AluOp::Ishr => (self.offset + constant % 32, 32),
            AluOp::And if has_no_gap(constant >> self.offset) && has_no_gap(constant | constant.wrapping_sub(1)) => {
                (self.offset, u32::BITS - constant.leading_zeros())
            }
            _ => return None,
        };
        match end.checked_sub(offset)? {
            0 => None,
            bits if bits >= self.bits => Some(Self { word, offset, ..self }),
            // Copies of the sign would be part of an unsigned field.
            _ if op == AluOp::Ishr && !self.signed => None,
            bits => Some(Self { word, offset, bits, signed: op == AluOp::Ishr }),
        }
    }
}

/// The same bits of each byte of a word: all eight, or as in 4-bit weights some, which are then unsigned.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Bytes {
    /// First, so that a signed operand sorts after an unsigned one.
    signed: bool,
    word: Value,
    shift: u32,
    mask: u8,
}

impl Bytes {
    /// Recognises what lowering makes of one byte, and says which byte it is.
    fn of(function: &Function, value: Value) -> Option<(Self, usize)> {
        let whole = Field { word: value, offset: 0, bits: 32, signed: true };
        let fields = core::iter::successors(Some(whole), |field| field.of_source(function));
        let Field { word, offset, bits, signed } = fields.take(1 + FIELD_DEPTH).last()?;
        let shift = offset % 8;
        let fits = shift + bits <= 8 && (bits == 8 || !signed);
        fits.then(|| (Self { signed, word, shift, mask: u8::MAX >> (8 - bits) }, offset as usize / 8))
    }

    /// Emits the word whose bytes these are.
    fn emit(self, out: &mut Rewriter<'_>) -> Value {
        let word = out.moved(self.word);
        let word = if self.shift == 0 { word } else { out.with_constant(AluOp::Ushr, word, self.shift.into()) };
        let mask = u32::from_le_bytes([self.mask; 4]);
        if mask == u32::MAX { word } else { out.with_constant(AluOp::And, word, mask.into()) }
    }
}

/// If the value is a product of the same byte of two words: the words, a signed one first, and which byte.
fn byte_product(function: &Function, value: Value) -> Option<([Bytes; 2], usize)> {
    let (op, args) =
        function.alu(value).filter(|found| matches!(found.0, AluOp::Imul | AluOp::Imul24 | AluOp::Umul24))?;
    let ((a, byte), (b, other_byte)) = (Bytes::of(function, args[0])?, Bytes::of(function, args[1])?);
    // `umul24` would not see a negative byte as one.
    (byte == other_byte && !(op == AluOp::Umul24 && (a.signed || b.signed))).then(|| ([a.max(b), a.min(b)], byte))
}

/// Finds, in lowered code, the four products of two words' bytes among the terms of one sum. The first of them becomes
/// the dot product and the others drop out, so the sum may have any shape and any other terms.
///
/// ```text
/// ((s + a0 * b0) + (a1 * b1 + t)) + (a2 * b2 + a3 * b3)    =>    (s + dot(a, b)) + t
/// ```
pub fn combine_dots(shader: &mut Shader) {
    let function = &mut shader.main;
    let mut sums = None;
    let mut groups = BTreeMap::<_, [Option<Value>; 4]>::new();
    for product in function.values() {
        if let Some((words, byte)) = byte_product(function, product) {
            let sum = sums.get_or_insert_with(|| whole_sums(function))[product];
            groups.entry((sum, words)).or_default()[byte] = Some(product);
        }
    }
    // The dot product that each product becomes, or `None` for one that drops out.
    let mut fates = BTreeMap::new();
    for ((_, words), products) in groups.into_iter().filter(|(_, products)| !products.contains(&None)) {
        fates.extend(products.into_iter().flatten().map(|product| (product, None)));
        fates.extend(products.into_iter().flatten().min().map(|first| (first, Some(words))));
    }
    if fates.is_empty() {
        return;
    }
    let is_affected =
        |function: &Function, value: Value| function[value].op == Op::Alu(AluOp::Iadd) || fates.contains_key(&value);
    rewrite_where(function, is_affected, |out, _, args| match fates.get(&out.current) {
        Some(Some(words)) => {
            let operands = words.map(|bytes| bytes.emit(out));
            let dot = DOTS.iter().find(|dot| dot.1 == words.map(|bytes| bytes.signed));
            Step::Replace(out.alu(dot.expect("a signed operand is first").0, &operands))
        }
        Some(None) => Step::Replace(out.word(0)),
        None => {
            let zero = args.iter().position(|&term| out.function().constant(term) == Some(0));
            zero.map_or(Step::Keep, |zero| Step::Replace(args[1 - zero]))
        }
    });
    remove_dead(function);
}
