//! Selection for VC4, the GPU of the Raspberry Pi 0 to 3.
//!
//! This file has what it reads and writes: its inputs as operands, and its peripherals as destinations.

mod alu;
mod bounds;
mod compute;
mod condition;

use crate::chip::Chip;
use crate::condition::{Comparison, Condition, Term};
use crate::selector::{Lanes, Selector};
use arrayvec::ArrayVec;
use qpuc_ir::{AluOp, EntityRef, Lookup, MachineOp, MachineValue, Marks, Op, TmuRegister, Value, VaryingMode, Vc4Op};
use qpuc_isa::v3d::{FlagUse, Op as Qpu, Signals, SmallImm};
use qpuc_isa::vc4::{self, Acc, Input, Magic, Operand, Reg};
use qpuc_mir::{Action, BlockId, Dst, GroupKind, Inst, MemoryEffect, Src, UniformWord, vc4::number_of};

/// Rows of 32-bit words, one after another from the row in the low bits.
const VPM_SETUP: u32 = 0x1a00;
const VPM_COUNT_SHIFT: u32 = 20;
/// The most reads that one setup offers, which it counts as 0.
const VPM_READS: u32 = 16;
const LANES: u32 = 16;

/// What selection remembers from one instruction to the next.
#[derive(Default)]
pub(crate) struct Vc4 {
    /// How many words have been taken from the queue of attributes.
    attributes_read: u32,
    /// The offset that was last made positive, in which block, and the result.
    clamped: Option<(Value, BlockId, Src)>,
    /// The floats that are sure to fit an integer. They are found when the first value is rounded.
    fit_integers: Option<Marks<Value>>,
}

fn input(input: Input) -> Src {
    Src::Port(input.into())
}

impl Chip for Vc4 {
    fn prologue(_: &mut Selector<'_, Self>) {}

    #[inline]
    fn arithmetic(selector: &mut Selector<'_, Self>, value: Value, op: AluOp, args: &[Value]) -> bool {
        selector.own_arithmetic(value, op, args)
    }

    #[inline]
    fn operation(selector: &mut Selector<'_, Self>, op: Qpu, operands: &[Value]) -> Inst {
        selector.with_unpack(op, operands)
    }

    #[inline]
    fn other(selector: &mut Selector<'_, Self>, value: Value, args: &[Value], lanes: Lanes) -> Option<()> {
        match selector.function[value].op {
            Op::Machine(op) => selector.machine_op(value, op, args, lanes),
            Op::Return => Some(()),
            _ => None,
        }
    }

    #[inline]
    fn comparison(selector: &mut Selector<'_, Self>, op: AluOp, operands: [Value; 2]) -> Option<Comparison> {
        selector.own_comparison(op, operands)
    }

    fn combines_comparisons(selector: &Selector<'_, Self>) -> bool {
        selector.machine.board_tested
    }

    #[inline]
    fn conjoin(selector: &mut Selector<'_, Self>, key: u32, terms: &mut [Term]) -> Condition {
        selector.conjoin_in_one_flag(key, terms)
    }

    fn flag_reader(_: &Selector<'_, Self>, _: bool) -> Option<Qpu> {
        None
    }

    fn must_not_spill(&self) -> bool {
        false
    }
}

impl Selector<'_, Vc4> {
    fn machine_op(&mut self, value: Value, op: MachineOp, args: &[Value], lanes: Lanes) -> Option<()> {
        match op {
            MachineOp::Value(MachineValue::FragW) => self.payload(value, number_of(Reg::FRAGMENT_W)),
            MachineOp::Value(MachineValue::FragZ) => self.payload(value, number_of(Reg::FRAGMENT_Z)),
            MachineOp::Value(_) => self.define(value, Inst::mov(Dst::None, self.port_of(value)?)),
            MachineOp::Varying(mode) => self.read_varying(value, mode, args)?,
            MachineOp::StoreVpm => self.write_row(args[0], args[1]),
            MachineOp::Lookup(lookup) => self.texture(value, &lookup, args)?,
            MachineOp::SampleMask => {
                let read = Inst::mov(self.result(value), input(Input::SampleMask));
                self.add(self.sample_mask_reader(), &[read]);
            }
            MachineOp::SetSampleMask => self.write_where(GroupKind::SampleMask, Magic::SampleMask, args),
            MachineOp::Rotate(lanes) => {
                // The signal turns the other way.
                let turn = Action::Rotate(SmallImm::from_bits(LANES - u32::from(lanes))?);
                let rotation = Inst { action: turn, ..Inst::mov(Dst::None, self.src(args[0])) };
                self.values[value].src =
                    if rotation.srcs[0].reg().is_some() { self.computed(rotation) } else { rotation.srcs[0] };
            }
            MachineOp::FillInactive => self.fill_masked(value, args, lanes.mask),
            MachineOp::Vc4(op) => self.vc4_op(value, op, args)?,
            _ => return None,
        }
        Some(())
    }

    fn vc4_op(&mut self, value: Value, op: Vc4Op, args: &[Value]) -> Option<()> {
        match op {
            Vc4Op::Unorm0 | Vc4Op::Unorm1 | Vc4Op::Unorm2 | Vc4Op::Unorm3 => self.unary(value, Qpu::Fmov, value),
            Vc4Op::PackUnorms => self.pack_unorms(value, args),
            Vc4Op::PackShorts => {
                let halves = [args[0], args[1]].map(|arg| {
                    let integer = self.own_producer(arg).filter(|inst| inst.op() == Some(Qpu::Ftoiz));
                    integer.unwrap_or_else(|| Inst::mov(Dst::None, self.src(arg)))
                });
                self.pack_halves(value, halves);
            }
            Vc4Op::FlipWave => {
                let flip = self.operation(Qpu::Xor, args);
                self.define(value, flip);
            }
            Vc4Op::Read => self.read_memory(value, args)?,
            Vc4Op::Attribute => self.read_attribute(value),
            Vc4Op::ReadColor => {
                let load = Inst::signal(Signals::LDTLB, self.result(value));
                self.add(GroupKind::Tile, &[load]);
            }
            Vc4Op::WriteStencil => self.write_where(GroupKind::Tile, Magic::TlbStencil, args),
            Vc4Op::WriteDepth => self.write_where(GroupKind::Tile, Magic::TlbZ, args),
            Vc4Op::WriteColor => self.write_where(GroupKind::Tile, Magic::TlbColorAll, args),
            Vc4Op::WriteSample => self.write_where(GroupKind::Tile, Magic::TlbColorSample, args),
            _ => self.shared_unit(value, op, args)?,
        }
        Some(())
    }

    /// The operand that reads the value, if the hardware has it ready.
    fn port_of(&self, value: Value) -> Option<Src> {
        let Op::Machine(MachineOp::Value(which)) = self.function[value].op else { return None };
        Some(input(match which {
            MachineValue::Lane => Input::Lane,
            MachineValue::PixelX => Input::PixelX,
            MachineValue::PixelY => Input::PixelY,
            MachineValue::BackFacing => Input::BackFacing,
            _ => return None,
        }))
    }

    fn read_varying(&mut self, value: Value, mode: VaryingMode, args: &[Value]) -> Option<()> {
        let (dst, linear, constant) = (self.result(value), input(Input::Varying), Src::Port(Acc::R5.into()));
        let insts = match mode {
            VaryingMode::Perspective => {
                let (to_scaled, scaled) = self.temporary();
                [
                    Inst::alu(Qpu::Fmul, to_scaled, linear, self.src(args[0])),
                    Inst::alu(Qpu::Fadd, dst, scaled, constant),
                ]
            }
            VaryingMode::Flat => [Inst::mov(Dst::None, linear), Inst::mov(dst, constant)],
            VaryingMode::Terms => {
                [Inst::mov(dst, linear), Inst::mov(Dst::Reg(self.component(value, 1).reg()?), constant)]
            }
            VaryingMode::Linear => return None,
        };
        self.add(GroupKind::Varying, &insts);
        Some(())
    }

    /// Attributes are a queue, as varyings are: each word is read once, in order (H32, H33).
    fn read_attribute(&mut self, value: Value) {
        let row = self.chip.attributes_read;
        self.chip.attributes_read += 1;
        let setup = (row % VPM_READS == 0).then(|| {
            let is_attribute = |later: &Value| self.function[*later].op == self.function[value].op;
            let count =
                self.function.values().skip(value.index()).filter(is_attribute).take(VPM_READS as usize).count();
            Inst::mov(
                Dst::Port(Magic::VpmReadSetup),
                Src::constant(VPM_SETUP | row | (count as u32 % VPM_READS) << VPM_COUNT_SHIFT),
            )
        });
        let insts: ArrayVec<Inst, 2> =
            setup.into_iter().chain([Inst::mov(self.result(value), input(Input::Vpm))]).collect();
        self.add(GroupKind::Varying, &insts);
    }

    /// Lowering stores every row, from the first up, so none is named.
    fn write_row(&mut self, row: Value, data: Value) {
        let setup = Inst::mov(Dst::Port(Magic::VpmWriteSetup), Src::constant(VPM_SETUP));
        let insts = [setup, self.deliver(data, Dst::Port(Magic::Vpm))];
        self.add(GroupKind::VpmStore { row: None }, &insts[usize::from(self.function.constant(row) != Some(0))..]);
    }

    fn write_where(&mut self, kind: GroupKind, port: Magic, args: &[Value]) {
        let write = self.deliver(args[1], Dst::Port(port));
        let condition = (self.function.constant(args[0]) != Some(1)).then(|| self.test(args[0]));
        let flags = condition.as_ref().map_or(FlagUse::None, |condition| condition.holds());
        self.add_tested(kind, condition.as_ref(), &[Inst { flags, ..write }]);
    }

    fn stream_word(&mut self, value: Value) -> Option<UniformWord> {
        if let Src::Word(word) = self.src(value) { Some(word) } else { None }
    }

    /// The operands are a configuration word and a coordinate in turn.
    fn texture(&mut self, value: Value, lookup: &Lookup, args: &[Value]) -> Option<()> {
        let mut insts = ArrayVec::<Inst, 7>::new();
        for (pair, registers) in args.chunks_exact(2).zip(lookup.registers.chunks_exact(2)) {
            let port = match registers[1] {
                TmuRegister::R => Magic::Tmu0R,
                TmuRegister::T => Magic::Tmu0T,
                TmuRegister::Bias => Magic::Tmu0B,
                _ => Magic::Tmu0S,
            };
            // The write has the instruction's one word of the stream, so it takes over no arithmetic that needs another.
            let is_long = |src: &Src| matches!(src, Src::Word(word) if word.small_immediate().is_none());
            let producer = self.own_producer(pair[1]).filter(|inst| !inst.srcs.iter().any(is_long));
            let write = producer.unwrap_or_else(|| Inst::mov(Dst::None, self.src(pair[1])));
            insts.push(Inst { dst: Dst::Port(port), config: Some(self.stream_word(pair[0])?), ..write });
        }
        insts.push(Inst::signal(Signals::LDTMU, self.result(value)));
        self.add(GroupKind::Lookup(MemoryEffect::None), &insts);
        Some(())
    }

    /// In the one shape that Linux can prove to stay inside its buffer (K13, K14).
    fn read_memory(&mut self, value: Value, args: &[Value]) -> Option<()> {
        let known = self.chip.clamped.filter(|&(offset, block, _)| (offset, block) == (args[0], self.block));
        let positive = known.map(|(.., positive)| positive).unwrap_or_else(|| {
            let offset = self.src(args[0]);
            self.computed(Inst::alu(Qpu::Max, Dst::None, offset, Src::Port(vc4::SmallImm::ZERO.into())))
        });
        self.chip.clamped = Some((args[0], self.block, positive));
        let ((to_clamped, clamped), uniform) = (self.temporary(), Src::Port(Operand::UNIFORM));
        let insts = [
            Inst { config: Some(self.stream_word(args[1])?), ..Inst::alu(Qpu::Min, to_clamped, positive, uniform) },
            Inst {
                config: Some(self.stream_word(args[2])?),
                ..Inst::alu(Qpu::Add, Dst::Port(Magic::Tmu0S), clamped, uniform)
            },
            Inst::signal(Signals::LDTMU, self.result(value)),
        ];
        self.add(GroupKind::Lookup(MemoryEffect::None), &insts);
        Some(())
    }
}
