//! Words to instructions. Bits that mean nothing, such as the operand selectors of a `nop`, are dropped.

use super::{
    Acc, Alu, AluInstruction, AluOp, Branch, BranchCond, Cond, Dest, File, Input, Instruction, LoadImm, LoadKind, Op,
    Operand, Pack, Reg, Rotation, Routing, Signal, SmallImm, Unpack, Write, word,
};
use crate::field::Field;

/// Why a word is no instruction.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub enum DecodeError {
    #[error("the {alu} ALU has no opcode {opcode}")]
    Opcode { alu: Alu, opcode: u8 },
    #[error("read address {address} of file {file} is reserved")]
    ReadAddress { file: File, address: u8 },
    #[error("the mul ALU has no pack {0}")]
    Pack(u8),
    #[error("a load immediate has no kind {0}")]
    LoadKind(u8),
    #[error("a branch has no condition {0}")]
    BranchCond(u8),
}

impl Instruction {
    pub fn decode(bits: u64) -> Result<Self, DecodeError> {
        let mut instruction = match word::SIGNAL.byte(bits) {
            word::SIGNAL_LOAD_IMM => Self::LoadImm(load_imm(bits)?),
            word::SIGNAL_BRANCH => Self::Branch(branch(bits)?),
            _ => Self::Alu(alu_instruction(bits)?),
        };
        let differences = instruction.encode().map_or(0, |by_default| by_default ^ bits);
        let differs = |field: Field| field.get(differences) != 0;
        let add_writes_b = differs(word::ADD_WRITES_B);
        let pack_mode = differs(word::PACK_MODE);
        match &mut instruction {
            Self::Alu(alu) => alu.routing = Routing { add_writes_b, pack_mode, input_in_b: differs(word::RADDR[0]) },
            Self::LoadImm(load) => load.routing = Routing { add_writes_b, pack_mode, ..Routing::DEFAULT },
            Self::Branch(branch) => branch.routing = Routing { add_writes_b, ..Routing::DEFAULT },
        }
        Ok(instruction)
    }
}

fn dests(bits: u64) -> [Dest; 2] {
    let add_file = File::ALL[word::ADD_WRITES_B.get(bits) as usize];
    [Dest::at(add_file, word::WADDR[0].byte(bits)), Dest::at(add_file.other(), word::WADDR[1].byte(bits))]
}

fn writes(bits: u64) -> Result<[Write; 2], DecodeError> {
    let (code, unorm) = (word::PACK.byte(bits), word::PACK_MODE.get(bits) != 0);
    let pack = Pack::from_code(code, unorm).ok_or(DecodeError::Pack(code))?;
    let packed = if unorm { Alu::Mul as usize } else { word::ADD_WRITES_B.get(bits) as usize };
    let dests = dests(bits);
    Ok([0, 1].map(|alu| Write {
        dest: dests[alu],
        cond: Cond::ALL[word::COND[alu].get(bits) as usize],
        pack: if alu == packed { pack } else { Pack::None },
    }))
}

fn alu_instruction(bits: u64) -> Result<AluInstruction, DecodeError> {
    let signal = Signal::ALL.get(word::SIGNAL.get(bits) as usize).copied();
    let read = |file: File| {
        let address = word::RADDR[file as usize].byte(bits);
        match (file, signal) {
            (File::B, None) => Ok(Operand::Imm(SmallImm::from_code(address))),
            _ => Operand::at(file, address).ok_or(DecodeError::ReadAddress { file, address }),
        }
    };
    let ports = [read(File::A)?, read(File::B)?];
    let [add, mul] = writes(bits)?;
    let mut instruction = AluInstruction {
        add: alu_op(bits, Alu::Add, add, ports)?,
        mul: alu_op(bits, Alu::Mul, mul, ports)?,
        signal: signal.unwrap_or_default(),
        sets_flags: word::SETS_FLAGS.get(bits) != 0,
        rotation: Rotation::from_code(word::RADDR[1].byte(bits)).filter(|_| signal.is_none()),
        ..AluInstruction::NOP
    };
    instruction.unselected = ports.map(|port| {
        let is_rotation = instruction.rotation.is_some() && matches!(port, Operand::Imm(_));
        let is_selected = instruction.sources().any(|(operand, _)| operand == port);
        (port != Input::Nothing.into() && !is_rotation && !is_selected).then_some(port)
    });
    Ok(instruction)
}

fn alu_op(bits: u64, alu: Alu, write: Write, ports: [Operand; 2]) -> Result<AluOp, DecodeError> {
    let opcode = word::OPCODE[alu as usize].byte(bits);
    let op = Op::from_opcode(alu, opcode).ok_or(DecodeError::Opcode { alu, opcode })?;
    if op == Op::Nop {
        let cond = if write.dest == Dest::Discard { Cond::Never } else { write.cond };
        return Ok(AluOp { write: Write { cond, ..write }, ..AluOp::NOP });
    }
    let selectors = word::SELECTORS[alu as usize].map(|field| field.byte(bits));
    let unpacked = if word::PACK_MODE.get(bits) != 0 { Acc::R4 as u8 } else { word::SELECT_PORT_A };
    let unpack = Unpack::ALL[word::UNPACK.get(bits) as usize];
    let operands = selectors.map(|selector| match selector.checked_sub(word::SELECT_PORT_A) {
        Some(port) => ports[usize::from(port)],
        None => Operand::Acc(Acc::ALL[usize::from(selector)]),
    });
    let unpacks = selectors.map(|selector| if selector == unpacked { unpack } else { Unpack::None });
    Ok(AluOp { op, write, operands, unpacks })
}

fn load_imm(bits: u64) -> Result<LoadImm, DecodeError> {
    let code = word::UNPACK.byte(bits);
    Ok(LoadImm {
        kind: *LoadKind::ALL.iter().find(|kind| kind.code() == code).ok_or(DecodeError::LoadKind(code))?,
        value: bits as u32,
        writes: writes(bits)?,
        sets_flags: word::SETS_FLAGS.get(bits) != 0,
        routing: Routing::DEFAULT,
    })
}

fn branch(bits: u64) -> Result<Branch, DecodeError> {
    let code = word::BRANCH_COND.byte(bits);
    let adds_register = word::BRANCH_ADDS_REGISTER.get(bits) != 0;
    Ok(Branch {
        cond: *BranchCond::ALL.iter().find(|cond| cond.code() == code).ok_or(DecodeError::BranchCond(code))?,
        relative: word::BRANCH_RELATIVE.get(bits) != 0,
        offset: bits as i32,
        register: Reg::new(File::A, word::BRANCH_REGISTER.byte(bits)).filter(|_| adds_register),
        links: dests(bits),
        routing: Routing::DEFAULT,
    })
}
