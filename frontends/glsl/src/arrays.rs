//! Gives each unsized uniform or varying array the largest size that any unit implies.
//!
//! glslang would lay out what follows such an array before it knows the size, and keep the first unit's. But it can
//! say what one unit implies, so each is first compiled alone, and the sizes are then written into the text.

use crate::Stage;
use crate::code::Code;
use crate::ffi::{self, Rules, Shader};
use crate::module::{instructions, string};
use crate::rewrite::PREFIX;
use crate::token::is_word;
use crate::unit::Text;
use spirv::{Op, StorageClass};
use std::collections::{BTreeMap, BTreeSet};

/// Whether it is a uniform, and its name. That of a block's member is `Block.member`.
type Name = (bool, String);

/// A pair of empty brackets.
struct Unsized {
    /// The byte between them.
    place: usize,
    /// In `float[] a, b;` there are several.
    names: Vec<Name>,
}

pub fn size(texts: &mut [Text<'_>], rules: Rules) {
    let found = Vec::from_iter(texts.iter().map(|text| find_unsized(&text.code, text.unit.stage, rules)));
    if found.iter().all(Vec::is_empty) {
        return;
    }
    let mut sizes = BTreeMap::<Name, Option<u32>>::new();
    // A unit that fails here is left for the real compile to report.
    for (name, size) in texts.iter().filter_map(|text| implied_sizes(text, rules)).flatten() {
        let largest = sizes.entry(name).or_insert(size);
        *largest = largest.zip(size).map(|(largest, size)| largest.max(size));
    }
    for (text, arrays) in texts.iter_mut().zip(found) {
        let size = |Unsized { place, names }| {
            Some((place, names.iter().filter_map(|name| *sizes.get(name)?).max()?.to_string()))
        };
        text.code = Code::new(&text.code).with(arrays.into_iter().filter_map(size).collect());
    }
}

fn find_unsized(text: &str, stage: Stage, rules: Rules) -> Vec<Unsized> {
    let code = Code::new(text);
    let (mut found, mut sized) = (Vec::new(), BTreeSet::new());
    let (mut is_uniform, mut block, mut depth) = (None, None, 0usize);
    for (index, token) in code.tokens.iter().enumerate().filter(|&(index, _)| code.enclosing[index].is_none()) {
        match (token.text, depth) {
            ("uniform", 0) => is_uniform = Some(true),
            // Other stages' arrays have an element for each vertex.
            ("in", 0) if stage == Stage::Fragment => is_uniform = Some(false),
            ("out", 0) if matches!(stage, Stage::Vertex | Stage::Geometry) => is_uniform = Some(false),
            (";" | "=", 0) => is_uniform = None,
            ("{", _) => (block, depth) = (Some(code.at(index, -1)), depth + 1),
            ("}", _) => (block, depth) = (None, depth.saturating_sub(1)),
            ("[", _) if is_word(code.at(index, -1)) => {
                // Vulkan leaves the number of descriptors to the application.
                let is_uniform = is_uniform.filter(|&is_uniform| !(is_uniform && depth == 0 && rules == Rules::Vulkan));
                let Some(is_uniform) = is_uniform else { continue };
                let name = |word: &str| (is_uniform, block.map_or(word.into(), |block| format!("{block}.{word}")));
                let names = match is_word(code.at(code.closing[index], 1)) {
                    true => names_after(&code, code.closing[index]).map(name).collect(),
                    false => vec![name(code.at(index, -1))],
                };
                match code.at(index, 1) {
                    "]" => found.push(Unsized { place: token.start + 1, names }),
                    _ => sized.extend(names),
                }
            }
            _ => {}
        }
    }
    // An array that is declared again with a size has that one, and a built-in array's is glslang's affair.
    found.retain(|array| array.names.iter().all(|name| !sized.contains(name) && !name.1.starts_with("gl_")));
    found
}

/// The words of a list such as `a, b` that follows this token.
fn names_after<'a>(code: &Code<'a>, index: usize) -> impl Iterator<Item = &'a str> {
    let places = std::iter::successors(Some(index + 1), |&name| (code.at(name, 1) == ",").then_some(name + 2));
    places.map(|name| code.at(name, 0))
}

/// The length of each of the unit's uniform and varying arrays, unless it is known only when the shader runs.
fn implied_sizes(text: &Text<'_>, rules: Rules) -> Option<Vec<(Name, Option<u32>)>> {
    // With an empty `main` it needs no other unit's functions.
    let (code, stage) = (Code::new(&text.code), text.unit.stage);
    let renamed = code.with(code.uses("main").map(|index| (code.tokens[index].start, PREFIX.into())).collect());
    let shader = Shader::parse(stage, rules, &(renamed + "\nvoid main() {}\n")).ok()?;
    let module = ffi::link(&[shader], &[stage], rules, None).ok()?.pop()?;

    let (mut names, mut constants, mut lengths) = (BTreeMap::new(), BTreeMap::new(), BTreeMap::new());
    let (mut inner, mut members, mut sizes) = (BTreeMap::new(), BTreeMap::new(), Vec::new());
    for (op, words) in instructions(&module) {
        match (op, &words[1..]) {
            (Op::Name, &[id, ..]) => _ = names.insert((id, None), string(&words[2..])),
            (Op::MemberName, &[id, member, ..]) => _ = names.insert((id, Some(member)), string(&words[3..])),
            (Op::Constant, &[_, id, value]) => _ = constants.insert(id, value),
            (Op::TypeArray | Op::TypeRuntimeArray, &[id, element, ref length @ ..]) => {
                lengths.insert(id, length.first().and_then(|length| constants.get(length)).copied());
                inner.insert(id, element);
            }
            (Op::TypePointer, &[id, _, pointee]) => _ = inner.insert(id, pointee),
            (Op::TypeStruct, &[id, ..]) => _ = members.insert(id, &words[2..]),
            (Op::Variable, &[pointer, id, class, ..]) => {
                let is_uniform = match StorageClass::from_u32(class)? {
                    StorageClass::Uniform | StorageClass::UniformConstant | StorageClass::PushConstant => true,
                    StorageClass::Input if stage == Stage::Fragment => false,
                    StorageClass::Output => false,
                    _ => continue,
                };
                let name = |id, member| names.get(&(id, member)).cloned().unwrap_or_default();
                let ty = *inner.get(&pointer)?;
                sizes.extend(lengths.get(&ty).map(|&length| ((is_uniform, name(id, None)), length)));
                let block = std::iter::successors(Some(ty), |ty| inner.get(ty).copied()).last()?;
                for (member, ty) in (0..).zip(members.get(&block).copied().unwrap_or_default()) {
                    let whole = format!("{}.{}", name(block, None), name(block, Some(member)));
                    let name = whole.trim_start_matches("gl_DefaultUniformBlock.");
                    sizes.extend(lengths.get(ty).map(|&length| ((is_uniform, name.into()), length)));
                }
            }
            _ => {}
        }
    }
    Some(sizes)
}
