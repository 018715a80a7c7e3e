//! The arithmetic that VC4 does otherwise than V3D, and its packs and unpacks.

use super::{Vc4, bounds};
use crate::alu::SIGN;
use crate::selector::Selector;
use qpuc_ir::{AluOp, Kind, MachineOp, Op, Value, Vc4Op};
use qpuc_isa::v3d::{FlagTest, Op as Qpu};
use qpuc_isa::vc4::{Alu, Magic, Op as Native, Pack, Unpack};
use qpuc_mir::{Action, Conversions, Dst, GroupKind, Inst, Src, UniformWord, vc4::op_on};

const ONE: Src = Src::constant(0x3f80_0000);
/// 2^23, beyond which every float is whole.
const ALL_WHOLE: Src = Src::constant(0x4b00_0000);
const BYTES: [Unpack; 4] = [Unpack::Byte0, Unpack::Byte1, Unpack::Byte2, Unpack::Byte3];
const UNORMS: [Pack; 4] = [Pack::Unorm0, Pack::Unorm1, Pack::Unorm2, Pack::Unorm3];
/// A shift by 24, as counts wrap, which makes it a small immediate.
const THREE_BYTES: Src = Src::constant(-8_i32 as u32);
/// A shift by 8.
const ONE_BYTE: Src = Src::constant(8);

fn native(op: Native, inst: Inst) -> Inst {
    Inst { action: Action::Vc4(op), ..inst }
}

fn packed(pack: Pack, inst: Inst) -> Inst {
    Inst { conversions: Conversions { pack, ..inst.conversions }, ..inst }
}

impl Selector<'_, Vc4> {
    /// Says whether the operation was one of VC4's own.
    #[inline(never)]
    pub(super) fn own_arithmetic(&mut self, value: Value, op: AluOp, args: &[Value]) -> bool {
        let inst = match op {
            AluOp::Frcp => self.special(Magic::Recip, args[0]),
            AluOp::Frsqrt => self.special(Magic::Rsqrt, args[0]),
            AluOp::Fexp2 => self.special(Magic::Exp, args[0]),
            AluOp::Flog2 => self.special(Magic::Log, args[0]),
            AluOp::Fneg if self.needs_its_bits(value) => {
                Inst::alu(Qpu::Xor, Dst::None, self.src(args[0]), Src::constant(SIGN))
            }
            AluOp::Fabs if self.needs_its_bits(value) => {
                Inst::alu(Qpu::And, Dst::None, self.src(args[0]), Src::constant(!SIGN))
            }
            AluOp::Fneg | AluOp::Ineg => {
                let inst = self.operation(if op == AluOp::Fneg { Qpu::Fsub } else { Qpu::Sub }, args);
                let unpacks = [Unpack::None, inst.conversions.unpacks[0]];
                Inst {
                    srcs: [Src::constant(0), inst.srcs[0]],
                    conversions: Conversions { unpacks, ..inst.conversions },
                    ..inst
                }
            }
            AluOp::Fabs => native(Native::Fmaxabs, self.operation(Qpu::Fmov, args)),
            AluOp::Fmin | AluOp::Fmax => match [args[0], args[1]].map(|arg| self.function.alu(arg)) {
                [Some((AluOp::Fabs, &[a])), Some((AluOp::Fabs, &[b]))] => native(
                    if op == AluOp::Fmin { Native::Fminabs } else { Native::Fmaxabs },
                    self.operation(Qpu::Fmin, &[a, b]),
                ),
                _ => return false,
            },
            AluOp::HalfLow | AluOp::HalfHigh => self.operation(Qpu::Fmov, &[value]),
            AluOp::Ftrunc => {
                self.values[value].src = self.truncation(value, args[0]);
                return true;
            }
            AluOp::Umul24 => native(Native::Mul24, self.operation(Qpu::Add, args)),
            AluOp::Imul | AluOp::Imul24 => self.product(args, op == AluOp::Imul24),
            AluOp::Umin | AluOp::Umax => {
                let [a, b] = [args[0], args[1]].map(|arg| {
                    let src = self.src(arg);
                    self.with_sign_flipped(src)
                });
                let chosen =
                    self.computed(Inst::alu(if op == AluOp::Umin { Qpu::Min } else { Qpu::Max }, Dst::None, a, b));
                Inst::alu(Qpu::Xor, Dst::None, chosen, Src::constant(SIGN))
            }
            AluOp::PackHalves => {
                let halves = [args[0], args[1]].map(|arg| self.operation(Qpu::Fmov, &[arg]));
                self.pack_halves(value, halves);
                return true;
            }
            AluOp::Ffloor | AluOp::Fceil => {
                self.round_toward(value, args[0], op == AluOp::Fceil);
                return true;
            }
            AluOp::Fsub => return self.fraction(value, args[0], args[1]),
            _ => return false,
        };
        self.define(value, inst);
        true
    }

    /// The float ALU changes a sign without a uniform, but loses -0 and subnormals, which only arithmetic ignores.
    fn needs_its_bits(&self, value: Value) -> bool {
        let selected = self.values[value];
        let user = selected.last_user.filter(|_| selected.uses == 1).and_then(|user| self.function.alu(user));
        !user.is_some_and(|(op, _)| op.operands()[0] == Some(Kind::Float) && !matches!(op, AluOp::Fneg | AluOp::Fabs))
    }

    /// An instruction with no destination yet. It unpacks one operand itself, if it reads floats.
    #[inline(never)]
    pub(super) fn with_unpack(&mut self, op: Qpu, operands: &[Value]) -> Inst {
        let mut inst = Inst::alu(op, Dst::None, Src::None, Src::None);
        let reads_floats = || Alu::ALL.iter().filter_map(|&alu| op_on(inst.action, alu)).any(Native::reads_float);
        let unpackable = operands.iter().filter(|&&operand| self.unpack_of(operand).is_some() && reads_floats());
        let unpacked = unpackable.min_by_key(|&&operand| self.values[operand].uses);
        for (position, operand) in operands.iter().enumerate() {
            inst.srcs[position] =
                match unpacked.filter(|&unpacked| unpacked == operand).and_then(|_| self.unpack_of(*operand)) {
                    Some((unpack, word)) => {
                        inst.conversions.unpacks[position] = unpack;
                        self.in_register(word)
                    }
                    None => self.port_of(*operand).unwrap_or_else(|| self.src(*operand)),
                };
        }
        inst
    }

    #[inline]
    fn unpack_of(&self, value: Value) -> Option<(Unpack, Value)> {
        let unpack = match self.function[value].op {
            Op::Alu(AluOp::HalfLow) => Unpack::LowHalf,
            Op::Alu(AluOp::HalfHigh) => Unpack::HighHalf,
            Op::Machine(MachineOp::Vc4(op)) => BYTES[Vc4Op::UNORMS.iter().position(|&unorm| unorm == op)?],
            _ => return None,
        };
        Some((unpack, self.function.args(value)[0]))
    }

    fn in_register(&mut self, value: Value) -> Src {
        match self.src(value) {
            src @ Src::Reg(_) => src,
            word => self.computed(Inst::mov(Dst::None, word)),
        }
    }

    pub(super) fn with_sign_flipped(&mut self, src: Src) -> Src {
        match src {
            Src::Word(UniformWord::Constant(bits)) => Src::constant(bits ^ SIGN),
            _ => self.computed(Inst::alu(Qpu::Xor, Dst::None, src, Src::constant(SIGN))),
        }
    }

    fn special(&mut self, function: Magic, operand: Value) -> Inst {
        let inst = self.deliver(operand, Dst::None);
        Inst { conversions: Conversions { special: Some(function), ..inst.conversions }, ..inst }
    }

    /// The whole part of a float, for the instruction `rounding`. It goes through an integer, which the largest floats
    /// overflow, so those stay as they are.
    fn truncation(&mut self, rounding: Value, float: Value) -> Src {
        let integer = self.operation(Qpu::Ftoiz, &[float]);
        let whole = Inst::alu(Qpu::Itof, Dst::None, self.computed(integer), Src::None);
        let function = self.function;
        let fits = self.chip.fit_integers.get_or_insert_with(|| bounds::fit_integers(function)).contains(float);
        // A result that only becomes an integer is undefined beyond the same range.
        let selected = self.values[rounding];
        let user = selected.last_user.filter(|_| selected.uses == 1);
        if fits || user.is_some_and(|user| function[user].op == Op::Alu(AluOp::F2i)) {
            return self.computed(whole);
        }
        let float = self.src(float);
        let is_small = if self.machine.board_tested {
            self.tested(native(Native::Fminabs, Inst::alu(Qpu::Fmin, Dst::None, ALL_WHOLE, float)), FlagTest::Carry)
        } else {
            let magnitude = self.computed(native(Native::Fmaxabs, Inst::alu(Qpu::Fmax, Dst::None, float, float)));
            self.tested(Inst::alu(Qpu::Sub, Dst::None, magnitude, ALL_WHOLE), FlagTest::Negative)
        };
        let (dst, result) = self.temporary();
        self.add_tested(
            GroupKind::Pure,
            Some(&is_small),
            &[Inst { dst, prior: float, flags: is_small.holds(), ..whole }],
        );
        result
    }

    /// Truncates, and steps by one where that went the wrong way.
    fn round_toward(&mut self, value: Value, float: Value, upward: bool) {
        let (whole, float) = (self.truncation(value, float), self.src(float));
        let (step, wrong_way) =
            if upward { (Qpu::Fadd, self.is_less(whole, float)) } else { (Qpu::Fsub, self.is_less(float, whole)) };
        let step = Inst { prior: whole, flags: wrong_way.holds(), ..Inst::alu(step, self.result(value), whole, ONE) };
        self.add_tested(GroupKind::Pure, Some(&wrong_way), &[step]);
    }

    /// `x - floor(x)` needs no comparison of its own. That takes -0 for negative, so `x` must not be that zero. A
    /// product of zero is +0, and a sum is -0 only if both its terms are.
    fn fraction(&mut self, value: Value, float: Value, floor: Value) -> bool {
        let is_plain = |term: Value| {
            matches!(self.function.alu(term), Some((AluOp::Fmul, _)))
                || self.function.constant(term).is_some_and(|bits| f32::from_bits(bits as u32).is_normal())
        };
        let is_fraction = self.function.alu(floor) == Some((AluOp::Ffloor, &[float]))
            && self.values[floor].uses == 1
            && match self.function.alu(float) {
                Some((AluOp::Fadd, &[a, b])) => is_plain(a) || is_plain(b),
                Some((AluOp::Fsub, &[a, _])) => is_plain(a),
                _ => is_plain(float),
            };
        if is_fraction {
            let (whole, float, (to_rest, rest)) = (self.truncation(floor, float), self.src(float), self.temporary());
            let is_negative = self.tested(Inst::alu(Qpu::Fsub, to_rest, float, whole), FlagTest::Negative);
            let step =
                Inst { prior: rest, flags: is_negative.holds(), ..Inst::alu(Qpu::Fadd, self.result(value), rest, ONE) };
            self.add_tested(GroupKind::Pure, Some(&is_negative), &[step]);
        }
        is_fraction
    }

    /// From products of 24 bits: that of the low parts, and each top byte times the other's low part.
    fn product(&mut self, args: &[Value], extends_signs: bool) -> Inst {
        let multiply = |a, b| native(Native::Mul24, Inst::alu(Qpu::Add, Dst::None, a, b));
        let [a, b] = [args[0], args[1]].map(|arg| match self.src(arg) {
            Src::Word(UniformWord::Constant(bits)) if extends_signs => Src::constant(((bits as i32) << 8 >> 8) as u32),
            src if extends_signs => {
                let raised = self.computed(Inst::alu(Qpu::Shl, Dst::None, src, ONE_BYTE));
                self.computed(Inst::alu(Qpu::Asr, Dst::None, raised, ONE_BYTE))
            }
            src => src,
        });
        let mut crossed = None;
        for (high, low) in [(a, b), (b, a)] {
            let top = match high {
                Src::Word(UniformWord::Constant(..0x100_0000)) => continue,
                Src::Word(UniformWord::Constant(bits)) => Src::constant(bits >> 24),
                _ => self.computed(Inst::alu(Qpu::Shr, Dst::None, high, THREE_BYTES)),
            };
            let term = self.computed(multiply(top, low));
            crossed = Some(crossed.map_or(term, |sum| self.computed(Inst::alu(Qpu::Add, Dst::None, sum, term))));
        }
        let Some(crossed) = crossed else { return multiply(a, b) };
        let (low, high) =
            (self.computed(multiply(a, b)), self.computed(Inst::alu(Qpu::Shl, Dst::None, crossed, THREE_BYTES)));
        Inst::alu(Qpu::Add, Dst::None, low, high)
    }

    pub(super) fn pack_halves(&mut self, value: Value, [low, high]: [Inst; 2]) {
        let prior = self.computed(packed(Pack::LowHalf, low));
        let high = Inst { dst: self.result(value), prior, ..packed(Pack::HighHalf, high) };
        self.add(GroupKind::Pure, &[high]);
    }

    /// The pack clamps, so a clamp before it does nothing.
    fn unclamped(&self, mut value: Value) -> Value {
        while let Some((op, &[operand, bound])) = self.function.alu(value) {
            match (op, self.function.constant(bound).map(|bits| f32::from_bits(bits as u32))) {
                (AluOp::Fmin, Some(1.0..)) | (AluOp::Fmax, Some(..=0.0)) => value = operand,
                _ => break,
            }
        }
        value
    }

    /// Starts from whatever gives the most bytes at once: constants, a word that has them in place, or a repeated float.
    pub(super) fn pack_unorms(&mut self, value: Value, args: &[Value]) {
        #[derive(Clone, Copy, PartialEq)]
        enum Source {
            Constant,
            InPlace(Value),
            Float(Value),
        }
        let channels = [0, 1, 2, 3].map(|byte| self.unclamped(args[byte]));
        let sources =
            [0, 1, 2, 3].map(|byte| match (self.function[channels[byte]].op, self.unpack_of(channels[byte])) {
                (Op::Const(_) | Op::Undef, _) => Source::Constant,
                (_, Some((unpack, word))) if unpack == BYTES[byte] => Source::InPlace(word),
                _ => Source::Float(channels[byte]),
            });
        let worth = |source: &Source| {
            (sources.iter().filter(|other| *other == source).count(), !matches!(source, Source::Float(_)))
        };
        let base = sources.into_iter().rev().max_by_key(worth).unwrap_or(Source::Constant);
        let mut word = match base {
            Source::Constant => Src::constant(u32::from_le_bytes(channels.map(|channel| {
                // The other bytes are ones, as the word is then often a small immediate.
                let float = self.function.constant(channel).map_or(1.0, |bits| f32::from_bits(bits as u32));
                (float.clamp(0.0, 1.0) * 255.0 + 0.5) as u8
            }))),
            Source::InPlace(word) => self.src(word),
            Source::Float(channel) => {
                let write = self.unorm_write(channel, Pack::Unorms);
                self.computed(write)
            }
        };
        for byte in (0..4).filter(|&byte| sources[byte] != base) {
            let write = self.unorm_write(channels[byte], UNORMS[byte]);
            word = self.computed(Inst { prior: word, ..write });
        }
        self.values[value].src = word;
    }

    fn unorm_write(&mut self, channel: Value, pack: Pack) -> Inst {
        let product = self.own_producer(channel).filter(|inst| inst.op() == Some(Qpu::Fmul));
        let inst =
            product.unwrap_or_else(|| Inst { action: Action::Alu(Qpu::Mov), ..self.operation(Qpu::Fmov, &[channel]) });
        packed(pack, inst)
    }
}
