//! A module's entry points, for tools that take each in turn.

use crate::binary::{self, HEADER_WORDS, Instruction};
use crate::entry;
use alloc::{string::String, vec::Vec};
use qpuc_ir::Stage;
use spirv::Op;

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
