//! Edits to the SPIR-V that glslang makes.

use crate::unit::MAIN_FILE;
use crate::upgrade::PREFIX;
use spirv::{Decoration, Op, StorageClass};
use std::collections::{BTreeMap, BTreeSet};

const HEADER_WORDS: usize = 5;

/// Each instruction's opcode, and all of its words.
pub fn instructions(module: &[u32]) -> impl Iterator<Item = (Op, &[u32])> {
    let mut rest = &module[HEADER_WORDS..];
    std::iter::from_fn(move || {
        let instruction;
        (instruction, rest) = rest.split_at(*rest.first()? as usize >> 16);
        Some((Op::from_u32(instruction[0] & 0xffff).unwrap_or(Op::Nop), instruction))
    })
}

/// Replaces each instruction for which `edit` gives an opcode and operands.
fn edit(module: &mut Vec<u32>, mut edit: impl FnMut(Op, &[u32]) -> Option<(Op, Vec<u32>)>) {
    let mut edited = module[..HEADER_WORDS].to_vec();
    for (op, words) in instructions(module) {
        match edit(op, &words[1..]) {
            Some((op, operands)) => {
                edited.extend([(operands.len() as u32 + 1) << 16 | op as u32].into_iter().chain(operands))
            }
            None => edited.extend(words),
        }
    }
    *module = edited;
}

pub fn string(words: &[u32]) -> String {
    let bytes: Vec<_> = words.iter().flat_map(|word| word.to_le_bytes()).take_while(|&byte| byte != 0).collect();
    String::from_utf8_lossy(&bytes).into_owned()
}

/// Gives renamed variables and members the names that their author gave them.
pub fn restore_names(module: &mut Vec<u32>) {
    edit(module, |op, operands| {
        let (target, name) = match op {
            Op::Name => operands.split_at(1),
            Op::MemberName => operands.split_at(2),
            _ => return None,
        };
        let padded = string(name).replace(PREFIX, "") + "\0\0\0\0";
        let name = padded.as_bytes().as_chunks().0.iter().map(|&word| u32::from_le_bytes(word));
        Some((op, target.iter().copied().chain(name).collect()))
    });
}

/// Leaves code from included files without a line, since a line is later taken to be one of the main file.
pub fn keep_main_file_lines(module: &mut Vec<u32>) {
    let names_main_file = |(op, words): &(Op, &[u32])| *op == Op::String && string(&words[2..]) == MAIN_FILE;
    let main_file: Vec<_> = instructions(module).filter(names_main_file).map(|(_, words)| words[1]).collect();
    edit(module, |op, operands| {
        (op == Op::Line && !main_file.contains(&operands[0])).then(|| (Op::NoLine, Vec::new()))
    });
}

/// The name by which other stages know each variable: its own, or its block's.
fn link_names(module: &[u32]) -> BTreeMap<u32, String> {
    let mut names: BTreeMap<u32, String> = BTreeMap::new();
    for (op, words) in instructions(module) {
        match (op, &words[1..]) {
            (Op::Name, &[id, ..]) => names.extend([(id, string(&words[2..]))]),
            (Op::TypeArray | Op::TypeRuntimeArray, &[id, inner, ..])
            | (Op::TypePointer, &[id, _, inner])
            | (Op::Variable, &[inner, id, ..]) => {
                let inherited = names.get(&inner).cloned();
                names.extend(inherited.map(|name| (id, name)));
            }
            _ => {}
        }
    }
    names
}

/// Binds the resources that glslang took for unused, as it does some that only a global's initialiser uses. Those
/// arrive with binding 0, and the rest with one more than theirs.
pub fn complete_bindings(modules: &mut [Vec<u32>]) {
    let is_binding = |op: Op, operands: &[u32]| op == Op::Decorate && operands[1] == Decoration::Binding as u32;
    let all = modules.iter().flat_map(|module| instructions(module));
    let first_free =
        all.filter(|&(op, words)| is_binding(op, &words[1..])).map(|(_, words)| words[3]).max().unwrap_or(0);
    let mut added: BTreeMap<Option<String>, u32> = BTreeMap::new();
    for module in modules {
        let names = link_names(module);
        edit(module, |op, operands| {
            is_binding(op, operands).then(|| {
                let (id, next) = (operands[0], first_free + added.len() as u32);
                let binding =
                    operands[2].checked_sub(1).unwrap_or_else(|| *added.entry(names.get(&id).cloned()).or_insert(next));
                (op, vec![id, operands[1], binding])
            })
        });
    }
}

/// What OpenGL numbers separately, in the order of the descriptor sets that keep them apart.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Namespace {
    UniformBlock,
    Texture,
    StorageBlock,
    Image,
}

/// The namespace of each resource variable.
fn namespaces(module: &[u32]) -> BTreeMap<u32, Namespace> {
    let (mut types, mut variables) = (BTreeMap::new(), BTreeMap::new());
    for (op, words) in instructions(module) {
        match (op, &words[1..]) {
            (Op::TypeImage, &[id, ..]) => types.extend([(id, Namespace::Image)]),
            (Op::TypeSampledImage, &[id, ..]) => types.extend([(id, Namespace::Texture)]),
            (Op::TypePointer, &[id, class, _]) if class == StorageClass::Uniform as u32 => {
                types.extend([(id, Namespace::UniformBlock)])
            }
            (Op::TypePointer, &[id, class, _]) if class == StorageClass::StorageBuffer as u32 => {
                types.extend([(id, Namespace::StorageBlock)])
            }
            (Op::TypeArray | Op::TypeRuntimeArray, &[id, inner, ..]) | (Op::TypePointer, &[id, _, inner]) => {
                types.extend(types.get(&inner).map(|&namespace| (id, namespace)));
            }
            (Op::Variable, &[pointer, id, ..]) => {
                variables.extend(types.get(&pointer).map(|&namespace| (id, namespace)))
            }
            _ => {}
        }
    }
    variables
}

/// If resources of different kinds share a binding number, as OpenGL allows, gives each kind a set of its own.
pub fn separate_namespaces(modules: &mut [Vec<u32>]) {
    let namespaces: Vec<_> = modules.iter().map(|module| namespaces(module)).collect();
    let mut users: BTreeMap<u32, BTreeSet<Namespace>> = BTreeMap::new();
    for (module, namespaces) in modules.iter().zip(&namespaces) {
        for (_, words) in
            instructions(module).filter(|(op, words)| *op == Op::Decorate && words[2] == Decoration::Binding as u32)
        {
            users.entry(words[3]).or_default().extend(namespaces.get(&words[1]));
        }
    }
    if users.values().all(|users| users.len() <= 1) {
        return;
    }
    for (module, namespaces) in modules.iter_mut().zip(&namespaces) {
        edit(module, |op, operands| match *operands {
            [id, set, _] if op == Op::Decorate && set == Decoration::DescriptorSet as u32 => {
                Some((op, vec![id, set, *namespaces.get(&id)? as u32]))
            }
            _ => None,
        });
    }
}
