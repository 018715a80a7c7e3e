//! VC4's tile buffer, which takes one word for a colour and neither blends it nor masks it.

use crate::stage::fragment::blend::{Color, Combiner, logic, saturate};
use crate::stage::machine_value;
use crate::vc4::{DEPTH_STEPS, emit, refuse, srgb};
use crate::{Context, LowerError};
use arrayvec::ArrayVec;
use qpuc_abi::{ColorTarget, NumberFormat, Uniform};
use qpuc_ir::{AluOp, Emit, MachineValue, Value, Vc4Op};

const ALPHA: usize = 3;

/// Sends the stencil state and then Z, which makes the tests. `kept` says that the fragment takes them.
pub(super) fn write_depth(
    builder: &mut impl Emit,
    context: &mut Context<'_>,
    depth: Option<Value>,
    kept: Value,
) -> Result<(), LowerError> {
    let words = context.state.stencil_setup_words;
    LowerError::check_limit("stencil setup words", words, 3_u8)?;
    for word in 0..words {
        let args = [builder.boolean(true), context.uniform(builder, Uniform::StencilSetup(word))];
        emit(builder, Vc4Op::WriteStencil, &args);
    }
    let steps = match depth {
        Some(depth) => {
            let clamped = saturate(builder, depth);
            let scaled = builder.with_float(AluOp::Fmul, clamped, DEPTH_STEPS);
            builder.alu(AluOp::F2i, &[scaled])
        }
        None => machine_value(builder, MachineValue::FragZ),
    };
    emit(builder, Vc4Op::WriteDepth, &[kept, steps]);
    Ok(())
}

/// A sample for each quarter of the alpha.
pub(super) fn coverage(builder: &mut impl Emit, alpha: Value) -> Value {
    let clamped = saturate(builder, alpha);
    let quarters = builder.with_float(AluOp::Fmul, clamped, 4.0);
    let (one, samples) = (builder.word(1), builder.alu(AluOp::F2i, &[quarters]));
    let bit = builder.shl(one, samples);
    builder.isub(bit, one)
}

/// The one colour target.
#[derive(Clone, Copy)]
pub(super) struct Packed {
    format: ColorTarget,
    /// A bit for each channel that changes.
    write_mask: u8,
}

impl Packed {
    pub fn new(format: ColorTarget, write_mask: u8) -> Result<Self, LowerError> {
        if !matches!(format.number, NumberFormat::Unorm | NumberFormat::Srgb)
            || format.bits.iter().any(|&bits| bits > 8)
        {
            let feature = "a colour target of floats, integers or over 8 bits";
            return Err(refuse(feature, "the tile buffer holds four normalised bytes"));
        }
        let absent = (0..4).filter(|&channel| format.bits[channel] == 0).fold(0, |mask, channel| mask | 1 << channel);
        Ok(Self { format, write_mask: (write_mask | absent) & 0xf })
    }

    /// `sources` are the colour output and the second one of dual-source blending.
    pub fn write(self, builder: &mut impl Emit, context: &mut Context<'_>, sources: [Color; 2], kept: Value) {
        let combiner = Combiner::of(context.state, self.format);
        if combiner.is_none() && self.write_mask == 0xf {
            let word = self.pack(builder, sources[0]);
            emit(builder, Vc4Op::WriteColor, &[kept, word]);
            return;
        }
        let (samples, write) = if context.state.multisample { (4, Vc4Op::WriteSample) } else { (1, Vc4Op::WriteColor) };
        let held: ArrayVec<Value, 4> = (0..samples).map(|_| emit(builder, Vc4Op::ReadColor, &[])).collect();
        for held in held {
            let word = match combiner {
                None => self.pack(builder, sources[0]),
                // The bits of a narrower channel are not those of the byte that holds it.
                Some(Combiner::Logic(op, format)) if format.bits.iter().all(|bits| bits % 8 == 0) => {
                    let source = self.pack(builder, sources[0]);
                    logic(builder, op, source, held)
                }
                Some(combiner) => {
                    let destination = self.unpack(builder, held);
                    let combined = combiner.combine(builder, context, sources, destination);
                    self.pack(builder, combined)
                }
            };
            let word = self.masked(builder, word, held);
            emit(builder, write, &[kept, word]);
        }
    }

    /// The byte of a channel, and equally the channel of a byte.
    fn byte(self, channel: usize) -> usize {
        if self.format.swap_red_blue && channel % 2 == 0 { 2 - channel } else { channel }
    }

    fn has_curve(self, channel: usize) -> bool {
        self.format.number == NumberFormat::Srgb && channel != ALPHA
    }

    fn pack(self, builder: &mut impl Emit, color: Color) -> Value {
        let bytes = [0, 1, 2, 3].map(|byte| match self.byte(byte) {
            channel if self.has_curve(channel) => srgb::encode(builder, color[channel]),
            channel => color[channel],
        });
        emit(builder, Vc4Op::PackUnorms, &bytes)
    }

    fn unpack(self, builder: &mut impl Emit, word: Value) -> Color {
        [0, 1, 2, 3].map(|channel| {
            if self.format.bits[channel] == 0 {
                return builder.float(32, if channel == ALPHA { 1.0 } else { 0.0 });
            }
            let stored = emit(builder, Vc4Op::UNORMS[self.byte(channel)], &[word]);
            if self.has_curve(channel) { srgb::decode(builder, stored) } else { stored }
        })
    }

    fn masked(self, builder: &mut impl Emit, word: Value, held: Value) -> Value {
        let changed = (0..4).filter(|channel| self.write_mask >> channel & 1 != 0);
        let bits = changed.fold(0_u32, |bits, channel| bits | 0xff << (8 * self.byte(channel)));
        let new = builder.with_constant(AluOp::And, word, bits.into());
        let old = builder.with_constant(AluOp::And, held, (!bits).into());
        builder.or(new, old)
    }
}
