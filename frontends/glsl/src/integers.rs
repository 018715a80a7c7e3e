//! The values of layout qualifiers and arrays' lengths, where a step needs them before glslang has seen the text.

use crate::code::Code;
use crate::declaration::{Declaration, Variable};
use crate::limits::integer::{Known, evaluate};
use std::ops::Range;

/// A unit's global integer constants.
pub struct Integers<'a> {
    code: &'a Code<'a>,
    known: Known<'a>,
}

impl<'a> Integers<'a> {
    pub fn new(code: &'a Code<'a>) -> Self {
        let mut integers = Self { code, known: Known::new() };
        let is_integer =
            |it: &Declaration| code.is_qualified(it, "const") && matches!(code.at(it.ty, 0), "int" | "uint");
        for variable in code.globals().filter(is_integer).flat_map(|declaration| declaration.variables) {
            let value = variable.value.and_then(|tokens| integers.value(tokens));
            integers.known.extend(value.map(|value| (code.at(variable.name, 0), value as i32)));
        }
        integers
    }

    /// `None` if it is negative, or more than arithmetic on numbers and known constants.
    pub fn value(&self, tokens: Range<usize>) -> Option<u32> {
        let words = Vec::from_iter(tokens.map(|index| self.code.at(index, 0)));
        let is_plain = |word: &&str| {
            word.starts_with(|c: char| c.is_ascii_digit() || "()+-*/%<>".contains(c)) || self.known.contains_key(word)
        };
        (!words.is_empty() && words.iter().all(is_plain)).then(|| evaluate(&words, &self.known))?.try_into().ok()
    }

    /// The elements in all the variable's dimensions, or 1 if it is no array.
    pub fn elements(&self, declaration: &Declaration, variable: &Variable) -> Option<u32> {
        let brackets = variable.sizes.clone().chain(declaration.sizes.clone());
        let mut openings = brackets.filter(|&index| self.code.at(index, 0) == "[");
        openings.try_fold(1u32, |all, opening| all.checked_mul(self.value(opening + 1..self.code.closing[opening])?))
    }
}
