//! Preprocessed text as tokens that know their brackets.

use crate::token::{Token, is_word, tokens};
use crate::words;
use std::ops::Range;

/// The tokens outside directives.
pub struct Code<'a> {
    pub text: &'a str,
    pub tokens: Vec<Token<'a>>,
    /// For each token, the innermost parenthesis that is open before it.
    pub enclosing: Vec<Option<usize>>,
    /// For each token, itself or, if it opens a bracket of any kind, the one that closes that.
    pub closing: Vec<usize>,
}

/// Text to add, and the byte that it goes before.
pub type Insertion = (usize, String);

impl<'a> Code<'a> {
    pub fn new(text: &'a str) -> Self {
        let tokens: Vec<_> = tokens(text).filter(|token| !token.in_directive).collect();
        let (mut enclosing, mut open) = (Vec::new(), None);
        let (mut closing, mut unclosed) = (Vec::from_iter(0..tokens.len()), Vec::new());
        for (index, token) in tokens.iter().enumerate() {
            enclosing.push(open);
            open = match token.text {
                "(" => Some(index),
                ")" => open.and_then(|opening| enclosing[opening]),
                _ => open,
            };
            match token.text {
                "(" | "[" | "{" => unclosed.push(index),
                ")" | "]" | "}" => closing[unclosed.pop().unwrap_or(index)] = index,
                _ => {}
            }
        }
        Self { text, tokens, enclosing, closing }
    }

    /// The token `offset` places from `index`, or nothing beyond the ends.
    pub fn at(&self, index: usize, offset: isize) -> &'a str {
        self.tokens.get(index.wrapping_add_signed(offset)).map_or("", |token| token.text)
    }

    pub fn uses(&self, word: &'a str) -> impl Iterator<Item = usize> {
        (0..self.tokens.len()).filter(move |&index| self.at(index, 0) == word)
    }

    pub fn words(&self, range: Range<usize>) -> impl Iterator<Item = &'a str> {
        self.tokens[range].iter().map(|token| token.text).filter(|text| is_word(text))
    }

    /// Whether the token is the name that a declaration introduces.
    pub fn declares(&self, index: usize) -> bool {
        match (self.at(index, -1), self.at(index, 1)) {
            ("," | "]" | "}", ";" | "," | "=") | (",", "[") => self.enclosing[index].is_none(),
            // A function may return an array, but two brackets end a statement's attribute.
            ("]", "(") => !["for", "while", "if", "switch", "return"].contains(&self.at(index, 0)),
            (before, ";" | "," | "=" | "[" | "(" | ")" | "{") => is_word(before) && words::could_be_type(before),
            _ => false,
        }
    }

    /// The arguments or parameters in the parenthesis that opens at this token. None is empty.
    pub fn list(&self, opening: usize) -> Vec<Range<usize>> {
        self.items(opening + 1..self.closing[opening])
    }

    /// What the commas among these tokens separate, but for commas within brackets. None is empty.
    pub fn items(&self, tokens: Range<usize>) -> Vec<Range<usize>> {
        let (mut items, mut start, mut index) = (Vec::new(), tokens.start, tokens.start);
        while index <= tokens.end {
            if index == tokens.end || self.at(index, 0) == "," {
                items.extend((start < index).then_some(start..index));
                start = index + 1;
            }
            index = if index < tokens.end { self.closing[index] } else { index } + 1;
        }
        items
    }

    /// The number in the brackets after this token, if that is all that they hold.
    pub fn literal_index(&self, array: usize) -> Option<usize> {
        self.at(array, 2).parse().ok().filter(|_| self.at(array, 1) == "[" && self.at(array, 3) == "]")
    }

    /// These tokens, with a space for whatever parts two of them.
    pub fn on_one_line(&self, range: Range<usize>) -> String {
        let (mut line, mut end) = (String::new(), None);
        for token in &self.tokens[range] {
            line.extend([if end.is_some_and(|end| end < token.start) { " " } else { "" }, token.text]);
            end = Some(token.start + token.text.len());
        }
        line
    }

    /// The bytes of some tokens, of which there is at least one.
    pub fn span(&self, range: Range<usize>) -> Range<usize> {
        let last = self.tokens[range.end - 1];
        self.tokens[range.start].start..last.start + last.text.len()
    }

    /// The text with these added. Those at one place keep their order.
    pub fn with(&self, mut insertions: Vec<Insertion>) -> String {
        insertions.sort_by_key(|&(place, _)| place);
        let (mut text, mut copied) = (String::new(), 0);
        for (place, added) in insertions {
            text.extend([&self.text[copied..place], &added]);
            copied = place;
        }
        text + &self.text[copied..]
    }
}
