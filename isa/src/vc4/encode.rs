//! Instructions to words.

use super::ports::{Reads, Writes};
use super::{Alu, AluInstruction, Branch, File, Instruction, LoadImm, Op, Routing, Signal, Write, word};

/// Why an instruction has no word.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub enum EncodeError {
    #[error("the {alu} ALU has no `{op}`")]
    NoSuchOp { op: Op, alu: Alu },
    #[error("file {0} has one read port, and two reads need it; a small immediate or rotation takes file b's")]
    TwoReads(File),
    #[error("an instruction has two read ports, and more reads need them")]
    TooManyReads,
    #[error("the port of file {0} cannot read that")]
    WrongPort(File),
    #[error("both ALUs need the write port of file {0}")]
    TwoWrites(File),
    #[error("r4 cannot be written")]
    WritesR4,
    #[error("only r4 and the file a read can be unpacked")]
    UnpackSource,
    #[error("an instruction has one unpack, which every use of its value shares")]
    TwoUnpacks,
    #[error("an instruction has one pack")]
    TwoPacks,
    #[error("only the mul ALU packs to unorm bytes")]
    UnormOnAdd,
    #[error("this pack works only on a write to file a")]
    PackDest,
    #[error("a unorm pack goes only with an unpack of r4, and a file a pack only with a file a unpack")]
    PackMode,
    #[error("a small immediate or rotation leaves no room for `{0}`")]
    SignalWithImmediate(Signal),
    #[error("a branch adds only a register of file a")]
    BranchRegister,
}

impl Instruction {
    pub fn encode(&self) -> Result<u64, EncodeError> {
        match self {
            Self::Alu(alu) => alu.encode(),
            Self::LoadImm(load) => load.encode(),
            Self::Branch(branch) => branch.encode(),
        }
    }
}

impl AluInstruction {
    /// Succeeds exactly if the ops, the signal and their modifiers fit one word. The checker has the other rules.
    pub fn encode(&self) -> Result<u64, EncodeError> {
        let reads = Reads::assign(self)?;
        let (unpack, unpack_mode) = reads.unpack()?;
        let signal = match (reads.has_immediate(), self.signal) {
            (false, signal) => signal as u8,
            (true, Signal::None) => word::SIGNAL_SMALL_IMM,
            (true, signal) => return Err(EncodeError::SignalWithImmediate(signal)),
        };
        let mut bits = word::SIGNAL.put(signal)
            | word::UNPACK.put(unpack as u8)
            | word::SETS_FLAGS.put(self.sets_flags)
            | word::RADDR[0].put(reads.address(File::A))
            | word::RADDR[1].put(self.rotation.map_or(reads.address(File::B), |rotation| rotation.code()))
            | encode_writes([self.add.write, self.mul.write], unpack_mode, self.routing)?;
        for alu in [Alu::Add, Alu::Mul] {
            let (op, [first, second]) = (self.op(alu).op, word::SELECTORS[alu as usize]);
            bits |= word::OPCODE[alu as usize].put(op.opcode(alu).ok_or(EncodeError::NoSuchOp { op, alu })?);
            bits |= first.put(reads.selectors[2 * alu as usize]) | second.put(reads.selectors[2 * alu as usize + 1]);
        }
        Ok(bits)
    }
}

impl LoadImm {
    pub fn encode(&self) -> Result<u64, EncodeError> {
        Ok(word::SIGNAL.put(word::SIGNAL_LOAD_IMM)
            | word::UNPACK.put(self.kind.code())
            | word::SETS_FLAGS.put(self.sets_flags)
            | encode_writes(self.writes, None, self.routing)?
            | u64::from(self.value))
    }
}

impl Branch {
    pub fn encode(&self) -> Result<u64, EncodeError> {
        if self.register.is_some_and(|reg| reg.file() != File::A) {
            return Err(EncodeError::BranchRegister);
        }
        Ok(word::SIGNAL.put(word::SIGNAL_BRANCH)
            | word::BRANCH_COND.put(self.cond.code())
            | word::BRANCH_RELATIVE.put(self.relative)
            | word::BRANCH_ADDS_REGISTER.put(self.register.is_some())
            | word::BRANCH_REGISTER.put(self.register.map_or(0, |reg| reg.index()))
            | encode_dests(&Writes::assign(self.links.map(Write::to))?, self.routing)
            | u64::from(self.offset as u32))
    }
}

#[inline]
fn encode_writes(writes: [Write; 2], unpack_mode: Option<bool>, routing: Routing) -> Result<u64, EncodeError> {
    let ports = Writes::assign(writes)?;
    if ports.pack_mode().zip(unpack_mode).is_some_and(|(pack, unpack)| pack != unpack) {
        return Err(EncodeError::PackMode);
    }
    Ok(word::PACK_MODE.put(ports.pack_mode().or(unpack_mode).unwrap_or(routing.pack_mode))
        | word::PACK.put(ports.pack.code())
        | word::COND[0].put(writes[0].cond as u8)
        | word::COND[1].put(writes[1].cond as u8)
        | encode_dests(&ports, routing))
}

fn encode_dests(ports: &Writes, routing: Routing) -> u64 {
    word::ADD_WRITES_B.put(ports.add_writes_b.unwrap_or(routing.add_writes_b))
        | word::WADDR[0].put(ports.addresses[0])
        | word::WADDR[1].put(ports.addresses[1])
}
