//! What a run prints, as lines or as JSON.

use serde_json::{Map, Value, json};

/// The answer to one `--print`.
pub struct Printed<'a> {
    pub name: &'a str,
    pub numbers: Vec<String>,
}

pub fn lines(printed: &[Printed<'_>]) -> String {
    printed.iter().map(|each| each.numbers.join(" ") + "\n").collect()
}

/// The `fields` with the run's own. Only the emulator counts, so on a GPU the counts are null.
pub fn json(issued: u64, cycles: u64, printed: &[Printed<'_>], mut fields: Map<String, Value>) -> String {
    // What JSON has no number for, such as `inf` or `undefined`, stays a word.
    let number = |text: &String| text.parse().map_or_else(|_| text.as_str().into(), Value::Number);
    let entry =
        |each: &Printed<'_>| json!({ "name": each.name, "values": Value::from_iter(each.numbers.iter().map(number)) });
    let [issued, cycles] = [issued, cycles].map(|count| (issued > 0).then_some(count));
    let own = [("issued", json!(issued)), ("cycles", json!(cycles)), ("print", printed.iter().map(entry).collect())];
    fields.extend(own.map(|(name, value)| (name.to_owned(), value)));
    format!("{}\n", Value::Object(fields))
}
