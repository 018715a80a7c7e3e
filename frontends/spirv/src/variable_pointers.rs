//! Pointers as values, for phis, selects, variables and casts.
//!
//! A device address is its 64 bits, and a pointer into shared memory is its offset. A pointer into a storage buffer is
//! three words: the id of the buffer's variable, the descriptor's index and the offset. An access through one tries
//! each buffer that the shader makes such a pointer into. Null is all zeros.

use crate::binary::{Id, Instruction};
use crate::code::store_whole;
use crate::error::Result;
use crate::image::Descriptor;
use crate::pointer::{Address, Base, Pointer, Referent};
use crate::translator::{Part, Run, Translator};
use crate::types::TypeId;
use alloc::vec::Vec;
use arrayvec::ArrayVec;
use qpuc_ir::{Access, AluOp, Emit, Op, Scalar, Space, Type, Value};
use spirv::{Op as S, StorageClass};

/// Added to an offset in shared memory, so that 0 is not null.
const SHARED_BIAS: u64 = 1 << 30;

/// The storage buffers that pointers have been made into.
pub struct PointedBuffers {
    pub variables: Vec<Id>,
    /// How many of them the first access tried.
    tried: Option<usize>,
}

impl PointedBuffers {
    pub fn new(variables: Vec<Id>) -> Self {
        Self { variables, tried: None }
    }

    pub fn missed_some(&self) -> bool {
        self.tried.is_some_and(|tried| tried < self.variables.len())
    }
}

impl<'m> Translator<'m> {
    pub fn pointer_as_value(&mut self, id: Id) -> Result<(TypeId, Run)> {
        let (words, ty) = (self.pointer_words(id)?, self.pointer_type(id)?);
        let held = |(scalar, count): (Scalar, u8)| (scalar.bits, usize::from(count));
        let fits = self.types[ty].leaf.map(held) == Some((self.code.width(words[0]), words.len()));
        require!(fits, "the pointer %{id} is not in the storage class that its type says");
        let start = self.parts.len();
        self.parts.extend(words.into_iter().map(Part::Value));
        Ok((ty, self.run_from(start)))
    }

    fn pointer_words(&mut self, id: Id) -> Result<ArrayVec<Value, 3>> {
        let address = match self.pointer(id)?.place {
            Referent::Memory(address) if !matches!(address.space, Space::Ubo | Space::Push) => address,
            _ => malformed!("the pointer %{id} cannot be a value, as it is not into a storage buffer or shared memory"),
        };
        let offset = self.whole_offset(address);
        Ok(match address.base {
            Base::Start => [self.code.with_constant(AluOp::Iadd, offset, SHARED_BIAS)].into_iter().collect(),
            Base::Device { high } => [self.code.alu(AluOp::Pack64, &[offset, high])].into_iter().collect(),
            Base::AnyBuffer { variable, index } => [variable, index, offset].into(),
            Base::Buffer { variable, descriptor } => {
                if !self.pointed_buffers.variables.contains(&variable) {
                    self.pointed_buffers.variables.push(variable);
                }
                [self.code.word(variable), descriptor.index.unwrap_or_else(|| self.code.word(0)), offset].into()
            }
        })
    }

    pub fn value_as_pointer(&mut self, id: Id) -> Result<Pointer> {
        let (pointer_type, _) = self.value(id)?;
        let (class, ty) = self.pointee(pointer_type).map_err(|_| self.not_a(id, "a pointer"))?;
        let (space, base, offset) = match class {
            StorageClass::PhysicalStorageBuffer => {
                let address = self.scalar(id)?;
                let high = self.code.alu(AluOp::High32, &[address]);
                (Space::Global, Base::Device { high }, self.code.alu(AluOp::Low32, &[address]))
            }
            StorageClass::Workgroup => {
                self.only_in(qpuc_ir::Stage::Compute)?;
                let biased = self.scalar(id)?;
                (Space::Shared, Base::Start, self.code.with_constant(AluOp::Isub, biased, SHARED_BIAS))
            }
            _ => {
                let [variable, index, offset] = self.array(id)?;
                (Space::Ssbo, Base::AnyBuffer { variable, index }, offset)
            }
        };
        let (dynamic, align) = (Some(offset), self.types[ty].align);
        let address = Address { dynamic, align, ..Address::new(space, base, Access::empty()) };
        Ok(Pointer { ty, place: Referent::Memory(address) })
    }

    /// Builds an access once for each buffer that `variable` may name, under a test that it does.
    pub fn in_each_buffer(
        &mut self,
        variable: Value,
        index: Value,
        ty: Type,
        build: &mut dyn FnMut(&mut Self, Base) -> Result<Value>,
    ) -> Result<Value> {
        let candidates = self.pointed_buffers.variables.clone();
        self.pointed_buffers.tried.get_or_insert(candidates.len());
        let result = (ty != Type::VOID).then(|| {
            let variable = self.code.temporary(ty);
            self.code.emit(Op::Var(variable), Type::B32, &[])
        });
        for candidate in candidates {
            self.charge(1)?;
            let descriptor = match self.pointer(candidate)?.place {
                Referent::Memory(Address { base: Base::Buffer { descriptor, .. }, .. }) => descriptor,
                Referent::Descriptor { descriptor, .. } => Descriptor { index: Some(index), ..descriptor },
                _ => malformed!("%{candidate} is defined twice"),
            };
            let is_it = self.code.with_constant(AluOp::Ieq, variable, candidate.into());
            let construct = self.code.open(Op::If, &[is_it]);
            let value = build(self, Base::Buffer { variable: candidate, descriptor })?;
            if let Some(result) = result {
                store_whole(&mut self.code, result, value);
            }
            self.code.close_lone_arm(construct);
        }
        Ok(result.map_or(variable, |result| self.code.emit(Op::LoadVar, ty, &[result])))
    }

    pub fn compare_pointers(&mut self, op: S, inst: Instruction<'m>) -> Result<()> {
        let (a, b) = self.lane_pair(inst, 2)?;
        let result = if op == S::PtrDiff {
            let (stride, width) = (self.pointer_stride(inst.word(2)?)?, self.result_leaf(inst)?.0.bits);
            let bytes = self.code.isub(a[a.len() - 1], b[b.len() - 1]);
            let elements = self.code.with_constant(AluOp::Idiv, bytes, stride.into());
            self.code.resize(AluOp::I2i, width, elements)
        } else {
            let same: Vec<_> = core::iter::zip(a, b).map(|(a, b)| self.code.ieq(a, b)).collect();
            let equal = self.code.reduce(AluOp::And, &same);
            if op == S::PtrEqual { equal } else { self.code.not(equal) }
        };
        self.define(inst, &[result])
    }
}
