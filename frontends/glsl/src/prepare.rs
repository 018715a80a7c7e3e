//! What is done to a file's text before glslang's preprocessor sees it. Every line stays where it is.

use crate::Family;
use crate::extensions::{self, OWN};
use crate::rewrite::PREFIX;
use crate::token::{Token, tokens, unconditional_tokens};
use crate::unit::MAX_SOURCE_BYTES;
use std::collections::BTreeSet;

/// Stands for `__VERSION__`, which glslang takes for undefined in `#ifdef`, and may have been told wrongly.
pub const VERSION_MACRO: &str = "qpucVersion";

/// A token, and what to put in its place.
type Change<'a> = (Token<'a>, String);

pub fn prepare(text: &str, family: Family) -> Result<String, String> {
    let text = plain_characters(text)?;
    let text = changed(&text, unknown_pragmas(&text));
    Ok(changed(&text, macro_names(&text, family)))
}

/// glslang lets no `GL_` macro be defined or undefined, so those that it has wrong get other names. The unit's
/// header defines the ones that should be.
fn macro_names(text: &str, family: Family) -> Vec<Change<'_>> {
    let (required, mut recent) = (required_extensions(text), [""; 4]);
    let is_lacking = |word| extensions::is_lacking(word, family) && !required.contains(word);
    let change = |token| {
        let Token { text: word, .. } = token;
        recent = [recent[1], recent[2], recent[3], word];
        let name = match recent {
            // glslang can only "enable" an extension that it does not know.
            ["extension", name, ":", "require"] if OWN.contains(&name) => "enable".into(),
            [_, "#", "extension", _] => return None,
            [_, "#", "define" | "undef", "__VERSION__"] => return None,
            [.., "__VERSION__"] => VERSION_MACRO.into(),
            _ if OWN.contains(&word) || is_lacking(word) => format!("{PREFIX}{word}"),
            _ => return None,
        };
        Some((token, name))
    };
    tokens(text).filter_map(change).collect()
}

/// Those that the text requires outside any `#if`. It has no way round them, so they are judged where they are used.
fn required_extensions(text: &str) -> BTreeSet<&str> {
    let mut recent = [""; 4];
    let required = unconditional_tokens(text).filter_map(|token| {
        recent = [recent[1], recent[2], recent[3], token.text];
        matches!(recent, ["extension", _, ":", "require"]).then_some(recent[1])
    });
    required.collect()
}

fn changed(text: &str, changes: Vec<Change<'_>>) -> String {
    let (mut result, mut copied) = (String::new(), 0);
    for (token, replacement) in changes {
        result.extend([&text[copied..token.start], &replacement]);
        copied = token.start + token.text.len();
    }
    result + &text[copied..]
}

/// Ends each line with a line feed alone, and has a space for each no-break space and for a NUL in a comment or at the end.
pub fn plain_characters(text: &str) -> Result<String, String> {
    if text.len() > MAX_SOURCE_BYTES {
        return Err(format!("{} bytes of GLSL exceed the limit of {MAX_SOURCE_BYTES}", text.len()));
    }
    let text = text.trim_start_matches('\u{feff}').trim_end_matches(|c: char| c == '\0' || c.is_whitespace());
    if text.contains('\0') && tokens(text).any(|token| token.text == "\0") {
        return Err("the text holds a NUL character; save it as UTF-8".into());
    }
    Ok(text.replace("\r\n", "\n").replace('\r', "\n").replace(['\0', '\u{a0}'], " ") + "\n")
}

/// Empties each `#pragma` that changes nothing. A driver ignores any, but glslang would object to words such as `09`.
fn unknown_pragmas(text: &str) -> Vec<Change<'_>> {
    let (mut changes, mut last) = (Vec::new(), [None::<Token<'_>>; 2]);
    let mut is_emptying = false;
    for token in tokens(text) {
        let [second_last, previous] = last.map(|token| token.map_or("", |token| token.text));
        let gap = last[1].map_or("", |previous| &text[previous.start + previous.text.len()..token.start]);
        let starts_line = gap.contains('\n') && (!token.in_directive || token.text == "#");
        is_emptying &= !starts_line || previous == "\\" && gap.matches('\n').count() == 1;
        is_emptying |= [second_last, previous] == ["#", "pragma"]
            && !starts_line
            && token.text != "STDGL"
            && !token.text.starts_with("use_");
        if is_emptying {
            changes.push((token, String::new()));
        }
        last = [last[1], Some(token)];
    }
    changes
}
