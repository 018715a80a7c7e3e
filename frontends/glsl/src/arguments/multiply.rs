//! Puts the extended multiplications behind functions of the unit's own, whose arguments can be put in order.
//!
//! They alone among the built-in functions have two `out` parameters, so that one can change the other's index, as in
//! `imulExtended(x, y, j, a[j])`. Elsewhere the `out` argument is the last, and its index is the same after the call.

use crate::code::Code;
use crate::rewrite::PREFIX;

const FUNCTIONS: [(&str, [&str; 4]); 2] =
    [("imulExtended", ["int", "ivec2", "ivec3", "ivec4"]), ("umulExtended", ["uint", "uvec2", "uvec3", "uvec4"])];

/// The text with such calls forwarded, if it has any. Every token stays on its line.
pub fn forward(text: &str) -> Option<String> {
    let (code, mut insertions) = (Code::new(text), Vec::new());
    for (name, types) in FUNCTIONS {
        let calls = Vec::from_iter(code.uses(name).filter(|&index| code.at(index, 1) == "("));
        // The calls of a function that the unit declares are put in order as they stand.
        if calls.is_empty() || calls.iter().any(|&index| code.declares(index)) {
            continue;
        }
        for ty in types {
            let parameters = format!("highp {ty} x, highp {ty} y, out highp {ty} high, out highp {ty} low");
            let definition = format!("void {PREFIX}{name}({parameters}) {{ {name}(x, y, high, low); }} ");
            insertions.push((code.tokens[0].start, definition));
        }
        insertions.extend(calls.into_iter().map(|index| (code.tokens[index].start, PREFIX.into())));
    }
    (!insertions.is_empty()).then(|| code.with(insertions))
}
