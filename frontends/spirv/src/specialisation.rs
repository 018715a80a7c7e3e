//! The names and types of a module's specialisation constants, for tools that read their values from text.

use crate::binary::{self, HEADER_WORDS, Instruction};
use alloc::{collections::BTreeMap, string::String, vec::Vec};
use spirv::{Decoration, Op};

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct SpecConstant {
    /// Always there in SPIR-V. WGSL may have just a name.
    pub id: Option<u32>,
    /// Empty if the module has no names.
    pub name: String,
    pub is_float: bool,
    pub bits: u32,
}

/// Stops at anything malformed, which [`translate`](crate::translate) reports.
pub fn spec_constants(bytes: &[u8]) -> Vec<SpecConstant> {
    let words = binary::words(bytes).unwrap_or_default();
    let words = binary::native(&words).unwrap_or_default();
    let (mut ids, mut types, mut constants) = (BTreeMap::new(), BTreeMap::new(), Vec::new());
    let mut names = BTreeMap::new();
    let mut offset = HEADER_WORDS;
    while let Ok(inst) = Instruction::at(&words, offset) {
        match (inst.op(), inst.operands) {
            (Some(Op::Decorate), &[target, kind, id]) if kind == Decoration::SpecId as u32 => {
                ids.insert(target, id);
            }
            (Some(Op::Name), &[target, ..]) => {
                names.insert(target, inst.text(1));
            }
            (Some(Op::TypeBool), &[ty]) => {
                types.insert(ty, (false, 32));
            }
            (Some(Op::TypeInt | Op::TypeFloat), &[ty, bits, ..]) => {
                types.insert(ty, (inst.is(Op::TypeFloat), bits));
            }
            (
                Some(Op::SpecConstant | Op::SpecConstantOp | Op::SpecConstantTrue | Op::SpecConstantFalse),
                &[ty, result, ..],
            ) => {
                if let (Some(&id), Some(&(is_float, bits))) = (ids.get(&result), types.get(&ty)) {
                    let name = names.get(&result).copied().unwrap_or_default().decode();
                    constants.push(SpecConstant { id: Some(id), name, is_float, bits });
                }
            }
            (Some(Op::Function), _) => break,
            _ => {}
        }
        offset += inst.length();
    }
    constants
}
