//! The sets and bindings of resources.

use crate::module::{edit, instructions, string};
use crate::rewrite::COUNTER_BLOCK;
use spirv::{Decoration, Op, StorageClass};
use std::collections::{BTreeMap, BTreeSet};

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
pub fn complete(modules: &mut [Vec<u32>]) {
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
    Counters,
}

#[derive(Clone, Copy)]
struct Resource {
    namespace: Namespace,
    is_array: bool,
    is_used: bool,
    set: u32,
    binding: u32,
}

/// By variable.
fn resources(module: &[u32]) -> BTreeMap<u32, Resource> {
    let (mut types, mut arrays, mut numbers) = (BTreeMap::new(), BTreeSet::new(), BTreeMap::new());
    let mut resources = BTreeMap::new();
    for (op, words) in instructions(module) {
        let mut used: &[u32] = &[];
        match (op, &words[1..]) {
            (Op::Name, &[id, ..]) if string(&words[2..]).starts_with(COUNTER_BLOCK) => {
                types.insert(id, Namespace::Counters);
            }
            (Op::Decorate, &[id, decoration, number]) => _ = numbers.insert((id, decoration), number),
            (Op::TypeImage, &[id, _, _, _, _, _, 2, ..]) => _ = types.insert(id, Namespace::Image),
            (Op::TypeImage | Op::TypeSampledImage | Op::TypeSampler, &[id, ..]) => {
                types.insert(id, Namespace::Texture);
            }
            (Op::TypeArray | Op::TypeRuntimeArray, &[id, inner, ..]) => {
                types.extend(types.get(&inner).map(|&namespace| (id, namespace)));
                arrays.insert(id);
            }
            (Op::TypePointer, &[id, class, inner]) => {
                let namespace = match StorageClass::from_u32(class) {
                    Some(StorageClass::Uniform) => Some(Namespace::UniformBlock),
                    Some(StorageClass::StorageBuffer) => types.get(&inner).copied().or(Some(Namespace::StorageBlock)),
                    _ => types.get(&inner).copied(),
                };
                types.extend(namespace.map(|namespace| (id, namespace)));
                arrays.extend(arrays.contains(&inner).then_some(id));
            }
            (Op::Variable, &[pointer, id, ..]) => {
                let number = |decoration| numbers.get(&(id, decoration as u32)).copied();
                if let (Some(&namespace), Some(binding)) = (types.get(&pointer), number(Decoration::Binding)) {
                    let (set, is_array) = (number(Decoration::DescriptorSet).unwrap_or(0), arrays.contains(&pointer));
                    resources.insert(id, Resource { namespace, is_array, is_used: false, set, binding });
                }
            }
            (Op::Load | Op::AccessChain | Op::ArrayLength | Op::ImageTexelPointer, _) => used = &words[3..4],
            (Op::FunctionCall, _) => used = &words[4..],
            _ => {}
        }
        for &id in used {
            resources.entry(id).and_modify(|resource| resource.is_used = true);
        }
    }
    resources
}

/// Which resources of different kinds count as sharing a binding.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Among {
    Declared,
    /// Vulkan asks only that what the code uses suits the descriptor.
    Used,
    /// Leaves out arrays too, in which each of Vulkan's mutable descriptors may be of another kind.
    UsedAlone,
}

/// A set and a binding that resources of different kinds share. Views of one buffer, or a texture and its sampler, are
/// of one kind.
pub fn shared(modules: &[Vec<u32>], among: Among) -> Option<(u32, u32)> {
    let counts = |it: &Resource| among == Among::Declared || it.is_used && (among == Among::Used || !it.is_array);
    let mut kinds = BTreeMap::new();
    let mut all = modules.iter().flat_map(|module| resources(module).into_values()).filter(counts);
    let second = all.find(|it| *kinds.entry((it.set, it.binding)).or_insert(it.namespace) != it.namespace)?;
    Some((second.set, second.binding))
}

/// Gives each kind of resource a set of its own.
pub fn separate(module: &mut Vec<u32>) {
    let resources = resources(module);
    edit(module, |op, operands| match *operands {
        [id, set, _] if op == Op::Decorate && set == Decoration::DescriptorSet as u32 => {
            Some((op, vec![id, set, resources.get(&id)?.namespace as u32]))
        }
        _ => None,
    });
}
