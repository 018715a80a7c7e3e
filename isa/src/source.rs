//! The parts of assembly text that do not depend on the instruction set: lines, comments, labels and places.

use alloc::collections::BTreeMap;
use alloc::format;
use alloc::string::String;
use alloc::vec::Vec;

/// What is wrong with assembly text, and where. Lines and columns count from 1, and columns count characters.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{line}:{column}: {message}")]
pub struct ParseError {
    pub line: usize,
    pub column: usize,
    pub message: String,
}

/// A piece of one line that remembers where it is. It never starts or ends with white space.
#[derive(Clone, Copy)]
pub(crate) struct Span<'a> {
    pub text: &'a str,
    pub line: usize,
    whole_line: &'a str,
    offset: usize,
}

impl<'a> Span<'a> {
    fn slice(self, start: usize, end: usize) -> Self {
        let text = self.text[start..end].trim_start();
        Self { text: text.trim_end(), offset: self.offset + end - text.len(), ..self }
    }

    /// The part before the first separator and, if there is one, the part after it.
    pub fn split_once(self, is_separator: impl Fn(char) -> bool) -> (Self, Option<Self>) {
        match self.text.char_indices().find(|&(_, c)| is_separator(c)) {
            Some((at, c)) => (self.slice(0, at), Some(self.slice(at + c.len_utf8(), self.text.len()))),
            None => (self, None),
        }
    }

    pub fn split(self, separator: char) -> impl Iterator<Item = Self> {
        let mut rest = Some(self);
        core::iter::from_fn(move || {
            let part;
            (part, rest) = rest?.split_once(|c| c == separator);
            Some(part)
        })
    }

    /// The first word, and the comma-separated arguments after it.
    pub fn head_and_arguments(self) -> (Self, Vec<Self>) {
        let (head, rest) = self.split_once(char::is_whitespace);
        (head, rest.into_iter().flat_map(|rest| rest.split(',')).collect())
    }

    pub fn error(self, message: impl Into<String>) -> ParseError {
        let column = self.whole_line[..self.offset].chars().count() + 1;
        ParseError { line: self.line, column, message: message.into() }
    }

    /// An error that says what should have been here.
    pub fn expected(self, what: &str) -> ParseError {
        match self.text {
            "" => self.error(format!("expected {what}")),
            text => self.error(format!("expected {what}, found `{}`", text.escape_debug())),
        }
    }
}

/// A program's text, split into one statement for each instruction.
pub(crate) struct Source<'a> {
    pub statements: Vec<Span<'a>>,
    /// The index of the statement that each label stands before.
    pub labels: BTreeMap<&'a str, usize>,
}

impl<'a> Source<'a> {
    /// `is_reserved` names the words that a branch would not take for a label.
    pub fn new(text: &'a str, is_reserved: impl Fn(&str) -> bool) -> Result<Self, ParseError> {
        let mut source = Self { statements: Vec::new(), labels: BTreeMap::new() };
        for (whole_line, line) in text.trim_start_matches('\u{feff}').lines().zip(1..) {
            let code_end = [whole_line.find('#'), whole_line.find("//")].into_iter().flatten().min();
            let mut rest =
                Span { text: whole_line, line, whole_line, offset: 0 }.slice(0, code_end.unwrap_or(whole_line.len()));
            while let (label, Some(after)) = rest.split_once(|c| c == ':') {
                if !is_identifier(label.text) {
                    break;
                }
                if is_reserved(label.text) {
                    return Err(label.error(format!("`{}` names a register, so it cannot be a label", label.text)));
                }
                if source.labels.insert(label.text, source.statements.len()).is_some() {
                    return Err(label.error(format!("label `{}` is defined twice", label.text)));
                }
                rest = after;
            }
            if !rest.text.is_empty() {
                source.statements.push(rest);
            }
        }
        Ok(source)
    }
}

pub(crate) fn is_identifier(text: &str) -> bool {
    text.starts_with(|c: char| c.is_alphabetic() || c == '_') && text.chars().all(|c| c.is_alphanumeric() || c == '_')
}

/// A decimal or `0x` number that fits 32 bits, signed or unsigned.
pub(crate) fn parse_bits(text: &str) -> Option<u32> {
    match text.strip_prefix("0x") {
        Some(digits) => u32::from_str_radix(digits, 16).ok(),
        None => text.parse::<u32>().ok().or_else(|| text.parse::<i32>().ok().map(|value| value as u32)),
    }
}
