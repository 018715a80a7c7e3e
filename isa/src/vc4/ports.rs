//! Fits an instruction's reads and writes to the one read port and one write port of each file.

use super::word::SELECT_PORT_A;
use super::{Acc, AluInstruction, Dest, EncodeError, File, Input, Operand, Pack, Unpack, Write};
use arrayvec::ArrayVec;

/// A port's contents are a read address, or a small immediate's code with this bit.
const IMMEDIATE: u8 = 64;

/// What the two read ports carry.
pub(super) struct Reads {
    ports: [Option<u8>; 2],
    /// The unpack of port A, once an operand has fixed it.
    unpack_a: Option<Unpack>,
    unpack_r4: Option<Unpack>,
    /// For the add ALU's two operands, and then the mul ALU's.
    pub selectors: [u8; 4],
}

/// Stores `value`, unless a different one is there already.
fn agree<T: PartialEq + Copy>(slot: &mut Option<T>, value: T) -> bool {
    *slot.get_or_insert(value) == value
}

fn contents(operand: Operand) -> u8 {
    operand.address() | if matches!(operand, Operand::Imm(_)) { IMMEDIATE } else { 0 }
}

impl Reads {
    #[inline]
    pub fn assign(instruction: &AluInstruction) -> Result<Self, EncodeError> {
        let rotation = instruction.rotation.map(|rotation| contents(rotation.immediate().into()));
        let mut reads = Self { ports: [None, rotation], unpack_a: None, unpack_r4: None, selectors: [0; 4] };
        for file in [File::A, File::B] {
            match instruction.unselected[file as usize] {
                None => {}
                Some(operand) if operand.file() == Some(file.other()) || matches!(operand, Operand::Acc(_)) => {
                    return Err(EncodeError::WrongPort(file));
                }
                Some(operand) => reads.claim(file, contents(operand))?,
            }
        }
        // Inputs that can come through either port wait until the others have theirs.
        let mut waiting = ArrayVec::<(usize, u8), 4>::new();
        for (first, op) in [(0, &instruction.add), (2, &instruction.mul)] {
            for slot in 0..if op.is_nop() { 0 } else { 2 } {
                let (operand, unpack) = (op.operands[slot], op.unpacks[slot]);
                match (operand, operand.file()) {
                    (Operand::Acc(acc), _) => reads.selectors[first + slot] = reads.accumulator(acc, unpack)?,
                    (_, None) if unpack == Unpack::None => waiting.push((first + slot, contents(operand))),
                    (_, file) => {
                        reads.selectors[first + slot] =
                            reads.place(file.unwrap_or(File::A), contents(operand), unpack)?
                    }
                }
            }
        }
        let preferred = if instruction.routing.input_in_b { File::B } else { File::A };
        for &(position, input) in &waiting {
            let idle = || [preferred, preferred.other()].into_iter().find(|&file| reads.ports[file as usize].is_none());
            let file = reads.raw_port_of(input).or_else(idle).ok_or(EncodeError::TooManyReads)?;
            reads.selectors[position] = reads.place(file, input, Unpack::None)?;
        }
        Ok(reads)
    }

    fn claim(&mut self, file: File, contents: u8) -> Result<(), EncodeError> {
        if agree(&mut self.ports[file as usize], contents) { Ok(()) } else { Err(EncodeError::TwoReads(file)) }
    }

    /// Gives the selector.
    #[inline(always)]
    fn accumulator(&mut self, acc: Acc, unpack: Unpack) -> Result<u8, EncodeError> {
        match acc {
            Acc::R4 if !agree(&mut self.unpack_r4, unpack) => Err(EncodeError::TwoUnpacks),
            _ if acc != Acc::R4 && unpack != Unpack::None => Err(EncodeError::UnpackSource),
            _ => Ok(acc as u8),
        }
    }

    /// Gives the selector.
    #[inline(always)]
    fn place(&mut self, file: File, contents: u8, unpack: Unpack) -> Result<u8, EncodeError> {
        self.claim(file, contents)?;
        match file {
            File::A if !agree(&mut self.unpack_a, unpack) => Err(EncodeError::TwoUnpacks),
            File::B if unpack != Unpack::None => Err(EncodeError::UnpackSource),
            _ => Ok(SELECT_PORT_A + file as u8),
        }
    }

    /// The port that gives the input with no unpack already.
    fn raw_port_of(&self, input: u8) -> Option<File> {
        if self.ports[0] == Some(input) && self.unpack_a.unwrap_or_default() == Unpack::None {
            Some(File::A)
        } else {
            (self.ports[1] == Some(input)).then_some(File::B)
        }
    }

    pub fn address(&self, file: File) -> u8 {
        self.ports[file as usize].map_or(contents(Input::Nothing.into()), |contents| contents & !IMMEDIATE)
    }

    pub fn has_immediate(&self) -> bool {
        self.ports[File::B as usize] >= Some(IMMEDIATE)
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
    #[inline]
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
