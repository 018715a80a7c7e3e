//! Loads. A word at a fixed place comes in the uniform stream, and any other through a clamped read of the TMU.

use super::refuse;
use crate::LowerError;
use crate::operations::{Lowering, Terms};
use crate::term::Term;
use alloc::format;
use qpuc_abi::{DescriptorWord, Uniform};
use qpuc_ir::{MachineOp, MemoryAccess, Space, Type, Value, Vc4Op};

impl<'a> Lowering<'a> {
    pub(super) fn load_words(&self, memory: &MemoryAccess, args: &[Value], ty: Type) -> Result<Terms<'a>, LowerError> {
        match memory.space {
            _ if matches!(ty.bits, 8 | 16) => {
                return Err(refuse(format_args!("a load of {} bits", ty.bits), "the chip reads whole words"));
            }
            Space::Ubo | Space::Ssbo if !self.is_static(args[0]) => return Err(varying_descriptor()),
            Space::Global | Space::Shared => {
                let feature = format!("a load from {} memory", memory.space);
                return Err(refuse(feature, "Linux lets a shader read only the buffers that its uniforms name"));
            }
            _ => {}
        }
        let offset = self.term(args[memory.space.address_operands() - 1]).low();
        let word = |number: u32| match offset.constant() {
            Some(offset) => self.fixed_word(memory, args[0], memory.base.wrapping_add(offset as u32 + 4 * number)),
            None => self.indexed_word(memory, args[0], offset, 4 * number),
        };
        let component = |number: u32| match ty.bits {
            1 => word(number).ine(0),
            64 => Term::pair(word(2 * number), word(2 * number + 1)),
            _ => word(number),
        };
        Ok((0..ty.components.into()).map(component).collect())
    }

    fn fixed_word(&self, memory: &MemoryAccess, handle: Value, byte: u32) -> Term<'a> {
        match memory.space {
            Space::Ubo | Space::Ssbo => self.describe(handle, DescriptorWord::Contents(byte)),
            Space::Constant => {
                let bytes = self.shader.constant_data.get(byte as usize..).and_then(<[u8]>::first_chunk);
                self.code.word(bytes.map_or(0, |&bytes| u32::from_le_bytes(bytes)))
            }
            _ => self.uniform(Uniform::PushConstant(byte)),
        }
    }

    /// The clamp stops at 0, and the offset alone may be negative. So the address takes only as much of the base as
    /// leaves the sum positive for every access inside the buffer: what is less than the offset's alignment.
    fn indexed_word(&self, memory: &MemoryAccess, handle: Value, offset: Term<'a>, byte: u32) -> Term<'a> {
        let is_aligned = memory.base % memory.align_mul == memory.align_offset;
        let within = if is_aligned { memory.align_offset } else { 0 };
        let start = within + byte;
        let [last, address] = match memory.space {
            Space::Ubo | Space::Ssbo => [DescriptorWord::LastWord(start), DescriptorWord::Address(start)]
                .map(|word| self.describe(handle, word)),
            Space::Constant => {
                let last = (self.shader.constant_data.len() as u32).saturating_sub(4);
                let start = start.min(last);
                [self.code.word(last - start), self.uniform(Uniform::ConstantDataAddress(start))]
            }
            _ => [Uniform::LastPushConstant(start), Uniform::PushConstantAddress(start)].map(|word| self.uniform(word)),
        };
        self.code.machine(MachineOp::Vc4(Vc4Op::Read), &[offset + (memory.base - within), last, address])
    }
}

pub(super) fn varying_descriptor() -> LowerError {
    refuse("a descriptor index that is not constant", "Linux must know which buffer each lookup reads")
}
