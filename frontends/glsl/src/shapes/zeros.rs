//! WebGL starts every variable at zero, and many of Shadertoy's shaders count on it:
//!
//! ```text
//! for (float i, d; i++ < 9.0;)   =>   for (float i = float(0), d = float(0); i++ < 9.0;)
//! ```
//!
//! This covers scalars, vectors and matrices whose type is written out, and `mainImage`'s colour.

use crate::token::{Token, is_word, tokens};

pub fn initialised(text: &str) -> String {
    let all = Vec::from_iter(tokens(text).filter(|token| !token.in_directive));
    let back = |index: usize, by: usize| index.checked_sub(by).map_or(";", |index| all[index].text);
    // `declared` is the type of the declaration that is being read, and `depth` counts the brackets opened within it.
    let (mut declared, mut depth, mut in_members) = (None, 0, false);
    let (mut result, mut copied) = (String::new(), 0);
    for (index, &Token { text: word, start, .. }) in all.iter().enumerate() {
        let before = [back(index, 2), back(index, 1)];
        let mut insert = |addition: &str| {
            result.extend([&text[copied..start], addition]);
            copied = start;
        };
        match (word, declared) {
            ("out", _) if before == ["mainImage", "("] => insert("in"),
            ("{", _) => (in_members, declared) = (is_word(before[1]) && !["else", "do"].contains(&before[1]), None),
            ("}", _) => in_members = false,
            ("(" | "[", Some(_)) => depth += 1,
            (")" | "]", Some(_)) => depth -= 1,
            ("," | ";", Some(ty)) if depth == 0 => {
                if is_word(before[1]) && (before[0] == ty || before[0] == ",") {
                    insert(&format!(" = {ty}(0)"));
                }
                declared = declared.filter(|_| word == ",");
            }
            (_, None)
                if !in_members && is_plain_type(word) && matches!(before, [_, ";" | "{" | "}"] | ["for", "("]) =>
            {
                (declared, depth) = (Some(word), 0);
            }
            _ => {}
        }
    }
    result + &text[copied..]
}

fn is_plain_type(word: &str) -> bool {
    let stem = word.strip_suffix(['2', '3', '4']);
    matches!(word, "float" | "int" | "uint" | "bool") || matches!(stem, Some("vec" | "ivec" | "uvec" | "bvec" | "mat"))
}

#[cfg(test)]
mod tests {
    use super::initialised;

    #[test]
    fn only_variables_without_a_value_get_one() {
        let same =
            "struct S { float a, b; }; uniform vec2 u; float f(float x, vec2 y); float g[2]; vec2 v = vec2(a, b);";
        assert_eq!(initialised(same), same);
        assert_eq!(
            initialised("void mainImage(out vec4 o, vec2 p) { for (float i, d = f(a, b), e; i < 9.;) { vec3 q; } }"),
            "void mainImage(inout vec4 o, vec2 p) { for (float i = float(0), d = f(a, b), e = float(0); i < 9.;) \
             { vec3 q = vec3(0); } }"
        );
    }
}
