//! Fits an instruction's reads and writes to the one read port and one write port of each file.

use super::word::SELECT_PORT_A;
use super::{Acc, AluInstruction, Dest, EncodeError, File, Input, Operand, Pack, Unpack, Write};

/// What the two read ports carry.
pub(super) struct Reads {
    ports: [Option<Operand>; 2],
    /// The unpack of port A, once an operand has fixed it.
    unpack_a: Option<Unpack>,
    unpack_r4: Option<Unpack>,
}

/// Stores `value`, unless a different one is there already.
fn agree<T: PartialEq + Copy>(slot: &mut Option<T>, value: T) -> bool {
    *slot.get_or_insert(value) == value
}

impl Reads {
    pub fn assign(instruction: &AluInstruction) -> Result<Self, EncodeError> {
        let rotation = instruction.rotation.map(|rotation| Operand::Imm(rotation.immediate()));
        let mut reads = Self { ports: [None, rotation], unpack_a: None, unpack_r4: None };
        for (&file, operand) in File::ALL.iter().zip(instruction.unselected) {
            operand.map_or(Ok(()), |operand| reads.claim(file, operand))?;
        }
        // Inputs that can come through either port wait until the others have theirs.
        let is_free = |&(operand, unpack): &(Operand, Unpack)| {
            matches!(operand, Operand::Input(input) if input.file().is_none()) && unpack == Unpack::None
        };
        for (operand, unpack) in instruction.sources().filter(|source| !is_free(source)) {
            reads.place(operand.file().unwrap_or(File::A), operand, unpack)?;
        }
        let preferred = if instruction.routing.input_in_b { File::B } else { File::A };
        for (operand, unpack) in instruction.sources().filter(is_free) {
            let is_idle = |file: &File| reads.ports[*file as usize].is_none();
            let idle = [preferred, preferred.other()].into_iter().find(is_idle);
            reads.place(reads.port_of(operand, unpack).or(idle).ok_or(EncodeError::TooManyReads)?, operand, unpack)?;
        }
        Ok(reads)
    }

    fn claim(&mut self, file: File, operand: Operand) -> Result<(), EncodeError> {
        if operand.file() == Some(file.other()) || matches!(operand, Operand::Acc(_)) {
            return Err(EncodeError::WrongPort(file));
        }
        if agree(&mut self.ports[file as usize], operand) { Ok(()) } else { Err(EncodeError::TwoReads(file)) }
    }

    fn place(&mut self, file: File, operand: Operand, unpack: Unpack) -> Result<(), EncodeError> {
        let is_accumulator = matches!(operand, Operand::Acc(_));
        if !is_accumulator {
            self.claim(file, operand)?;
        }
        let shared = match operand {
            Operand::Acc(Acc::R4) => &mut self.unpack_r4,
            _ if file == File::A && !is_accumulator => &mut self.unpack_a,
            _ if unpack == Unpack::None => return Ok(()),
            _ => return Err(EncodeError::UnpackSource),
        };
        if agree(shared, unpack) { Ok(()) } else { Err(EncodeError::TwoUnpacks) }
    }

    fn port_of(&self, operand: Operand, unpack: Unpack) -> Option<File> {
        if self.ports[0] == Some(operand) && self.unpack_a.is_none_or(|shared| shared == unpack) {
            Some(File::A)
        } else {
            (self.ports[1] == Some(operand)).then_some(File::B)
        }
    }

    pub fn selector(&self, operand: Operand, unpack: Unpack) -> u8 {
        match operand {
            Operand::Acc(acc) => acc as u8,
            _ => SELECT_PORT_A + u8::from(self.port_of(operand, unpack) == Some(File::B)),
        }
    }

    pub fn address(&self, file: File) -> u8 {
        self.ports[file as usize].unwrap_or(Input::Nothing.into()).address()
    }

    /// The instruction's one unpack, and the pack mode that it needs.
    pub fn unpack(&self) -> Result<(Unpack, Option<bool>), EncodeError> {
        match (self.unpack_a.unwrap_or_default(), self.unpack_r4.unwrap_or_default()) {
            (Unpack::None, Unpack::None) => Ok((Unpack::None, None)),
            (unpack, Unpack::None) => Ok((unpack, Some(false))),
            (Unpack::None, unpack) => Ok((unpack, Some(true))),
            _ => Err(EncodeError::TwoUnpacks),
        }
    }
}

/// What the two writes need of the word.
pub(super) struct Writes {
    pub addresses: [u8; 2],
    /// `None` if either way will do.
    pub add_writes_b: Option<bool>,
    pub pack: Pack,
}

impl Writes {
    pub fn assign([add, mul]: [Write; 2]) -> Result<Self, EncodeError> {
        let pack = match (add.pack, mul.pack) {
            (pack, _) if pack.is_unorm() => return Err(EncodeError::UnormOnAdd),
            (pack, Pack::None) | (Pack::None, pack) => pack,
            _ => return Err(EncodeError::TwoPacks),
        };
        let file = |write: Write| match write.dest.file() {
            file if write.pack == Pack::None || write.pack.is_unorm() => Ok(file),
            Some(File::B) => Err(EncodeError::PackDest),
            _ => Ok(Some(File::A)),
        };
        let add_file = match (file(add)?, file(mul)?) {
            (Some(add), Some(mul)) if add == mul => return Err(EncodeError::TwoWrites(add)),
            (add, mul) => add.or(mul.map(File::other)),
        };
        let address = |dest: Dest| dest.address().ok_or(EncodeError::WritesR4);
        let addresses = [address(add.dest)?, address(mul.dest)?];
        Ok(Self { addresses, add_writes_b: add_file.map(|file| file == File::B), pack })
    }

    /// `None` if either will do.
    pub fn pack_mode(&self) -> Option<bool> {
        (self.pack != Pack::None).then_some(self.pack.is_unorm())
    }
}
