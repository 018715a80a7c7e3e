//! The op table inverted, at compile time: from an opcode and a sub-opcode to the op and its modifiers.

use super::form::{OPCODE, SELECTOR_B};
use super::{Alu, AluOp, Op, Pack, Unpack, Version};

/// Of the ops that share a key, this gives the first. Its operands and destination are left for the caller.
pub(super) fn find(version: Version, alu: Alu, opcode: u8, sub_opcode: u8) -> Option<AluOp> {
    match TABLE.opcodes[version as usize][alu as usize][usize::from(opcode)] {
        Opcode::Whole(entry) => entry.expand(),
        Opcode::Split(row) => TABLE.rows[usize::from(row)][usize::from(sub_opcode)].expand(),
    }
}

const OPCODES: usize = 256;
/// Room for the opcodes that have sub-opcodes. The build fails if it is too little.
const SPLIT_OPCODES: usize = 24;

/// An entry for each sub-opcode.
type Row = [Entry; OPCODE as usize];

/// Most opcodes mean one thing whatever the operands, and rows for those would take 80 KB.
#[derive(Clone, Copy)]
enum Opcode {
    Whole(Entry),
    Split(u8),
}

struct Table {
    /// By version and ALU.
    opcodes: [[[Opcode; OPCODES]; 2]; 2],
    rows: [Row; SPLIT_OPCODES],
}

static TABLE: Table = {
    let all = [
        [invert(Version::V42, Alu::Add), invert(Version::V42, Alu::Mul)],
        [invert(Version::V71, Alu::Add), invert(Version::V71, Alu::Mul)],
    ];
    let mut opcodes = [[[Opcode::Split(0); OPCODES]; 2]; 2];
    let mut rows = [[Entry::UNDEFINED; OPCODE as usize]; SPLIT_OPCODES];
    let (mut index, mut split) = (0, 0);
    while index < 4 * OPCODES {
        let (version, alu, opcode) = (index / OPCODES / 2, index / OPCODES % 2, index % OPCODES);
        let row = &all[version][alu][opcode];
        opcodes[version][alu][opcode] = if is_uniform(row) {
            Opcode::Whole(row[0])
        } else {
            rows[split] = *row;
            split += 1;
            Opcode::Split(split as u8 - 1)
        };
        index += 1;
    }
    Table { opcodes, rows }
};

const fn is_uniform(mut row: &[Entry]) -> bool {
    while let [first, rest @ ..] = row {
        if matches!(rest, [second, ..] if first.0 != second.0) {
            return false;
        }
        row = rest;
    }
    true
}

/// An op and its modifiers, in 16 bits.
#[derive(Clone, Copy)]
struct Entry(u16);

impl Entry {
    const UNDEFINED: Self = Self(u16::MAX);
    /// A second operand takes only the first four unpacks.
    const SECOND_UNPACKS: usize = 4;

    const fn new(op: Op, pack: Pack, [a, b]: [Unpack; 2]) -> Self {
        Self((op as u16) << 8 | (pack as u16) << 6 | (b as u16) << 4 | a as u16)
    }

    fn expand(self) -> Option<AluOp> {
        let bits = usize::from(self.0);
        let op = *Op::ALL.get(bits >> 8)?;
        let unpacks = [Unpack::ALL[bits & 15], Unpack::ALL[bits >> 4 & 3]];
        Some(AluOp { op, pack: Pack::ALL[bits >> 6 & 3], unpacks, ..AluOp::NOP })
    }
}

const fn invert(version: Version, alu: Alu) -> [Row; OPCODES] {
    const MODIFIER_SETS: usize = Pack::ALL.len() * Unpack::ALL.len() * Entry::SECOND_UNPACKS;
    let mut entries = [[Entry::UNDEFINED; OPCODE as usize]; OPCODES];
    // Last to first, so that the first op to use a key keeps it.
    let mut remaining = Op::ALL.len() * MODIFIER_SETS;
    while remaining > 0 {
        remaining -= 1;
        let op = Op::ALL[remaining / MODIFIER_SETS];
        let Some(form) = op.form(version, alu) else { continue };
        let (pack, rest) = (Pack::ALL[remaining % Pack::ALL.len()], remaining % MODIFIER_SETS / Pack::ALL.len());
        let unpacks = [Unpack::ALL[rest / Entry::SECOND_UNPACKS], Unpack::ALL[rest % Entry::SECOND_UNPACKS]];
        if !form.allows(pack, unpacks) {
            continue;
        }
        // The bits of the sub-opcode that name operands take every value.
        let mut operand_values = match (op.operand_count(), version) {
            (2, _) => OPCODE,
            (1, Version::V42) => SELECTOR_B,
            _ => 1,
        };
        while operand_values > 0 {
            operand_values -= 1;
            let key = form.key(pack, unpacks) + operand_values;
            entries[(key / OPCODE) as usize][(key % OPCODE) as usize] = Entry::new(op, pack, unpacks);
        }
    }
    entries
}
