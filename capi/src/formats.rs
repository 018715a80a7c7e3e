//! Blending and formats, which some shaders work out in their own code.

use crate::error::{Error, QPUC_BAD_ARGUMENT};
use crate::memory::{look_up, nth};
use crate::options::{QPUC_NUMBER_FLOAT, QPUC_NUMBER_SINT, QPUC_NUMBER_UINT, QPUC_NUMBER_UNORM};
use qpuc_compiler::{self as compiler, AttributeEncoding, Binding, BlendFactor, BlendOp, CompareOp, LogicOp, Swizzle};

/// These four are only for attributes.
pub const QPUC_NUMBER_SNORM: u32 = 6;
/// Integers that the shader reads as floats.
pub const QPUC_NUMBER_USCALED: u32 = 7;
pub const QPUC_NUMBER_SSCALED: u32 = 8;
/// On VC4: OpenGL ES's 16.16 fixed point.
pub const QPUC_NUMBER_FIXED: u32 = 9;

/// These have the numbers of VkBlendOp.
pub const QPUC_BLEND_ADD: u32 = 0;
pub const QPUC_BLEND_SUBTRACT: u32 = 1;
pub const QPUC_BLEND_REVERSE_SUBTRACT: u32 = 2;
pub const QPUC_BLEND_MIN: u32 = 3;
pub const QPUC_BLEND_MAX: u32 = 4;

/// These have the numbers of VkBlendFactor.
pub const QPUC_FACTOR_ZERO: u32 = 0;
pub const QPUC_FACTOR_ONE: u32 = 1;
pub const QPUC_FACTOR_SRC_COLOR: u32 = 2;
pub const QPUC_FACTOR_ONE_MINUS_SRC_COLOR: u32 = 3;
pub const QPUC_FACTOR_DST_COLOR: u32 = 4;
pub const QPUC_FACTOR_ONE_MINUS_DST_COLOR: u32 = 5;
pub const QPUC_FACTOR_SRC_ALPHA: u32 = 6;
pub const QPUC_FACTOR_ONE_MINUS_SRC_ALPHA: u32 = 7;
pub const QPUC_FACTOR_DST_ALPHA: u32 = 8;
pub const QPUC_FACTOR_ONE_MINUS_DST_ALPHA: u32 = 9;
pub const QPUC_FACTOR_CONSTANT_COLOR: u32 = 10;
pub const QPUC_FACTOR_ONE_MINUS_CONSTANT_COLOR: u32 = 11;
pub const QPUC_FACTOR_CONSTANT_ALPHA: u32 = 12;
pub const QPUC_FACTOR_ONE_MINUS_CONSTANT_ALPHA: u32 = 13;
pub const QPUC_FACTOR_SRC_ALPHA_SATURATE: u32 = 14;
pub const QPUC_FACTOR_SRC1_COLOR: u32 = 15;
pub const QPUC_FACTOR_ONE_MINUS_SRC1_COLOR: u32 = 16;
pub const QPUC_FACTOR_SRC1_ALPHA: u32 = 17;
pub const QPUC_FACTOR_ONE_MINUS_SRC1_ALPHA: u32 = 18;

/// These have the numbers of VkComponentSwizzle. The last four name the bytes of a texel, in order.
pub const QPUC_SWIZZLE_IDENTITY: u32 = 0;
pub const QPUC_SWIZZLE_ZERO: u32 = 1;
pub const QPUC_SWIZZLE_ONE: u32 = 2;
pub const QPUC_SWIZZLE_R: u32 = 3;
pub const QPUC_SWIZZLE_G: u32 = 4;
pub const QPUC_SWIZZLE_B: u32 = 5;
pub const QPUC_SWIZZLE_A: u32 = 6;

/// For qpuc_texture_format.flags: the first three bytes have the sRGB curve.
pub const QPUC_TEXTURE_SRGB: u32 = 1 << 0;
/// A texel has a depth in its top 24 bits.
pub const QPUC_TEXTURE_DEPTH: u32 = 1 << 1;
/// A wrap mode clamps to the border.
pub const QPUC_TEXTURE_BORDER: u32 = 1 << 2;
/// `compare` applies. Otherwise a reference is tested for less or equal.
pub const QPUC_TEXTURE_COMPARE: u32 = 1 << 3;

/// op(fragment * source, target * destination), from a QPUC_BLEND_* and two QPUC_FACTOR_*.
#[repr(C)]
#[derive(Clone, Copy)]
pub struct BlendEquation {
    pub op: u32,
    pub source: u32,
    pub destination: u32,
}

/// Blending that the shader does, so that the driver must leave the tile buffer's off.
#[repr(C)]
#[derive(Clone, Copy)]
pub struct Blend {
    /// The colour target's index.
    pub target: u32,
    pub color: BlendEquation,
    pub alpha: BlendEquation,
}

/// How a vertex attribute lies in memory.
#[repr(C)]
#[derive(Clone, Copy)]
pub struct AttributeFormat {
    pub location: u32,
    /// A QPUC_NUMBER_*.
    pub number: u32,
    /// The bits of each component, from bit 0 up; 0 for one that it lacks.
    pub bits: [u8; 4],
}

/// What a VC4 shader must know of a texture and its sampler. Zeros give RGBA8.
#[repr(C)]
#[derive(Clone, Copy)]
pub struct TextureFormat {
    pub set: u32,
    pub binding: u32,
    /// The QPUC_SWIZZLE_* of red, green, blue and alpha.
    pub swizzle: [u32; 4],
    /// QPUC_TEXTURE_* bits.
    pub flags: u32,
    /// A VkCompareOp.
    pub compare: u32,
}

impl BlendEquation {
    fn typed(self) -> Result<compiler::BlendEquation, Error> {
        let ops = [
            (QPUC_BLEND_ADD, BlendOp::Add),
            (QPUC_BLEND_SUBTRACT, BlendOp::Subtract),
            (QPUC_BLEND_REVERSE_SUBTRACT, BlendOp::ReverseSubtract),
            (QPUC_BLEND_MIN, BlendOp::Min),
            (QPUC_BLEND_MAX, BlendOp::Max),
        ];
        let factors = [
            (QPUC_FACTOR_ZERO, BlendFactor::Zero),
            (QPUC_FACTOR_ONE, BlendFactor::One),
            (QPUC_FACTOR_SRC_COLOR, BlendFactor::SrcColor),
            (QPUC_FACTOR_ONE_MINUS_SRC_COLOR, BlendFactor::OneMinusSrcColor),
            (QPUC_FACTOR_DST_COLOR, BlendFactor::DstColor),
            (QPUC_FACTOR_ONE_MINUS_DST_COLOR, BlendFactor::OneMinusDstColor),
            (QPUC_FACTOR_SRC_ALPHA, BlendFactor::SrcAlpha),
            (QPUC_FACTOR_ONE_MINUS_SRC_ALPHA, BlendFactor::OneMinusSrcAlpha),
            (QPUC_FACTOR_DST_ALPHA, BlendFactor::DstAlpha),
            (QPUC_FACTOR_ONE_MINUS_DST_ALPHA, BlendFactor::OneMinusDstAlpha),
            (QPUC_FACTOR_CONSTANT_COLOR, BlendFactor::ConstantColor),
            (QPUC_FACTOR_ONE_MINUS_CONSTANT_COLOR, BlendFactor::OneMinusConstantColor),
            (QPUC_FACTOR_CONSTANT_ALPHA, BlendFactor::ConstantAlpha),
            (QPUC_FACTOR_ONE_MINUS_CONSTANT_ALPHA, BlendFactor::OneMinusConstantAlpha),
            (QPUC_FACTOR_SRC_ALPHA_SATURATE, BlendFactor::SrcAlphaSaturate),
            (QPUC_FACTOR_SRC1_COLOR, BlendFactor::Src1Color),
            (QPUC_FACTOR_ONE_MINUS_SRC1_COLOR, BlendFactor::OneMinusSrc1Color),
            (QPUC_FACTOR_SRC1_ALPHA, BlendFactor::Src1Alpha),
            (QPUC_FACTOR_ONE_MINUS_SRC1_ALPHA, BlendFactor::OneMinusSrc1Alpha),
        ];
        Ok(compiler::BlendEquation {
            op: look_up(&ops, self.op, "op")?,
            source: look_up(&factors, self.source, "source")?,
            destination: look_up(&factors, self.destination, "destination")?,
        })
    }
}

impl Blend {
    pub(crate) fn apply(&self, targets: &mut [Option<compiler::ColorTarget>]) -> Result<(), Error> {
        let absent = || Error::new(QPUC_BAD_ARGUMENT, format!("there is no colour target {} to blend", self.target));
        let target = targets.get_mut(self.target as usize).and_then(Option::as_mut).ok_or_else(absent)?;
        target.blend = Some(compiler::Blend { color: self.color.typed()?, alpha: self.alpha.typed()? });
        Ok(())
    }
}

impl AttributeFormat {
    pub(crate) fn typed(&self) -> Result<(u8, compiler::AttributeFormat), Error> {
        let encodings = [
            (QPUC_NUMBER_FLOAT, AttributeEncoding::Float),
            (QPUC_NUMBER_UNORM, AttributeEncoding::Unorm),
            (QPUC_NUMBER_SNORM, AttributeEncoding::Snorm),
            (QPUC_NUMBER_USCALED, AttributeEncoding::Uscaled),
            (QPUC_NUMBER_SSCALED, AttributeEncoding::Sscaled),
            (QPUC_NUMBER_UINT, AttributeEncoding::Uint),
            (QPUC_NUMBER_SINT, AttributeEncoding::Sint),
            (QPUC_NUMBER_FIXED, AttributeEncoding::Fixed),
        ];
        let location = u8::try_from(self.location).map_err(|_| Error::unknown("location", self.location))?;
        Ok((location, compiler::AttributeFormat::new(look_up(&encodings, self.number, "number")?, self.bits)))
    }
}

impl TextureFormat {
    pub(crate) fn typed(&self) -> Result<(Binding, compiler::TextureFormat), Error> {
        if self.flags >= QPUC_TEXTURE_COMPARE << 1 {
            return Err(Error::unknown("flags", self.flags));
        }
        let has = |flag| self.flags & flag != 0;
        let mut format = compiler::TextureFormat::default()
            .with_srgb(has(QPUC_TEXTURE_SRGB))
            .with_depth(has(QPUC_TEXTURE_DEPTH))
            .with_border(has(QPUC_TEXTURE_BORDER));
        for (swizzle, number) in format.swizzle.iter_mut().zip(self.swizzle) {
            let sources = [
                (QPUC_SWIZZLE_IDENTITY, *swizzle),
                (QPUC_SWIZZLE_ZERO, Swizzle::Zero),
                (QPUC_SWIZZLE_ONE, Swizzle::One),
                (QPUC_SWIZZLE_R, Swizzle::Byte(0)),
                (QPUC_SWIZZLE_G, Swizzle::Byte(1)),
                (QPUC_SWIZZLE_B, Swizzle::Byte(2)),
                (QPUC_SWIZZLE_A, Swizzle::Byte(3)),
            ];
            *swizzle = look_up(&sources, number, "swizzle")?;
        }
        if has(QPUC_TEXTURE_COMPARE) {
            use CompareOp::{Always, Equal, Greater, GreaterOrEqual, Less, LessOrEqual, Never, NotEqual};
            let ops = [Never, Less, Equal, LessOrEqual, Greater, NotEqual, GreaterOrEqual, Always];
            format.compare = nth(&ops, self.compare, "compare")?;
        }
        Ok((Binding { set: self.set, binding: self.binding }, format))
    }
}

pub(crate) fn logic_op(number: u32) -> Result<LogicOp, Error> {
    let ops = [
        LogicOp::Clear,
        LogicOp::And,
        LogicOp::AndReverse,
        LogicOp::Copy,
        LogicOp::AndInverted,
        LogicOp::NoOp,
        LogicOp::Xor,
        LogicOp::Or,
        LogicOp::Nor,
        LogicOp::Equivalent,
        LogicOp::Invert,
        LogicOp::OrReverse,
        LogicOp::CopyInverted,
        LogicOp::OrInverted,
        LogicOp::Nand,
        LogicOp::Set,
    ];
    nth(&ops, number, "logic_op")
}
