//! Keeps a copy in a register of the shared memory that only one invocation writes.
//!
//! A *slot* is an element of a shared array at the invocation's own index. If every write that could reach the slots is
//! to the writer's own, then a slot always holds what its owner last stored, whatever barriers have passed. So the
//! owner need not load it. Reductions and scans are written this way:
//!
//! ```text
//! sums[id] = x                            sums[id] = own = x
//! barrier                           =>    barrier
//! sums[id] = sums[id] + sums[id + 8]      sums[id] = own = own + sums[id + 8]
//! ```

use crate::variables::promote;
use alloc::{string::String, vec::Vec};
use arrayvec::ArrayVec;
use core::ops::Range;
use qpuc_ir::{
    Access, AluOp, DataType, Emit, Function, Kind, MemoryAccess, Mode, Op, Scalar, Shader, Space, Step, SystemValue,
    Type, Value, VarId, Variable, rewrite_where,
};

/// The registers that the copies may take.
const MOST_WORDS: usize = 8;
/// Loads of this many slots are examined, each against every write.
const MOST_EXAMINED: usize = 16;
/// A larger workgroup runs in turns, and keeps in memory whatever is live at a barrier.
const MOST_INVOCATIONS: u32 = 256;

/// The words at `base + stride * index`, for the invocation's own index.
#[derive(Clone, Copy, PartialEq)]
pub(super) struct Slot {
    pub base: i64,
    pub stride: i64,
    pub ty: Type,
}

/// An access to shared memory.
pub(super) struct SharedAccess {
    /// The bytes that any invocation may reach.
    pub reach: Range<i64>,
    pub slot: Option<Slot>,
    pub writes: bool,
}

impl Slot {
    pub fn bytes(self) -> i64 {
        4 * i64::from(self.ty.components)
    }

    /// Declares a local variable that can hold a copy.
    pub fn declare_copy(self, shader: &mut Shader) -> VarId {
        let (scalar, components) = (Scalar { kind: Kind::Uint, bits: 32 }, self.ty.components);
        let ty = shader.types.push(DataType::Vector { scalar, components });
        let initializer = alloc::vec![0; components.into()];
        shader.variables.push(Variable { name: String::new(), mode: Mode::Local, ty, io: None, initializer })
    }

    /// Whether the two are different members of the elements of one array.
    fn interleaves(self, other: Self) -> bool {
        let distance = (other.base - self.base).rem_euclid(self.stride);
        self.stride == other.stride && self.bytes() <= distance && distance + other.bytes() <= self.stride
    }
}

impl SharedAccess {
    pub fn of(function: &Function, value: Value, workgroup: [u32; 3]) -> Option<Self> {
        let (op, args) = (&function[value].op, function.args(value));
        let (Op::Load(memory) | Op::Store(memory) | Op::Atomic(_, memory)) = op else { return None };
        if memory.space != Space::Shared {
            return None;
        }
        let is_whole = |ty: Type| memory.write_mask.trailing_ones() >= ty.components.into();
        let slot = match op {
            Op::Load(_) => slot_at(function, memory, args[0], function[value].ty, workgroup),
            Op::Store(_) if is_whole(function[args[0]].ty) => {
                slot_at(function, memory, args[1], function[args[0]].ty, workgroup)
            }
            _ => None,
        };
        let mut reach = match memory.range {
            u32::MAX => i64::MIN..i64::MAX,
            range => memory.range_base.into()..i64::from(memory.range_base) + i64::from(range),
        };
        if let Some(slot) = slot {
            let invocations = i64::from(workgroup.iter().product::<u32>());
            let end = slot.base + slot.stride * (invocations - 1) + slot.bytes();
            reach = reach.start.max(slot.base)..reach.end.min(end);
        }
        Some(Self { reach, slot, writes: !matches!(op, Op::Load(_)) })
    }

    /// Whether this access could change the slot that is loaded, other than as its owner's store to it.
    pub fn disturbs(&self, slot: Slot, reach: &Range<i64>) -> bool {
        let overlaps = self.reach.start < reach.end && reach.start < self.reach.end;
        self.writes && overlaps && !self.slot.is_some_and(|own| own == slot || own.interleaves(slot))
    }
}

pub(super) fn is_own_index(function: &Function, value: Value, workgroup: [u32; 3]) -> bool {
    match function[value].op {
        Op::System(SystemValue::LocalInvocationIndex, _) => true,
        Op::System(SystemValue::LocalInvocationId, 0) => workgroup[1..] == [1, 1],
        _ => false,
    }
}

fn slot_at(function: &Function, memory: &MemoryAccess, offset: Value, ty: Type, workgroup: [u32; 3]) -> Option<Slot> {
    let (op, &[index, factor]) = function.alu(offset)? else { return None };
    let stride = match (op, function.constant(factor)?) {
        (AluOp::Shl, count @ ..16) => 1 << count,
        (AluOp::Imul, stride @ ..0x10000) => stride as i64,
        _ => return None,
    };
    let slot = Slot { base: (memory.base as i32).into(), stride, ty };
    let is_plain = ty.bits == 32 && !memory.access.contains(Access::VOLATILE);
    (is_own_index(function, index, workgroup) && is_plain && slot.bytes() <= stride).then_some(slot)
}

/// The slots that are loaded, and that nobody but their owners writes.
fn private_slots(function: &Function, workgroup: [u32; 3]) -> ArrayVec<Slot, MOST_WORDS> {
    let accesses: Vec<_> = function.values().filter_map(|value| SharedAccess::of(function, value, workgroup)).collect();
    let (mut examined, mut private, mut words) = (ArrayVec::<Slot, MOST_EXAMINED>::new(), ArrayVec::new(), 0);
    for slot in accesses.iter().filter(|access| !access.writes).filter_map(|load| load.slot) {
        if examined.contains(&slot) || examined.try_push(slot).is_err() {
            continue;
        }
        // Arrays of different lengths may be laid over each other, so the furthest that any load reaches counts.
        let loads = accesses.iter().filter(|access| !access.writes && access.slot == Some(slot));
        let reach = loads.map(|load| load.reach.clone()).reduce(|a, b| a.start.min(b.start)..a.end.max(b.end));
        let reach = reach.expect("the slot came from a load");
        let more = usize::from(slot.ty.components);
        if words + more <= MOST_WORDS && !accesses.iter().any(|access| access.disturbs(slot, &reach)) {
            private.push(slot);
            words += more;
        }
    }
    private
}

/// Says whether anything changed.
pub fn forward_own_slots(shader: &mut Shader) -> bool {
    let _span = tracing::info_span!("forward_own_slots").entered();
    let workgroup = shader.workgroup_size;
    if shader.shared_bytes == 0 || workgroup.iter().product::<u32>() > MOST_INVOCATIONS {
        return false;
    }
    let slots = private_slots(&shader.main, workgroup);
    if slots.is_empty() {
        return false;
    }
    let copies: ArrayVec<_, MOST_WORDS> = slots.iter().map(|slot| slot.declare_copy(shader)).collect();
    let is_shared = |old: &Function, value: Value| old[value].op.space() == Some(Space::Shared);
    rewrite_where(&mut shader.main, is_shared, |out, inst, args| {
        let slot = SharedAccess::of(out.old, out.current, workgroup).and_then(|access| access.slot);
        let Some(position) = slots.iter().position(|&private| Some(private) == slot) else { return Step::Keep };
        let copy = out.emit(Op::Var(copies[position]), Type::B32, &[]);
        let Op::Store(memory) = inst.op else { return Step::Replace(out.emit(Op::LoadVar, inst.ty, &[copy])) };
        out.effect(Op::StoreVar { write_mask: memory.write_mask }, &[copy, args[0]]);
        Step::Keep
    });
    promote(shader)
}
