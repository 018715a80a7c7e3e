//! Refusing text on which glslang would run out of time, memory or stack. It has no limits of its own, and cannot be
//! stopped once it has begun, so each is checked beforehand. `docs/reference/limits.md` lists them.

pub mod integer;
mod lengths;
mod macros;
mod shape;
mod sizes;

use crate::token::{is_word, tokens};
pub use lengths::check_lengths;
pub use macros::check_macros;
use std::collections::HashMap;
use std::ops::Range;

/// All the text that macros are given and give, at every step of their expansion.
const MACRO_BYTES: usize = 8 << 20;
/// Uses of macros within the arguments of one another.
const MACRO_DEPTH: usize = 256;
/// Ways through the conditions on `__LINE__` and `__FILE__`, each of which is a reading of the whole text.
const READINGS: usize = 32;
/// Words, numbers and marks, with macros expanded.
const TOKENS: usize = 1 << 20;
/// glslang recurses once for each operator of a long expression, so this goes with the size of its stack.
const OPERATORS: usize = 20_000;
/// The most that one SPIR-V instruction can hold. glslang would let its length wrap round.
const LIST_ITEMS: usize = 65_532;
/// Of a variable, or of a constant with those that it is made from written out.
const ELEMENTS: usize = 1 << 20;
/// glslang goes through an array or a structure element by element wherever it is used whole.
const COPIED_ELEMENTS: usize = 1 << 21;
/// And through a constant one wherever it is used at all, though more cheaply.
const CONSTANT_ELEMENTS: usize = 1 << 24;
/// Vectors and other lists of numbers. glslang compares each with all those before it.
const CONSTANT_LISTS: usize = 16_384;
/// glslang compares each case with all those before it.
const CASES: usize = 8192;
/// In a structure with those within it, which glslang visits at each use, and in all declarations, which it compares.
const MEMBERS: usize = 16_383;
/// Structures within structures, or dimensions of an array. The SPIR-V reader has the exact limit, just below.
const TYPE_DEPTH: usize = 64;
/// glslang searches the whole call graph for each call.
const FUNCTIONS: usize = 4096;

/// The offset at which a limit was passed, and the cause.
pub type Excess = (usize, String);

/// Checks preprocessed text, and gives the bytes of each array length that is left for [`check_lengths`].
pub fn check_text(text: &str) -> Result<Vec<Range<usize>>, Excess> {
    scan(text, &HashMap::new())
}

/// `lengths` are those that glslang has worked out, by the offsets at which they start.
fn scan(text: &str, lengths: &HashMap<usize, usize>) -> Result<Vec<Range<usize>>, Excess> {
    let (words, offsets): (Vec<_>, Vec<_>) =
        tokens(text).filter(|token| !token.in_directive).map(|token| (token.text, token.start)).unzip();
    let (mut shape, mut sizes) = (shape::Shape::default(), sizes::Sizes::default());
    sizes.given_lengths.extend(offsets.iter().enumerate().filter_map(|(index, at)| Some((index, *lengths.get(at)?))));
    for (index, &offset) in offsets.iter().enumerate() {
        let place = Cursor { words: &words, index };
        let brackets = shape.take(place).map_err(|cause| (offset, cause))?;
        sizes.take(place, brackets).map_err(|cause| (offset, cause))?;
    }
    Ok(Vec::from_iter(sizes.unsure_lengths.iter().map(|words| offsets[words.start]..offsets[words.end])))
}

/// A token among its neighbours.
#[derive(Clone, Copy)]
struct Cursor<'a> {
    words: &'a [&'a str],
    index: usize,
}

impl<'a> Cursor<'a> {
    /// The token this far on, or nothing beyond the text's ends.
    fn at(self, step: isize) -> &'a str {
        self.words.get(self.index.wrapping_add_signed(step)).copied().unwrap_or_default()
    }
}

/// What a pair of brackets holds.
#[derive(Clone, Copy, Default, PartialEq)]
enum Brackets {
    #[default]
    Statements,
    /// Arguments, parameters or an initialiser's elements.
    List,
    /// Of a structure or a block.
    Members,
    Expression,
}

/// Whether it is a type's, a function's or a variable's, or a qualifier.
fn is_name(token: &str) -> bool {
    is_word(token) && !matches!(token, "if" | "else" | "for" | "while" | "do" | "switch" | "case" | "return")
}

fn is_number(token: &str) -> bool {
    token.starts_with(|c: char| c.is_ascii_digit())
}

fn within(count: usize, limit: usize, subject: &str, units: &str) -> Result<(), String> {
    if count <= limit { Ok(()) } else { Err(format!("{subject} exceeds the limit of {limit} {units}")) }
}
