//! Specialisation constants that default to others.
//!
//! glslang makes `layout(constant_id = 1) const int B = A;` a second name for `A`, which then has two ids. Written as
//! `true ? A : A`, the default is an operation of its own, and that takes the id.

use crate::code::Code;

pub fn separate(text: String) -> String {
    if !text.contains("constant_id") {
        return text;
    }
    let (code, mut insertions) = (Code::new(&text), Vec::new());
    let (mut has_id, mut value) = (false, None);
    for (index, token) in code.tokens.iter().enumerate() {
        match token.text {
            "constant_id" => has_id |= code.enclosing[index].is_some_and(|opening| code.at(opening, -1) == "layout"),
            "=" if has_id && value.is_none() && code.enclosing[index].is_none() => value = Some(index + 1),
            ";" | "," if code.enclosing[index].is_none() => {
                has_id &= token.text == ",";
                let Some(value) = value.take().map(|start| start..index) else { continue };
                if code.words(value.clone()).any(|word| word != "true" && word != "false") {
                    let bytes = code.span(value);
                    let lines = text[bytes.clone()].lines().filter(|line| !line.starts_with('#'));
                    let copy = Vec::from_iter(lines).join(" ");
                    insertions.extend([(bytes.start, format!("true ? ({copy}) : (")), (bytes.end, ")".into())]);
                }
            }
            _ => {}
        }
    }
    code.with(insertions)
}
