//! Identifiers made from a shader's names. Nothing else of those names reaches C or Rust, not even in a comment.

use alloc::{collections::BTreeMap, format, string::String, vec::Vec};

/// Even the oldest compilers tell identifiers apart within about this many characters.
const MAX_LENGTH: usize = 48;

/// The [`words`] of a name, if they can start an identifier.
pub fn identifier(name: &str) -> Option<String> {
    words(name).filter(|words| words.starts_with(|first: char| first.is_ascii_lowercase()))
}

/// The name's ASCII letters and digits in snake case, if it has any.
pub fn words(name: &str) -> Option<String> {
    let (mut spaced, mut after_lower_case) = (String::new(), false);
    for character in name.chars() {
        if after_lower_case && character.is_ascii_uppercase() {
            spaced.push(' ');
        }
        spaced.push(if character.is_ascii_alphanumeric() { character.to_ascii_lowercase() } else { ' ' });
        after_lower_case = character.is_ascii_lowercase();
    }
    let mut joined = Vec::from_iter(spaced.split_whitespace()).join("_");
    joined.truncate(MAX_LENGTH);
    (!joined.is_empty()).then(|| joined.trim_end_matches('_').into())
}

/// The names in use, each with how often it has been asked for.
#[derive(Default)]
pub struct Scope(BTreeMap<String, u32>);

impl Scope {
    /// The name itself the first time, and then `name_2` and so on.
    pub fn claim(&mut self, wanted: String) -> String {
        loop {
            let uses = self.0.entry(wanted.clone()).or_default();
            *uses += 1;
            if *uses == 1 {
                return wanted;
            }
            let numbered = format!("{wanted}_{uses}");
            if !self.0.contains_key(&numbered) {
                self.0.insert(numbered.clone(), 1);
                return numbered;
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::{Scope, identifier};

    #[test]
    fn only_letters_and_digits_survive() {
        assert_eq!(identifier("lights[2].spotCutoff").as_deref(), Some("lights_2_spot_cutoff"));
        assert_eq!(identifier("__a*/ \"b\n\u{e9}").as_deref(), Some("a_b"));
        assert_eq!(["", "_", "9lives", "\u{e9}"].map(identifier), [None, None, None, None]);
    }

    #[test]
    fn no_name_is_given_twice() {
        let mut scope = Scope::default();
        assert_eq!(["a_2", "a", "a", "a_3"].map(|name| scope.claim(name.into())), ["a_2", "a", "a_3", "a_3_2"]);
    }
}
