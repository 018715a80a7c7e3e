//! Atomics and barriers.

use crate::binary::{Id, Instruction};
use crate::error::Result;
use crate::memory::Action;
use crate::pointer::Referent;
use crate::translator::Translator;
use arrayvec::ArrayVec;
use qpuc_ir::{Access, AtomicOp, Barrier, Emit, Mode, Op, Stage, Type, Value};
use spirv::{MemorySemantics as Semantics, Op as S, Scope};

impl<'m> Translator<'m> {
    pub fn barrier(&mut self, op: S, inst: Instruction<'m>) -> Result<()> {
        let waits = op == S::ControlBarrier && self.constant_word(inst.word(0)?)? == Scope::Workgroup as u32;
        if waits {
            self.only_in(Stage::Compute)?;
        }
        self.code.effect(Op::Barrier(Barrier { workgroup: waits }), &[]);
        Ok(())
    }

    /// Keeps other accesses on their side of an atomic, if its semantics have this order.
    fn fence(&mut self, semantics: Id, order: Semantics) -> Result<()> {
        let ordered = order | Semantics::ACQUIRE_RELEASE | Semantics::SEQUENTIALLY_CONSISTENT;
        if Semantics::from_bits_retain(self.constant_word(semantics)?).intersects(ordered) {
            self.code.effect(Op::Barrier(Barrier { workgroup: false }), &[]);
        }
        Ok(())
    }

    pub fn atomic(&mut self, op: S, inst: Instruction<'m>) -> Result<()> {
        let first = if op == S::AtomicStore { 0 } else { 2 };
        let (mut pointer, semantics) = (self.pointer(inst.word(first)?)?, inst.word(first + 2)?);
        if !matches!(self.types[pointer.ty].leaf, Some((scalar, 1)) if scalar.bits == 32) {
            unsupported!("an atomic on anything but a 32-bit scalar");
        }
        self.fence(semantics, Semantics::RELEASE)?;
        if let (S::AtomicLoad | S::AtomicStore, Referent::Memory(address)) = (op, &mut pointer.place) {
            address.access |= Access::COHERENT | Access::VOLATILE;
            if op == S::AtomicStore {
                return self.store_id(pointer, inst.word(3)?);
            }
            let run = self.load(pointer)?;
            self.define_run(inst, run)?;
        } else {
            let (atomic, data) = self.atomic_operands(op, inst)?;
            let old = match pointer.place {
                Referent::Memory(address) => self.access(address, Type::B32, Action::Atomic(atomic, &data))?,
                Referent::Texel { image, coordinate, sample } => {
                    self.image_atomic(image, coordinate, sample, atomic, &data)?
                }
                Referent::Variable(link) if self.mode(link) == Mode::Shared => {
                    let args: ArrayVec<Value, 3> = [self.chain(link)].into_iter().chain(data).collect();
                    self.code.emit(Op::AtomicVar(atomic), Type::B32, &args)
                }
                _ => malformed!("its pointer is not into a buffer, an image or shared memory"),
            };
            if op != S::AtomicStore {
                self.define(inst, &[old])?;
            }
        }
        self.fence(semantics, Semantics::ACQUIRE)
    }

    fn atomic_operands(&mut self, op: S, inst: Instruction<'m>) -> Result<(AtomicOp, ArrayVec<Value, 2>)> {
        let (atomic, positions): (_, &[usize]) = match op {
            S::AtomicLoad => (AtomicOp::Or, &[]),
            S::AtomicIIncrement => (AtomicOp::Add, &[]),
            S::AtomicIDecrement => (AtomicOp::Sub, &[]),
            S::AtomicStore => (AtomicOp::Exchange, &[3]),
            S::AtomicExchange => (AtomicOp::Exchange, &[5]),
            S::AtomicIAdd => (AtomicOp::Add, &[5]),
            S::AtomicISub => (AtomicOp::Sub, &[5]),
            S::AtomicSMin => (AtomicOp::Imin, &[5]),
            S::AtomicUMin => (AtomicOp::Umin, &[5]),
            S::AtomicSMax => (AtomicOp::Imax, &[5]),
            S::AtomicUMax => (AtomicOp::Umax, &[5]),
            S::AtomicAnd => (AtomicOp::And, &[5]),
            S::AtomicOr => (AtomicOp::Or, &[5]),
            S::AtomicXor => (AtomicOp::Xor, &[5]),
            _ => (AtomicOp::CompareExchange, &[7, 6]),
        };
        let mut data = ArrayVec::new();
        for &position in positions {
            data.push(self.scalar_of(inst.word(position)?, 32)?);
        }
        if data.is_empty() {
            data.push(self.code.word((op != S::AtomicLoad).into()));
        }
        Ok((atomic, data))
    }
}
