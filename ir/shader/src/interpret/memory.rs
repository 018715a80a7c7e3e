//! Loads, stores and atomics on memory that is addressed in bytes.

use super::control::Subgroup;
use super::execute::Run;
use super::lanes::lanes;
use super::races::{Actor, Shadow, Touch, Verdict};
use super::{Descriptor, Fault};
use crate::{AluOp, AtomicOp, MemoryAccess, Op, Space, Type, Value, evaluate};
use alloc::{collections::BTreeMap, format, vec, vec::Vec};
use core::fmt;

/// Memory that a launch provides.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Region {
    Buffer(Descriptor),
    /// Global memory from this address on.
    Global(u64),
    Push,
    /// The loose uniforms, in the order of their variables. A vector is aligned to its size, rounded up to a power of
    /// two, or to 16 bytes if that is less.
    Uniform,
}

impl Region {
    /// The buffer at a binding that is not an array.
    pub fn buffer(set: u32, binding: u32) -> Self {
        Self::Buffer(Descriptor { set, binding, element: 0 })
    }
}

impl fmt::Display for Region {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Buffer(Descriptor { set, binding, element: 0 }) => write!(f, "buffer {set}:{binding}"),
            Self::Buffer(Descriptor { set, binding, element }) => write!(f, "buffer {set}:{binding}[{element}]"),
            Self::Global(address) => write!(f, "global memory at {address:#x}"),
            Self::Push => f.write_str("the push constants"),
            Self::Uniform => f.write_str("the loose uniforms"),
        }
    }
}

/// Little-endian memory, whose undefined bytes are `None`.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Bytes(pub Vec<Option<u8>>);

impl Bytes {
    pub fn new(bytes: &[u8]) -> Self {
        Self(bytes.iter().copied().map(Some).collect())
    }

    pub fn from_words(words: &[u32]) -> Self {
        Self(words.iter().flat_map(|word| word.to_le_bytes()).map(Some).collect())
    }

    pub fn undefined(length: usize) -> Self {
        Self(vec![None; length])
    }

    pub fn words(&self) -> Vec<Option<u32>> {
        let word = |bytes: &[Option<u8>]| Some(u32::from_le_bytes([bytes[0]?, bytes[1]?, bytes[2]?, bytes[3]?]));
        self.0.chunks_exact(4).map(word).collect()
    }

    fn read(&self, offset: usize, size: usize) -> Option<u64> {
        self.0[offset..][..size].iter().try_rfold(0, |bits, byte| Some(bits << 8 | u64::from((*byte)?)))
    }

    pub(super) fn write(&mut self, offset: usize, size: usize, value: Option<u64>) {
        for (index, byte) in self.0[offset..][..size].iter_mut().enumerate() {
            *byte = value.map(|bits| (bits >> (8 * index)) as u8);
        }
    }
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Area {
    Launch(Region),
    Constant,
    Shared,
    /// Shared variables that have no offset yet.
    SharedVariables,
    /// That of this invocation of the workgroup.
    Scratch(u32),
}

/// Where one scalar is.
#[derive(Clone, Copy)]
pub(super) struct Address {
    pub area: Area,
    pub offset: u64,
    pub size: usize,
}

impl fmt::Display for Address {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let offset = self.offset;
        match self.area {
            Area::Launch(region) => write!(f, "byte {offset} of {region}"),
            Area::Constant => write!(f, "byte {offset} of the constant data"),
            Area::Shared => write!(f, "byte {offset} of shared memory"),
            Area::SharedVariables => f.write_str("a shared variable"),
            Area::Scratch(_) => write!(f, "byte {offset} of scratch memory"),
        }
    }
}

#[derive(Default)]
pub(super) struct Memory {
    areas: BTreeMap<Area, (Bytes, Shadow)>,
    pub order_dependent: bool,
}

impl Memory {
    pub fn provide(&mut self, area: Area, contents: Bytes) {
        self.areas.insert(area, (contents, Shadow::default()));
    }

    pub fn size(&self, area: Area) -> usize {
        self.areas.get(&area).map_or(0, |(bytes, _)| bytes.0.len())
    }

    pub fn into_regions(self) -> BTreeMap<Region, Bytes> {
        let regions = self.areas.into_iter().filter_map(|(area, (bytes, _))| match area {
            Area::Launch(region) => Some((region, bytes)),
            _ => None,
        });
        regions.collect()
    }

    fn global(&self, address: u64) -> (Area, u64) {
        match self.areas.range(..=Area::Launch(Region::Global(address))).next_back() {
            Some((&area @ Area::Launch(Region::Global(base)), _)) => (area, address - base),
            _ => (Area::Launch(Region::Global(0)), address),
        }
    }

    /// Gives the old contents, and stores what `update` makes of them unless this is a read. With no actor, nothing
    /// else can write there.
    pub fn access(
        &mut self,
        address: Address,
        actor: Option<&Actor>,
        mut touch: Touch,
        update: impl FnOnce(Option<u64>) -> Option<u64>,
    ) -> Result<Option<u64>, Fault> {
        let end = address.offset.saturating_add(address.size as u64);
        let area = self.areas.get_mut(&address.area).filter(|(bytes, _)| end <= bytes.0.len() as u64);
        let (bytes, shadow) = area.ok_or_else(|| Fault::OutOfBounds(format!("{address}")))?;
        let (offset, size) = (address.offset as usize, address.size);
        let old = bytes.read(offset, size);
        if touch != Touch::Read {
            let new = update(old);
            bytes.write(offset, size, new);
            if let Touch::Write { changes } = &mut touch {
                *changes = new != old;
            }
        }
        match actor.and_then(|actor| (offset..offset + size).map(|byte| shadow.touch(byte, actor, touch)).max()) {
            Some(Verdict::Race) => return Err(Fault::Race(format!("{address}"))),
            Some(Verdict::OrderDependent) => self.order_dependent = true,
            Some(Verdict::Ordered) | None => {}
        }
        Ok(old)
    }
}

impl AtomicOp {
    /// What memory holds afterwards.
    pub fn apply(self, width: u8, old: u64, data: &[u64]) -> u64 {
        let op = match self {
            Self::Exchange => return data[0],
            Self::CompareExchange => return if old == data[0] { data[1] } else { old },
            Self::Add => AluOp::Iadd,
            Self::Sub => AluOp::Isub,
            Self::Umin => AluOp::Umin,
            Self::Umax => AluOp::Umax,
            Self::Imin => AluOp::Imin,
            Self::Imax => AluOp::Imax,
            Self::And => AluOp::And,
            Self::Or => AluOp::Or,
            Self::Xor => AluOp::Xor,
        };
        evaluate(op, width, width, &[old, data[0]])
    }
}

impl Run<'_> {
    /// A load, a store or an atomic.
    pub(super) fn memory_access(
        &mut self,
        subgroup: &mut Subgroup<'_>,
        value: Value,
        access: &MemoryAccess,
    ) -> Result<(), Fault> {
        let code = subgroup.function.code;
        let (op, args) = (code[value].op, code.args(value));
        let (data, operands) = if matches!(op, Op::Store(_)) { (args[0], &args[1..]) } else { (value, args) };
        let ty = code[data].ty;
        let size = usize::from(ty.bits / 8);
        let is_watched = !access.is_read_only() && access.space != Space::Scratch;
        let is_visible = !matches!(op, Op::Load(_)) && access.space != Space::Scratch;
        let running = if is_visible { subgroup.active & !subgroup.helpers } else { subgroup.active };
        subgroup.clear(value);
        for lane in lanes(running) {
            let actor = is_watched.then(|| self.actor(subgroup, lane));
            let result = self.locate(subgroup, lane, access, operands).and_then(|(area, start)| {
                for component in 0..ty.components {
                    let address =
                        Address { area, offset: start.saturating_add(size as u64 * u64::from(component)), size };
                    match op {
                        Op::Store(_) if access.write_mask >> component & 1 == 0 => {}
                        Op::Store(_) => {
                            let stored = subgroup.component(data, component).get(lane);
                            self.stored_undefined |= stored.is_none() && matches!(area, Area::Launch(_));
                            self.memory.access(address, actor.as_ref(), Touch::Write { changes: true }, |_| stored)?;
                        }
                        Op::Atomic(atomic, _) => self.atomic(subgroup, lane, value, atomic, address)?,
                        _ => {
                            let loaded = self.memory.access(address, actor.as_ref(), Touch::Read, |old| old)?;
                            subgroup.component_mut(value, component).set(lane, loaded);
                        }
                    }
                }
                Ok(())
            });
            // What a helper computes may be far outside what its neighbours do.
            if subgroup.helpers >> lane & 1 == 0 {
                result?;
            }
        }
        Ok(())
    }

    fn locate(
        &self,
        subgroup: &Subgroup<'_>,
        lane: usize,
        access: &MemoryAccess,
        operands: &[Value],
    ) -> Result<(Area, u64), Fault> {
        let operand = operands[access.space.address_operands() - 1];
        let offset = subgroup.scalar(operand).get(lane).ok_or(Fault::Undefined("an address"))?;
        let offset = offset.wrapping_add(access.base.into()) & subgroup.function.code[operand].ty.mask();
        if offset % u64::from(access.align_mul) != access.align_offset.into() {
            return Err(Fault::Misaligned(offset));
        }
        let area = match access.space {
            Space::Global => return Ok(self.memory.global(offset)),
            Space::Ubo | Space::Ssbo => Area::Launch(Region::Buffer(self.descriptor(subgroup, operands[0], lane)?)),
            Space::Push => Area::Launch(Region::Push),
            Space::Uniform => Area::Launch(Region::Uniform),
            Space::Shared => Area::Shared,
            Space::Constant => Area::Constant,
            Space::Scratch => Area::Scratch(subgroup.local_index(lane)),
        };
        Ok((area, offset))
    }

    pub(super) fn atomic(
        &mut self,
        subgroup: &mut Subgroup<'_>,
        lane: usize,
        value: Value,
        op: AtomicOp,
        address: Address,
    ) -> Result<(), Fault> {
        let (args, Type { bits, .. }) = (subgroup.function.code.args(value), subgroup.function.code[value].ty);
        let data = args[args.len() - op.data_operands()..].iter().map(|&arg| subgroup.scalar(arg).get(lane));
        let data: Option<Vec<u64>> = data.collect();
        let touch = Touch::Atomic { op, result_used: subgroup.function.is_used(value) };
        let actor = self.actor(subgroup, lane);
        let old = self.memory.access(address, Some(&actor), touch, |old| {
            Some(op.apply(bits, old.or((op == AtomicOp::Exchange).then_some(0))?, &data?))
        })?;
        subgroup.component_mut(value, 0).set(lane, old);
        Ok(())
    }
}
