//! The preprocessor's lines in a text, found without running it.

use crate::token::tokens;
use std::ops::Range;

pub struct Directive<'a> {
    /// From the `#` to the end of the last word, so no comment is cut in two.
    pub range: Range<usize>,
    /// The tokens after the `#`.
    pub words: Vec<&'a str>,
}

impl Directive<'_> {
    pub fn is_condition(&self) -> bool {
        matches!(self.words[..], ["if" | "ifdef" | "ifndef" | "elif", ..])
    }
}

pub fn directives(text: &str) -> Vec<Directive<'_>> {
    let (mut all, mut end, mut is_open) = (Vec::<Directive<'_>>::new(), 0, false);
    for token in tokens(text) {
        let starts_line = end == 0 || text[end..token.start].contains('\n');
        end = token.start + token.text.len();
        if starts_line && token.text == "#" {
            all.push(Directive { range: token.start..end, words: Vec::new() });
            is_open = true;
        } else if let Some(directive) = all.last_mut().filter(|_| is_open && token.in_directive) {
            directive.range.end = end;
            directive.words.push(token.text);
        } else {
            is_open = false;
        }
    }
    all
}
