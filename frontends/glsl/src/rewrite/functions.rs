//! Functions and calls that a later version would refuse, or take for others.

use super::PREFIX;
use crate::code::Code;
use crate::declaration::Function;
use crate::edits::Edits;
use crate::version::Version;
use std::collections::{BTreeMap, BTreeSet};

/// The forms of the built-in functions that shaders define again: a result, parameters, and the functions that have
/// them. `T` is a float or a vector, and `M` a square matrix.
const FORMS: [(&str, &str, &str); 15] = [
    (
        "T",
        "T",
        "abs acos acosh asin asinh atan atanh ceil cos cosh degrees exp exp2 floor fract inversesqrt log log2 normalize \
        radians round roundEven sign sin sinh sqrt tan tanh trunc",
    ),
    ("T", "T T", "atan max min mod pow reflect step"),
    ("T", "T float", "max min mod"),
    ("T", "float T", "step"),
    ("T", "T T T", "clamp faceforward mix smoothstep"),
    ("T", "T T float", "mix refract"),
    ("T", "T float float", "clamp"),
    ("T", "float float T", "smoothstep"),
    ("float", "T", "length"),
    ("float", "T T", "distance dot"),
    ("vec3", "vec3 vec3", "cross"),
    ("M", "M", "inverse transpose"),
    ("M", "M M", "matrixCompMult"),
    ("M", "T T", "outerProduct"),
    ("float", "M", "determinant"),
];
const TYPES: [(&str, &str); 4] = [("float", ""), ("vec2", "mat2"), ("vec3", "mat3"), ("vec4", "mat4")];
/// The functions that took only floats until desktop 1.30, and how many.
const ONCE_FLOAT_ONLY: [(&str, usize); 6] = [("abs", 1), ("sign", 1), ("min", 2), ("max", 2), ("clamp", 3), ("mix", 3)];

/// A built-in function's results, by its parameters.
fn forms(name: &str) -> BTreeMap<Vec<&'static str>, &'static str> {
    let rows = FORMS.iter().filter(|(.., names)| names.split(' ').any(|listed| listed == name));
    let all = rows.flat_map(|&(result, parameters, _)| {
        TYPES.into_iter().filter_map(move |(vector, matrix)| {
            let ty = |given| match given {
                "T" => Some(vector),
                "M" => Some(matrix).filter(|matrix| !matrix.is_empty()),
                other => Some(other),
            };
            Some((parameters.split(' ').map(ty).collect::<Option<_>>()?, ty(result)?))
        })
    });
    all.collect()
}

fn parameter_types<'a>(code: &Code<'a>, function: &Function) -> Vec<&'a str> {
    let types = function.parameters.iter().map(|parameter| match code.at(parameter.ty, 0) {
        _ if parameter.tokens.clone().any(|index| code.at(index, 0) == "[") => "array",
        square @ ("mat2x2" | "mat3x3" | "mat4x4") => &square[..4],
        other => other,
    });
    types.collect()
}

/// Renames a function of the shader's that has the name and parameters of a built-in one, from its first declaration on.
/// The other built-in forms stay within reach, through functions of the new name that call them.
pub fn rename_redefined(edits: &mut Edits<'_>, version: Version<'_>) {
    let code = edits.code;
    let mut declared = BTreeMap::<&str, (usize, BTreeSet<Vec<&str>>)>::new();
    for function in code.functions() {
        let (_, own) = declared.entry(code.at(function.name, 0)).or_insert((function.name, BTreeSet::new()));
        own.insert(parameter_types(code, &function));
    }
    let mut forwarders = String::new();
    for (name, (first, own)) in declared {
        let forms = forms(name);
        let clashes = |parameters: &Vec<&str>| match ONCE_FLOAT_ONLY.iter().find(|row| row.0 == name) {
            // Later versions have integer forms too, which the forwarders would hide.
            Some(&(_, count)) => version.as_desktop() < 130 && parameters.len() == count,
            None => forms.contains_key(parameters),
        };
        if !own.iter().any(clashes) || version.is_es() && version.number >= 300 {
            continue;
        }
        for call in
            code.uses(name).filter(|&index| index >= first && code.at(index, 1) == "(" && code.at(index, -1) != ".")
        {
            edits.add_before(call, PREFIX);
        }
        for (types, result) in forms.iter().filter(|(types, _)| !own.contains(*types)) {
            let arguments = &["a", "b", "c"][..types.len()];
            let parameters = Vec::from_iter(types.iter().zip(arguments).map(|(ty, name)| format!("{ty} {name}")));
            let (parameters, arguments) = (parameters.join(", "), arguments.join(", "));
            forwarders += &format!("{result} {PREFIX}{name}({parameters}) {{ return {name}({arguments}); }}");
        }
    }
    edits.add_before(0, &forwarders);
}

/// Makes `abs(n)` into `abs(1.0 * (n))`, which converts an integer of any shape and is still a constant if `n` is.
pub fn choose_float_forms(edits: &mut Edits<'_>, version: Version<'_>) {
    let code = edits.code;
    let has_integer_forms = |line: &str| line.starts_with("#extension GL_EXT_gpu_shader4") && !line.contains("disable");
    if version.as_desktop() >= 130 || code.text.lines().any(has_integer_forms) {
        return;
    }
    // `mix` takes integers only with a boolean.
    for (name, count) in ONCE_FLOAT_ONLY.into_iter().filter(|&(name, _)| name != "mix") {
        for call in code.uses(name).filter(|&index| code.at(index, 1) == "(" && !code.declares(index)) {
            let arguments = code.list(call + 1);
            if arguments.len() == count {
                edits.add_after(call + 1, "1.0 * (");
                edits.add_before(arguments[0].end, ")");
            }
        }
    }
}

/// The noise functions give zero, as in most drivers and, from 4.40, the standard.
pub fn define_noise(edits: &mut Edits<'_>, version: Version<'_>) {
    let code = edits.code;
    for (name, (result, _)) in ["noise1", "noise2", "noise3", "noise4"].into_iter().zip(TYPES) {
        let is_called = code.uses(name).any(|index| code.at(index, 1) == "(");
        if is_called && !version.is_es() && !code.uses(name).any(|index| code.declares(index)) {
            code.uses(name).for_each(|index| edits.add_before(index, PREFIX));
            let forms = TYPES.map(|(ty, _)| format!("{result} {PREFIX}{name}({ty} a) {{ return {result}(0); }}"));
            edits.add_before(0, &forms.concat());
        }
    }
}

/// Until 1.30 a function's body is a scope of its own, so that a local may hide a parameter.
pub fn nest_bodies(edits: &mut Edits<'_>, version: Version<'_>) {
    let code = edits.code;
    for body in code.functions().filter(|_| version.as_desktop() < 130).filter_map(|function| function.body) {
        edits.add_after(body, "{");
        edits.add_after(code.closing[body], "}");
    }
}
