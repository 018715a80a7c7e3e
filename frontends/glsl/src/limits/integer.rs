//! The value of an `#if`'s condition or of an array's length. What is malformed or unknown counts as 0.

use std::collections::HashMap;

/// The values of named constants.
pub type Known<'a> = HashMap<&'a str, i32>;

/// `words` have their macros expanded, and each mark of an operator is a word of its own.
pub fn evaluate(mut words: &[&str], known: &Known) -> i32 {
    binary(&mut words, known, 0)
}

type Operator = (&'static [&'static str], u8, fn(i32, i32) -> i32);

/// Marks, precedence and meaning. Those of two marks come first.
const OPERATORS: [Operator; 18] = [
    (&["|", "|"], 1, |a, b| (a != 0 || b != 0).into()),
    (&["&", "&"], 2, |a, b| (a != 0 && b != 0).into()),
    (&["=", "="], 6, |a, b| (a == b).into()),
    (&["!", "="], 6, |a, b| (a != b).into()),
    (&["<", "="], 7, |a, b| (a <= b).into()),
    (&[">", "="], 7, |a, b| (a >= b).into()),
    (&["<", "<"], 8, |a, b| a.wrapping_shl(b as u32)),
    (&[">", ">"], 8, |a, b| a.wrapping_shr(b as u32)),
    (&["|"], 3, |a, b| a | b),
    (&["^"], 4, |a, b| a ^ b),
    (&["&"], 5, |a, b| a & b),
    (&["<"], 7, |a, b| (a < b).into()),
    (&[">"], 7, |a, b| (a > b).into()),
    (&["+"], 9, i32::wrapping_add),
    (&["-"], 9, i32::wrapping_sub),
    (&["*"], 10, i32::wrapping_mul),
    (&["/"], 10, |a, b| a.checked_div(b).unwrap_or(0)),
    (&["%"], 10, |a, b| a.checked_rem(b).unwrap_or(0)),
];

/// Takes operators for as long as they bind tighter than `floor`.
fn binary(words: &mut &[&str], known: &Known, floor: u8) -> i32 {
    let mut value = unary(words, known);
    while let Some(&(marks, precedence, apply)) = OPERATORS.iter().find(|(marks, ..)| words.starts_with(marks))
        && precedence > floor
    {
        *words = &words[marks.len()..];
        value = apply(value, binary(words, known, precedence));
    }
    value
}

fn unary(words: &mut &[&str], known: &Known) -> i32 {
    match words.split_off_first().copied().unwrap_or_default() {
        "(" => {
            let value = binary(words, known, 0);
            words.split_off_first();
            value
        }
        "+" | "int" | "uint" => unary(words, known),
        "-" => unary(words, known).wrapping_neg(),
        "~" => !unary(words, known),
        "!" => (unary(words, known) == 0).into(),
        word if known.contains_key(word) => known[word],
        word => {
            let word = word.trim_end_matches(['u', 'U']);
            let (digits, radix) = match word.as_bytes() {
                [b'0', b'x' | b'X', ..] => (&word[2..], 16),
                [b'0', ..] => (word, 8),
                _ => (word, 10),
            };
            u32::from_str_radix(digits, radix).unwrap_or(0) as i32
        }
    }
}
