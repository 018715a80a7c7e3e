//! The line of source that an error is about, with a caret under the place.

use annotate_snippets::{AnnotationKind, Group, Level, Renderer, Snippet};
use std::fmt;
use std::ops::Range;

/// An error's words, or those of its context, with what to show beneath them.
#[derive(Debug)]
pub struct Quoted {
    pub words: String,
    pub excerpt: Option<Excerpt>,
}

impl fmt::Display for Quoted {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.words)
    }
}

pub fn error(words: impl ToString, excerpt: Option<Excerpt>) -> anyhow::Error {
    anyhow::Error::msg(Quoted { words: words.to_string(), excerpt })
}

#[derive(Debug)]
pub struct Excerpt {
    number: usize,
    line: String,
    /// In bytes of the line.
    marked: Range<usize>,
}

impl Excerpt {
    /// Marks the whole of a line, counted from 1.
    pub fn line(text: &str, number: usize) -> Option<Self> {
        Self::own_line(text, number).filter(|_| !qpuc_profile::renumbers_lines(text))
    }

    /// Marks the place after the last word, if that line lies beyond it.
    #[cfg(any(feature = "glsl", feature = "wgsl"))]
    pub fn end(text: &str, number: usize) -> Option<Self> {
        let last = Self::line(text, text.trim_end().lines().count()).filter(|last| last.number < number)?;
        Some(Self { marked: last.line.len()..last.line.len(), ..last })
    }

    /// Marks the word at a column, which counts characters from 1.
    pub fn column(text: &str, number: usize, column: usize) -> Option<Self> {
        let Self { line, .. } = Self::own_line(text, number)?;
        let start = line.char_indices().nth(column.saturating_sub(1)).map_or(line.len(), |(start, _)| start);
        let length = line[start..].find([' ', '\t', ',', ';']).unwrap_or(line.len() - start);
        Some(Self { number, line, marked: start..start + length })
    }

    /// Marks these bytes of the text, as far as the end of their first line.
    #[cfg(feature = "wgsl")]
    pub fn bytes(text: &str, bytes: Range<usize>) -> Option<Self> {
        let before = text.get(..bytes.start)?;
        let start = before.len() - before.rfind('\n').map_or(0, |end| end + 1);
        let number = before.matches('\n').count() + 1;
        let Some(Self { line, .. }) = Self::own_line(text, number) else { return Self::end(text, number) };
        let end = line.floor_char_boundary(start + bytes.len());
        Some(Self { number, line, marked: start.min(end)..end })
    }

    /// Marks only this token, if the line has it just once.
    #[cfg(feature = "glsl")]
    pub fn narrowed(self, token: &str) -> Self {
        let is_word = |c: char| c.is_alphanumeric() || c == '_';
        let mut places = self.line.match_indices(token).map(|(start, _)| start..start + token.len()).filter(|place| {
            let is_in_word = self.line[..place.start].ends_with(is_word) || self.line[place.end..].starts_with(is_word);
            !(token.starts_with(is_word) && is_in_word)
        });
        let marked = places.next().filter(|_| places.next().is_none()).unwrap_or(self.marked);
        Self { marked, ..self }
    }

    fn own_line(text: &str, number: usize) -> Option<Self> {
        let line = text.lines().nth(number.checked_sub(1)?)?.trim_end();
        let indent = line.len() - line.trim_start().len();
        (!line.is_empty()).then(|| Self { number, line: line.into(), marked: indent..line.len() })
    }
}

/// A long line is cut to what lies around the mark, and control characters become visible.
impl fmt::Display for Excerpt {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mark = AnnotationKind::Primary.span(self.marked.clone());
        let snippet = Snippet::source(&self.line).line_start(self.number).annotation(mark);
        f.write_str(&Renderer::plain().render(&[Group::with_level(Level::ERROR).element(snippet)]))
    }
}
