//! `io_to_scalar`: one channel an instruction, and no store of a channel that nothing reads.

use crate::gather;
use crate::layout::words;
use alloc::vec::Vec;
use arrayvec::ArrayVec;
use qpuc_ir::{
    AluOp, Emit, Function, Inst, IoAccess, MemoryAccess, Op, Rewriter, Shader, Slot, Space, Stage, Step, Value,
    XfbRange, rewrite_where,
};

bitflags::bitflags! {
    /// The kinds of access that [`io_to_scalar`] splits.
    #[derive(Clone, Copy, Debug, PartialEq, Eq)]
    pub struct Modes: u8 {
        const INPUT = 1;
        const OUTPUT = 2;
        const UBO = 4;
        const SSBO = 8;
        const GLOBAL = 16;
        const SHARED = 32;
        const PUSH = 64;
    }
}

impl Modes {
    fn of(op: &Op) -> Self {
        match op {
            Op::LoadIo(io) | Op::StoreIo(io) if io.kind.is_output() => Self::OUTPUT,
            Op::LoadIo(_) => Self::INPUT,
            Op::Load(memory) | Op::Store(memory) => match memory.space {
                Space::Ubo => Self::UBO,
                Space::Ssbo => Self::SSBO,
                Space::Global => Self::GLOBAL,
                Space::Shared => Self::SHARED,
                Space::Push => Self::PUSH,
                Space::Uniform | Space::Scratch | Space::Constant => Self::empty(),
            },
            _ => Self::empty(),
        }
    }
}

/// Splits the accesses of these modes, and says whether it changed anything.
pub fn io_to_scalar(shader: &mut Shader, modes: Modes) -> bool {
    io_to_scalar_where(shader, modes, |_, _| true)
}

/// [`io_to_scalar`] for only those instructions that pass a filter.
pub fn io_to_scalar_where(shader: &mut Shader, modes: Modes, mut filter: impl FnMut(&Function, Value) -> bool) -> bool {
    let readers = Readers::of(shader);
    let mut changed = false;
    for function in shader.routines.values_mut().chain([&mut shader.main]) {
        let may_change = |function: &Function, value: Value| match &function[value].op {
            op if op.is_arithmetic() || !modes.intersects(Modes::of(op)) => false,
            Op::StoreIo(io) => !is_needed_channel(function, value, io, &readers),
            Op::Store(_) => true,
            _ => function[value].ty.components > 1,
        };
        if !function.values().any(|value| may_change(function, value)) {
            continue;
        }
        let wanted = |function: &Function, value| may_change(function, value) && filter(function, value);
        changed |= rewrite_where(function, wanted, |rewriter, inst, args| match inst.op {
            Op::StoreIo(io) => split_output(rewriter, &io, args, &readers),
            Op::Store(memory) if rewriter.ty(args[0]).components > 1 => split_store(rewriter, &memory, args),
            Op::LoadIo(_) | Op::Load(_) => split_load(rewriter, inst, args),
            _ => Step::Keep,
        });
    }
    changed
}

/// Whether an output store has one channel already, and must stay.
fn is_needed_channel(function: &Function, store: Value, io: &IoAccess, readers: &Readers) -> bool {
    let args = function.args(store);
    let offset = function.constant(args[args.len() - 1]);
    function[args[0]].ty.components == 1 && io.write_mask & 1 != 0 && readers.need(&io_channel(io, 0), offset)
}

fn split_load(rewriter: &mut Rewriter<'_>, inst: &Inst, args: &[Value]) -> Step {
    let mut channels = ArrayVec::<Value, 4>::new();
    for channel in 0..inst.ty.components {
        let (op, distance) = match &inst.op {
            Op::LoadIo(io) => (Op::LoadIo(io_channel(io, channel)), position(io, channel) / 4),
            Op::Load(memory) => {
                let distance = channel * (inst.ty.bits / 8);
                (Op::Load(moved_by(memory, distance)), distance)
            }
            _ => unreachable!("only loads are split here"),
        };
        let args = with_offset(rewriter, args, distance);
        channels.push(rewriter.emit(op, inst.ty.component(), &args));
    }
    Step::Replace(gather(rewriter, &channels))
}

fn split_store(rewriter: &mut Rewriter<'_>, memory: &MemoryAccess, args: &[Value]) -> Step {
    let ty = rewriter.ty(args[0]);
    for channel in (0..ty.components).filter(|channel| memory.write_mask >> channel & 1 != 0) {
        let distance = channel * (ty.bits / 8);
        store_channel(rewriter, Op::Store(moved_by(memory, distance)), args, channel, distance);
    }
    Step::Drop
}

fn split_output(rewriter: &mut Rewriter<'_>, io: &IoAccess, args: &[Value], readers: &Readers) -> Step {
    let channels = rewriter.ty(args[0]).components;
    let offset = rewriter.function().constant(args[args.len() - 1]);
    for channel in (0..channels).filter(|channel| io.write_mask >> channel & 1 != 0) {
        let (scalar, distance) = (io_channel(io, channel), position(io, channel) / 4);
        if !readers.need(&scalar, offset.map(|offset| offset + u64::from(distance))) {
            continue;
        }
        store_channel(rewriter, Op::StoreIo(scalar), args, channel, distance);
    }
    Step::Drop
}

fn store_channel(rewriter: &mut Rewriter<'_>, op: Op, args: &[Value], channel: u8, distance: u8) {
    let value = rewriter.extract(args[0], channel);
    let mut args = with_offset(rewriter, args, distance);
    args[0] = value;
    rewriter.effect(op, &args);
}

/// The operands with `distance` added to the last, which is the offset or address of any access.
fn with_offset(builder: &mut impl Emit, args: &[Value], distance: u8) -> ArrayVec<Value, 3> {
    let mut args: ArrayVec<Value, 3> = args.iter().copied().collect();
    if let Some(offset) = args.last_mut().filter(|_| distance != 0) {
        *offset = match builder.function().constant(*offset) {
            Some(constant) => builder.constant(builder.ty(*offset).bits, constant.wrapping_add(distance.into())),
            None => builder.with_constant(AluOp::Iadd, *offset, distance.into()),
        };
    }
    args
}

fn moved_by(memory: &MemoryAccess, bytes: u8) -> MemoryAccess {
    let align_offset = (memory.align_offset + u32::from(bytes)) % memory.align_mul;
    MemoryAccess { align_offset, write_mask: memory.write_mask.min(1), ..*memory }
}

/// Where a channel starts, in 32-bit components from the start of the access's first slot.
fn position(io: &IoAccess, channel: u8) -> u8 {
    io.component + channel * words(io.scalar)
}

/// What an access says about one of its channels.
#[inline(always)]
fn io_channel(io: &IoAccess, channel: u8) -> IoAccess {
    let mut scalar = at_position(io, position(io, channel), words(io.scalar));
    scalar.semantics.no_varying = io.semantics.no_varying >> channel & 1;
    scalar.semantics.streams = io.semantics.streams >> (2 * channel) & 3;
    scalar
}

/// A one-channel access to the `length` components at `position`, with its part of any captured range.
pub(crate) fn at_position(io: &IoAccess, position: u8, length: u8) -> IoAccess {
    let component = position % 4;
    let mut xfb: [XfbRange; 4] = Default::default();
    for (start, range) in (0u8..).zip(io.xfb) {
        if range.length != 0 && position >= start && position - start < range.length {
            let offset = range.offset.saturating_add((position - start).into());
            xfb[usize::from(component)] = XfbRange { length, buffer: range.buffer, offset };
        }
    }
    IoAccess { component, write_mask: io.write_mask.min(1), xfb, ..*io }
}

/// Who can read a shader's outputs.
struct Readers {
    stage: Stage,
    /// The slots that the shader itself loads, sorted.
    read_back: Vec<Slot>,
}

impl Readers {
    fn of(shader: &Shader) -> Self {
        let mut read_back = Vec::new();
        for function in shader.routines.values().chain([&shader.main]) {
            for (value, inst) in function.iter() {
                if let Op::LoadIo(io) = &inst.op {
                    if io.kind.is_output() {
                        let offset = function.args(value).last().and_then(|&offset| function.constant(offset));
                        let second = u64::from(position(io, inst.ty.components - 1) / 4);
                        read_back.extend(reach(io, offset).chain(reach(io, offset.map(|offset| offset + second))));
                    }
                }
            }
        }
        qpuc_ir::sort(&mut read_back);
        Self { stage: shader.stage, read_back }
    }

    /// Whether a one-channel store must stay.
    fn need(&self, io: &IoAccess, offset: Option<u64>) -> bool {
        let slot = io.semantics.location;
        self.stage == Stage::Fragment
            || (is_read_by_fixed_function(slot) && !io.semantics.no_sysval_output)
            || (self.is_varying(slot) && io.semantics.no_varying & 1 == 0)
            || reach(io, offset).any(|slot| self.read_back.binary_search(&slot).is_ok())
            || io.xfb.iter().any(|range| range.length != 0)
    }

    /// A fragment shader cannot read the position or the point size, and it is all that can follow some stages.
    fn is_varying(&self, slot: Slot) -> bool {
        !matches!((slot, self.stage), (Slot::Position | Slot::PointSize, Stage::Geometry | Stage::Mesh))
    }
}

fn is_read_by_fixed_function(slot: Slot) -> bool {
    !matches!(slot, Slot::Generic(_) | Slot::Generic16(_) | Slot::Patch(_) | Slot::PrimitiveId)
}

/// The slots that an access can reach, given its offset if that is constant.
fn reach(io: &IoAccess, offset: Option<u64>) -> impl Iterator<Item = Slot> + use<> {
    let (location, slots) = (io.semantics.location, u64::from(io.semantics.slots));
    let offsets = offset.map_or(0..slots, |offset| offset..slots.min(offset + 1));
    offsets.filter_map(move |offset| location.advanced(offset as u32))
}
