//! WebGL starts every variable and `out` parameter at zero, and many of Shadertoy's shaders count on it:
//!
//! ```text
//! for (float i, d; i++ < 9.0;)   =>   for (float i = float(0), d = float(0); i++ < 9.0;)
//! ```

use crate::code::Code;
use crate::declaration::{Declaration, Variable};
use crate::edits::Edits;
use crate::integers::Integers;
use crate::words;
use std::collections::BTreeMap;

/// A variable of the `main` that a Shadertoy shader is given, by which this step knows one.
pub const SHADERTOY_COLOUR: &str = "qpucShadertoyColour";
/// For all of a unit's arrays and structures, whose zeros are spelt out one by one. Those beyond it get none.
const MAX_BYTES: usize = 1 << 20;
const PRECISIONS: [&str; 3] = ["lowp", "mediump", "highp"];

struct Zeros<'a> {
    code: &'a Code<'a>,
    integers: Integers<'a>,
    structures: BTreeMap<&'a str, String>,
    bytes_left: usize,
}

pub fn initialise(edits: &mut Edits<'_>) {
    let code = edits.code;
    if !code.text.contains(SHADERTOY_COLOUR) {
        return;
    }
    let mut zeros = Zeros { code, integers: Integers::new(code), structures: BTreeMap::new(), bytes_left: MAX_BYTES };
    let mut start = 0;
    while start < code.tokens.len() {
        let (end, declaration) = if zeros.may_declare(start) { code.statement_at(start) } else { (start, None) };
        start = end + 1;
        let Some(declaration) = declaration else { continue };
        zeros.define(&declaration);
        let is_plain = code.words(declaration.qualifiers.clone()).all(|word| PRECISIONS.contains(&word));
        for variable in declaration.variables.iter().filter(|variable| is_plain && variable.value.is_none()) {
            if let Some(zero) = zeros.of(&declaration, variable) {
                edits.add_after(variable.sizes.end - 1, &format!(" = {zero}"));
            }
        }
    }
    for function in code.functions() {
        let outputs = function.parameters.iter().filter(|it| code.words(it.qualifiers.clone()).any(|it| it == "out"));
        for parameter in outputs {
            if let (Some(body), [variable]) = (function.body, &parameter.variables[..])
                && let Some(zero) = zeros.of(parameter, variable)
            {
                edits.add_after(body, &format!("{} = {zero};", code.at(variable.name, 0)));
            }
        }
    }
}

impl Zeros<'_> {
    /// A block starts with a qualifier and a structure with `struct`, so their members are passed over with them.
    fn may_declare(&self, index: usize) -> bool {
        let word = self.code.at(index, 0);
        matches!([self.code.at(index, -2), self.code.at(index, -1)], [_, "" | ";" | "{" | "}" | ":"] | ["for", "("])
            && (["struct", "layout"].contains(&word)
                || words::is_qualifier(word)
                || is_numeric(word)
                || self.structures.contains_key(word))
    }

    /// Notes the zero of the structure that this defines, if it does.
    fn define(&mut self, declaration: &Declaration) {
        let (code, name) = (self.code, self.code.at(declaration.ty, 0));
        let is_named = code.at(declaration.ty, -1) == "struct";
        let Some(members) = declaration.members.clone().filter(|_| is_named) else { return };
        let mut parts = Vec::new();
        for member in code.declarations(members) {
            parts.extend(member.variables.iter().map(|variable| self.of(&member, variable)));
        }
        match parts.into_iter().collect::<Option<Vec<_>>>() {
            Some(parts) => self.structures.insert(name, format!("{name}({})", parts.join(", "))),
            None => self.structures.remove(name),
        };
    }

    fn of(&mut self, declaration: &Declaration, variable: &Variable) -> Option<String> {
        let ty = self.code.at(declaration.ty, 0);
        let brackets = variable.sizes.clone().chain(declaration.sizes.clone());
        let dimensions = brackets.filter(|&index| self.code.at(index, 0) == "[").count();
        let plain = is_numeric(ty).then(|| format!("{ty}(0)"));
        if dimensions == 0 && plain.is_some() {
            return plain;
        }
        let one = plain.as_ref().or(self.structures.get(ty))?.as_str();
        let count = self.integers.elements(declaration, variable).filter(|_| dimensions < 2)? as usize;
        self.bytes_left = self.bytes_left.checked_sub(count.checked_mul(one.len())?)?;
        Some(if dimensions == 0 { one.into() } else { format!("{ty}[]({})", vec![one; count].join(", ")) })
    }
}

fn is_numeric(word: &str) -> bool {
    const SIZES: [char; 3] = ['2', '3', '4'];
    let stem = word.strip_suffix(SIZES).unwrap_or_default();
    matches!(word, "float" | "int" | "uint" | "bool")
        || matches!(stem, "vec" | "ivec" | "uvec" | "bvec" | "mat" | "mat2x" | "mat3x" | "mat4x")
}
