//! Changes to a text's tokens. Each token stays on its line, and directives stay as they are.

use crate::code::Code;
use std::ops::Range;

pub struct Edits<'a> {
    pub code: &'a Code<'a>,
    /// What each token becomes, if it changes.
    spellings: Vec<Option<String>>,
}

impl<'a> Edits<'a> {
    pub fn new(code: &'a Code<'a>) -> Self {
        Self { code, spellings: vec![None; code.tokens.len()] }
    }

    /// The token as it is so far.
    pub fn spelling(&self, index: usize) -> &str {
        self.spellings.get(index).and_then(Option::as_deref).unwrap_or(self.code.at(index, 0))
    }

    /// Does nothing past the last token, where malformed code can lead.
    pub fn set(&mut self, index: usize, text: impl Into<String>) {
        if let Some(spelling) = self.spellings.get_mut(index) {
            *spelling = Some(text.into());
        }
    }

    pub fn remove(&mut self, tokens: Range<usize>) {
        tokens.for_each(|index| self.set(index, ""));
    }

    pub fn add_before(&mut self, index: usize, text: &str) {
        self.set(index, [text, self.spelling(index)].concat());
    }

    pub fn add_after(&mut self, index: usize, text: &str) {
        if let Some(spelling) = self.spellings.get_mut(index) {
            spelling.get_or_insert_with(|| self.code.at(index, 0).into()).push_str(text);
        }
    }

    pub fn finish(self) -> String {
        let (mut edited, mut copied) = (String::new(), 0);
        for (token, spelling) in self.code.tokens.iter().zip(&self.spellings) {
            if let Some(spelling) = spelling {
                edited.extend([&self.code.text[copied..token.start], spelling]);
                copied = token.start + token.text.len();
            }
        }
        edited + &self.code.text[copied..]
    }
}
