//! Attributes that arrive as raw words, for the shader to convert.

use crate::LowerError;
use crate::vc4::{emit, refuse};
use alloc::format;
use qpuc_abi::{AttributeEncoding, AttributeFormat};
use qpuc_ir::{AluOp, Emit, Value, Vc4Op};

/// Where a component lies in an attribute.
#[derive(Clone, Copy)]
pub(super) struct Field {
    pub word: u8,
    shift: u32,
    bits: u32,
    encoding: AttributeEncoding,
}

impl Field {
    /// `None` if the format lacks the component.
    pub fn of(format: AttributeFormat, component: u8) -> Result<Option<Self>, LowerError> {
        let start: u32 = format.bits[..component.into()].iter().map(|&bits| u32::from(bits)).sum();
        let (bits, encoding) = (u32::from(format.bits[usize::from(component)]), format.encoding);
        let has_width = match encoding {
            AttributeEncoding::Float => bits == 32 || bits == 16 && start % 16 == 0,
            AttributeEncoding::Fixed => bits == 32,
            AttributeEncoding::Snorm => bits >= 2,
            _ => true,
        };
        if bits != 0 && (!has_width || start % 32 + bits > 32 || start >= 128) {
            let feature = format!("an attribute of {encoding:?} components with {:?} bits", format.bits);
            return Err(refuse(feature, "a float has 16 or 32 bits, and each component lies within one of four words"));
        }
        Ok((bits != 0).then_some(Self { word: (start / 32) as u8, shift: start % 32, bits, encoding }))
    }

    /// The component's value, given the word that holds it.
    pub fn convert(self, builder: &mut impl Emit, word: Value) -> Value {
        use AttributeEncoding::{Fixed, Float, Sint, Snorm, Sscaled, Uint, Unorm};
        let Self { shift, bits, encoding, .. } = self;
        let is_signed = matches!(encoding, Snorm | Sscaled | Sint | Fixed);
        let integer = match encoding {
            Float if bits == 32 => return word,
            Float => return builder.alu(if shift == 0 { AluOp::HalfLow } else { AluOp::HalfHigh }, &[word]),
            Unorm if bits == 8 && shift % 8 == 0 => return emit(builder, Vc4Op::UNORMS[shift as usize / 8], &[word]),
            _ if bits == 32 => word,
            _ => {
                let args = [word, builder.word(shift), builder.word(bits)];
                builder.alu(if is_signed { AluOp::Ibfe } else { AluOp::Ubfe }, &args)
            }
        };
        let one = match encoding {
            Uint | Sint => return integer,
            Unorm | Snorm => (1_u64 << (bits - u32::from(is_signed))) - 1,
            Fixed => 1 << 16,
            _ => 1,
        };
        let steps = builder.alu(if is_signed { AluOp::I2f } else { AluOp::U2f }, &[integer]);
        // The product is rounded toward zero, so the step is rounded up, or the largest value would fall short of 1.
        let step = 1.0 / one as f64;
        let step =
            if f64::from(step as f32) < step { f32::from_bits((step as f32).to_bits() + 1).into() } else { step };
        let scaled = builder.with_float(AluOp::Fmul, steps, step);
        if encoding == Snorm { builder.with_float(AluOp::Fmax, scaled, -1.0) } else { scaled }
    }
}

/// What a component that the format lacks reads as.
pub(super) fn absent(builder: &mut impl Emit, format: AttributeFormat, component: u8) -> Value {
    match (component, format.encoding) {
        (3, AttributeEncoding::Uint | AttributeEncoding::Sint) => builder.word(1),
        (3, _) => builder.float(32, 1.0),
        _ => builder.word(0),
    }
}
