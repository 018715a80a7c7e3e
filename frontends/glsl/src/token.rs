//! GLSL text as words and single marks. That is enough to rewrite it; glslang does the parsing.

#[derive(Clone, Copy)]
pub struct Token<'a> {
    pub text: &'a str,
    /// In bytes.
    pub start: usize,
    pub in_directive: bool,
}

pub fn is_word(text: &str) -> bool {
    text.starts_with(|c: char| c.is_ascii_alphabetic() || c == '_')
}

/// Leaves out white space and comments. A number with a point is several tokens.
pub fn tokens(text: &str) -> impl Iterator<Item = Token<'_>> {
    let (mut start, mut in_directive) = (0, false);
    std::iter::from_fn(move || {
        loop {
            let rest = &text[start..];
            let first = rest.chars().next()?;
            let (length, is_token) = match first {
                '/' if rest.starts_with("//") => (rest.find(['\n', '\r']).unwrap_or(rest.len()), false),
                '/' if rest.starts_with("/*") => (rest[2..].find("*/").map_or(rest.len(), |end| end + 4), false),
                '"' => (
                    rest[1..]
                        .find(['"', '\n'])
                        .map_or(rest.len(), |end| end + 1 + usize::from(rest[end + 1..].starts_with('"'))),
                    true,
                ),
                _ => {
                    let word = rest.find(|c: char| !c.is_ascii_alphanumeric() && c != '_').unwrap_or(rest.len());
                    (word.max(first.len_utf8()), !first.is_whitespace() && first != '\u{feff}')
                }
            };
            in_directive = first == '#' || in_directive && first != '\n' && first != '\r';
            start += length;
            if is_token {
                return Some(Token { text: &rest[..length], start: start - length, in_directive });
            }
        }
    })
}

/// The tokens of a text that is not yet preprocessed, with an empty one for each that is within an `#if`.
pub fn unconditional_tokens(text: &str) -> impl Iterator<Item = Token<'_>> {
    let (mut previous, mut depth) = ("", 0usize);
    tokens(text).map(move |token| {
        depth = match (std::mem::replace(&mut previous, token.text), token.text) {
            ("#", "if" | "ifdef" | "ifndef") => depth + 1,
            ("#", "endif") => depth.saturating_sub(1),
            _ => depth,
        };
        if depth == 0 { token } else { Token { text: "", ..token } }
    })
}
