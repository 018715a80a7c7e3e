//! Loads and stores, a scalar or a vector at a time.

use crate::binary::{Id, Instruction};
use crate::code::{full_mask, store_whole};
use crate::error::Result;
use crate::limits;
use crate::pointer::{Address, BUFFER_ALIGNMENT, Base, Pointer, Referent};
use crate::translator::{Item, Part, Run, Translator};
use crate::types::Shape;
use arrayvec::ArrayVec;
use qpuc_ir::{Access, AluOp, Emit, MemoryAccess, Mode, Op, Space, Type, Value};

/// What is done at an address.
#[derive(Clone, Copy)]
pub enum Action<'a> {
    Load,
    Store(Value),
    Atomic(qpuc_ir::AtomicOp, &'a [Value]),
}

impl<'m> Translator<'m> {
    pub fn load_instruction(&mut self, inst: Instruction<'m>) -> Result<()> {
        let pointer = self.pointer(inst.word(2)?)?;
        if let Some(item) = self.loaded_textures(pointer) {
            return self.set(inst.word(1)?, item);
        }
        let product = if let Referent::Variable(link) = pointer.place { self.product_in(link) } else { None };
        let run = product.map_or_else(|| self.load(with_operands(pointer, inst.rest(3))), Ok)?;
        self.define_run(inst, run)
    }

    pub fn store_instruction(&mut self, inst: Instruction<'m>) -> Result<()> {
        let pointer = self.pointer(inst.word(0)?)?;
        self.store_id(with_operands(pointer, inst.rest(2)), inst.word(1)?)
    }

    pub fn copy_memory(&mut self, inst: Instruction<'m>) -> Result<()> {
        let (target, source) = (self.pointer(inst.word(0)?)?, self.pointer(inst.word(1)?)?);
        let operands = inst.rest(2);
        // A second set of memory operands is the source's. Three of the first set's flags have a word each.
        let first_length = operands.first().map_or(0, |flags| 1 + (flags & 0b1_1010).count_ones() as usize);
        let for_source = operands.get(first_length..).filter(|second| !second.is_empty()).unwrap_or(operands);
        let run = self.load(with_operands(source, for_source))?;
        self.store(with_operands(target, operands), run)
    }

    pub fn load(&mut self, pointer: Pointer) -> Result<Run> {
        self.check_size(pointer.ty, limits::SCALARS)?;
        let (start, length) = (self.parts.len(), self.types[pointer.ty].scalars);
        self.parts.resize(start + length as usize, Part::word(0));
        self.each_leaf(pointer, start, &mut |this, leaf, ty, start| {
            let value = match leaf.place {
                Referent::Variable(link) => {
                    let pointer = this.chain(link);
                    this.code.emit(Op::LoadVar, ty, &[pointer])
                }
                // A boolean takes a word, and is loaded alone.
                Referent::Memory(address) if ty.bits == 1 => {
                    let word = this.access(address, Type::B32, Action::Load)?;
                    this.code.with_constant(AluOp::Ine, word, 0)
                }
                Referent::Memory(address) => this.access(address, ty, Action::Load)?,
                Referent::System { builtin, component } => return this.load_system(builtin, component, ty, start),
                _ => malformed!("its pointer cannot be read"),
            };
            for (component, part) in (0..ty.components).zip(&mut this.parts[start..]) {
                *part = if ty.components == 1 { Part::Value(value) } else { Part::Component(value, component) };
            }
            Ok(())
        })?;
        Ok(Run { start: start as u32, length })
    }

    pub fn store_id(&mut self, pointer: Pointer, id: Id) -> Result<()> {
        if let Item::Texture(_) | Item::Textures(_) = self.item(id) {
            unsupported!("an image or sampler that is stored in a variable or chosen by a branch");
        }
        let (_, run) = self.value(id)?;
        self.store(pointer, run)
    }

    pub fn store(&mut self, pointer: Pointer, run: Run) -> Result<()> {
        let pointee = &self.types[pointer.ty];
        require!(pointee.scalars == run.length, "it stores {} scalars to the type %{}", run.length, pointee.id);
        if let Referent::Variable(link) = pointer.place {
            if !self.products.is_empty() {
                self.follow_products(link, run);
            }
            if !self.record_store(link, pointer.ty, run) {
                return self.charge(run.length as usize);
            }
        }
        self.each_leaf(pointer, run.start as usize, &mut |this, leaf, ty, start| {
            let mut value = this.vector(start, ty)?;
            match leaf.place {
                Referent::Variable(link) if this.mode(link) != Mode::Input => {
                    let pointer = this.chain(link);
                    store_whole(&mut this.code, pointer, value);
                }
                Referent::Memory(address) => {
                    if ty.bits == 1 {
                        let [one, zero] = [1, 0].map(|bits| this.code.word(bits));
                        value = this.code.select(value, one, zero);
                    }
                    this.access(address, Type::VOID, Action::Store(value))?;
                }
                _ => malformed!("its pointer cannot be written"),
            }
            Ok(())
        })
    }

    /// Visits each part that one instruction can move, with its place in a run that begins at `start`.
    fn each_leaf(
        &mut self,
        pointer: Pointer,
        start: usize,
        visit: &mut impl FnMut(&mut Self, Pointer, Type, usize) -> Result<()>,
    ) -> Result<()> {
        let info = &self.types[pointer.ty];
        if let Some((scalar, components)) = info.leaf {
            let is_scattered = |address: Address| address.matrix.row_major || scalar.bits == 1;
            match (info.shape, pointer.place) {
                (Shape::Vector { .. }, Referent::Memory(address)) if is_scattered(address) => {}
                _ => return visit(self, pointer, Type::vector(scalar.bits, components), start),
            }
        }
        for index in 0..self.types.length(pointer.ty) {
            let (_, first_scalar) = self.types.part(pointer.ty, index)?;
            let part = self.element(pointer, Part::word(index))?;
            self.charge(1)?;
            self.each_leaf(part, start + first_scalar as usize, visit)?;
        }
        Ok(())
    }

    pub fn access(&mut self, address: Address, ty: Type, action: Action<'_>) -> Result<Value> {
        let Address { space, access, align, constant, .. } = address;
        let is_writable = !matches!(space, Space::Ubo | Space::Push);
        require!(is_writable || matches!(action, Action::Load), "{space} memory cannot be written");
        // A backward step stays in the operand, so that `base` never wraps.
        let (base, offset) = match address.dynamic {
            _ if constant.leading_zeros() == 0 => (0, self.whole_offset(address)),
            Some(dynamic) => (constant, dynamic),
            None => (constant, self.code.word(0)),
        };
        let mut memory =
            MemoryAccess { access, base, align_offset: constant % align, ..MemoryAccess::new(space, align) };
        if access.intersects(Access::COHERENT | Access::VOLATILE) || !matches!(action, Action::Load) {
            memory.access.remove(Access::READ_ONLY);
        }
        let mut args = ArrayVec::<Value, 4>::new();
        if let Action::Store(value) = action {
            memory.write_mask = full_mask(self.code.ty(value).components);
            args.push(value);
        }
        match address.base {
            Base::Buffer { descriptor, .. } => args.push(self.handle(descriptor)),
            Base::AnyBuffer { variable, index } => {
                return self.in_each_buffer(variable, index, ty, &mut |this, base| {
                    this.access(Address { base, ..address }, ty, action)
                });
            }
            Base::Start | Base::Device { .. } => {}
        }
        args.push(offset);
        let op = match action {
            Action::Load => Op::Load(memory),
            Action::Store(_) => Op::Store(memory),
            Action::Atomic(atomic, data) => {
                args.extend(data.iter().copied());
                Op::Atomic(atomic, memory)
            }
        };
        Ok(self.code.emit(op, ty, &args))
    }

    pub fn whole_offset(&mut self, address: Address) -> Value {
        match (address.dynamic, address.constant) {
            (None, constant) => self.code.word(constant),
            (Some(dynamic), 0) => dynamic,
            (Some(dynamic), constant) => self.code.with_constant(AluOp::Iadd, dynamic, constant.into()),
        }
    }

    pub fn array_length(&mut self, inst: Instruction<'m>) -> Result<()> {
        let block = self.pointer(inst.word(2)?)?;
        let array = self.element(block, Part::word(inst.word(3)?))?;
        let (Referent::Memory(address), Shape::Array { stride: stride @ 1.., .. }) =
            (array.place, self.types[array.ty].shape)
        else {
            malformed!("the member is not an array in a buffer");
        };
        let size = self.buffer_size(address.base)?;
        let start = self.whole_offset(address);
        let end = self.code.alu(AluOp::Umax, &[size, start]);
        let bytes = self.code.isub(end, start);
        let length = self.code.with_constant(AluOp::Udiv, bytes, stride.into());
        self.define(inst, &[length])
    }

    fn buffer_size(&mut self, base: Base) -> Result<Value> {
        match base {
            Base::Buffer { descriptor, .. } => {
                let handle = self.handle(descriptor);
                Ok(self.code.emit(Op::BufferSize, Type::B32, &[handle]))
            }
            Base::AnyBuffer { variable, index } => {
                self.in_each_buffer(variable, index, Type::B32, &mut Self::buffer_size)
            }
            Base::Start | Base::Device { .. } => malformed!("its pointer is not into a buffer with a size"),
        }
    }
}

/// Applies an instruction's memory operands.
#[inline]
fn with_operands(mut pointer: Pointer, operands: &[u32]) -> Pointer {
    use spirv::MemoryAccess as Flags;
    let (Referent::Memory(address), [flags, rest @ ..]) = (&mut pointer.place, operands) else { return pointer };
    let flags = Flags::from_bits_retain(*flags);
    if flags.contains(Flags::VOLATILE) {
        address.access |= Access::VOLATILE;
    }
    if flags.intersects(Flags::MAKE_POINTER_AVAILABLE | Flags::MAKE_POINTER_VISIBLE) {
        address.access |= Access::COHERENT;
    }
    if let (true, [aligned, ..]) = (flags.contains(Flags::ALIGNED), rest) {
        // The promise is about the whole address, so the part that varies is as aligned as the constant part allows.
        let proven = 1 << (aligned | address.constant | BUFFER_ALIGNMENT).trailing_zeros();
        address.align = address.align.max(proven);
    }
    pointer
}
