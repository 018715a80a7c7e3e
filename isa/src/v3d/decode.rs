//! Words to instructions.

use super::form::Variant;
use super::inverse;
use super::ports::{Ports, descends};
use super::signal::SignalCode;
use super::word::{self, SELECT_PORT_A, branch};
use super::{
    Acc, Alu, AluInstruction, AluOp, Branch, BranchCond, CodeTarget, Dest, FlagUse, IgnoredLanes, Instruction, Op,
    Operand, Rf, Signals, SmallImm, UniformTarget, Version,
};

/// Why a word is not an instruction.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub enum DecodeError {
    #[error("the word is neither an ALU instruction nor a branch")]
    Kind,
    #[error("opcode {opcode} of the {alu} ALU is undefined with these operand fields")]
    Opcode { alu: Alu, opcode: u8 },
    #[error("signal code {0} is reserved")]
    Signal(u8),
    #[error("condition code {0} is undefined")]
    Cond(u8),
    #[error("small immediate code {0} is undefined")]
    Immediate(u8),
    #[error("the signal puts a small immediate in a field that is not an operand")]
    StrayImmediate,
    #[error("magic address {0} is reserved")]
    Address(u8),
    #[error("the branch has an undefined {0}")]
    Branch(&'static str),
}

impl Instruction {
    /// The instruction in `word`. Fields that have no effect on it are dropped, except for the read ports of 4.2.
    pub fn decode(word: u64, version: Version) -> Result<Self, DecodeError> {
        if Alu::Mul.fields().opcode.get(word) != 0 {
            decode_alu(word, version).map(Self::Alu)
        } else if branch::MARKER.byte(word) == branch::MARKER_VALUE {
            decode_branch(word).map(Self::Branch)
        } else {
            Err(DecodeError::Kind)
        }
    }
}

fn decode_alu(word: u64, version: Version) -> Result<AluInstruction, DecodeError> {
    let code = word::SIGNAL.byte(word);
    let SignalCode { signals, immediate } = SignalCode::decode(code, version).ok_or(DecodeError::Signal(code))?;
    let decoder = OpDecoder { word, version, immediate };
    let (add, mul) = (decoder.op(Alu::Add)?, decoder.op(Alu::Mul)?);
    let mut instruction = AluInstruction { add, mul, signals, ..AluInstruction::NOP };

    let cond = word::COND.byte(word);
    if signals.has_dest() {
        instruction.signal_dest = decode_dest(cond, version)?;
    } else {
        (instruction.add.flags, instruction.mul.flags) = FlagUse::decode_pair(cond).ok_or(DecodeError::Cond(cond))?;
    }
    if signals.contains(Signals::ROTATE) {
        instruction.rotation = decode_immediate(word::RADDR_B.byte(word))?;
    }

    let reads_immediate = instruction.sources().any(|operand| matches!(operand, Operand::Imm(_)));
    match version {
        Version::V42 => {
            let (a, b) = (word::RADDR_A.byte(word), word::RADDR_B.byte(word));
            let ports = Ports { a, b, b_is_immediate: reads_immediate };
            instruction.port_hint = (Ports::assign(&instruction) != Ok(ports)).then(|| ports.hint());
        }
        Version::V71 if immediate.is_some() && !reads_immediate => return Err(DecodeError::StrayImmediate),
        Version::V71 => {}
    }
    Ok(instruction)
}

fn decode_dest(field: u8, version: Version) -> Result<Dest, DecodeError> {
    Dest::from_field(field, version).ok_or(DecodeError::Address(field & !Dest::MAGIC_BIT))
}

fn decode_immediate(code: u8) -> Result<SmallImm, DecodeError> {
    SmallImm::from_code(code).ok_or(DecodeError::Immediate(code))
}

struct OpDecoder {
    word: u64,
    version: Version,
    /// The read field that holds an immediate.
    immediate: Option<u8>,
}

impl OpDecoder {
    fn op(&self, alu: Alu) -> Result<AluOp, DecodeError> {
        let Self { word, version, .. } = *self;
        let fields = alu.fields();
        let (operand_fields, sub_opcode) = match version {
            Version::V42 => {
                let selectors = fields.selectors.byte(word);
                ([selectors & 7, selectors >> 3], selectors)
            }
            Version::V71 => (fields.raddrs.map(|field| field.byte(word)), fields.raddrs[1].byte(word)),
        };
        let opcode = fields.opcode.byte(word);
        let undefined = DecodeError::Opcode { alu, opcode };
        let mut decoded = inverse::find(version, alu, opcode, sub_opcode).ok_or(undefined)?;
        for (slot, &field) in operand_fields.iter().enumerate().take(decoded.op.operand_count()) {
            decoded.operands[slot] = self.operand(alu, slot, field)?;
        }

        // The table names the first of the ops that share the key.
        let (magic, address) = (fields.magic.get(word) != 0, fields.waddr.byte(word));
        let key_of = |op: Op| op.form(version, alu).map(|form| (form.key(decoded.pack, decoded.unpacks), form.variant));
        let (shared_key, _) = key_of(decoded.op).ok_or(undefined)?;
        let applies = |variant| match variant {
            Variant::Only => true,
            Variant::Descending(descending) => descending == descends(version, &decoded, operand_fields),
            Variant::MagicBit(bit) => bit == magic,
            Variant::WriteAddress(wanted) => wanted == address,
        };
        let (op, variant) = Op::ALL[decoded.op as usize..]
            .iter()
            .find_map(|&op| {
                key_of(op)
                    .filter(|&(key, variant)| key == shared_key && applies(variant))
                    .map(|(_, variant)| (op, variant))
            })
            .ok_or(undefined)?;

        let dest = match variant {
            _ if !op.has_result() => Dest::Discard,
            Variant::MagicBit(_) => Dest::Rf(Rf::from_field(address)),
            _ => decode_dest(address | if magic { Dest::MAGIC_BIT } else { 0 }, version)?,
        };
        Ok(AluOp { op, dest, ..decoded })
    }

    fn operand(&self, alu: Alu, slot: usize, field: u8) -> Result<Operand, DecodeError> {
        let (read_field, address) = match (self.version, Acc::new(field)) {
            (Version::V42, Some(acc)) => return Ok(Operand::Acc(acc)),
            (Version::V42, None) if field == SELECT_PORT_A => (0, word::RADDR_A.byte(self.word)),
            (Version::V42, None) => (1, word::RADDR_B.byte(self.word)),
            (Version::V71, _) => (2 * alu as u8 + slot as u8, field),
        };
        if self.immediate == Some(read_field) {
            decode_immediate(address).map(Operand::Imm)
        } else {
            Ok(Operand::Rf(Rf::from_field(address)))
        }
    }
}

fn decode_branch(word: u64) -> Result<Branch, DecodeError> {
    if branch::ZERO.iter().any(|field| field.get(word) != 0) {
        return Err(DecodeError::Branch("bit set"));
    }
    let register = Rf::from_field(branch::REGISTER.byte(word));
    let offset = branch::OFFSET_HIGH.get(word) << 24 | branch::OFFSET_LOW.get(word) << 3;
    let cond = BranchCond::ALL.iter().find(|cond| cond.code() == branch::COND.byte(word));
    let ignored = IgnoredLanes::ALL.get(branch::IGNORED.get(word) as usize);
    let target = match branch::CODE_TARGET.byte(word) {
        branch::ABSOLUTE => CodeTarget::Absolute(offset),
        branch::RELATIVE => CodeTarget::Relative(offset as i32),
        branch::TO_LINK => CodeTarget::Link,
        _ => CodeTarget::Register(register),
    };
    let uniforms = match branch::UNIFORM_TARGET.byte(word) {
        _ if branch::MOVES_UNIFORMS.get(word) == 0 => None,
        branch::ABSOLUTE => Some(UniformTarget::Absolute),
        branch::RELATIVE => Some(UniformTarget::Relative),
        branch::TO_LINK => Some(UniformTarget::Link),
        branch::TO_REGISTER => Some(UniformTarget::Register(register)),
        _ => return Err(DecodeError::Branch("uniform target")),
    };
    Ok(Branch {
        cond: *cond.ok_or(DecodeError::Branch("condition"))?,
        ignored: *ignored.ok_or(DecodeError::Branch("set of ignored lanes"))?,
        target,
        uniforms,
        link: branch::LINK.get(word) != 0,
    })
}
