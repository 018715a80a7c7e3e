//! A module's entry points and names, for tools that choose among them.

use crate::binary::{self, HEADER_WORDS, Instruction};
use crate::entry;
use alloc::{collections::BTreeMap, string::String, vec::Vec};
use qpuc_ir::Stage;
use spirv::{Op, StorageClass};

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

/// The names of the structures, their members, and the variables that are given from outside, whether used or not.
pub fn declared_names(bytes: &[u8]) -> Vec<String> {
    let words = binary::words(bytes).unwrap_or_default();
    let words = binary::native(&words).unwrap_or_default();
    let is_own = |class| {
        [StorageClass::Private, StorageClass::Output, StorageClass::Workgroup].map(|it| it as u32).contains(&class)
    };
    let (mut names, mut by_id, mut offset) = (Vec::new(), BTreeMap::new(), HEADER_WORDS);
    while let Some(inst) = Instruction::at(&words, offset).ok().filter(|inst| !inst.is(Op::Function)) {
        match (inst.op(), inst.operands) {
            (Some(Op::Name), &[id, ..]) => _ = by_id.insert(id, inst.text(1).decode()),
            (Some(Op::MemberName), _) => names.push(inst.text(2).decode()),
            (Some(Op::TypeStruct), [id, ..]) => names.extend(by_id.remove(id)),
            (Some(Op::Variable), &[_, id, class, ..]) if !is_own(class) => names.extend(by_id.remove(&id)),
            _ => {}
        }
        offset += inst.length();
    }
    names
}
