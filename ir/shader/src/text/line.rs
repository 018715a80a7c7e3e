//! One line of text, as words that the parser takes until none is left.

use super::fields::{Table, Visitor};
use super::word::{Spelled, one_of};
use super::{ParseError, literal};
use crate::NameId;
use alloc::{collections::VecDeque, format, string::String, vec::Vec};
use cranelift_entity::EntityRef;
use hashbrown::HashMap;

#[derive(Clone, Copy)]
pub(super) struct Token<'a> {
    pub text: &'a str,
    pub line: usize,
    pub column: usize,
}

impl Token<'_> {
    pub fn error(&self, message: impl Into<String>) -> ParseError {
        let mut message: String = message.into();
        // A message quotes the input, where one word may be the whole of a large file.
        if let Some((end, _)) = message.char_indices().nth(1000) {
            message.replace_range(end.., "...");
        }
        ParseError { line: self.line, column: self.column, message }
    }

    pub fn unexpected(&self, expected: &str) -> ParseError {
        match self.text {
            "" => self.error(format!("expected {expected}, but the line ends")),
            text => self.error(format!("expected {expected}, found `{}`", text.escape_debug())),
        }
    }

    pub fn read<T: Spelled>(&self) -> Result<T, ParseError> {
        T::read(self.text).ok_or_else(|| self.unexpected(&T::expected()))
    }

    pub fn string(&self) -> Result<String, ParseError> {
        literal::unquote(self.text).ok_or_else(|| self.unexpected(r#"a quoted string, escaped with \", \\ or \u{a}"#))
    }
}

/// Names that have been declared.
#[derive(Default)]
pub(super) struct Symbols<'a> {
    pub ids: HashMap<(Table, &'a str), usize>,
    /// Debug names, with their positions.
    pub names: HashMap<String, NameId>,
}

impl Symbols<'_> {
    pub fn find(&self, table: Table, symbol: Token<'_>) -> Result<usize, ParseError> {
        let kind = match table {
            Table::Struct => "struct",
            Table::Variable => "variable",
            Table::Resource => "descriptor",
            Table::Routine => "routine",
        };
        let id = self.ids.get(&(table, symbol.text)).copied();
        id.ok_or_else(|| symbol.unexpected(&format!("the @name of an earlier {kind}")))
    }
}

pub(super) struct Line<'a> {
    /// The first token, where errors about the whole line point.
    pub start: Token<'a>,
    /// The `%name` and type before an instruction's `=`.
    pub result: Option<(Token<'a>, Option<Token<'a>>)>,
    pub words: VecDeque<Token<'a>>,
    pairs: Vec<(Token<'a>, Token<'a>)>,
    /// What is left of a dotted mnemonic.
    parts: VecDeque<Token<'a>>,
    /// Empty tokens, at the end of the mnemonic and of the line.
    parts_end: Token<'a>,
    end: Token<'a>,
}

fn is_separator(character: char) -> bool {
    character.is_whitespace() || character == ','
}

/// The line's tokens, and then an empty one.
fn tokenise(mut rest: &str, line: usize) -> Result<VecDeque<Token<'_>>, ParseError> {
    let (mut tokens, mut column) = (VecDeque::new(), 1);
    loop {
        let text = rest.trim_start_matches(is_separator);
        column += rest[..rest.len() - text.len()].chars().count();
        let length = match text.chars().next() {
            None | Some(';') => 0,
            Some('=' | ':') => 1,
            Some('"') => {
                let mut escaped = false;
                let close = text[1..].find(|character| {
                    let closes = !escaped && character == '"';
                    escaped = !escaped && character == '\\';
                    closes
                });
                2 + close.ok_or_else(|| Token { text, line, column }.error("this string has no closing quote"))?
            }
            _ => text.find(|c| is_separator(c) || matches!(c, '=' | ':' | ';')).unwrap_or(text.len()),
        };
        tokens.push_back(Token { text: &text[..length], line, column });
        if length == 0 {
            return Ok(tokens);
        }
        column += text[..length].chars().count();
        rest = &text[length..];
    }
}

impl<'a> Line<'a> {
    /// `None` for a line with nothing but a comment.
    pub fn new(text: &'a str, number: usize) -> Result<Option<Self>, ParseError> {
        let mut tokens = tokenise(text, number)?;
        let (Some(end), Some(&start)) = (tokens.pop_back(), tokens.front()) else { return Ok(None) };
        let mut result = None;
        if start.text.starts_with('%') {
            let mut next = || tokens.pop_front().unwrap_or(end);
            let (name, mark) = (next(), next());
            let (ty, mark) = if mark.text == ":" { (Some(next()), next()) } else { (None, mark) };
            if mark.text != "=" {
                return Err(mark.unexpected("`=`"));
            }
            result = Some((name, ty));
        }
        let (mut words, mut pairs) = (VecDeque::new(), Vec::new());
        while let Some(token) = tokens.pop_front() {
            if tokens.front().is_some_and(|next| next.text == "=") {
                tokens.pop_front();
                pairs.push((token, tokens.pop_front().unwrap_or(end)));
            } else {
                words.push_back(token);
            }
        }
        Ok(Some(Self { start, result, words, pairs, parts: VecDeque::new(), parts_end: end, end }))
    }

    pub fn word(&mut self) -> Token<'a> {
        self.words.pop_front().unwrap_or(self.end)
    }

    /// Splits a word at its dots, for [`Line::part`].
    pub fn set_mnemonic(&mut self, word: Token<'a>) {
        let mut column = word.column;
        for text in word.text.split('.') {
            self.parts.push_back(Token { text, column, ..word });
            column += text.chars().count() + 1;
        }
        self.parts_end = Token { text: "", column: column - 1, ..word };
    }

    pub fn part(&mut self) -> Token<'a> {
        self.parts.pop_front().unwrap_or(self.parts_end)
    }

    /// The value of `key=value`.
    pub fn pair(&mut self, key: &str) -> Option<Token<'a>> {
        let position = self.pairs.iter().position(|pair| pair.0.text == key)?;
        Some(self.pairs.remove(position).1)
    }

    /// Takes the words that pass a test, in order.
    pub fn take_words(&mut self, test: impl Fn(&str) -> bool) -> VecDeque<Token<'a>> {
        let taken;
        (taken, self.words) = self.words.drain(..).partition(|word| test(word.text));
        taken
    }

    /// Reads the fields that `describe` shows to its visitor.
    pub fn read_fields(
        &mut self,
        symbols: &mut Symbols<'a>,
        describe: impl FnOnce(&mut Reader<'_, 'a>),
    ) -> Result<(), ParseError> {
        let mut reader = Reader { line: self, symbols, result: Ok(()) };
        describe(&mut reader);
        reader.result
    }

    pub fn finish(&self) -> Result<(), ParseError> {
        let left = self.parts.iter().chain(&self.words).chain(self.pairs.iter().map(|pair| &pair.0));
        left.min_by_key(|token| token.column).map_or(Ok(()), |token| {
            Err(token.error(format!("`{}` does not belong on this line, or is repeated", token.text.escape_debug())))
        })
    }
}

/// Fills in fields from a line, and keeps the first error.
pub(super) struct Reader<'l, 'a> {
    line: &'l mut Line<'a>,
    symbols: &'l mut Symbols<'a>,
    result: Result<(), ParseError>,
}

impl Reader<'_, '_> {
    fn set<T>(&mut self, field: &mut T, read: Result<T, ParseError>) {
        match read {
            Ok(value) => *field = value,
            Err(error) if self.result.is_ok() => self.result = Err(error),
            Err(_) => {}
        }
    }
}

fn bad_part(part: Token<'_>, expected: &str) -> ParseError {
    if part.text.is_empty() {
        part.error(format!("expected `.` and then {expected}"))
    } else {
        part.unexpected(expected)
    }
}

impl Visitor for Reader<'_, '_> {
    fn variant<T: Copy>(&mut self, value: &mut T, variants: &[(&'static str, T)]) {
        let part = self.line.part();
        let variant = variants.iter().find(|row| row.0 == part.text).map(|row| row.1);
        self.set(value, variant.ok_or_else(|| bad_part(part, &one_of(variants.iter().map(|row| row.0)))));
    }

    fn suffix<T: Spelled>(&mut self, value: &mut T, default: Option<T>) {
        let part = self.line.part();
        let read = if part.text.is_empty() { default } else { T::read(part.text) };
        self.set(value, read.ok_or_else(|| bad_part(part, &T::expected())));
    }

    fn optional<T: Spelled>(&mut self, key: &'static str, value: &mut Option<T>) {
        let read = self.line.pair(key).map(|token| token.read()).transpose();
        self.set(value, read);
    }

    fn required<T: Spelled>(&mut self, key: &'static str, value: &mut T) {
        let token = self.line.pair(key).ok_or_else(|| self.line.end.unexpected(&format!("`{key}=`")));
        self.set(value, token.and_then(|token| token.read()));
    }

    fn flag(&mut self, key: &'static str, value: &mut bool) {
        *value = !self.line.take_words(|word| word == key).is_empty();
    }

    fn symbol<T: EntityRef>(&mut self, table: Table, id: &mut T) {
        let found = self.symbols.find(table, self.line.word());
        self.set(id, found.map(T::new));
    }

    fn name(&mut self, name: &mut NameId) {
        let Some(token) = self.line.pair("name") else { return };
        let next = NameId(self.symbols.names.len() as u16);
        let id = match next {
            NameId::NONE => Err(token.error(format!("there are more than {} debug names", next.0 - 1))),
            _ => token.string().map(|text| *self.symbols.names.entry(text).or_insert(next)),
        };
        self.set(name, id);
    }
}
