//! A script's sections, their lines, and the words on those.

use super::error::{Error, Result};
use qpuc_compiler::Binding;

pub(super) struct Section<'a> {
    pub title: Vec<&'a str>,
    /// The title's line. The body starts on the next.
    pub line: usize,
    pub body: &'a str,
}

/// A line with its continuations, and without its comment.
pub(super) struct Line<'a> {
    pub number: usize,
    pub words: Vec<&'a str>,
}

fn title(line: &str) -> Option<&str> {
    let inside = line.trim_end().strip_prefix('[')?.strip_suffix(']')?;
    (!inside.is_empty() && inside.bytes().all(|byte| byte.is_ascii_lowercase() || byte == b' ')).then_some(inside)
}

/// What comes before the first title is a comment.
pub(super) fn sections(text: &str) -> Vec<Section<'_>> {
    let text = text.strip_prefix('\u{feff}').unwrap_or(text);
    let (mut sections, mut start, mut end) = (Vec::new(), 0, 0);
    for (number, line) in (1..).zip(text.split_inclusive('\n')) {
        end += line.len();
        if let Some(title) = title(line) {
            sections.push(Section { title: title.split_whitespace().collect(), line: number, body: "" });
            start = end;
        } else if let Some(section) = sections.last_mut() {
            section.body = &text[start..end];
        }
    }
    sections
}

impl<'a> Section<'a> {
    /// Those that have any words. Commas and parentheses only separate words.
    pub fn lines(&self) -> Vec<Line<'a>> {
        let (mut lines, mut continued) = (Vec::<Line<'_>>::new(), false);
        for (number, text) in (self.line + 1..).zip(self.body.lines()) {
            if !continued {
                lines.push(Line { number, words: Vec::new() });
            }
            let code = text.split('#').next().unwrap_or_default().trim_end();
            continued = code.ends_with('\\');
            let words = code.trim_end_matches('\\').split(|c: char| c.is_whitespace() || "(),".contains(c));
            if let Some(line) = lines.last_mut() {
                line.words.extend(words.filter(|word| !word.is_empty()));
            }
        }
        lines.retain(|line| !line.words.is_empty());
        lines
    }
}

/// A count, size or offset, in decimal or after `0x`.
pub(super) fn whole(word: &str) -> Result<u32> {
    let parsed = word.strip_prefix("0x").map_or_else(|| word.parse(), |digits| u32::from_str_radix(digits, 16));
    parsed.map_err(|_| Error::stopped(format_args!("`{word}` is not a whole number from 0 to {}", u32::MAX)))
}

pub(super) fn real(word: &str) -> Result<f64> {
    word.parse().map_err(|_| Error::stopped(format_args!("`{word}` is not a number")))
}

/// `BINDING` or `SET:BINDING`.
pub(super) fn binding(word: &str) -> Result<Binding> {
    let (set, binding) = word.split_once(':').unwrap_or(("0", word));
    Ok(Binding { set: whole(set)?, binding: whole(binding)? })
}
