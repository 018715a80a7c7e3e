//! A module's entry points and names, for tools that choose among them.

use crate::binary::{self, HEADER_WORDS, Id, Instruction};
use crate::entry;
use alloc::collections::{BTreeMap, BTreeSet};
use alloc::{string::String, vec::Vec};
use qpuc_ir::Stage;
use spirv::{Decoration, Op, StorageClass};

/// Those of the stages that can be translated. Stops at anything malformed, which [`translate`](crate::translate) reports.
pub fn entry_points(bytes: &[u8]) -> Vec<(String, Stage)> {
    let words = binary::words(bytes).unwrap_or_default();
    let words = binary::native(&words).unwrap_or_default();
    let (mut entries, mut offset) = (Vec::new(), HEADER_WORDS);
    while let Some(inst) = Instruction::at(&words, offset).ok().filter(|inst| !inst.is(Op::Function)) {
        if inst.is(Op::EntryPoint) {
            entries.extend(entry::stage(inst).ok().map(|stage| (inst.text(2).decode(), stage)));
        }
        offset += inst.length();
    }
    entries
}

/// What a module takes from outside, whether it uses it or not.
#[derive(Default)]
pub struct Declarations {
    /// Of those variables, and of all structures' members.
    pub names: Vec<String>,
    pub blocks: Vec<Block>,
}

/// A buffer, or the push constants.
pub struct Block {
    /// Its instance's and its type's, as far as it has them.
    pub names: Vec<String>,
    /// Its set and number, unless it is the push constants.
    pub binding: Option<(u32, u32)>,
    /// The members that no function mentions.
    pub unread: Vec<String>,
}

/// Stops at anything malformed.
pub fn declarations(bytes: &[u8]) -> Declarations {
    let words = binary::words(bytes).unwrap_or_default();
    let words = binary::native(&words).unwrap_or_default();
    let (mut index, mut offset) = (Index::default(), HEADER_WORDS);
    while let Ok(inst) = Instruction::at(&words, offset) {
        index.add(inst);
        offset += inst.length();
    }
    let mut all = Declarations::default();
    all.names.extend(index.members.values().cloned());
    for &(id, ty, class) in &index.variables {
        match class {
            StorageClass::Input | StorageClass::UniformConstant => all.names.extend(index.names.get(&id).cloned()),
            StorageClass::PushConstant => all.blocks.push(index.block(id, ty, None)),
            StorageClass::Uniform | StorageClass::StorageBuffer => {
                let number = |decoration| index.numbers.get(&(id, decoration as u32)).copied().unwrap_or(0);
                let binding = (number(Decoration::DescriptorSet), number(Decoration::Binding));
                all.blocks.push(index.block(id, ty, Some(binding)));
            }
            _ => {}
        }
    }
    all
}

#[derive(Default)]
struct Index {
    names: BTreeMap<Id, String>,
    members: BTreeMap<(Id, u32), String>,
    /// The operands of decorations.
    numbers: BTreeMap<(Id, u32), u32>,
    constants: BTreeMap<Id, u32>,
    /// What each pointer or array leads to in the end, and whether an array is on the way.
    elements: BTreeMap<Id, (Id, bool)>,
    /// With their types.
    variables: Vec<(Id, Id, StorageClass)>,
    /// Pointers, each with the member that is taken through it or with `None` for any.
    uses: BTreeSet<(Id, Option<u32>)>,
}

impl Index {
    fn add(&mut self, inst: Instruction<'_>) {
        let Some(op) = inst.op() else { return };
        match (op, inst.operands) {
            (Op::Name, &[id, ..]) if !inst.text(1).is("") => _ = self.names.insert(id, inst.text(1).decode()),
            (Op::MemberName, &[id, member, ..]) => _ = self.members.insert((id, member), inst.text(2).decode()),
            (Op::Decorate, &[id, decoration, number]) => _ = self.numbers.insert((id, decoration), number),
            (Op::Constant, &[_, id, value]) => _ = self.constants.insert(id, value),
            (Op::TypePointer, &[id, _, ty]) => _ = self.elements.insert(id, self.element(ty)),
            (Op::TypeArray | Op::TypeRuntimeArray, &[id, ty, ..]) => {
                self.elements.insert(id, (self.element(ty).0, true));
            }
            (Op::Variable, &[ty, id, class, ..]) => {
                self.variables.extend(StorageClass::from_u32(class).map(|class| (id, ty, class)));
            }
            (Op::AccessChain | Op::InBoundsAccessChain, &[_, _, base, first, ..]) => {
                self.uses.insert((base, self.constants.get(&first).copied()));
            }
            (Op::Load | Op::CopyObject | Op::CopyMemory | Op::FunctionCall, operands) => {
                self.uses.extend(operands.iter().map(|&id| (id, None)));
            }
            _ => {}
        }
    }

    fn element(&self, ty: Id) -> (Id, bool) {
        self.elements.get(&ty).copied().unwrap_or((ty, false))
    }

    fn block(&self, id: Id, ty: Id, binding: Option<(u32, u32)>) -> Block {
        let (ty, is_array) = self.element(ty);
        let is_read = |member| is_array || self.uses.contains(&(id, None)) || self.uses.contains(&(id, Some(member)));
        let unread = self.members.range((ty, 0)..=(ty, u32::MAX)).filter(|&(&(_, member), _)| !is_read(member));
        Block {
            names: [id, ty].iter().filter_map(|id| self.names.get(id).cloned()).collect(),
            binding,
            unread: unread.map(|(_, name)| name.clone()).collect(),
        }
    }
}
