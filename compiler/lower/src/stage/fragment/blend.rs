//! Logic ops and blending in the shader, for what the tile buffer cannot do itself.

use crate::Context;
use qpuc_abi::{Blend, BlendFactor, BlendOp, ColorTarget, LogicOp, NumberFormat, State, Uniform};
use qpuc_ir::{AluOp, Emit, Value};

/// Red, green, blue and alpha.
pub(crate) type Color = [Value; 4];

const ALPHA: usize = 3;

/// How a colour is combined with the one that its target holds.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Combiner {
    Logic(LogicOp, ColorTarget),
    Blend(Blend, ColorTarget),
}

impl Combiner {
    /// A logic op turns blending off, even for the float and sRGB targets to which it does not apply.
    pub fn of(state: &State, format: ColorTarget) -> Option<Self> {
        let has_bits = format.is_integer() || format.number == NumberFormat::Unorm;
        match state.logic_op {
            Some(op) => (has_bits && op != LogicOp::Copy).then_some(Self::Logic(op, format)),
            None => format.blend.filter(|_| !format.is_integer()).map(|blend| Self::Blend(blend, format)),
        }
    }

    /// `sources` are the colour output and the second one of dual-source blending.
    pub fn combine(
        self,
        builder: &mut impl Emit,
        context: &mut Context<'_>,
        sources: [Color; 2],
        held: Color,
    ) -> Color {
        match self {
            Self::Logic(op, format) => [0, 1, 2, 3].map(|channel| match format.bits[channel] {
                0 => held[channel],
                bits => logic_channel(builder, op, format.number, bits, [sources[0][channel], held[channel]]),
            }),
            Self::Blend(blend, format) => {
                let clamps = format.number != NumberFormat::Float;
                let sources =
                    sources.map(|color| color.map(|value| if clamps { saturate(builder, value) } else { value }));
                let mut blender = Blender { builder, context, sources, held, clamps };
                [0, 1, 2, 3].map(|channel| blender.channel(blend, channel))
            }
        }
    }
}

pub(crate) fn saturate(builder: &mut impl Emit, value: Value) -> Value {
    let not_negative = builder.with_float(AluOp::Fmax, value, 0.0);
    builder.with_float(AluOp::Fmin, not_negative, 1.0)
}

fn logic_channel(builder: &mut impl Emit, op: LogicOp, number: NumberFormat, bits: u8, operands: [Value; 2]) -> Value {
    let largest = u64::from(u32::MAX >> 32u8.saturating_sub(bits));
    let [source, held] = operands.map(|value| {
        if number != NumberFormat::Unorm {
            return value;
        }
        let clamped = saturate(builder, value);
        let scaled = builder.with_float(AluOp::Fmul, clamped, largest as f64);
        let rounded = builder.alu(AluOp::Fround, &[scaled]);
        builder.alu(AluOp::F2i, &[rounded])
    });
    let result = logic(builder, op, source, held);
    // Operands with their signs extended give a result with its sign extended.
    if number == NumberFormat::Sint {
        return result;
    }
    let result = builder.with_constant(AluOp::And, result, largest);
    if number == NumberFormat::Uint {
        return result;
    }
    let steps = builder.alu(AluOp::I2f, &[result]);
    builder.with_float(AluOp::Fmul, steps, 1.0 / largest as f64)
}

pub(crate) fn logic(builder: &mut impl Emit, op: LogicOp, source: Value, held: Value) -> Value {
    let (not_source, not_held) = (builder.not(source), builder.not(held));
    match op {
        LogicOp::Clear => builder.word(0),
        LogicOp::And => builder.and(source, held),
        LogicOp::AndReverse => builder.and(source, not_held),
        LogicOp::Copy => source,
        LogicOp::AndInverted => builder.and(not_source, held),
        LogicOp::NoOp => held,
        LogicOp::Xor => builder.xor(source, held),
        LogicOp::Or => builder.or(source, held),
        LogicOp::Nor => builder.and(not_source, not_held),
        LogicOp::Equivalent => builder.xor(not_source, held),
        LogicOp::Invert => not_held,
        LogicOp::OrReverse => builder.or(source, not_held),
        LogicOp::CopyInverted => not_source,
        LogicOp::OrInverted => builder.or(not_source, held),
        LogicOp::Nand => builder.or(not_source, not_held),
        LogicOp::Set => builder.word(u32::MAX),
    }
}

struct Blender<'a, 'state, E> {
    builder: &'a mut E,
    context: &'a mut Context<'state>,
    sources: [Color; 2],
    held: Color,
    /// The target is normalised, so what goes into the equation is clamped.
    clamps: bool,
}

impl<E: Emit> Blender<'_, '_, E> {
    fn channel(&mut self, blend: Blend, channel: usize) -> Value {
        let equation = if channel == ALPHA { blend.alpha } else { blend.color };
        let (source, held) = (self.sources[0][channel], self.held[channel]);
        let [source_term, held_term] =
            [(source, equation.source), (held, equation.destination)].map(|(value, factor)| {
                let factor = self.factor(factor, channel);
                self.builder.fmul(value, factor)
            });
        match equation.op {
            BlendOp::Add => self.builder.fadd(source_term, held_term),
            BlendOp::Subtract => self.builder.fsub(source_term, held_term),
            BlendOp::ReverseSubtract => self.builder.fsub(held_term, source_term),
            BlendOp::Min => self.builder.fmin(source, held),
            BlendOp::Max => self.builder.fmax(source, held),
        }
    }

    fn factor(&mut self, factor: BlendFactor, channel: usize) -> Value {
        let mut one_minus = |factor| {
            let (one, factor) = (self.builder.float(32, 1.0), self.factor(factor, channel));
            self.builder.fsub(one, factor)
        };
        match factor {
            BlendFactor::One => one_minus(BlendFactor::Zero),
            BlendFactor::OneMinusSrcColor => one_minus(BlendFactor::SrcColor),
            BlendFactor::OneMinusDstColor => one_minus(BlendFactor::DstColor),
            BlendFactor::OneMinusSrcAlpha => one_minus(BlendFactor::SrcAlpha),
            BlendFactor::OneMinusDstAlpha => one_minus(BlendFactor::DstAlpha),
            BlendFactor::OneMinusConstantColor => one_minus(BlendFactor::ConstantColor),
            BlendFactor::OneMinusConstantAlpha => one_minus(BlendFactor::ConstantAlpha),
            BlendFactor::OneMinusSrc1Color => one_minus(BlendFactor::Src1Color),
            BlendFactor::OneMinusSrc1Alpha => one_minus(BlendFactor::Src1Alpha),
            BlendFactor::SrcAlphaSaturate if channel == ALPHA => one_minus(BlendFactor::Zero),
            BlendFactor::SrcAlphaSaturate => {
                let room = one_minus(BlendFactor::DstAlpha);
                self.builder.fmin(self.sources[0][ALPHA], room)
            }
            BlendFactor::Zero => self.builder.float(32, 0.0),
            BlendFactor::SrcColor => self.sources[0][channel],
            BlendFactor::SrcAlpha => self.sources[0][ALPHA],
            BlendFactor::Src1Color => self.sources[1][channel],
            BlendFactor::Src1Alpha => self.sources[1][ALPHA],
            BlendFactor::DstColor => self.held[channel],
            BlendFactor::DstAlpha => self.held[ALPHA],
            BlendFactor::ConstantColor => self.constant(channel),
            BlendFactor::ConstantAlpha => self.constant(ALPHA),
        }
    }

    fn constant(&mut self, channel: usize) -> Value {
        let constant = self.context.uniform(self.builder, Uniform::BlendConstant(channel as u8));
        if self.clamps { saturate(self.builder, constant) } else { constant }
    }
}
