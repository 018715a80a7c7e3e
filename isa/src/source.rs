//! The parts of assembly text that do not depend on the instruction set: lines, comments, labels and places.

use alloc::collections::BTreeMap;
use alloc::format;
use alloc::string::{String, ToString};
use alloc::vec::Vec;
use core::fmt::Display;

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

    /// What this text names. The empty name of a default cannot be written.
    pub fn named<T>(self, from_name: fn(&str) -> Option<T>) -> Option<T> {
        from_name(self.text).filter(|_| !self.text.is_empty())
    }

    pub fn expected_immediate(self) -> ParseError {
        self.expected("a small immediate: -16 to 15, or a float power of two from 2^-8 to 2^7")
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
    statements: Vec<Span<'a>>,
    /// The index of the statement that each label stands before.
    labels: BTreeMap<&'a str, usize>,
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

    /// The index that a label stands for. `what` says what else could have been written in its place.
    pub fn label(&self, span: Span<'_>, what: &str) -> Result<usize, ParseError> {
        self.labels.get(span.text).copied().ok_or_else(|| match is_identifier(span.text) {
            true => span.error(format!("label `{}` is not defined", span.text)),
            false => span.expected(what),
        })
    }

    /// Parses each statement, given with its index.
    pub fn listing<I>(
        self,
        parse: impl Fn(&Self, usize, Span<'a>) -> Result<I, ParseError>,
    ) -> Result<Listing<'a, I>, ParseError> {
        let parsed = self.statements.iter().enumerate().map(|(index, &statement)| parse(&self, index, statement));
        Ok(Listing { instructions: parsed.collect::<Result<_, _>>()?, statements: self.statements })
    }
}

/// A parsed program. Its instructions may still lack an encoding.
pub struct Listing<'a, I> {
    pub instructions: Vec<I>,
    statements: Vec<Span<'a>>,
}

impl<I> Listing<'_, I> {
    /// The line, counted from 1, that holds instruction `index`.
    pub fn line(&self, index: usize) -> Option<usize> {
        self.statements.get(index).map(|statement| statement.line)
    }

    pub(crate) fn encode<E: Display>(&self, encode: impl Fn(&I) -> Result<u64, E>) -> Result<Vec<u64>, ParseError> {
        let word = |(instruction, statement): (&I, &Span<'_>)| {
            encode(instruction).map_err(|error| statement.error(error.to_string()))
        };
        self.instructions.iter().zip(&self.statements).map(word).collect()
    }
}

pub(crate) fn exactly<'a, const N: usize>(name: Span<'_>, arguments: &[Span<'a>]) -> Result<[Span<'a>; N], ParseError> {
    arguments.try_into().map_err(|_| wrong_count(name, N, arguments.len()))
}

pub(crate) fn wrong_count(name: Span<'_>, wanted: usize, found: usize) -> ParseError {
    let plural = if wanted == 1 { "" } else { "s" };
    name.error(format!("`{}` takes {wanted} argument{plural}, not {found}", name.text))
}

fn is_identifier(text: &str) -> bool {
    text.starts_with(|c: char| c.is_alphabetic() || c == '_') && text.chars().all(|c| c.is_alphanumeric() || c == '_')
}

/// A decimal or `0x` number that fits 32 bits, signed or unsigned.
pub(crate) fn parse_bits(text: &str) -> Option<u32> {
    match text.strip_prefix("0x") {
        Some(digits) => u32::from_str_radix(digits, 16).ok(),
        None => text.parse::<u32>().ok().or_else(|| text.parse::<i32>().ok().map(|value| value as u32)),
    }
}

/// The bits of a float that is written with a point.
pub(crate) fn parse_float(text: &str) -> Option<u32> {
    text.parse().ok().filter(|_| text.contains('.')).map(f32::to_bits)
}
