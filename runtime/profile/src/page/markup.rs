//! Small pieces of HTML.

use crate::report::{KINDS, share};
use qpuc_emu::Split;

/// The words of GLSL and WGSL that steer control.
const KEYWORDS: [&str; 12] =
    ["if", "else", "for", "while", "do", "loop", "switch", "case", "break", "continue", "return", "discard"];

/// Safe in an element and in a quoted attribute.
pub fn escape(text: &str) -> String {
    text.replace('&', "&amp;").replace('<', "&lt;").replace('>', "&gt;").replace('"', "&quot;")
}

/// With a comma between thousands.
pub fn grouped(number: u64) -> String {
    match number / 1000 {
        0 => number.to_string(),
        thousands => format!("{},{:03}", grouped(thousands), number % 1000),
    }
}

/// A bar in the colours of the four kinds, which `full` cycles would fill.
pub fn bar(time: Split, full: u64) -> String {
    let parts = || KINDS.into_iter().zip(time.parts()).filter(|&(_, cycles)| cycles > 0);
    let title = Vec::from_iter(parts().map(|(kind, cycles)| format!("{kind} {}", grouped(cycles)))).join(", ");
    let piece = |(kind, cycles)| format!(r#"<i class="{kind}" style="width:{:.1}%"></i>"#, 100.0 * share(cycles, full));
    format!(r#"<div class="bar" title="{title}">{}</div>"#, String::from_iter(parts().map(piece)))
}

/// Escapes a line of source, and marks its comments, numbers, keywords and calls. `in_comment` carries from line to line.
pub fn highlighted(mut line: &str, in_comment: &mut bool) -> String {
    let mut html = String::new();
    while let Some(first) = line.chars().next() {
        let word = line.find(|letter: char| !letter.is_alphanumeric() && letter != '_').unwrap_or(line.len());
        let (length, class) = if *in_comment || line.starts_with("/*") {
            let opener = if *in_comment { 0 } else { 2 };
            let end = line[opener..].find("*/").map(|at| opener + at + 2);
            *in_comment = end.is_none();
            (end.unwrap_or(line.len()), "comment")
        } else if line.starts_with("//") {
            (line.len(), "comment")
        } else if first.is_ascii_digit() {
            (line.find(|letter: char| !letter.is_alphanumeric() && letter != '.').unwrap_or(line.len()), "number")
        } else if KEYWORDS.contains(&&line[..word]) {
            (word, "keyword")
        } else if word > 0 && line[word..].starts_with('(') {
            (word, "call")
        } else {
            (word.max(first.len_utf8()), "")
        };
        let token = escape(&line[..length]);
        html += &if class.is_empty() { token } else { format!(r#"<span class="{class}">{token}</span>"#) };
        line = &line[length..];
    }
    html
}
