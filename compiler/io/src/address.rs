//! `lower_buffers`: pointers into uniform and storage buffers, in a chosen address format.
//!
//! A front end gives each pointer as a descriptor and an offset. The other formats take each buffer's place from a
//! table in the push constants, so they suit a launcher that has addresses but no descriptors.

use crate::{IoError, gather};
use alloc::{format, vec::Vec};
use arrayvec::ArrayVec;
use cranelift_entity::SecondaryMap;
use qpuc_ir::{
    Access, AluOp, Emit, Field, Inst, Kind, MemoryAccess, Op, Resource, ResourceId, ResourceKind, Rewriter, Scalar,
    Shader, Space, Step, Type, Value, rewrite,
};

/// A table entry is four words: the address, low word first, then the size in bytes, then 0.
const ENTRY_BYTES: u32 = 16;
const SIZE_WORD: u32 = 2;

/// What every buffer's address is a multiple of.
const BUFFER_ALIGN: u32 = 16;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum AddressFormat {
    /// An offset into one storage buffer that holds all the others, at the first free binding of set 0.
    Offset32,
    /// A descriptor and an offset, which needs no table.
    IndexOffset,
    Global32,
    Global64,
    /// A 64-bit base, a size and an offset. Past the size, loads and atomics give 0 and nothing is written.
    BoundedGlobal,
}

impl AddressFormat {
    /// The words of a pointer to nothing. Offset 0 is a real place, so formats that end in one use all ones.
    pub fn null(self) -> &'static [u32] {
        match self {
            Self::Offset32 => &[u32::MAX],
            Self::IndexOffset => &[u32::MAX; 2],
            Self::Global32 => &[0],
            Self::Global64 => &[0; 2],
            Self::BoundedGlobal => &[0; 4],
        }
    }

    /// The table's entry for a buffer with this address and size, or for none: the null pointer, with a size of 0.
    pub fn entry(self, buffer: Option<(u64, u32)>) -> [u32; 4] {
        match buffer {
            Some((address, size)) => [address as u32, (address >> 32) as u32, size, 0],
            None => core::array::from_fn(|word| self.null().get(word).copied().unwrap_or(0)),
        }
    }
}

/// Rewrites every access to a buffer. The table follows the other push constants, with a field for each binding.
pub fn lower_buffers(shader: &mut Shader, format: AddressFormat) -> Result<bool, IoError> {
    let is_access = |op: &Op| *op == Op::BufferSize || matches!(op.space(), Some(Space::Ubo | Space::Ssbo));
    if format == AddressFormat::IndexOffset {
        return Ok(false);
    }
    if shader.routines.values().any(|routine| routine.any(is_access)) {
        return Err(IoError::NotInlined { name: "a buffer".into() });
    }
    if !shader.main.any(is_access) {
        return Ok(false);
    }
    let entries = declare_table(shader)?;
    let heap = (format == AddressFormat::Offset32).then(|| declare_heap(shader));
    let lowering = Lowering { format, entries, heap };
    Ok(rewrite(&mut shader.main, |rewriter, inst, args| match inst.op {
        Op::BufferSize => Step::Replace(lowering.entry_word(rewriter, args[0], SIZE_WORD)),
        Op::Load(memory) | Op::Store(memory) | Op::Atomic(_, memory) if is_access(&inst.op) => {
            lowering.access(rewriter, inst, memory, args)
        }
        _ => Step::Keep,
    }))
}

/// Gives the offset of each buffer binding's first entry.
fn declare_table(shader: &mut Shader) -> Result<SecondaryMap<ResourceId, u32>, IoError> {
    let mut end = shader.push_constants.iter().map(field_end).max().unwrap_or(0).next_multiple_of(ENTRY_BYTES.into());
    let mut entries = SecondaryMap::new();
    for (id, resource) in &shader.resources {
        if !matches!(resource.kind, ResourceKind::UniformBuffer | ResourceKind::StorageBuffer) {
            continue;
        }
        let offset = u32::try_from(end).ok().filter(|_| resource.count != 0);
        entries[id] = offset.ok_or_else(|| IoError::NoTableEntry { name: resource.name.clone() })?;
        end += u64::from(resource.count) * u64::from(ENTRY_BYTES);
        shader.push_constants.push(Field {
            name: format!("address of {}", resource.name),
            offset: entries[id],
            scalar: Scalar { kind: Kind::Uint, bits: 32 },
            rows: 4,
            columns: 1,
            matrix_stride: 0,
            row_major: false,
            length: resource.count,
            array_stride: ENTRY_BYTES,
            initial: Vec::new(),
        });
    }
    Ok(entries)
}

fn field_end(field: &Field) -> u64 {
    let (vectors, scalars) = if field.row_major { (field.rows, field.columns) } else { (field.columns, field.rows) };
    let last_element = u64::from(field.length.saturating_sub(1)) * u64::from(field.array_stride);
    let last_vector = u64::from(vectors.saturating_sub(1)) * u64::from(field.matrix_stride);
    u64::from(field.offset) + last_element + last_vector + u64::from(scalars) * u64::from(field.scalar.bits / 8)
}

fn declare_heap(shader: &mut Shader) -> ResourceId {
    let taken = shader.resources.values().filter(|resource| resource.set == 0);
    let binding = taken.map(|resource| resource.binding.saturating_add(1)).max().unwrap_or(0);
    let kind = ResourceKind::StorageBuffer;
    shader.resources.push(Resource { name: "heap".into(), set: 0, binding, count: 1, kind, fields: Vec::new() })
}

struct Lowering {
    format: AddressFormat,
    entries: SecondaryMap<ResourceId, u32>,
    heap: Option<ResourceId>,
}

impl Lowering {
    fn entry_word(&self, rewriter: &mut Rewriter<'_>, handle: Value, word: u32) -> Value {
        let Op::Resource(id) = rewriter.function()[handle].op else {
            unreachable!("the validator checks that a handle goes straight to its use")
        };
        let offset = rewriter.with_constant(AluOp::Imul, rewriter.function().args(handle)[0], ENTRY_BYTES.into());
        let (base, align_offset) = (self.entries[id].wrapping_add(4 * word), 4 * word);
        let memory = MemoryAccess { base, align_offset, ..MemoryAccess::new(Space::Push, ENTRY_BYTES) };
        rewriter.emit(Op::Load(memory), Type::B32, &[offset])
    }

    fn access(&self, rewriter: &mut Rewriter<'_>, inst: &Inst, old: MemoryAccess, args: &[Value]) -> Step {
        let (stored, rest) = args.split_at(matches!(inst.op, Op::Store(_)).into());
        let (handle, data) = (rest[0], &rest[2..]);
        let offset = rewriter.with_constant(AluOp::Iadd, rest[1], old.base.into());
        let mut operands: ArrayVec<Value, 4> = stored.iter().copied().collect();
        self.push_address(rewriter, handle, offset, &mut operands);
        operands.extend(data.iter().copied());

        let space = if self.heap.is_some() { Space::Ssbo } else { Space::Global };
        let access = if old.space == Space::Ubo { old.access | Access::READ_ONLY } else { old.access };
        let mut memory = MemoryAccess::new(space, old.align_mul.min(BUFFER_ALIGN));
        (memory.access, memory.write_mask) = (access - Access::RESTRICT, old.write_mask);
        memory.align_offset = old.align_offset % memory.align_mul;
        let op = match inst.op {
            Op::Store(_) => Op::Store(memory),
            Op::Atomic(atomic, _) => Op::Atomic(atomic, memory),
            _ => Op::Load(memory),
        };
        if self.format != AddressFormat::BoundedGlobal {
            return Step::Replace(rewriter.emit(op, inst.ty, &operands));
        }
        let ty = stored.first().map_or(inst.ty, |&value| rewriter.ty(value));
        let components = if stored.is_empty() { ty.components.into() } else { 8 - old.write_mask.leading_zeros() };
        let size = self.entry_word(rewriter, handle, SIZE_WORD);
        let is_inside = fits(rewriter, offset, components * u32::from(ty.bits / 8), size);
        guarded(rewriter, is_inside, op, inst.ty, &operands)
    }

    fn push_address(
        &self,
        rewriter: &mut Rewriter<'_>,
        handle: Value,
        offset: Value,
        operands: &mut ArrayVec<Value, 4>,
    ) {
        if let Some(heap) = self.heap {
            let first = rewriter.word(0);
            operands.push(rewriter.emit(Op::Resource(heap), Type::B32, &[first]));
        }
        let low = self.entry_word(rewriter, handle, 0);
        operands.push(if matches!(self.format, AddressFormat::Offset32 | AddressFormat::Global32) {
            rewriter.iadd(low, offset)
        } else {
            let high = self.entry_word(rewriter, handle, 1);
            let (base, offset) = (rewriter.alu(AluOp::Pack64, &[low, high]), rewriter.convert(AluOp::U2u, 64, offset));
            rewriter.iadd(base, offset)
        });
    }
}

/// `offset + bytes <= size`, with no sum that could wrap.
fn fits(builder: &mut impl Emit, offset: Value, bytes: u32, size: Value) -> Value {
    let (starts_inside, room, bytes) = (builder.ult(offset, size), builder.isub(size, offset), builder.word(bytes));
    let has_room = builder.ule(bytes, room);
    builder.and(starts_inside, has_room)
}

/// Runs an instruction only where the condition holds. Elsewhere its result is zero.
fn guarded(builder: &mut impl Emit, condition: Value, op: Op, ty: Type, args: &[Value]) -> Step {
    let construct = builder.effect(Op::If, &[condition]);
    let result = builder.emit(op, ty, args);
    let parts: ArrayVec<Value, 4> = (0..ty.components).map(|component| builder.extract(result, component)).collect();
    builder.effect(Op::Exit(construct), &parts);
    builder.effect(Op::Else, &[]);
    let zeros: ArrayVec<Value, 4> = parts.iter().map(|_| builder.constant(ty.bits, 0)).collect();
    builder.effect(Op::Exit(construct), &zeros);
    builder.effect(Op::End, &[]);
    let phis: ArrayVec<Value, 4> = parts.iter().map(|_| builder.emit(Op::Phi, ty.component(), &[])).collect();
    if phis.is_empty() { Step::Drop } else { Step::Replace(gather(builder, &phis)) }
}
