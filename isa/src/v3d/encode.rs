//! Instructions to words.

use super::form::{OPCODE, Variant};
use super::ports::{Ports, Reads};
use super::signal::SignalCode;
use super::word::{self, branch};
use super::{
    Alu, AluInstruction, AluOp, Branch, CodeTarget, Dest, FlagUse, Instruction, Op, Operand, Signals, UniformTarget,
    Version,
};

/// Why an instruction has no word.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub enum EncodeError {
    #[error("the {alu} ALU of {version} has no `{op}`")]
    NoSuchOp { op: Op, alu: Alu, version: Version },
    #[error("`{op}` on the {alu} ALU of {version} does not take these modifiers")]
    Modifiers { op: Op, alu: Alu, version: Version },
    #[error("{0} has no such destination")]
    NoSuchDest(Version),
    #[error("{0} has no accumulators")]
    NoAccumulators(Version),
    #[error("`{0}` can write only the register file")]
    NeedsRegister(Op),
    #[error("`{0}` has no result to write")]
    NoResult(Op),
    #[error("none of the signals takes a destination")]
    UnusedSignalDest,
    #[error("{0} has no code for these signals together")]
    Signals(Version),
    #[error("{0} has no code for these signals with a small immediate")]
    SignalsWithImmediate(Version),
    #[error("a signal with a destination leaves no room for conditions or flag writes")]
    FlagsWithSignalDest,
    #[error("no code holds this pair of conditions and flag writes")]
    FlagPair,
    #[error("an instruction reads at most two registers, or one and a small immediate or rotation")]
    TooManyReads,
    #[error("at most one operand is a small immediate")]
    TooManyImmediates,
    #[error("a branch's offset or address must be a multiple of 8")]
    MisalignedTarget,
    #[error("a branch names one register, for both its code and its uniforms")]
    TwoBranchRegisters,
}

impl Instruction {
    /// The word for this instruction. The operands of `fadd`, `faddnf`, `fmin` and `fmax` are exchanged if their
    /// order would spell the twin op. With two identical operands no order spells `fmax` or `faddnf`, so the word
    /// is the `fmin` or `fadd` of the same value.
    pub fn encode(&self, version: Version) -> Result<u64, EncodeError> {
        match self {
            Self::Alu(alu) => alu.encode(version),
            Self::Branch(branch) => branch.encode(),
        }
    }
}

impl AluInstruction {
    /// See [`Instruction::encode`].
    pub fn encode(&self, version: Version) -> Result<u64, EncodeError> {
        let reads = match version {
            Version::V42 => Reads::Shared(Ports::assign(self)?),
            Version::V71 => Reads::PerOperand,
        };
        let mut add = self.add;
        if !reads.order_selects_op(&add) {
            add.operands.reverse();
            add.unpacks.reverse();
        }
        let ops = encode_op(&add, Alu::Add, reads)? | encode_op(&self.mul, Alu::Mul, reads)?;
        let (ports, immediate) = match reads {
            Reads::Shared(ports) => {
                (word::RADDR_A.put(ports.a) | word::RADDR_B.put(ports.b), ports.b_is_immediate.then_some(1))
            }
            Reads::PerOperand => (0, immediate_field(&add, &self.mul)?),
        };
        let signal = SignalCode { signals: self.signals, immediate }.encode(version).ok_or_else(|| {
            if self.signals.is_encodable(version, false) {
                EncodeError::SignalsWithImmediate(version)
            } else {
                EncodeError::Signals(version)
            }
        })?;
        Ok(ops | ports | word::SIGNAL.put(signal) | word::COND.put(self.cond_field(version)?))
    }

    fn cond_field(&self, version: Version) -> Result<u8, EncodeError> {
        if !self.signals.intersects(Signals::WITH_DEST) {
            if self.signal_dest != Dest::Discard {
                return Err(EncodeError::UnusedSignalDest);
            }
            match (self.add.flags, self.mul.flags) {
                (FlagUse::None, FlagUse::None) => Ok(0),
                (add, mul) => FlagUse::encode_pair(add, mul).ok_or(EncodeError::FlagPair),
            }
        } else if !matches!((self.add.flags, self.mul.flags), (FlagUse::None, FlagUse::None)) {
            Err(EncodeError::FlagsWithSignalDest)
        } else {
            dest_field(self.signal_dest, version)
        }
    }
}

#[inline(always)]
fn dest_field(dest: Dest, version: Version) -> Result<u8, EncodeError> {
    match dest {
        Dest::Rf(register) => Ok(register.index()),
        Dest::Discard => Ok(const { Dest::Discard.field() }),
        _ if dest.exists_on(version) => Ok(dest.field()),
        _ => Err(EncodeError::NoSuchDest(version)),
    }
}

/// On 7.1, which of the four read addresses holds an immediate.
fn immediate_field(add: &AluOp, mul: &AluOp) -> Result<Option<u8>, EncodeError> {
    let mut found = None;
    for (field, operand) in (0..).zip(add.sources()).chain((2..).zip(mul.sources())) {
        match operand {
            Operand::Acc(_) => return Err(EncodeError::NoAccumulators(Version::V71)),
            Operand::Imm(_) if found.replace(field).is_some() => return Err(EncodeError::TooManyImmediates),
            _ => {}
        }
    }
    Ok(found)
}

#[inline(always)]
fn encode_op(alu_op: &AluOp, alu: Alu, reads: Reads) -> Result<u64, EncodeError> {
    let (op, version, fields) = (alu_op.op, reads.version(), alu.fields());
    let form = op.form(version, alu).ok_or(EncodeError::NoSuchOp { op, alu, version })?;
    if !form.allows(alu_op.pack, alu_op.unpacks) {
        return Err(EncodeError::Modifiers { op, alu, version });
    }
    let dest = match (form.variant, alu_op.dest) {
        (_, dest) if !op.has_result() && dest != Dest::Discard => return Err(EncodeError::NoResult(op)),
        (Variant::WriteAddress(address), _) => address,
        (Variant::MagicBit(magic), Dest::Rf(rf)) => rf.index() | if magic { Dest::MAGIC_BIT } else { 0 },
        (Variant::MagicBit(_), _) => return Err(EncodeError::NeedsRegister(op)),
        (_, dest) => dest_field(dest, version)?,
    };

    let key = form.key(alu_op.pack, alu_op.unpacks);
    let sub_opcode = (key % OPCODE) as u8;
    let [a, b] = [0, 1].map(|slot| alu_op.sources().get(slot).map_or(0, |&operand| reads.field(operand)));
    let operands = match version {
        Version::V42 => fields.selectors.put(sub_opcode | b << 3 | a),
        Version::V71 => fields.raddrs[0].put(a) | fields.raddrs[1].put(sub_opcode | b),
    };
    Ok(fields.opcode.put(key / OPCODE) | operands | fields.waddr.put(dest) | fields.magic.put(dest >= Dest::MAGIC_BIT))
}

impl Branch {
    /// The word for this branch, which is the same on both versions.
    pub fn encode(&self) -> Result<u64, EncodeError> {
        let (code_kind, offset, code_register) = match self.target {
            CodeTarget::Absolute(address) => (branch::ABSOLUTE, address, None),
            CodeTarget::Relative(offset) => (branch::RELATIVE, offset as u32, None),
            CodeTarget::Link => (branch::TO_LINK, 0, None),
            CodeTarget::Register(rf) => (branch::TO_REGISTER, 0, Some(rf)),
        };
        let (uniform_kind, uniform_register) = match self.uniforms {
            None | Some(UniformTarget::Absolute) => (branch::ABSOLUTE, None),
            Some(UniformTarget::Relative) => (branch::RELATIVE, None),
            Some(UniformTarget::Link) => (branch::TO_LINK, None),
            Some(UniformTarget::Register(rf)) => (branch::TO_REGISTER, Some(rf)),
        };
        if offset % Instruction::BYTES as u32 != 0 {
            return Err(EncodeError::MisalignedTarget);
        }
        if code_register.zip(uniform_register).is_some_and(|(code, uniforms)| code != uniforms) {
            return Err(EncodeError::TwoBranchRegisters);
        }
        Ok(branch::MARKER.put(branch::MARKER_VALUE)
            | branch::OFFSET_LOW.put(offset >> 3)
            | branch::OFFSET_HIGH.put(offset >> 24)
            | branch::COND.put(self.cond.code())
            | branch::LINK.put(self.link)
            | branch::IGNORED.put(self.ignored as u8)
            | branch::MOVES_UNIFORMS.put(self.uniforms.is_some())
            | branch::UNIFORM_TARGET.put(uniform_kind)
            | branch::CODE_TARGET.put(code_kind)
            | branch::REGISTER.put(code_register.or(uniform_register).map_or(0, |rf| rf.index())))
    }
}
