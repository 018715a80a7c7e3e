//! RetroArch's `#pragma parameter NAME "Description" DEFAULT MINIMUM MAXIMUM STEP`.

use crate::module::{add_source_extensions, instructions, string};
use spirv::Op;
use std::collections::{BTreeMap, BTreeSet};

/// A uniform that the host lets its user adjust.
#[derive(Clone, Debug, PartialEq)]
pub struct Parameter {
    pub name: String,
    pub default: f32,
}

/// RetroArch reads these line by line, so one counts even inside a block comment or a branch that is not taken.
pub fn declared_parameters(text: &str) -> impl Iterator<Item = Parameter> {
    text.lines().filter_map(|line| {
        let rest = line.trim_start().strip_prefix("#pragma")?.trim_start().strip_prefix("parameter")?;
        let mut parts = rest.splitn(3, '"');
        let (name, numbers) = (parts.next()?.trim(), parts.nth(1)?);
        let default = numbers.split_whitespace().next()?.trim_end_matches(['f', ',']).parse().ok()?;
        Some(Parameter { name: name.into(), default })
    })
}

/// Makes each default the initial value of the loose `float` uniform of its name, unless the source gave it one.
pub fn declare_defaults(module: &mut Vec<u32>, parameters: &[Parameter]) {
    let (mut block, mut names, mut given) = (None, BTreeMap::new(), BTreeSet::new());
    let (mut float, mut loose) = (None, BTreeSet::new());
    for (op, words) in instructions(module) {
        match (op, &words[1..]) {
            (Op::SourceExtension, text) => {
                given.extend(
                    string(text).strip_prefix("QPUC_initial ").and_then(|it| it.split(' ').next()).map(String::from),
                );
            }
            (Op::Name, [id, name @ ..]) if string(name) == "gl_DefaultUniformBlock" => block = Some(*id),
            (Op::MemberName, [id, index, name @ ..]) if block == Some(*id) => _ = names.insert(*index, string(name)),
            (Op::TypeFloat, &[id, 32]) => float = Some(id),
            (Op::TypeStruct, [id, types @ ..]) if block == Some(*id) => {
                let floats = (0..).zip(types).filter(|&(_, &ty)| Some(ty) == float);
                loose.extend(floats.filter_map(|(index, _)| names.remove(&index)));
            }
            _ => {}
        }
    }
    let wanted = parameters.iter().filter(|Parameter { name, .. }| loose.contains(name) && given.insert(name.clone()));
    let lines = Vec::from_iter(wanted.map(|it| format!("QPUC_initial {} {:x}", it.name, it.default.to_bits())));
    add_source_extensions(module, &lines);
}
