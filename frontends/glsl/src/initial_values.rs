//! Tells `qpuc-spirv` the initial values of uniforms, which Vulkan's SPIR-V has no words for.

use crate::module::{add_source_extensions, instructions, string};
use crate::rewrite::HOLDER;
use spirv::Op;
use std::collections::BTreeMap;

/// So that no instruction is too long.
const WORDS_PER_LINE: usize = 1024;

/// Gives every module the values that any has, since all have the same block. Fails with the name of a uniform that has
/// two.
pub fn declare(modules: &mut [Vec<u32>]) -> Result<(), String> {
    let mut values = BTreeMap::new();
    for (name, words) in modules.iter().flat_map(|module| held_values(module)) {
        if *values.entry(name.clone()).or_insert_with(|| words.clone()) != words {
            return Err(name);
        }
    }
    let lines = Vec::from_iter(values.iter().flat_map(|(name, words)| {
        let hexadecimal = |words: &[u32]| String::from_iter(words.iter().map(|word| format!(" {word:x}")));
        words.chunks(WORDS_PER_LINE).map(move |words| format!("QPUC_initial {name}{}", hexadecimal(words)))
    }));
    modules.iter_mut().for_each(|module| add_source_extensions(module, &lines));
    Ok(())
}

/// Each uniform's name, and the scalars of the constant that its holder is given.
fn held_values(module: &[u32]) -> Vec<(String, Vec<u32>)> {
    let (mut holders, mut constants, mut values) = (BTreeMap::new(), BTreeMap::new(), Vec::new());
    for (op, words) in instructions(module) {
        match (op, &words[1..]) {
            (Op::Name, &[id, ..]) => {
                holders.extend(string(&words[2..]).strip_prefix(HOLDER).map(|name| (id, name.to_owned())));
            }
            (Op::Constant | Op::ConstantTrue | Op::ConstantFalse | Op::ConstantComposite, &[_, id, ref rest @ ..]) => {
                constants.insert(id, (op, rest));
            }
            (Op::Store, &[variable, constant, ..]) | (Op::Variable, &[_, variable, _, constant]) => {
                let Some(name) = holders.get(&variable) else { continue };
                let (mut scalars, mut pending) = (Vec::new(), vec![constant]);
                while let Some(&(op, operands)) = pending.pop().and_then(|id| constants.get(&id)) {
                    match op {
                        Op::ConstantComposite => pending.extend(operands.iter().rev()),
                        Op::Constant => scalars.extend(operands),
                        _ => scalars.push(u32::from(op == Op::ConstantTrue)),
                    }
                }
                values.push((name.clone(), scalars));
            }
            _ => {}
        }
    }
    values
}
